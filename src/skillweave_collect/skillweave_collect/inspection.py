"""What is in a bag, an episode or a data set, and what is wrong with it."""

from array import array
from collections import defaultdict
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.bags import Bag, is_bag, open_bag
from skillweave_core.episode import CORRECTION, Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.streams import StreamWatch, problems
from skillweave_core.topic_map import TOPIC_MAP_FILE
from skillweave_core.workers import in_parallel

MAX_DEPTH = 4  # from a data folder down to its episodes
NOT_IN_USE = {
    "cache",
    "comparison",
    "excluded",
    "masks",
    "policies",
    "recording",
    "replaced",
    "runs",
}
MIN_PEERS, OUTLYING_SPREADS = 5, 5.0
# The least spread that is assumed, since scripted or idle joints have next to none.
MIN_DURATION_SPREAD, MIN_ANGLE_SPREAD = 0.1, 0.05  # a share; rad

Report = dict[str, Any]


def inspect(path: Path, robot: Robot, topic_map: Path | None) -> Report:
    """One bag's report, or `episodes` with a report for each bag under a folder."""
    if _is_one_bag(path) or not path.is_dir():
        return _inspect_bag(path, robot, topic_map)
    if not (bags := _bags_under(path, MAX_DEPTH)):
        raise SkillWeaveError(f"{path} holds no bag. Give a bag, or a folder of episodes.")
    reports = in_parallel(partial(_inspect_episode, robot, topic_map), bags, "inspect", inline=12)
    peers = defaultdict(list)
    for bag, report in zip(bags, reports, strict=True):
        if "start" in report and CORRECTION not in report["notes"]:
            peers[bag.parent].append(report)
    for group in peers.values():
        _note_outliers(group, robot)
    return {"path": str(path), "episodes": reports}


def describe(report: Report) -> str:
    if "episodes" in report:
        return _describe_data_set(report)
    lines = [f"{report['path']}: {report['duration_s']:.1f} s"]
    width = max(map(len, report["topics"]), default=0)
    for name, topic in report["topics"].items():
        lines.append(
            f"  {name:{width}}  {topic['count']:7} at {topic['rate_hz']:6.1f} Hz, gaps up to "
            f"{topic['longest_gap_s']:.3f} s  {topic['type']}"
        )
    if "streams" in report:
        lines.append(f"As an episode: {_summary(report)}")
    return "\n".join([*lines, *(f"  ! {problem}" for problem in report["problems"])])


def _is_one_bag(path: Path) -> bool:
    # The storage files in a sub-task's folder are an episode each, and not parts of one bag.
    is_subtask = path.absolute().parent.name == "episodes" and path.is_dir()
    return (path / "metadata.yaml").exists() if is_subtask else is_bag(path)


def _bags_under(folder: Path, depth: int) -> list[Path]:
    bags = []
    for path in sorted(folder.glob("[!.]*")):
        if _is_one_bag(path):
            bags.append(path)
        elif (
            path.is_dir()
            and depth > 1
            and (path.name not in NOT_IN_USE or folder.name == "episodes")
        ):
            bags += _bags_under(path, depth - 1)
    return bags


def _inspect_episode(robot: Robot, topic_map: Path | None, path: Path) -> Report:
    try:
        return _inspect_bag(path, robot, topic_map) | {"outliers": []}
    except SkillWeaveError as error:
        return {"path": str(path), "problems": [str(error)], "usable": False, "outliers": []}


def _inspect_bag(path: Path, robot: Robot, topic_map: Path | None) -> Report:
    with open_bag(path) as bag:
        episode = Episode(bag, robot, topic_map)
        report = {"path": str(path), "cut_off": bag.is_cut_off, "notes": bag.notes, **_topics(bag)}
        try:
            report |= _streams(episode, robot)
        except SkillWeaveError as error:
            report |= {"problems": [str(error)], "usable": False}
    if bag.is_cut_off:
        report["problems"].append("It is cut off, so training leaves out its last two seconds.")
    return report


