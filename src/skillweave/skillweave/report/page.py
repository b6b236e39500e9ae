"""One self-contained page for a rollout."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from skillweave.evaluation.results import Rollout, latency_ms, verdict
from skillweave.report.video import encode_video
from skillweave_core.frames import Frame
from skillweave_core.pages import write_page
from skillweave_core.robot import Robot
from skillweave_core.task import Task
from skillweave_policy.outcomes import Decision


@dataclass(frozen=True)
class Span:
    """A sub-task on the timeline. Times are in seconds from the first frame."""

    name: str
    achieved: bool
    start: float
    end: float
    terminal: list[tuple[float, float]]
    scored: list[Decision]


def write_report(
    path: Path, task: Task, robot: Robot, rollout: Rollout, frames: Sequence[Frame]
) -> None:
    has_video = bool(frames and rollout.decisions)
    origin = frames[0].stamp if frames else 0.0
    spans = _spans(rollout, origin) if has_video else []
    scores = [value for span in spans for d in span.scored for value in (d.score, d.threshold)]
    video = encode_video(task, frames, rollout.decisions) if has_video else b""
    write_page(
        path,
        Path(__file__).with_name("page.html.jinja"),
        task=task,
        cameras=list(robot.cameras),
        rollout=rollout,
        verdict=partial(verdict, judged=rollout.judged),
        spans=spans,
        origin=origin,
        duration=max(frames[-1].stamp - origin, robot.period) if frames else 1.0,
        top_score=math.ceil(max([1.0, *scores])),
        latency=latency_ms(rollout.decisions),
        video=base64.b64encode(video).decode(),
    )


def _spans(rollout: Rollout, origin: float) -> list[Span]:
    spans, start = [], 0.0
    for name, achieved in rollout.achieved.items():
        if own := [decision for decision in rollout.decisions if decision.subtask == name]:
            terminal = [
                (decision.stamp - origin, following.stamp - origin)
                for decision, following in pairwise(own)
                if decision.terminal
            ]
            scored = [decision for decision in own if math.isfinite(decision.score)]
            spans.append(Span(name, achieved, start, own[-1].stamp - origin, terminal, scored))
            start = spans[-1].end
    return spans
