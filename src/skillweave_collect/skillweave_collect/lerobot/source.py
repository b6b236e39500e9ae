"""Reading a LeRobot data set. Format 2 has files for each episode, and in format 3 they share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any

import av
import cv2
import numpy as np
import pandas
import pyarrow  # type: ignore[import-untyped]
import pyarrow.dataset  # type: ignore[import-untyped]

from skillweave_collect.lerobot.format import EXTRAS_FILE, INFO_FILE, Extras, Info
from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import validate

VERSIONS = ("v2.0", "v2.1", "v3.0")
LFS_POINTER = b"version https://git-lfs"
# What the libraries raise on content that is not what it should be.
DAMAGE = (OSError, ValueError, LookupError, TypeError, pyarrow.ArrowException, av.FFmpegError)


@dataclass(frozen=True)
class SourceEpisode:
    """Paths are relative to the data set. `videos` has, by feature, a file and a start in it."""

    index: int
    length: int
    table: str
    videos: dict[str, tuple[str, float]]


@dataclass(frozen=True)
class Rows:
    """An episode's table: `vectors` are (frames, elements) by feature, and the rest (frames,)."""

    vectors: dict[str, Floats]
    seconds: Floats
    tasks: np.ndarray[Any, Any]


class Source:
    """`tasks` has each task's words, by its index."""

    def __init__(self, root: Path) -> None:
        self.root = root
        if not (root / INFO_FILE).is_file():
            raise SkillWeaveError(f"{root} has no {INFO_FILE}. Give a LeRobot data set's folder.")
        with self._reading(INFO_FILE, in_full=True) as file:
            content = json.load(file)
            if (version := content["codebase_version"]) not in VERSIONS:
                raise SkillWeaveError(
                    f"{root} has LeRobot's format {version}. Convert it to 2.1 or 3.0 with LeRobot."
                )
        self.info, self.extras = validate(content, Info, root / INFO_FILE), None
        if (root / EXTRAS_FILE).exists():
            with self._reading(EXTRAS_FILE, in_full=True) as file:
                self.extras = validate(json.load(file), Extras, root / EXTRAS_FILE)
        self._shares_files = version == "v3.0"
        self.tasks = self._tasks()

    def episodes(self) -> list[SourceEpisode]:
        listed = self.root.glob("meta/episodes/*/*.parquet")
        names = [str(path.relative_to(self.root)) for path in listed]
        episodes = {}
        for name in names if self._shares_files else ["meta/episodes.jsonl"]:
            with self._reading(name, in_full=True) as file:
                for row in self._records(file):
                    episodes[int(row["episode_index"])] = self._episode(row)
        return [episodes[index] for index in sorted(episodes)]

    def rows(self, episode: SourceEpisode, features: Sequence[str]) -> Rows:
        """An error if the episode's table is damaged, or any of its files is missing."""
        for video, _ in episode.videos.values():
            with self._reading(video):
                pass
        columns = (*dict.fromkeys(features), "timestamp", "task_index", "episode_index")
        table = _shared_table(self, episode.table, columns)
        table = table[table["episode_index"] == episode.index]
        if len(table) != episode.length or len(table) < 2:
            raise SkillWeaveError(f"Its table has {len(table)} of {episode.length} rows.")
        with self._reading(episode.table):
            vectors = {
                key: np.array(table[key].tolist(), float).reshape(
                    len(table), *self.info.features[key].shape
                )
                for key in features
            }
            rows = Rows(vectors, table["timestamp"].to_numpy(float), table["task_index"].to_numpy())
        if not all(np.isfinite(values).all() for values in vectors.values()):
            raise SkillWeaveError("Its joints are not all finite numbers.")
        ticks = (rows.seconds - rows.seconds[0]) * self.info.fps
        if not (np.abs(ticks - np.arange(len(ticks))) < 0.5).all():
            raise SkillWeaveError(f"Its timestamps do not keep to {self.info.fps:g} Hz.")
        return rows

    def pictures(
        self, episode: SourceEpisode, feature: str, first: int, seconds: Floats
    ) -> Iterator[Pixels]:
        """RGB, for the rows from `first` on, which have these timestamps."""
        if feature in episode.videos:
            name, start = episode.videos[feature]
            return self._video_frames(name, start + seconds)
        return islice(self._embedded_pictures(episode, feature), first, first + len(seconds))

    def table(self, name: str, columns: Sequence[str]) -> Any:
        with self._reading(name) as file:
            return pandas.read_parquet(file, columns=list(columns))

    def _video_frames(self, name: str, times: Floats) -> Iterator[Pixels]:
        slack = 0.5 / self.info.fps
        with self._reading(name) as file, av.open(file, "r") as container:
            stream = container.streams.video[0]
            container.seek(int(max(0, times[0] - slack) * av.time_base))
            frames = container.decode(stream)
            for time in times:
                frame = next((frame for frame in frames if frame.time > time - slack), None)
                if frame is None or frame.time > time + slack or frame.is_corrupt:
                    raise ValueError(f"it has no whole picture at {time:.2f} s")
                yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)

    def _embedded_pictures(self, episode: SourceEpisode, feature: str) -> Iterator[Pixels]:
        with self._reading(episode.table) as file:
            # Decoded row groups are large, so none is read ahead.
            batches = (
                pyarrow.dataset.ParquetFileFormat()
                .make_fragment(file)
                .to_batches(
                    columns=[feature],
                    filter=pyarrow.dataset.field("episode_index") == episode.index,
                    batch_size=32,
                    batch_readahead=0,
                    use_threads=False,
                )
            )
            for cell in (cell for batch in batches for cell in batch[feature].to_pylist()):
                data = cell["bytes"] or self._inside(cell["path"]).read_bytes()
                picture = cv2.imdecode(np.frombuffer(data or b"?", np.uint8), cv2.IMREAD_COLOR_RGB)
                if picture is None:
                    raise ValueError(f"a picture of {feature} is damaged")
                yield np.asarray(picture, np.uint8)

    def _tasks(self) -> dict[int, str]:
        name = "meta/tasks.parquet" if self._shares_files else "meta/tasks.jsonl"
        with self._reading(name, in_full=True) as file:
            return {int(row["task_index"]): str(row["task"]) for row in self._records(file, "task")}

    def _records(self, file: IO[bytes], index_name: str = "") -> list[dict[str, Any]]:
        if not self._shares_files:
            return [json.loads(line) for line in file if line.strip()]
        table = pandas.read_parquet(file)
        if index_name and index_name not in table:
            table = table.reset_index(names=index_name)
        return list(table[[c for c in table if not c.startswith("stats/")]].to_dict("records"))

    def _episode(self, row: dict[str, Any]) -> SourceEpisode:
        index, info = int(row["episode_index"]), self.info

        def place(prefix: str) -> dict[str, int]:
            if self._shares_files:
                return {key: int(row[f"{prefix}/{key}"]) for key in ("chunk_index", "file_index")}
            return {"episode_chunk": index // info.chunks_size, "episode_index": index}

        videos = {
            key: (
                (info.video_path or "").format(video_key=key, **place(f"videos/{key}")),
                float(row[f"videos/{key}/from_timestamp"]) if self._shares_files else 0.0,
            )
            for key, feature in info.features.items()
            if feature.dtype == "video" and not feature.is_depth
        }
        table = info.data_path.format(**place("data"))
        return SourceEpisode(index, int(row["length"]), table, videos)

    def _inside(self, name: str) -> Path:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ValueError(f"{name} lies outside the data set")
        return self.root / name

    @contextmanager
    def _reading(self, name: str, in_full: bool = False) -> Iterator[IO[bytes]]:
        """`in_full` is for an error that stands alone, and so needs the path and the remedy."""
        path, remedy = (self.root / name, " Download it again.") if in_full else (name, "")
        try:
            with self._inside(name).open("rb") as file:
                if file.read(len(LFS_POINTER)) == LFS_POINTER:
                    raise SkillWeaveError(f"{path} is only a pointer. Run `git lfs pull`.")
                file.seek(0)
                yield file
        except FileNotFoundError as error:
            raise SkillWeaveError(f"{path} is missing.{remedy}") from error
        except DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            cause = cause.partition("\n")[0][:200]
            raise SkillWeaveError(f"{path} cannot be read ({cause}).{remedy}") from error


# Successive episodes of format 3 lie in one table.
_shared_table = lru_cache(maxsize=1)(Source.table)
