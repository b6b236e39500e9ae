"""An episode's object masks: a derived file beside the bag."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, permutations
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.bags import open_bag
from skillweave_core.episode import Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.identity import camera_topics, episode_identity
from skillweave_core.mask_record import Format1Digests, MaskRecord, Recipe, Segmenter
from skillweave_core.messages import COMPRESSED, seconds
from skillweave_core.robot import Robot
from skillweave_core.staging import staged
from skillweave_core.zipped_rows import ZippedRows

FORMAT_VERSION = 2
SAME_STAMP_S = 1e-4
MAX_CAMERA_ORDERS = 24  # every order of four cameras
DAMAGE = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)

# A camera, the stamp of its image in seconds, and (objects, height, width), non-zero on the object.
LabelledImage = tuple[str, float, Pixels]


class MaskWriter:
    """Keeps masks on the disk as they come, so that a long episode costs no memory."""

    def __init__(self, spool: Path) -> None:
        self._spool = spool
        self._stamps: dict[str, list[float]] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}

    def add(self, camera: str, stamp: float, masks: Pixels) -> None:
        """Each camera's masks have one size, and come in the order of their stamps."""
        with (self._spool / camera).open("ab") as file:
            file.write(np.packbits(masks, axis=-1).tobytes())
        self._stamps.setdefault(camera, []).append(stamp)
        self._shapes[camera] = masks.shape

    def save(self, path: Path, record: MaskRecord) -> None:
        content: dict[str, Any] = {"format_version": FORMAT_VERSION}
        content["record"] = record.model_dump_json()
        for camera, stamps in self._stamps.items():
            objects, height, width = self._shapes[camera]
            shape = (len(stamps), objects, height, (width + 7) // 8)
            content[f"{camera}.bits"] = np.memmap(self._spool / camera, np.uint8, "r", shape=shape)
            content |= {f"{camera}.stamps": stamps, f"{camera}.width": width}
        with staged(path) as draft:
            np.savez_compressed(draft, allow_pickle=False, **content)


@contextmanager
def mask_writer(near: Path) -> Iterator[MaskWriter]:
    """It spools in the folder `near`, since /tmp may be memory."""
    near.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".masks-", dir=near) as spool:
        yield MaskWriter(Path(spool))


