"""Episodes as a LeRobot data set, version 3.0, with one file of each kind for each episode."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from skillweave_collect.lerobot.format import (
    ACTION,
    CAMERA_PREFIX,
    EXTRAS_FILE,
    STATE,
    ExportedSubtask,
    Extras,
    require_parquet,
)
from skillweave_core.arrays import Floats
from skillweave_core.episode import read_ticks
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.staging import filling
from skillweave_core.task import Subtask
from skillweave_core.task_data import TaskData
from skillweave_core.workers import in_parallel

FILES_PER_CHUNK = 1000
FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
DATA_PATH, VIDEO_PATH = f"data/{FILE}.parquet", f"videos/{{video_key}}/{FILE}.mp4"
# LeRobot seeks to single frames. Slower presets give smaller files, but no truer pictures.
VIDEO_OPTIONS = {"crf": "20", "preset": "ultrafast", "g": "2"}
INDICES = ("frame_index", "episode_index", "index", "task_index")
SAMPLE_EVERY = 30  # frames, for the pictures' statistics


@dataclass(frozen=True)
class _Exported:
    """`vectors` are (frames, joints) by feature, and `colours` some pixels (n, 3) from 0 to 1."""

    vectors: dict[str, Floats]
    colours: dict[str, Floats]
    shapes: dict[str, tuple[int, ...]]
    first_command: Floats

    @property
    def samples(self) -> dict[str, Floats]:
        """By feature, rows in the shape that LeRobot gives its statistics."""
        return self.vectors | {key: rows[:, :, None, None] for key, rows in self.colours.items()}


def export_lerobot(project: TaskData, subtasks: list[Subtask], destination: Path) -> None:
    """Each sub-task becomes a LeRobot task."""
    require_parquet()
    episodes = project.episodes(subtasks)
    with filling(destination, last="meta") as root:
        work = partial(_export_episode, project.robot, root)
        exported = in_parallel(work, list(enumerate(episodes)), "export", inline=4)
        for episode, part in zip(episodes, exported, strict=True):
            if part.shapes != exported[0].shapes:
                raise SkillWeaveError(
                    f"{episode} and {episodes[0]} differ in image size, and LeRobot allows only "
                    "one. Exclude either kind."
                )
        tasks = [episode.parent.name for episode in episodes]
        stats = _write_tables(root, exported, tasks, project.robot)
        info = _info(exported, len(set(tasks)), project.robot)
        for name, content in (("info", info), ("stats", stats)):
            (root / f"meta/{name}.json").write_text(json.dumps(content, indent=1), "utf-8")
        extras = _extras(exported, subtasks, project.robot)
        (root / EXTRAS_FILE).write_text(extras.model_dump_json(), "utf-8")


def _place(number: int) -> dict[str, int]:
    return dict(zip(("chunk_index", "file_index"), divmod(number, FILES_PER_CHUNK), strict=True))


def _created(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _export_episode(robot: Robot, root: Path, job: tuple[int, Path]) -> _Exported:
    number, episode = job
    joints, commands, shapes = [], [], {}
    colours: dict[str, list[Floats]] = {}
    # LeRobot knows no gaps, and only whole frame rates.
    ticks = read_ticks(episode, robot.model_copy(update={"rate_hz": round(robot.rate_hz)}))
    with ExitStack() as stack:
        streams: dict[str, Any] = {}
        for tick, frame in enumerate(ticks):
            joints.append(frame.joints)
            commands.append(frame.commands)
            for camera, image in frame.framed(robot).images.items():
                key = CAMERA_PREFIX + camera
                image = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]  # as H.264 needs
                if key not in streams:
                    path = _created(root / VIDEO_PATH.format(video_key=key, **_place(number)))
                    file = stack.enter_context(path.open("wb"))
                    container = stack.enter_context(av.open(file, "w", "mp4"))
                    stream = container.add_stream("libx264", round(robot.rate_hz), VIDEO_OPTIONS)
                    stream.codec_context.height, stream.codec_context.width = image.shape[:2]
                    streams[key], shapes[key] = stream, image.shape
                picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
                streams[key].container.mux(streams[key].encode(picture))
                if tick % SAMPLE_EVERY == 0:
                    sample = image[:: len(image) // 8 + 1, :: len(image) // 8 + 1]
                    colours.setdefault(key, []).append(sample.reshape(-1, 3) / 255)
        for stream in streams.values():
            stream.container.mux(stream.encode())
    # An action is what the robot is told next, as in our own training.
    vectors = {STATE: joints, ACTION: [*commands[1:], commands[-1]]}
    return _Exported(
        {key: np.array(rows, np.float32) for key, rows in vectors.items()},
        {key: np.concatenate(samples) for key, samples in colours.items()},
        shapes,
        commands[0],
    )


def _write_tables(
    root: Path, exported: list[_Exported], tasks: list[str], robot: Robot
) -> dict[str, Any]:
    """Return the statistics of the whole data set."""
    import pandas

    def save(table: Any, path: str, index: bool = False) -> None:
        _created(root / path).write_bytes(table.to_parquet(index=index))

    names, rows, start, fps = list(dict.fromkeys(tasks)), [], 0, round(robot.rate_hz)
    samples = []
    for number, (part, task) in enumerate(zip(exported, tasks, strict=True)):
        ticks, place = np.arange(len(part.vectors[ACTION])), _place(number)
        indices = np.broadcast_arrays(ticks, number, start + ticks, names.index(task))
        scalars = {
            "timestamp": (ticks / fps).astype(np.float32),
            **dict(zip(INDICES, indices, strict=True)),
        }
        columns = {key: list(vectors) for key, vectors in part.vectors.items()}
        save(pandas.DataFrame(columns | scalars), DATA_PATH.format(**place))
        samples.append(part.samples | {k: np.reshape(v, (-1, 1)) for k, v in scalars.items()})
        video = place | {"from_timestamp": 0.0, "to_timestamp": len(ticks) / fps}
        rows.append(
            {"episode_index": number, "tasks": [task], "length": len(ticks)}
            | {"dataset_from_index": start, "dataset_to_index": start + len(ticks)}
            | {f"data/{key}": value for key, value in place.items()}
            | {f"meta/episodes/{key}": value for key, value in _place(0).items()}
            | {f"videos/{v}/{key}": value for v in part.shapes for key, value in video.items()}
            | {
                f"stats/{feature}/{name}": value
                for feature, values in samples[-1].items()
                for name, value in _statistics(values).items()
            }
        )
        start += len(ticks)
    save(pandas.DataFrame(rows), f"meta/episodes/{FILE}.parquet".format(**_place(0)))
    by_words = pandas.DataFrame({"task_index": range(len(names))}, pandas.Index(names, name="task"))
    save(by_words, "meta/tasks.parquet", index=True)
    return {key: _statistics(np.concatenate([each[key] for each in samples])) for key in samples[0]}


def _extras(exported: list[_Exported], subtasks: list[Subtask], robot: Robot) -> Extras:
    return Extras(
        hand=robot.hand.names,
        prismatic=[joint.name for joint in robot.joints if joint.type == "prismatic"],
        subtasks={
            s.name: ExportedSubtask(modality=s.modality, objects=list(s.objects)) for s in subtasks
        },
        first_commands=[part.first_command.tolist() for part in exported],
    )


def _info(exported: list[_Exported], tasks: int, robot: Robot) -> dict[str, Any]:
    frames, fps = sum(len(part.vectors[ACTION]) for part in exported), round(robot.rate_hz)
    features: dict[str, Any] = {}
    for key in exported[0].vectors:
        features[key] = {"dtype": "float32", "shape": [len(robot.home)], "names": robot.joint_names}
    for key, shape in exported[0].shapes.items():
        about = {"height": shape[0], "width": shape[1], "channels": 3, "fps": fps, "codec": "h264"}
        about |= {"pix_fmt": "yuv420p", "is_depth_map": False}
        features[key] = {
            "dtype": "video",
            "shape": shape,
            "names": ["height", "width", "channels"],
            "info": {f"video.{name}": value for name, value in about.items()}
            | {"has_audio": False},
        }
    for key in ("timestamp", *INDICES):
        dtype = "int64" if key in INDICES else "float32"
        features[key] = {"dtype": dtype, "shape": [1], "names": None}
    return {
        "codebase_version": "v3.0",
        "robot_type": robot.name,
        "total_episodes": len(exported),
        "total_frames": frames,
        "total_tasks": tasks,
        "chunks_size": FILES_PER_CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": fps,
        "splits": {"train": f"0:{len(exported)}"},
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH,
        "features": features,
    }


def _statistics(rows: Floats) -> dict[str, list[Any]]:
    plain = {name: getattr(np, name)(rows, axis=0) for name in ("min", "max", "mean", "std")}
    quantiles = {f"q{n:02d}": np.percentile(rows, n, axis=0) for n in (1, 10, 50, 90, 99)}
    return {key: value.tolist() for key, value in (plain | quantiles).items()} | {
        "count": [len(rows)]
    }
