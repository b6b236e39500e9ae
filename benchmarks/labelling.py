"""SAM 2.1's masks against the twin's true ones: python benchmarks/labelling.py

The first episode of each sub-task gets one prompt for each object in each camera, placed by the
true mask in the image that shows most of it. The figures are of the other episodes.
"""

import argparse
import resource
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from skillweave.demonstrations import collect
from skillweave.labelling import Labeller
from skillweave.project import Project
from skillweave_collect.labelling.prompts import Prompt, Prompts
from skillweave_core.files import episode_name
from skillweave_core.masks import EpisodeMasks


def read_masks(project, episode):
    """(images, height, width) by camera and object."""
    masks = EpisodeMasks(project.folder.masks(episode))
    return {
        (camera, name): np.array([masks.at(camera, t, name) > 0 for t in masks.stamps(camera)])
        for camera in project.robot.cameras
        for name in project.task.objects
    }


def prompts_for(project, episode, kind, count=1):
    """In each of `count` equal parts of the episode, on the image that shows most of the object."""
    for (camera, name), masks in read_masks(project, episode).items():
        for part in np.array_split(np.arange(len(masks)), count):
            index = part[masks[part].sum(axis=(1, 2)).argmax()]
            if masks[index].any():
                where = {"episode": episode_name(episode), "camera": camera, "object": name}
                at = place_of(masks[index].astype(np.uint8), kind)
                yield Prompt(**where, seconds=index / project.robot.rate_hz, at=at)


def place_of(mask, kind):
    """A box around it, or a click on its deepest point, in shares of the image."""
    x, y, width, height = cv2.boundingRect(mask)
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)
    click = np.array(cv2.minMaxLoc(depth)[3]) - 0.5
    points = [(x, y), (x + width, y + height)] if kind == "box" else click
    return np.divide(points, mask.shape[::-1]).ravel().tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=4, help="measured, for each sub-task")
    parser.add_argument("--prompt", choices=["box", "click"], default="box")
    parser.add_argument("--stride", type=int, default=10)
    parser.add_argument("--seed", type=int, default=7000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        project = Project.open("nut", Path(data))
        collect(project, project.subtasks(None), given.episodes + 1, given.seed)
        Labeller(project).run()
        examples = [project.episodes([subtask])[0] for subtask in project.task.subtasks]
        prompts = [p for example in examples for p in prompts_for(project, example, given.prompt)]
        Prompts(prompts=prompts).save(project.folder.prompts)
        for example in examples:
            project.folder.exclude(example, "It is the example.")
        truth = {episode: read_masks(project, episode) for episode in project.episodes()}

        began = time.perf_counter()
        Labeller(project, "sam2", stride=given.stride).run()
        elapsed, scores, images = time.perf_counter() - began, defaultdict(list), 0
        for episode, true in truth.items():
            subtask, found = project.task.subtask(episode.parent.name), read_masks(project, episode)
            is_doubted = bool(EpisodeMasks(project.folder.masks(episode)).doubts)
            for camera in project.robot.cameras:
                ours, theirs = (masks[camera, subtask.objects[0]] for masks in (found, true))
                both, either = (ours & theirs).sum(axis=(1, 2)), (ours | theirs).sum(axis=(1, 2))
                overlap = (both[either > 0] / either[either > 0]).mean()
                scores[subtask.name, camera].append((overlap, is_doubted))
                images += len(ours)
    print("Mean IoU of the sub-task's object in each episode; * marks a doubtful episode")
    for (subtask, camera), rows in scores.items():
        each = " ".join(f"{overlap:.2f}{'*' * is_doubted}" for overlap, is_doubted in rows)
        print(f"{subtask:8} {camera:9} {np.mean([row[0] for row in rows]):.2f}  ({each})")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{images} images in {elapsed:.0f} s, {images / elapsed:.1f} a second; peak {peak:.1f} GB"
    )


if __name__ == "__main__":
    main()