class EpisodeMasks:
    """A mask file, whose masks are read when first asked for.

    Its cameras go by the names that they had when it was made. To pair masks with pictures, open it
    with `load_masks`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._arrays: dict[str, Any] = {}
        self._bits: dict[str, ZippedRows] = {}
        self._stored_name: dict[str, str] = {}
        (version,) = self._load("format_version")
        if version > FORMAT_VERSION:
            raise SkillWeaveError(f"{path} has the newer format {version}. Upgrade SkillWeave.")
        try:
            self.record = self._format1_record() if version == 1 else self._record()
        except ValueError as error:
            raise self._unusable("has a damaged record") from error
        self.episode, self.recipe = self.record.episode, self.record.recipe
        self.objects, self.doubts = self.record.objects, self.record.doubts

    def is_whole(self) -> bool:
        try:
            with zipfile.ZipFile(self.path) as file:
                return file.testzip() is None
        except DAMAGE:
            return False

    def is_of(self, episode: Path, robot: Robot) -> bool:
        if self.episode == episode_identity(episode):
            return True
        if self.record.topics is not None:
            return False
        # Format 1 also hashed the cameras that a topic map redirects, in the robot file's order.
        topics = camera_topics(episode, robot).items()
        mapped = [f"{name} {(topic,)}" for name, topic in topics if topic != robot.cameras[name]]
        orders = islice(permutations(mapped), MAX_CAMERA_ORDERS)
        return any(self.episode == episode_identity(episode, order) for order in orders)

    def follow(self, episode: Path, robot: Robot) -> None:
        """From now on, each of this robot's cameras gets the masks of the pictures that it has."""
        if not self.is_of(episode, robot):
            raise self._unusable(f"is of another recording than {episode}")
        if self.record.topics is None:
            found = self._recognised_cameras(episode, robot)
        else:
            stored = {t.removesuffix(COMPRESSED): name for name, t in self.record.topics.items()}
            topics = [
                (c, t.removesuffix(COMPRESSED)) for c, t in camera_topics(episode, robot).items()
            ]
            found = {camera: stored[topic] for camera, topic in topics if topic in stored}
        if missing := [camera for camera in robot.cameras if camera not in found]:
            raise self._unusable(f"has no masks for the {missing[0]} camera's pictures")
        self._stored_name = found

    def stamps(self, camera: str) -> Floats:
        return np.asarray(self._load(f"{self._stored_name.get(camera, camera)}.stamps")[0])

    def at(self, camera: str, stamp: float, object_name: str) -> Pixels:
        """The mask of the image with this stamp: (height, width), 0 or 255."""
        name = self._stored_name.get(camera, camera)
        (width,) = self._load(f"{name}.width")
        if (index := self._index(name, stamp)) is None or object_name not in self.objects:
            raise self._unusable(f"has no {object_name} mask for the {camera} image at {stamp:.3f}")
        with self._naming_damage():
            if name not in self._bits:
                self._bits[name] = ZippedRows(self.path, f"{name}.bits")
            packed = self._bits[name][index][self.objects.index(object_name)]
        return np.unpackbits(packed, axis=-1, count=int(width)) * np.uint8(255)

    def _index(self, stored_name: str, stamp: float) -> int | None:
        (stamps,) = self._load(f"{stored_name}.stamps")
        index = int(np.searchsorted(stamps, stamp - SAME_STAMP_S))
        return index if index < len(stamps) and stamps[index] <= stamp + SAME_STAMP_S else None

    def _recognised_cameras(self, episode: Path, robot: Robot) -> dict[str, str]:
        """Format 1 names no topics, so each camera is known by its first picture.

        Free-running cameras differ in their stamps. Our recorder also writes each camera's name
        into its pictures, and where that contradicts the robot file, neither is believed.
        """
        stored = [key.removesuffix(".stamps") for key in self._keys if key.endswith(".stamps")]
        candidates: dict[str, set[str]] = {}
        cameras = {topic: camera for camera, topic in robot.cameras.items()}
        with open_bag(episode) as bag:
            for topic, message, _ in Episode(bag, robot).messages(cameras):
                stamp = seconds(message.header.stamp)
                if in_time := {name for name in stored if self._index(name, stamp) is not None}:
                    named = in_time & {cameras[topic], message.header.frame_id}
                    candidates.setdefault(cameras[topic], named or in_time)
                if len(candidates) == len(cameras):
                    break
        return {camera: names.pop() for camera, names in candidates.items() if len(names) == 1}

    def _record(self) -> MaskRecord:
        return MaskRecord.model_validate_json(str(self._load("record")[0]))

    def _format1_record(self) -> MaskRecord:
        episode, objects, words, doubts = self._load("episode", "objects", "recipe", "doubts")
        match str(words).split():
            case [Segmenter.SAM2 | Segmenter.SAM3 as name, prompts, settings]:
                digests = Format1Digests(prompts=prompts, settings=settings)
                recipe = Recipe(segmenter=Segmenter(name), format1=digests)
            case [Segmenter.TWIN]:
                recipe = Recipe(segmenter=Segmenter.TWIN)
            case _:
                recipe = Recipe(segmenter=Segmenter.IMPORTED)
        return MaskRecord(
            episode=str(episode),
            objects=objects.tolist(),
            topics=None,
            recipe=recipe,
            doubts=doubts.tolist(),
        )

    def _load(self, *keys: str) -> list[Any]:
        if missing := [key for key in keys if key not in self._arrays]:
            with self._naming_damage(), np.load(self.path) as file:
                self._arrays |= {key: file[key] for key in missing}
                self._keys: list[str] = file.files
        return [self._arrays[key] for key in keys]

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise self._unusable(f"cannot be read ({error})") from error

    def _unusable(self, problem: str) -> SkillWeaveError:
        return SkillWeaveError(f"{self.path} {problem}. Run `skillweave label` to make it again.")


def load_masks(path: Path, episode: Path, robot: Robot) -> EpisodeMasks:
    """The mask file at `path`, under the names that this robot gives the episode's cameras.

    Masks stay with their pictures when cameras are renamed, reordered or swap topics. It is an
    error if they are of another recording, or lack one of the cameras.
    """
    masks = EpisodeMasks(path)
    masks.follow(episode, robot)
    return masks
