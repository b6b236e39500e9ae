"""One self-contained page for a training run."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from skillweave.report.advice import advice
from skillweave_core.arrays import Pixels
from skillweave_core.drawing import COLOURS, legend, outlined, size_for
from skillweave_core.pages import write_page
from skillweave_core.robot import Robot
from skillweave_policy.assessment import Assessment
from skillweave_policy.skills import SkillRecord

PAGE_FILE = "page.html"
PICTURE_HEIGHT, PLOTTED_JOINTS = 192, 6


def write_training_page(run: Path, task: str, subtasks: Iterable[str], robot: Robot) -> None:
    skills = [_skill(run / name, robot) for name in subtasks if (run / name).is_dir()]
    template = Path(__file__).with_name("training_page.html.jinja")
    labels = legend(["label", "prediction"])
    write_page(run / PAGE_FILE, template, task=task, run=run.name, skills=skills, labels=labels)


def _skill(folder: Path, robot: Robot) -> dict[str, Any]:
    if (found := Assessment.load(folder)) is None:
        return {"name": folder.name, "found": None}
    objects, cameras = SkillRecord.load(folder).objects, list(robot.cameras)
    masks = [
        (f"{name}, {camera}", found.ious[n, view], _worst(found, n, view))
        for n, name in enumerate(objects if len(found.ious) else [])
        for view, camera in enumerate(cameras)
    ]
    return {
        "name": folder.name,
        "found": found,
        "advice": [*advice(found, objects, robot)],
        "actions": _actions(found, robot) if len(found.chunks) else "",
        "masks": masks,
        "sights": {camera: _sight(found, view) for view, camera in enumerate(cameras)},
        "colours": legend(objects),
        "placements": {camera: _placed(found, v) for v, camera in enumerate(cameras) if objects},
    }


def _actions(found: Assessment, robot: Robot) -> str:
    """Of the joints that move most."""
    travel = np.ptp(found.commands, axis=0) / robot.tolerances(1, 1)
    joints = sorted(np.argsort(-travel)[:PLOTTED_JOINTS])
    figure = Figure(figsize=(10, 0.4 + 1.1 * len(joints)), layout="constrained")
    charts = figure.subplots(len(joints), sharex=True, squeeze=False)[:, 0]
    for joint, chart in zip(joints, charts, strict=True):
        chart.plot(found.times, found.commands[:, joint], color="#1d2430")
        points = np.stack(np.broadcast_arrays(found.chunk_times[:, None], found.chunks[..., joint]))
        lines = np.moveaxis(points, 0, 3).reshape(-1, points.shape[3], 2)
        chart.add_collection(LineCollection([*lines], colors="#d97a00", linewidths=1, zorder=3))
        chart.set_ylabel(robot.joint_names[joint], parse_math=False)
    charts[-1].set_xlabel("seconds")
    figure.savefig(png := io.BytesIO())
    return _address(png.getvalue())


def _worst(found: Assessment, index: int, view: int) -> str:
    return _png([_enlarged(found.worst_images[index, view], [*found.worst_masks[index, view]])])


def _sight(found: Assessment, view: int) -> str:
    if len(found.crops):
        crops = np.split(found.crops, found.images.shape[1], axis=1)[view]
        return _png([_enlarged(np.vstack([*moment]), []) for moment in crops])
    moments = zip(found.images[:, view], found.masks[:, :, view], strict=True)
    return _png([_enlarged(image, [*masks]) for image, masks in moments])


def _placed(found: Assessment, view: int) -> str:
    picture = _enlarged(found.images[0, view], [], 2 * PICTURE_HEIGHT)
    pixel = 1 / max(found.images.shape[2:4])
    for index, places in enumerate(found.starts[:, :, view, :2].swapaxes(0, 1)):
        for place in (places[np.isfinite(places[:, 0])] + pixel / 2) * max(picture.shape):
            centre = place.round().astype(int).tolist()
            cv2.circle(picture, centre, 4, COLOURS[index % len(COLOURS)], -1, cv2.LINE_AA)
    return _png([picture])


def _enlarged(image: Pixels, masks: Sequence[Pixels], height: int = PICTURE_HEIGHT) -> Pixels:
    """Its pixels stay square, to show how few there are."""
    size = size_for(image, height)
    blocks = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return outlined(np.asarray(blocks, np.uint8), masks, size)


def _png(pictures: Sequence[Pixels]) -> str:
    return _address(cv2.imencode(".png", np.hstack(pictures)[..., ::-1])[1].tobytes())


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
