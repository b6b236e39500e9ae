"""Masks from a folder of PNG files: SUBTASK/EPISODE/OBJECT/CAMERA/FRAME.png."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from skillweave_collect.labelling.imported import FrameMasks, add_masks
from skillweave_core.arrays import Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import episode_name
from skillweave_core.task_data import TaskData

LAYOUT = "SUBTASK/EPISODE/OBJECT/CAMERA/FRAME.png"

Files = dict[str, dict[str, list[Path]]]  # by object and camera, in the frames' order


def import_png_masks(data: TaskData, root: Path) -> list[Path]:
    """Return the episodes that now have these masks. Each is saved as it is finished."""
    folders = sorted(path for path in root.glob("[!.]*/[!.]*") if path.is_dir())
    if not folders:
        raise SkillWeaveError(f"{root} holds no masks. Lay them out as {LAYOUT}.")
    found = {data.folder.find(episode_name(folder)): _files(data, folder) for folder in folders}
    for episode, files in tqdm(found.items(), "import", unit="episode"):
        add_masks(data, episode, _frames(files))
    return list(found)


def _files(data: TaskData, folder: Path) -> Files:
    files = {
        name: {camera: _numbered(folder / name / camera) for camera in data.robot.cameras}
        for name in data.task.labelled_objects
    }
    counts = {paths[0].parent: len(paths) for own in files.values() for paths in own.values()}
    if len(set(counts.values())) > 1:
        short = min(counts, key=counts.__getitem__)
        raise SkillWeaveError(
            f"{short} has {counts[short]} masks, and another folder of its episode has "
            f"{max(counts.values())}. Give one for each frame, black where the object is unseen."
        )
    return files


def _numbered(folder: Path) -> list[Path]:
    """In the order of the last number in each name, which must count up by one."""
    paths = list(folder.glob("[!.]*.[pP][nN][gG]"))
    if not paths:
        raise SkillWeaveError(f"{folder} has no PNG files. Lay the masks out as {LAYOUT}.")
    numbers = {path: int(["0", *re.findall(r"\d+", path.stem)][-1]) for path in paths}
    paths.sort(key=numbers.__getitem__)
    for expected, path in enumerate(paths, numbers[paths[0]]):
        if numbers[path] != expected:
            raise SkillWeaveError(f"{path} should be number {expected}. Number the frames in turn.")
    return paths


def _frames(files: Files) -> Iterator[FrameMasks]:
    for index in range(max((len(p) for own in files.values() for p in own.values()), default=0)):
        yield {
            name: {camera: _read(paths[index]) for camera, paths in own.items()}
            for name, own in files.items()
        }


def _read(path: Path) -> Pixels:
    """A palette's index counts, not its colour. Where there is transparency, it alone counts."""
    try:
        with Image.open(path) as image:
            values, has_alpha = np.atleast_3d(np.asarray(image)), image.mode.endswith("A")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise SkillWeaveError(f"{path} cannot be read ({error}). Write it again.") from error
    if has_alpha:
        values = values[..., :-1] if values[..., -1].all() else values[..., -1:]
    return np.asarray(values.any(axis=-1), np.uint8)
