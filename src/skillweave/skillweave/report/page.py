"""One self-contained page for a rollout."""

import base64
import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise
from pathlib import Path

from skillweave.evaluation.results import Rollout, latency_ms
from skillweave.report.plots import Course, Interval, Plots, Traces
from skillweave.report.verdict import rollout_verdict, subtask_verdict
from skillweave.report.video import encode_video, tiles_of
from skillweave_core.drawing import legend
from skillweave_core.frames import Frame
from skillweave_core.pages import write_page
from skillweave_core.robot import Robot
from skillweave_core.task import Task
from skillweave_policy.outcomes import Decision
from skillweave_policy.skills import Skill


@dataclass(frozen=True)
class Span:
    """A sub-task on the timeline. Times are in seconds from the first frame.

    `curves` are its scored decisions, in stretches that no takeover interrupts.
    """

    name: str
    verdict: str
    start: float
    end: float
    terminal: list[Interval]
    curves: list[list[Decision]]


def write_report(
    path: Path,
    task: Task,
    robot: Robot,
    skills: Sequence[Skill],
    rollout: Rollout,
    frames: Iterable[Frame],
    course: Course,
) -> Rollout:
    """Return the rollout with its page, and with the stamps of its frames. None of those is kept.

    The plots have the demonstrations' band and the monitors' limits of the `skills` given.
    """
    decisions, traces, video = rollout.decisions, Traces(), b""
    tiles, takeovers = tiles_of(robot, decisions), course.takeovers
    if decisions and (first := next(frames := iter(frames), None)):
        video = encode_video(task, tiles, map(traces.add, chain([first], frames)), decisions)
    rollout = replace(rollout, report=path, frame_stamps=traces.stamps)
    origin = traces.stamps[0] if video else 0.0
    duration = max(traces.stamps[-1] - origin, robot.period) if video else 1.0
    turns = [[*own] for _, own in groupby(decisions, lambda d: d.subtask)] if video else []
    spans = _spans(rollout, turns, origin, takeovers)
    plots = Plots(traces, turns, skills, course, duration)
    joints = [*plots.joints(robot)] if video else []
    scored = [decision for span in spans for curve in span.curves for decision in curve]
    scores = [value for decision in scored for value in (decision.score, decision.threshold)]
    write_page(
        path,
        Path(__file__).with_name("page.html.jinja"),
        task=task,
        tiles=tiles,
        colours=legend(task.objects),
        rollout=rollout,
        verdict=rollout_verdict(rollout),
        spans=spans,
        has_scores=bool(scored),
        takeovers=[(began - origin, min(ended - origin, duration)) for began, ended in takeovers],
        origin=origin,
        duration=duration,
        top_score=math.ceil(max([1.0, *scores])),
        latency=latency_ms(rollout.decisions),
        video=base64.b64encode(video).decode(),
        groups={
            "Monitors": [*plots.monitors()],
            "The arm's joints": joints[robot.arm_slice],
            "The hand's joints": joints[robot.hand_slice],
        },
        troubles=[decision for decision in decisions if decision.trouble],
    )
    return rollout


def _spans(
    rollout: Rollout,
    turns: Sequence[Sequence[Decision]],
    origin: float,
    takeovers: Sequence[Interval],
) -> list[Span]:
    spans, start = [], 0.0
    pauses = [began for began, _ in takeovers]
    for own in turns:
        name, end = own[0].subtask, own[-1].stamp - origin
        stretches = [[*run] for _, run in groupby(own, lambda d: bisect_right(pauses, d.stamp))]
        terminal = [
            (decision.stamp - origin, following.stamp - origin)
            for stretch in stretches
            for decision, following in pairwise(stretch)
            if decision.terminal
        ]
        curves = [[d for d in s if math.isfinite(d.score + d.threshold)] for s in stretches]
        is_last = not any(t[0].subtask == name and t[0].stamp > own[0].stamp for t in turns)
        verdict = subtask_verdict(rollout, name) if is_last else "tried again"
        spans.append(Span(name, verdict, start, end, terminal, [*filter(None, curves)]))
        start = end
    return spans
