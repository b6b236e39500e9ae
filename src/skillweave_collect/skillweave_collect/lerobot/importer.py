"""A LeRobot data set as episodes, with a task file, a robot file and a preset."""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_collect.lerobot.description import (
    PRESET,
    PRESET_COMMENTS,
    describe_joints,
    time_limit,
    write_yaml,
)
from skillweave_collect.lerobot.joints import (
    Columns,
    find_columns,
    find_units,
    require_targets,
)
from skillweave_collect.lerobot.naming import names_for, object_in, words_of
from skillweave_collect.lerobot.source import Source, SourceEpisode
from skillweave_collect.lerobot.units import SCALES, Unit
from skillweave_collect.steps import write_steps
from skillweave_core.arrays import Floats
from skillweave_core.bags import bag_notes
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.robot import Robot
from skillweave_core.settings import Name, Settings, load_yaml, validate
from skillweave_core.task import Task
from skillweave_core.task_data import TaskData
from skillweave_core.workers import in_parallel

ROBOT_FILE = "robot.yaml"
SOURCE_NOTE = "lerobot"  # on each episode: a digest of what it was made from
MAX_SUBTASKS, MAX_CAMERAS = 32, 8


@dataclass(frozen=True)
class ImportOptions:
    """What is left out is taken from the data set. docs/lerobot.md explains each."""

    objects: Sequence[str] = ()
    subtask: str | None = None
    episodes: Container[int] | None = None
    cameras: Sequence[str] = ()
    state: str | None = None
    action: str | None = None
    hand: Sequence[str] = ()
    arm_unit: Unit | None = None
    hand_unit: Unit | None = None


@dataclass
class ImportReport:
    """`skipped` says why, by the data set's episode index. `notes` say what was assumed."""

    task_file: Path
    written: int = 0
    present: int = 0
    skipped: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """For people. Successive episodes that fail alike share a line."""
        lines, skipped = list(self.notes), enumerate(sorted(self.skipped.items()))
        for _, run in groupby(skipped, lambda s: (s[1][0] - s[0], re.sub(r"\d+", "", s[1][1]))):
            (first, why), *others = (item for _, item in run)
            which = (
                f"episodes {first} to {others[-1][0]}, like the first"
                if others
                else f"episode {first}"
            )
            lines.append(f"Skipped {which}: {why}")
        counts = (
            f"{self.written} imported, {self.present} already there, {len(self.skipped)} skipped"
        )
        return [*lines, f"Episodes: {counts}."]


class _Names(Settings):
    name: Name
    objects: list[Name]
    subtask: Name | None


@dataclass(frozen=True)
class _Take:
    """Successive rows of an episode that have one task. Vectors are (rows, joints)."""

    episode: SourceEpisode
    first_row: int
    task: int
    seconds: Floats
    joints: Floats
    commands: Floats

    @property
    def digest(self) -> str:
        content = b"%d " % self.episode.index + self.joints.tobytes() + self.commands.tobytes()
        return hashlib.sha256(content).hexdigest()[:16]


