"""One page on which to check every episode's masks by eye, the doubtful ones first."""

import os
from functools import partial
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from skillweave_core.bags import open_bag
from skillweave_core.drawing import legend, outlined, size_for
from skillweave_core.episode import Episode
from skillweave_core.files import episode_name, fingerprint, staged
from skillweave_core.masks import EpisodeMasks, load_masks
from skillweave_core.messages import decode_image
from skillweave_core.pages import write_page
from skillweave_core.task_data import TaskData
from skillweave_core.workers import in_parallel

COLUMNS, TILE_HEIGHT = 8, 120


def write_contact_sheet(data: TaskData) -> dict[str, list[str]]:
    """Return the doubts about each doubtful episode."""
    folder, episodes = data.folder, data.episodes()
    _drop_strips_of_other_colours(folder.all_masks, data.task.labelled_objects)
    stale = [episode for episode in episodes if not _is_drawn(folder.masks(episode))]
    in_parallel(partial(_draw_strip, data), stale, "contact sheet", inline=12)
    doubts = {episode_name(path): EpisodeMasks(folder.masks(path)).doubts for path in episodes}
    write_page(
        folder.contact_sheet,
        Path(__file__).with_name("contact_sheet.html.jinja"),
        task=data.task,
        legend=legend(data.task.labelled_objects),
        episodes=[
            (os.fsencode(name).decode(errors="replace"), quote(os.fsencode(name)), doubts[name])
            for name in sorted(doubts, key=lambda name: not doubts[name])
        ],
    )
    return {name: found for name, found in doubts.items() if found}


def _drop_strips_of_other_colours(masks: Path, objects: list[str]) -> None:
    marker = masks / f".colours-{fingerprint([], objects)}"
    if not marker.exists():
        for path in [*masks.glob(".colours-*"), *masks.glob("*/*.jpg")]:
            path.unlink()
        marker.touch()


def _is_drawn(masks: Path) -> bool:
    strip = masks.with_suffix(".jpg")
    return strip.exists() and strip.stat().st_mtime_ns >= masks.stat().st_mtime_ns


def _draw_strip(data: TaskData, episode: Path) -> None:
    """A row for each camera, from the episode's start to its end."""
    masks, size = load_masks(data.folder.masks(episode), episode, data.robot), None
    rows: dict[str, list[np.ndarray]] = {camera: [] for camera in data.robot.cameras}
    shown = {camera: masks.stamps(camera) for camera in rows}
    shown = {c: s[np.linspace(0, len(s) - 1, COLUMNS).astype(int)] for c, s in shown.items()}
    with open_bag(episode) as bag:
        for camera, stamp, message in Episode(bag, data.robot).pictures():
            for _ in range(np.count_nonzero(shown[camera] == stamp)):
                image = decode_image(message)
                size = size or size_for(image, TILE_HEIGHT)
                found = [masks.at(camera, stamp, name) for name in data.task.labelled_objects]
                rows[camera].append(outlined(image, found, size))
    strip = np.vstack([np.hstack(row) for row in rows.values()])
    with staged(data.folder.masks(episode).with_suffix(".jpg")) as draft:
        draft.write_bytes(cv2.imencode(".jpg", strip[..., ::-1])[1].tobytes())
