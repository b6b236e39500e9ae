"""An episode's frames with their masks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skillweave_core.episode import read_frames
from skillweave_core.frames import Frame
from skillweave_core.masks import load_masks
from skillweave_core.task_data import TaskData


def read_labelled_frames(data: TaskData, episode: Path) -> Iterator[Frame]:
    """Those of an episode that is not labelled have no masks."""
    stored = data.folder.masks(episode)
    labels = load_masks(stored, episode, data.robot) if stored.exists() else None
    for frame in read_frames(episode, data.robot):
        if labels is not None:
            masks = {
                name: {c: labels.at(c, stamp, name) for c, stamp in frame.image_stamps.items()}
                for name in labels.objects
            }
            frame = replace(frame, masks=masks)
        yield frame