def import_lerobot(
    root: Path, name: str, data: Path, options: ImportOptions | None = None
) -> ImportReport:
    """Write what `<data>/<name>` still lacks. Its YAML files are kept once they exist."""
    options, source = options or ImportOptions(), Source(root.expanduser())
    validate(
        {"name": name, "objects": options.objects, "subtask": options.subtask},
        _Names,
        "the options",
    )
    folder = TaskFolder(data.expanduser().resolve() / name)
    report, cameras = ImportReport(folder.task_file), _cameras(source, options.cameras)
    hand = options.hand or (source.extras.hand if source.extras else None)
    columns = find_columns(source.info, options.state, options.action, hand)
    takes = _read_takes(source, columns, options, report.skipped)
    if not takes:
        raise _nothing_imported(source, report)
    takes, units = _in_our_units(source, columns, takes, options)
    report.notes += _unit_notes(columns, units)

    tasks = sorted({take.task for take in takes})
    if len(tasks) > MAX_SUBTASKS:
        raise SkillWeaveError(
            f"{root} has {len(tasks)} tasks, and a task file holds {MAX_SUBTASKS}. Choose some "
            "--episodes, or make them all one --subtask."
        )
    words = {task: source.tasks.get(task, str(task)) for task in tasks}
    names = [options.subtask] if options.subtask else names_for(words.values(), "task")
    subtasks = dict(zip(tasks, names, strict=True))
    robot = {
        "name": names_for([source.info.robot_type or name], "robot")[0],
        "rate_hz": source.info.fps,
        "cameras": {camera: f"/{camera}/image_raw/compressed" for camera in cameras},
        **describe_joints(columns, units, [(t.joints, t.commands) for t in takes], source.info.fps),
    }
    entries = [_subtask(source, takes, at, subtasks[at], words[at], options) for at in tasks]
    task = {"name": name, "robot": ROBOT_FILE, "subtasks": entries}
    described = TaskData(
        validate(task, Task, "the options"), validate(robot, Robot, source.root), folder
    )
    with folder.locked():
        due = _not_yet_written(described, takes, subtasks)
        if not (folder.root / ROBOT_FILE).exists():
            about = "Ranges, speeds and home are as demonstrated, and are not the robot's limits."
            write_yaml(folder.root / ROBOT_FILE, [about, *_unit_notes(columns, units)], robot)
        if not folder.preset_file.exists():
            write_yaml(folder.preset_file, PRESET_COMMENTS, PRESET)
        if not report.task_file.exists():
            write_yaml(report.task_file, [f"{subtasks[at]}: {words[at]}" for at in tasks], task)
            for entry in described.task.subtasks:
                masked = ", ".join(entry.objects) or "nothing"
                report.notes.append(f"The sub-task {entry.name} masks: {masked}.")
        work = partial(_write, source, _as_edited(described) if due else described, cameras)
        failures = in_parallel(work, due, "import", inline=2)
    report.skipped |= {
        t.episode.index: why for (t, _), why in zip(due, failures, strict=True) if why
    }
    report.written, report.present = failures.count(""), len(takes) - len(due)
    if not report.written + report.present:
        raise _nothing_imported(source, report)
    return report


def _cameras(source: Source, wanted: Sequence[str]) -> dict[str, str]:
    """Each camera's feature."""
    keys = [key for key, f in source.info.features.items() if f.is_picture and not f.is_depth]
    keys = [key for key in keys if "depth" not in words_of(key)]  # not all are flagged
    short = [key.removeprefix("observation.").removeprefix("images.") for key in keys]
    cameras = dict(zip(names_for(short, "camera"), keys, strict=True))
    if not cameras:
        raise SkillWeaveError(f"{source.root} has no pictures, and SkillWeave learns from them.")
    if set(wanted) - set(cameras) or len(set(wanted) or cameras) > MAX_CAMERAS:
        raise SkillWeaveError(f"Give --camera up to {MAX_CAMERAS} of these: {', '.join(cameras)}.")
    return {camera: cameras[camera] for camera in wanted or cameras}


def _read_takes(
    source: Source, columns: Columns, options: ImportOptions, skipped: dict[int, str]
) -> list[_Take]:
    listed, takes = {episode.index: episode for episode in source.episodes()}, []
    used, promised = _cameras(source, options.cameras).values(), source.info.total_episodes
    for index in sorted({*listed, *range(promised)} if len(listed) < promised else listed):
        if options.episodes is not None and index not in options.episodes:
            continue
        try:
            if (episode := listed.get(index)) is None:
                raise SkillWeaveError("The list of episodes in meta lacks it.")
            videos = {key: video for key, video in episode.videos.items() if key in used}
            episode = replace(episode, videos=videos)
            rows = source.rows(episode, [columns.state, columns.action])
        except SkillWeaveError as error:
            skipped[index] = str(error)
            continue
        joints, commands, first = columns.joints(rows.vectors), columns.commands(rows.vectors), 0
        if source.extras and options.action is None and index < len(source.extras.first_commands):
            commands[0] = np.array(source.extras.first_commands[index])[columns.in_action]
        for task, run in groupby(np.zeros_like(rows.tasks) if options.subtask else rows.tasks):
            part = slice(first, first + len(list(run)))
            takes.append(
                _Take(episode, first, int(task), rows.seconds[part], joints[part], commands[part])
            )
            first = part.stop
    return takes


