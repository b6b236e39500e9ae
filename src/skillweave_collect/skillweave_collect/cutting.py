"""Episodes that are cut from a longer recording, which itself stays as it is."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from skillweave_core.bags import bag_notes, open_bag
from skillweave_core.episode import BAG_MESSAGES, CORRECTION, Episode, deserialise, read_frames
from skillweave_core.episode_writer import writing_episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import episode_name
from skillweave_core.fitness import faults_for_training
from skillweave_core.messages import COMPRESSED, POSE, TRUE_STATE_TOPIC, Message, seconds
from skillweave_core.robot import Robot
from skillweave_core.task_data import TaskData

SHORTEST_PART_S = 0.5


@dataclass(frozen=True)
class Part:
    """It runs between two stamps, in seconds. Its `notes` must give its modality."""

    subtask: str
    begins: float
    ends: float
    notes: dict[str, str]


def cut_in_two(data: TaskData, episode: Path, after_s: float) -> list[Path]:
    """The rest, from so long after the first frame, becomes an episode of the next sub-task."""
    subtasks, notes = data.task.subtasks, bag_notes(episode)
    first = data.task.subtask(episode.parent.name)
    second = next(iter(subtasks[subtasks.index(first) + 1 :]), None)
    if second is None or not second.is_taught or second.modality != first.modality:
        raise SkillWeaveError(
            f"The rest would belong to the sub-task after {first.name}. The task file must have "
            f"one there that is taught, with the modality {first.modality}."
        )
    if CORRECTION in notes:
        raise SkillWeaveError("A correction is of one sub-task. Cut a whole demonstration.")
    stamp = next(read_frames(episode, data.robot)).stamp + after_s
    own = {"modality": notes.get("modality", first.modality), "cut_from": episode_name(episode)}
    with open_bag(episode) as bag:
        ending = {"interrupted": "yes"} if bag.is_cut_off else {}
    parts = (
        Part(first.name, -math.inf, stamp, own),
        Part(second.name, stamp, math.inf, own | ending),
    )
    reason = f"It was cut into {first.name} and {second.name} at {after_s:.1f} s."
    return cut(data, episode, parts, when_ready=lambda: data.folder.exclude(episode, reason))


def cut(
    data: TaskData,
    source: Path,
    parts: Sequence[Part],
    speed: float = 1.0,
    when_ready: Callable[[], object] = lambda: None,
) -> list[Path]:
    """Add all the parts as episodes, or none. `when_ready` is called just before.

    What was recorded at a `speed` below 1 is sped up to the demonstrations' pace.
    """
    folder = data.folder
    with tempfile.TemporaryDirectory(prefix=".cut-", dir=folder.root) as scratch:
        drafts = [Path(scratch, str(index), part.subtask) for index, part in enumerate(parts)]
        for part, draft in zip(parts, drafts, strict=True):
            with writing_episode(draft, part.notes) as writer:
                for topic, message, received in _messages(source, data.robot, part, speed):
                    writer.write_message(topic, received, message)
            _require_fit(draft, data.robot)
        when_ready()
        episodes = []
        for part, draft in zip(parts, drafts, strict=True):
            (episode := folder.next_episode(part.subtask)).parent.mkdir(parents=True, exist_ok=True)
            episodes.append(draft.rename(episode))
    return episodes


def _messages(
    source: Path, robot: Robot, part: Part, speed: float
) -> Iterator[tuple[str, Message, float]]:
    """As `Episode.messages`, with the tool's pose and the twin's state where the bag has those."""
    with open_bag(source) as bag:
        extra = [TRUE_STATE_TOPIC]
        extra += [topic for topic in [robot.topics.tool_pose] if bag.topics.get(topic) == POSE]
        others = ((r.topic, deserialise(r), r.received) for r in bag.records(extra))
        pictured = {*robot.cameras.values(), TRUE_STATE_TOPIC}
        due: dict[str, float] = {}
        episode = Episode(bag, robot)
        for topic, message, received in chain(episode.messages(), others):
            if not part.begins <= (stamp := seconds(message.header.stamp)) <= part.ends:
                continue
            if speed < 1:
                stamp = part.begins + speed * (stamp - part.begins)
                # Of each tick's pictures, the one that is nearest to it. Joints cost little.
                if topic in pictured:
                    if stamp < due.setdefault(topic, stamp) - speed * robot.period / 2:
                        continue
                    due[topic] = max(due[topic] + robot.period, stamp + robot.period / 2)
                message.header.stamp = BAG_MESSAGES.time(stamp)
                received = part.begins + speed * (received - part.begins)
            is_compressed = episode.sources.get(topic) == (topic + COMPRESSED,)
            yield topic + COMPRESSED * is_compressed, message, received


def _require_fit(draft: Path, robot: Robot) -> None:
    with open_bag(draft) as bag:
        episode, faults = Episode(bag, robot), ["It is too short."]
        if len(episode.present) == len(episode.sources):
            begins, ends = episode.survey.span
            if ends - begins >= SHORTEST_PART_S:
                faults = faults_for_training(episode.survey)
    if faults:
        raise SkillWeaveError(
            f"Nothing was cut, as the part for {draft.name} would be unfit. {' '.join(faults)}"
        )
