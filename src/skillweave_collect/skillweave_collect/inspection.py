"""What is in a bag, an episode or a data set, and what is wrong with it."""

from array import array
from collections import defaultdict
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skillweave_collect.kept_reports import KeptReports
from skillweave_core.bags import Bag, is_bag, open_bag
from skillweave_core.episode import Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.fitness import faults_for_training, left_out
from skillweave_core.peers import compare
from skillweave_core.robot import Robot
from skillweave_core.topic_map import TOPIC_MAP_FILE
from skillweave_core.traits import Traits
from skillweave_core.workers import in_parallel

MAX_DEPTH = 4  # from a data folder down to its episodes
NOT_IN_USE = {
    "cache",
    "comparison",
    "evaluations",
    "excluded",
    "masks",
    "policies",
    "recording",
    "replaced",
    "runs",
    "trainings",
    "trials",
}

Report = dict[str, Any]
Inspected = tuple[Report, Traits | None]  # the traits, if it is fit to train on


def inspect(path: Path, robot: Robot, topic_map: Path | None) -> Report:
    """One bag's report, or `episodes` with a report for each bag under a folder."""
    if _is_one_bag(path) or not path.is_dir():
        return _inspect_bag(path, robot, topic_map)[0]
    if not (bags := _bags_under(path, MAX_DEPTH)):
        raise SkillWeaveError(f"{path} holds no bag. Give a bag, or a folder of episodes.")
    kept = KeptReports(robot, topic_map)
    results: dict[Path, Inspected] = {bag: found for bag in bags if (found := kept.find(bag))}
    new = [bag for bag in bags if bag not in results]
    work = partial(_inspect_episode, robot, topic_map, kept)
    results |= zip(new, in_parallel(work, new, "inspect", inline=12), strict=True)
    reports: dict[Path, Report] = {}
    peers: dict[Path, list[Traits]] = defaultdict(list)
    for bag in bags:
        report, traits = results[bag]
        reports[bag] = report | {"outliers": []}
        peers[bag.parent] += [traits] if traits else []
    for group in peers.values():
        for episode, words, is_fault in compare(group, robot):
            reports[episode]["problems" if is_fault else "outliers"].append(words)
            reports[episode]["usable"] &= not is_fault
    unread = [warning for folder in peers for warning in left_out(folder)]
    return {"path": str(path), "episodes": list(reports.values()), "left_out": unread}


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


def _is_subtask(path: Path) -> bool:
    return path.absolute().parent.name == "episodes" and path.is_dir()


def _is_one_bag(path: Path) -> bool:
    # The storage files in a sub-task's folder are an episode each, and not parts of one bag.
    return (path / "metadata.yaml").exists() if _is_subtask(path) else is_bag(path)


def _bags_under(folder: Path, depth: int) -> list[Path]:
    bags = []
    for path in sorted(folder.glob("[!.]*")):
        # Training takes every folder of a sub-task for an episode.
        if _is_one_bag(path) or (path.is_dir() and _is_subtask(folder)):
            bags.append(path)
        elif (
            path.is_dir()
            and depth > 1
            and (path.name not in NOT_IN_USE or folder.name == "episodes")
        ):
            bags += _bags_under(path, depth - 1)
    return bags


def _inspect_episode(
    robot: Robot, topic_map: Path | None, kept: KeptReports, path: Path
) -> Inspected:
    key = kept.key(path)  # first, in case the bag is still being copied
    try:
        report, traits = _inspect_bag(path, robot, topic_map)
    except SkillWeaveError as error:
        return {"path": str(path), "problems": [str(error)], "usable": False}, None
    if traits is not None:
        kept.keep(path, key, report, traits)
    return report, traits


def _inspect_bag(path: Path, robot: Robot, topic_map: Path | None) -> Inspected:
    with open_bag(path) as bag:
        episode = Episode(bag, robot, topic_map)
        report = {"path": str(path), "cut_off": bag.is_cut_off, "notes": bag.notes, **_topics(bag)}
        try:
            as_episode, traits = _as_episode(episode)
        except SkillWeaveError as error:
            as_episode, traits = {"problems": [str(error)], "usable": False}, None
    return report | as_episode, traits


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


def _as_episode(episode: Episode) -> Inspected:
    if not episode.present:
        raise SkillWeaveError(f"To train on it, map its topics in a {TOPIC_MAP_FILE} beside it.")
    survey = episode.survey
    faults = faults_for_training(survey)
    report = {
        "streams": [asdict(stream) for stream in survey.streams],
        "problems": faults + survey.warnings,
        "usable": not faults,
    }
    if faults:
        return report, None
    traits = survey.traits
    poses = {"start": traits.start.round(4).tolist(), "end": traits.end.round(4).tolist()}
    return report | poses, traits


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
    lines += [f"! {warning}" for warning in data_set["left_out"]]
    unfit, odd = sum(not r["usable"] for r in episodes), sum(bool(r["outliers"]) for r in episodes)
    lines.append(f"Episodes: {len(episodes)}, unfit: {unfit}, outliers: {odd}")
    return "\n".join([*lines, *(handoff["advice"] for handoff in data_set.get("handoffs", []))])