def _in_our_units(
    source: Source, columns: Columns, takes: list[_Take], options: ImportOptions
) -> tuple[list[_Take], list[Unit]]:
    joints = np.concatenate([take.joints for take in takes])
    units = find_units(columns, joints, options.arm_unit, options.hand_unit, source.extras)
    scales = np.array([SCALES.get(unit, 1) for unit in units])
    takes = [replace(t, joints=t.joints * scales, commands=t.commands * scales) for t in takes]
    if source.extras is None:
        require_targets(columns, joints * scales, np.concatenate([t.commands for t in takes]))
    return takes, units


def _unit_notes(columns: Columns, units: list[Unit]) -> Iterator[str]:
    split = columns.arm_count
    for group, own in (("arm", units[:split]), ("hand", units[split:])):
        if own:
            unit = " and ".join(dict.fromkeys(own))
            scaled = f", and multiplied by {SCALES[own[0]]:.4g}" if own[0] in SCALES else ""
            yield f"The {group}'s positions are read as {unit}{scaled} (--{group}-unit)."


def _subtask(
    source: Source, takes: list[_Take], task: int, name: str, words: str, options: ImportOptions
) -> dict[str, Any]:
    known = source.extras.subtasks.get(words) if source.extras else None
    objects = list(options.objects) or (known.objects if known else [object_in(words)])
    longest = max(len(take.joints) for take in takes if take.task == task) / source.info.fps
    return {
        "name": name,
        "modality": known.modality if known else "teleop",
        **(
            {"object": objects[0] if len(objects) == 1 else objects}
            if objects
            else {"vision": "raw"}
        ),
        "time_limit_s": time_limit(longest),
    }


def _not_yet_written(
    data: TaskData, takes: list[_Take], subtasks: dict[int, str]
) -> list[tuple[_Take, Path]]:
    """Each with its place. Those written are known by their notes, wherever they were moved."""
    root, parts, due = data.folder.root, Counter[Path](), []
    stored = [path for shelf in ("episodes", "excluded") for path in root.glob(f"{shelf}/*/[!.]*")]
    written = {bag_notes(path).get(SOURCE_NOTE) for path in stored if path.is_dir()}
    # Episodes that we did not import may be added to an import, but not the other way round.
    is_foreign = written == {None}
    for take in takes:
        path = data.folder.episode(subtasks[take.task], take.episode.index)
        parts[path] += 1
        path = path if parts[path] == 1 else path.with_name(f"{path.name}_{parts[path]}")
        if take.digest not in written:
            if is_foreign or path.exists() or data.folder.on_shelf(path, "excluded").exists():
                raise SkillWeaveError(
                    f"{root} holds other episodes, or had other options. Give another --name."
                )
            due.append((take, path))
    return due


def _as_edited(described: TaskData) -> TaskData:
    """With the files on the disk, which the user may have changed since the first run."""
    root = described.folder.root
    task, robot = load_yaml(described.folder.task_file, Task), load_yaml(root / ROBOT_FILE, Robot)
    ours = (described.robot.joint_names, described.robot.cameras, described.robot.rate_hz)
    if (robot.joint_names, robot.cameras, robot.rate_hz) != ours:
        raise SkillWeaveError(
            f"{root / ROBOT_FILE} has other joints or cameras, or another rate, than this import. "
            "Give another --name."
        )
    return TaskData(task, robot, described.folder)


def _write(source: Source, data: TaskData, cameras: dict[str, str], job: tuple[_Take, Path]) -> str:
    """Return what is wrong with the take, if anything."""
    take, path = job
    views = [
        source.pictures(take.episode, k, take.first_row, take.seconds) for k in cameras.values()
    ]
    steps = (
        {"images": dict(zip(cameras, images, strict=True)), "joints": joints, "commands": commands}
        for joints, commands, *images in zip(take.joints, take.commands, *views, strict=True)
    )
    try:
        write_steps(data, path, steps, {SOURCE_NOTE: take.digest})
    except SkillWeaveError as error:
        return str(error)
    return ""


def _nothing_imported(source: Source, report: ImportReport) -> SkillWeaveError:
    first = next((f"Episode {at}: {why}" for at, why in report.skipped.items()), "It lists none.")
    return SkillWeaveError(f"No episode of {source.root} can be imported. {first}")
