"""A skill: the folder with all that a sub-task needs to run, and the record of how it was made."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import MASK_PREDICTOR
from skillweave_core.framing import Framing
from skillweave_core.messages import COMPRESSED
from skillweave_core.robot import Placement, Robot
from skillweave_core.settings import Settings, Vector3, validate
from skillweave_core.task import Subtask, Vision
from skillweave_policy.assessment import ASSESSMENT_FILE
from skillweave_policy.canvas import Canvas
from skillweave_policy.cards import (
    CARD_FILE,
    FORMAT_VERSION,
    Card,
    Embodiment,
    MaskPredictorCard,
    PolicyCard,
    TimeLeftCard,
    read_versioned,
)
from skillweave_policy.joint_band import JointBand
from skillweave_policy.preset import Timing

RECORD_FILE, TIME_LEFT = "skill.json", "time-left"
# How far a link may be placed otherwise than in training, as after measuring it again.
MAX_SHIFT_M, MAX_TURN_RAD = 0.005, 0.05
UNTRAINED_TIMING = Timing(committed_ticks=4, chunk_ticks=12, replan_ticks=6)


class Provenance(Settings):
    code_version: str
    seed: int
    preset: dict[str, JsonValue]
    episodes: list[str]


class SkillRecord(Settings):
    """`objects` are those whose masks the skill is given."""

    format_version: int = FORMAT_VERSION
    # Of the data and settings it was trained with, to tell whether it is up to date.
    fingerprint: str
    embodiment: Embodiment
    camera_topics: dict[str, str] = Field(default_factory=dict)
    framing: dict[str, Framing] = Field(default_factory=dict)
    placements: list[Placement] = Field(default_factory=list)
    # By joint, its type and the direction of its axis.
    axes: dict[str, tuple[str, Vector3 | None]] = Field(default_factory=dict)
    objects: list[str]
    vision: Vision
    timing: Timing
    # The fingerprint of the one whose masks it was trained on, if any.
    mask_predictor: str = ""
    # The measured joints at the start of each demonstration.
    start_states: list[list[float]]
    # By object, its `mask_locations` at each of those starts.
    start_views: dict[str, list[list[float | None]]] = Field(default_factory=dict)
    # Objects that no camera saw for a good part of the demonstrations.
    often_hidden: list[str] = Field(default_factory=list)
    # By object and camera, the size below which an ending is unlike the demonstrations'.
    least_end_sizes: dict[str, dict[str, float]] = Field(default_factory=dict)
    # By camera, the `detail` below which its view counts as blocked.
    least_detail: dict[str, float] = Field(default_factory=dict)
    joint_band: JointBand | None = None
    provenance: Provenance | None = None

    @model_validator(mode="after")
    def _starts_fit_together(self) -> Self:
        robot, count = self.embodiment, len(self.start_states)
        view = 3 * len(robot.cameras)
        views_fit = all([*map(len, rows)] == [view] * count for rows in self.start_views.values())
        if count == 1 or not views_fit or {*map(len, self.start_states)} - {robot.joint_count}:
            raise ValueError("its start states are damaged; restore it, or run `skillweave train`")
        return self

    @staticmethod
    def about(subtask: Subtask, robot: Robot) -> dict[str, Any]:
        """The fields that come from the task file and the robot file."""
        return {
            "embodiment": Embodiment.of(robot),
            "camera_topics": robot.cameras,
            "framing": robot.framing,
            "placements": robot.placements,
            "axes": _axes(robot),
            "objects": subtask.masked_objects,
            "vision": subtask.vision,
        }

    @classmethod
    def load(cls, folder: Path) -> Self:
        if (path := folder / RECORD_FILE).exists():
            return validate(read_versioned(path), cls, source=path)
        # In format 1, the policy's card was all that there was.
        content = read_versioned(path := folder / CARD_FILE)
        if content["format_version"] != 1:
            raise SkillWeaveError(f"{folder} lacks {RECORD_FILE}. Restore it, or train it again.")
        known = {key: value for key, value in content.items() if key in cls.model_fields}
        objects = validate(content, PolicyCard, source=path).objects
        return validate(known | {"objects": objects}, cls, source=path)


@dataclass(frozen=True)
class Skill:
    """What policies, monitors and hand-offs are made from. Its networks may use `threads`."""

    subtask: Subtask
    robot: Robot
    folder: Path
    record: SkillRecord
    cards: dict[Path, Card]
    threads: int = 1

    @property
    def name(self) -> str:
        return self.subtask.name

    @property
    def timing(self) -> Timing:
        return self.record.timing

    @property
    def canvas(self) -> Canvas | None:
        """Of its policy, or None if that takes the cameras' own pictures."""
        card = self.cards.get(self.folder)
        return card.canvas if card else None

    @property
    def mask_predictor(self) -> Path | None:
        return next((at for at, c in self.cards.items() if isinstance(c, MaskPredictorCard)), None)


def load_skills(
    robot: Robot, subtasks: Sequence[Subtask], policies: Path, threads: int = 1
) -> list[Skill]:
    # A borrowed skill's path is absolute, and so takes the place of `policies`.
    return [load_skill(robot, s, policies / (s.skill or s.name), threads) for s in subtasks]


