"""A rollout's joints and what its monitors watch, as curves over time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from skillweave_core.arrays import Floats
from skillweave_core.frames import Frame
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets
from skillweave_policy.mask_moments import mask_locations
from skillweave_policy.monitors.view import detail
from skillweave_policy.outcomes import Decision
from skillweave_policy.skills import Skill, SkillRecord

Interval = tuple[float, float]
# In the units of the page's SVG.
LEFT, WIDTH, TOP, HEIGHT = 40, 970, 18, 56
LEAST_SPAN = 0.02  # so that a value at rest does not show its noise at full height
LONGEST_STEP_S = 1.0  # a curve is broken across more


@dataclass(frozen=True)
class Course:
    """The targets sent, the robot's share of its speed, and when each takeover began and ended."""

    planned: JointTargets
    speed: float = 1.0
    takeovers: Sequence[Interval] = ()


@dataclass(frozen=True)
class Strip:
    """`shapes` are SVG paths by CSS class, from `low` at the bottom to `high` at the top."""

    title: str
    low: float
    high: float
    shapes: dict[str, str]


@dataclass
class Traces:
    """The few numbers of each frame that are plotted, so that its pictures need not be kept."""

    stamps: list[float] = field(default_factory=list)
    joints: list[Floats] = field(default_factory=list)
    commands: list[Floats] = field(default_factory=list)
    details: dict[str, list[float]] = field(default_factory=dict)
    sizes: dict[tuple[str, str], list[float]] = field(default_factory=dict)

    def add(self, frame: Frame) -> Frame:
        self.stamps.append(frame.stamp)
        self.joints.append(frame.joints)
        self.commands.append(frame.commands)
        for camera, image in frame.images.items():
            self.details.setdefault(camera, []).append(detail(image))
            for name, masks in frame.masks.items():
                size = mask_locations(masks, [camera])[0, 2]
                self.sizes.setdefault((name, camera), []).append(size)
        return frame


Line = tuple[Sequence[float] | Floats, Sequence[float] | Floats]  # stamps and values


class Plots:
    """`turns` are the decisions of each sub-task, in the order that they ran."""

    def __init__(
        self,
        traces: Traces,
        turns: Sequence[Sequence[Decision]],
        skills: Sequence[Skill],
        course: Course,
        duration: float,
    ) -> None:
        self._traces, self._course, self._duration = traces, course, duration
        self._decisions = [decision for turn in turns for decision in turn]
        records = {skill.name: skill.record for skill in skills}
        self._turns: list[tuple[float, float, SkillRecord]] = [
            (turn[0].stamp, turn[-1].stamp, records[turn[0].subtask])
            for turn in turns
            if turn[0].subtask in records
        ]

    def joints(self, robot: Robot) -> Iterator[Strip]:
        traces, planned = self._traces, self._course.planned
        measured, limited, bands = np.array(traces.joints), np.array(traces.commands), self._bands()
        for index, joint in enumerate(robot.joints):
            curves: dict[str, Line] = {
                "planned": (
                    planned.times,
                    planned.positions.reshape(-1, len(robot.home))[:, index],
                ),
                "limited": (traces.stamps, limited[:, index]),
                "measured": (traces.stamps, measured[:, index]),
            }
            outlines: list[Line] = [(band.times, band.positions[:, index]) for band in bands]
            unit = "m" if joint.type == "prismatic" else "rad"
            yield self._strip(f"{joint.name} ({unit})", curves, {"band": outlines})

    def monitors(self) -> Iterator[Strip]:
        traces, decisions = self._traces, self._decisions
        left = [d.stamp for d in decisions], [d.remaining_s for d in decisions]
        if np.isfinite(left[1]).any():
            yield self._strip("time left (s)", {"measured": left}, {})
        for (name, camera), sizes in traces.sizes.items():
            limits: list[Line] = [
                ((max(start, end - self._duration / 20), end), (least, least))
                for start, end, record in self._turns
                if (least := record.least_end_sizes.get(name, {}).get(camera))
            ]
            title = f"size of the {name} in the {camera} camera"
            yield self._strip(title, {"measured": (traces.stamps, sizes)}, {"limit": limits})
        for camera, details in traces.details.items():
            limits = [
                ((start, end), (least, least))
                for start, end, record in self._turns
                if (least := record.least_detail.get(camera))
            ]
            title = f"detail in the {camera} camera"
            yield self._strip(title, {"measured": (traces.stamps, details)}, {"limit": limits})

    def _bands(self) -> list[JointTargets]:
        """Each turn's outline: along the lowest positions, and back along the highest."""
        outlines = []
        for start, end, record in self._turns:
            if (band := record.joint_band) is not None:
                steps = start + band.step_s / self._course.speed * np.arange(len(band.lowest))
                times = np.append(steps[steps < end], end)
                low, high = (
                    JointTargets(steps, np.array(edge)).at(times)
                    for edge in (band.lowest, band.highest)
                )
                outlines.append(JointTargets(np.r_[times, times[::-1]], np.r_[low, high[::-1]]))
        return outlines

    def _strip(self, title: str, curves: dict[str, Line], marks: dict[str, list[Line]]) -> Strip:
        lines = marks | {kind: self._pieces(*curve) for kind, curve in curves.items()}
        values = np.concatenate([values for own in lines.values() for _, values in own] or [[0.0]])
        low, high = values.min(), max(values.max(), values.min() + LEAST_SPAN)

        def path(stamps: Sequence[float] | Floats, values: Sequence[float] | Floats) -> str:
            across = LEFT + WIDTH * np.subtract(stamps, self._traces.stamps[0]) / self._duration
            down = TOP + HEIGHT * np.subtract(high, values) / (high - low)
            return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))

        shapes = {kind: "".join(path(*line) for line in own) for kind, own in lines.items() if own}
        return Strip(title, low, high, shapes)

    def _pieces(self, *curve: Sequence[float] | Floats) -> list[Line]:
        """Within the video, and with about a point for each unit of the width."""
        stamps, values = np.array(curve)
        first, last = self._traces.stamps[0], self._traces.stamps[-1]
        shown = np.flatnonzero(np.isfinite(values) & (stamps >= first) & (stamps <= last))
        stride = 1 + len(shown) // WIDTH
        longest_s = LONGEST_STEP_S / self._course.speed
        pieces = np.split(shown, 1 + np.flatnonzero(np.diff(stamps[shown]) > longest_s))
        return [(stamps[rows[::stride]], values[rows[::stride]]) for rows in pieces if len(rows)]