def _topics(bag: Bag) -> Report:
    arrivals = {topic: array("d") for topic in sorted(bag.topics)}
    for record in bag.records():
        arrivals[record.topic].append(record.received)
    topics = {}
    for topic, times in arrivals.items():
        gaps = np.diff(np.sort(times))
        topics[topic] = {
            "type": bag.topics[topic],
            "count": len(times),
            "rate_hz": 1 / float(gaps.mean()) if gaps.any() else 0.0,
            "longest_gap_s": float(gaps.max(initial=0)),
        }
    ends = [end(times) for times in arrivals.values() if times for end in (min, max)]
    return {"duration_s": max(ends, default=0.0) - min(ends, default=0.0), "topics": topics}


def _streams(episode: Episode, robot: Robot) -> Report:
    if not episode.present:
        raise SkillWeaveError(f"To train on it, map its topics in a {TOPIC_MAP_FILE} beside it.")
    watch, start = StreamWatch(robot), None
    for topic, message, received in episode.messages():
        watch.add(topic, message, received)
        if start is None and watch.has_all_joints:
            start = watch.joints
    streams = watch.report()
    report = {
        "streams": [asdict(stream) for stream in streams],
        "problems": problems(streams),
        "usable": not problems(streams, faults_only=True),
    }
    if start is not None:
        report |= {"start": start.round(4).tolist(), "end": watch.joints.round(4).tolist()}
    return report


def _note_outliers(reports: list[Report], robot: Robot) -> None:
    """Compare the episodes of one sub-task, by their distance from the median."""
    if len(reports) < MIN_PEERS:
        return

    def outlying(values: Any, least_spread: float | Floats) -> Any:
        distance = np.abs(values - np.median(values, axis=0))
        # The factor makes a normal distribution's median deviation its standard deviation.
        spread = np.maximum(1.4826 * np.median(distance, axis=0), least_spread)
        return distance > OUTLYING_SPREADS * spread

    durations = np.array([max(report["duration_s"], robot.period) for report in reports])
    for index in np.flatnonzero(outlying(np.log(durations), MIN_DURATION_SPREAD)):
        usual = np.median(durations)
        reports[index]["outliers"].append(f"It lasts {durations[index]:.1f} s, not {usual:.1f}.")
    least_spread = robot.tolerances(MIN_ANGLE_SPREAD, MIN_ANGLE_SPREAD)
    for moment in ("start", "end"):
        odd = outlying(np.array([report[moment] for report in reports]), least_spread)
        for index in np.flatnonzero(odd.any(axis=1)):
            joints = ", ".join(np.array(robot.joint_names)[odd[index]])
            reports[index]["outliers"].append(f"Its {moment} is unusual in {joints}.")


def _summary(report: Report) -> str:
    streams = report["streams"]
    return (
        f"{report['duration_s']:.1f} s, "
        f"slowest stream {min(s['rate_hz'] for s in streams):.1f} Hz, "
        f"longest gap {max(s['longest_gap_s'] for s in streams):.3f} s, "
        f"skew {max(abs(s['skew_s']) for s in streams):.3f} s"
    )


def _describe_data_set(data_set: Report) -> str:
    lines, episodes = [], data_set["episodes"]
    for report in episodes:
        name = Path(report["path"]).relative_to(data_set["path"])
        lines.append(f"{name}: {_summary(report) if 'streams' in report else 'not an episode'}")
        lines += [f"  ! {finding}" for finding in report["problems"] + report["outliers"]]
    unfit, odd = sum(not r["usable"] for r in episodes), sum(bool(r["outliers"]) for r in episodes)
    lines.append(f"Episodes: {len(episodes)}, unfit: {unfit}, outliers: {odd}")
    return "\n".join([*lines, *(handoff["advice"] for handoff in data_set.get("handoffs", []))])