def copy_skill(folder: Path, destination: Path) -> None:
    """With its mask predictor, which in format 1 lies beside it.

    The assessment is left behind, since it has pictures of the lab and its people.
    """
    ignore = shutil.ignore_patterns(ASSESSMENT_FILE)
    shutil.copytree(folder, destination, ignore=ignore, dirs_exist_ok=True)
    shared = folder.parent / MASK_PREDICTOR
    if (
        shared.exists()
        and not (folder / RECORD_FILE).exists()
        and not (folder / MASK_PREDICTOR).exists()
    ):
        shutil.copytree(shared, destination / MASK_PREDICTOR, dirs_exist_ok=True)


def load_skill(robot: Robot, subtask: Subtask, folder: Path, threads: int = 1) -> Skill:
    """Refuse one that is damaged, or that does not fit the robot or the sub-task."""
    if is_move := subtask.move_to is not None:
        subtask.pose(robot)  # a bad one is refused before anything moves
    # A user's own policy may be used twice without ever having been trained.
    is_repeat = subtask.skill == folder.name and subtask.has_own_policy and not subtask.uses_masks
    if subtask.skill and not (folder.is_dir() or is_repeat):
        raise SkillWeaveError(
            f"{subtask.name} borrows the skill {folder}, which is not there. Train it, or correct "
            "`skill` in the task file."
        )
    if is_move or not (subtask.needs_training or folder.exists()):
        about = SkillRecord.about(subtask, robot)
        record = SkillRecord(fingerprint="", timing=UNTRAINED_TIMING, start_states=[], **about)
        return Skill(subtask, robot, folder, record, {}, threads)
    record = SkillRecord.load(folder)
    record.embodiment.require_match(robot, folder)
    _require_same_setup(record, robot, folder)
    _require_same_sight(record, subtask)
    cards: dict[Path, Card] = {}
    if not subtask.has_own_policy:
        cards[folder] = PolicyCard.load(folder, robot)
    if (folder / TIME_LEFT).exists():
        cards[folder / TIME_LEFT] = TimeLeftCard.load(folder / TIME_LEFT, robot)
    if record.objects:
        # In format 1, a task's skills shared one.
        is_shared = record.format_version == 1 and not (folder / MASK_PREDICTOR).exists()
        predictor = (folder.parent if is_shared else folder) / MASK_PREDICTOR
        cards[predictor] = MaskPredictorCard.load(predictor, robot)
        if record.mask_predictor not in ("", cards[predictor].fingerprint):
            advice = "Run `skillweave train` to bring it up to date."
            print(f"{subtask.name} is older than its mask predictor. {advice}", file=sys.stderr)
    return Skill(subtask, robot, folder, record, cards, threads)


def _axes(robot: Robot) -> dict[str, tuple[str, Vector3 | None]]:
    def direction(axis: Vector3) -> Vector3:
        x, y, z = np.divide(axis, np.linalg.norm(axis)).round(2).tolist()
        return x, y, z

    given = [(j, j.axis or group.axis) for group in (robot.arm, robot.hand) for j in group.joints]
    return {joint.name: (joint.type, axis and direction(axis)) for joint, axis in given}


def _require_same_sight(record: SkillRecord, subtask: Subtask) -> None:
    remedy = "Correct the task file." if subtask.skill else "Run `skillweave train` again."
    for key, trained, wanted in (
        ("vision", record.vision, subtask.vision),
        ("object", ", ".join(record.objects), ", ".join(subtask.masked_objects)),
    ):
        if trained != wanted:
            raise SkillWeaveError(
                f"The {subtask.name} policy was trained with {key} {trained}, but the task file "
                f"has {wanted}. {remedy}"
            )


def _require_same_setup(record: SkillRecord, robot: Robot, folder: Path) -> None:
    """A camera may get a new topic, but not one that was another's."""
    remedy = "Use the robot file it was trained with, or train it again."
    owners = {t.removesuffix(COMPRESSED): camera for camera, t in record.camera_topics.items()}
    for camera, topic in robot.cameras.items():
        if (owner := owners.get(topic.removesuffix(COMPRESSED), camera)) != camera:
            raise SkillWeaveError(
                f"{folder} was trained with {topic} as the {owner} camera, but the robot file "
                f"has it as the {camera} camera. {remedy}"
            )
        if record.framing.get(camera, Framing()) != robot.framing.get(camera, Framing()):
            raise SkillWeaveError(
                f"{folder} was trained with another framing of {camera}. {remedy}"
            )
    for name, axis in _axes(robot).items():
        if record.axes.get(name, axis) != axis:
            raise SkillWeaveError(f"{folder} was trained with another axis of {name}. {remedy}")
    for trained, now in zip(record.placements, robot.placements, strict=False):
        shift = np.linalg.norm(np.subtract(trained.offset, now.offset))
        before, after = (np.divide(each.quat, np.linalg.norm(each.quat)) for each in (trained, now))
        turn = 2 * np.arccos(min(1.0, abs(before @ after)))
        if shift > MAX_SHIFT_M or turn > MAX_TURN_RAD:
            raise SkillWeaveError(
                f"The robot file places the link {now.link} {1000 * shift:.0f} mm and "
                f"{np.degrees(turn):.0f}° from where {folder} was trained with it. {remedy}"
            )
