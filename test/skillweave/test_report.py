"""What a rollout's report says and shows, for made-up rollouts."""

import base64
import io
import math
import re
import weakref
from dataclasses import replace

import av
import numpy as np
import pytest

from skillweave.evaluation.results import Rollout
from skillweave.report.page import write_report
from skillweave.report.plots import Course
from skillweave_core.drawing import COLOURS
from skillweave_core.frames import Frame
from skillweave_core.targets import JointTargets
from skillweave_core.task import Task
from skillweave_policy.joint_band import JointBand
from skillweave_policy.outcomes import Code, Decision, Outcome
from skillweave_policy.skills import load_skills

TASK = Task.model_validate(
    {
        "name": "tea",
        "robot": "any",
        "subtasks": [
            {"name": "fetch", "modality": "teleop", "object": "pot"},
            {"name": "pour", "modality": "teleop", "objects": ["cup", "pot"]},
            {"name": "wave", "modality": "teleop", "vision": "raw"},
        ],
    }
)
NAMES = [subtask.name for subtask in TASK.subtasks]
STAMPS = [100.0, 101.0, 102.0]
NO_TARGETS = JointTargets(np.empty(0), np.empty(0))
FINISHED = Outcome(Code.FINISHED, "Every sub-task ended.")


def decision(stamp, subtask, score=math.nan, ended=True, attention=()):
    return Decision(
        stamp=stamp,
        subtask=subtask,
        remaining_s=math.nan,
        terminal=True,
        ended=ended,
        trouble="",
        retry=False,
        score=score,
        threshold=score,
        candidate_scores=np.zeros(1),
        latency_s=0.01,
        attention=dict(attention),
    )


@pytest.fixture
def report(robot, tmp_path):
    """The pot is in the upper left of each picture, and the cup in the lower right."""
    pot = np.zeros((32, 32), np.uint8)
    pot[4:12, 4:12] = 255
    views = {"pot": pot, "cup": pot[::-1, ::-1].copy()}
    masks = {name: dict.fromkeys(robot.cameras, mask) for name, mask in views.items()}

    def write(decisions, achieved=NAMES, outcome=FINISHED, takeovers=(), shape=(32, 32)):
        images = dict.fromkeys(robot.cameras, np.zeros((*shape, 3), np.uint8))
        frames = [
            Frame(
                stamp=each.stamp,
                images=images,
                image_stamps={},
                masks=masks,
                joints=robot.home,
                commands=robot.home,
            )
            for each in decisions
        ]
        verdicts = {name: name in achieved for name in NAMES}
        rollout = Rollout(0, True, verdicts, outcome, decisions, taken_over=bool(takeovers))
        write_report(
            tmp_path / "report.html",
            TASK,
            robot,
            [],
            rollout,
            frames,
            Course(NO_TARGETS, 1, takeovers),
        )
        return (tmp_path / "report.html").read_text()

    return write


def pictures(page):
    video = base64.b64decode(re.search(r'base64,([^"]+)', page)[1])
    with av.open(io.BytesIO(video)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def outline_in(corner):
    """Which of the objects' colours it has, if any."""
    drawn = corner[corner.max(axis=-1) > 150]
    return np.abs(COLOURS - drawn.mean(axis=0)).sum(axis=1).argmin() if len(drawn) else None


def heading(page):
    return re.search(r">([^<]+)</span></h1>", page)[1]


def test_each_subtask_shows_its_own_objects_and_a_policy_needs_no_attention_or_score(report):
    page = report([*map(decision, STAMPS, NAMES)])
    shown = pictures(page)
    assert shown[0].shape == (256, 512, 3)
    corners = [(outline_in(p[:128, :128]), outline_in(p[128:, 128:256])) for p in shown]
    assert corners == [(0, None), (0, 1), (None, None)]
    assert heading(page) == "succeeded"
    assert "attention<" not in page and "<polyline" not in page and ">nan" not in page


def test_pictures_keep_their_aspect(report):
    page = report([*map(decision, STAMPS, NAMES)], shape=(360, 720))
    assert pictures(page)[0].shape == (256, 1024, 3)


def test_attention_is_shown_for_the_cameras_and_plans_that_have_it(report):
    attention = {"wrist": np.full((4, 4), 255, np.uint8)}
    page = report([decision(100.0, "fetch", attention=attention), decision(101.0, "wave")])
    first, second = (picture[:, 512:].mean() for picture in pictures(page))
    assert first > 100 and second < 5
    assert re.findall(r"(\w+): attention", page) == ["wrist"]


def test_no_score_is_drawn_through_a_takeover(report):
    scored = [decision(100.0 + second, "fetch", 0.5, ended=False) for second in (0, 1, 8, 9)]
    page = report([*scored, decision(110.0, "wave")], takeovers=[(101.5, 107.5)])
    curves = [re.findall(r"([\d.]+),", points) for points in re.findall(r'points="(.*)"', page)]
    assert curves == [["40.0", "137.0"], ["816.0", "913.0"]]
    assert "M137.0 60H816.0" not in page  # nor a terminal phase
    assert re.search(r'class="takeover".*d="M185.5 44H767.5', page)
    assert heading(page) == "ended with a takeover"


@pytest.mark.parametrize(
    ("code", "word"),
    [(Code.ROBOT_NOT_ENABLED, "stopped"), (Code.CANCELLED, "stopped"), (Code.STALLED, "failed")],
)
def test_a_stopped_rollout_has_not_failed(report, code, word):
    decisions = [decision(100.0, "fetch"), decision(101.0, "pour", ended=False)]
    page = report(decisions, achieved=["fetch"], outcome=Outcome(code, "Why."))
    assert heading(page) == word
    assert re.findall(r'<td class="\w+">(\w+)', page) == ["succeeded", word]


def test_joints_are_plotted_over_the_band_at_the_robots_speed_and_no_frame_is_kept(
    task, robot, bundled, tmp_path
):
    """The demonstrations turn each joint by 1 rad in 5 s. At half speed, so does the plan."""
    seen, alive = np.linspace(100, 110, 41), weakref.WeakSet()

    class Held(Frame):
        __hash__ = object.__hash__

    def frames():
        views = dict.fromkeys(robot.cameras, np.zeros((32, 32, 3), np.uint8))
        for stamp in seen:
            alive.add(frame := Held(stamp, views, 0 * robot.home, 0 * robot.home + 0.5))
            assert len(alive) <= 3
            yield frame

    edge = np.outer([0, 1], np.ones(23)).tolist()
    (skill,) = load_skills(robot, task.subtasks[:1], bundled)
    band = {"joint_band": JointBand(step_s=5, lowest=edge, highest=edge)}
    skill = replace(skill, record=skill.record.model_copy(update=band))
    decisions = [decision(100, "reach"), replace(decision(105, "reach"), trouble="It <fell>.")]
    rollout = Rollout(0, True, {"reach": False}, Outcome(Code.BAD_END, ""), decisions)
    course = Course(JointTargets(seen, np.outer(seen / 10 - 10, np.ones(23))), speed=0.5)
    reported = write_report(tmp_path / "a.html", task, robot, [skill], rollout, frames(), course)
    assert reported.frame_rate_hz == 4
    page = reported.report.read_text()
    shapes = dict(
        re.findall(
            r'class="(\w+)" d="M(.*?)"', page.split('label="joint1 (rad)"')[1].split("</svg>")[0]
        )
    )
    assert shapes["band"] == "40.0,74.0 525.0,46.0 525.0,46.0 40.0,74.0"
    assert [shapes[kind].split()[-1] for kind in ("planned", "limited", "measured")] == [
        "1010.0,18.0",
        "1010.0,46.0",
        "1010.0,74.0",
    ]
    assert shapes["trouble"] == "525.0 16V76" and "At 5.0 s: It &lt;fell&gt;." in page
