"""A bag gives the true motion or names the cause, to inspect, train and replay alike."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin

from recordings import EPOCH, demonstration, goal, view, write_bag
from skillweave.project import load_preset
from skillweave_collect.inspection import describe, inspect
from skillweave_collect.replay import commanded_path
from skillweave_core.bags import open_bag
from skillweave_core.episode import BAG_MESSAGES, TYPES, Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import TaskFolder
from skillweave_core.fitness import require_fit, unknown_subtasks
from skillweave_core.task_data import TaskData
from skillweave_policy.canvas import Canvas
from skillweave_policy.training.dataset import DatasetSource

STATES, COMMANDS, WRIST = "/joint_states", "/joint_commands", "/camera/wrist/image_raw"
TIMES, NOTHING = np.arange(121) / 30, np.empty(0)


def assert_refused(path, robot, cause):
    report = inspect(path, robot, None)
    assert not report["usable"] and re.search(cause, report["problems"][0])
    with open_bag(path) as bag:
        episode = Episode(bag, robot)
        for use in (require_fit, partial(commanded_path, robot=robot), lambda e: next(e.frames())):
            with pytest.raises(SkillWeaveError, match=cause):
                use(episode)


def assert_true(path, robot, told=None, measured=None, warning=""):
    told = told or partial(goal, robot)
    measured = measured or (lambda time: told(time - 0.05))
    with open_bag(path) as bag:
        episode = Episode(bag, robot)
        said = " ".join(require_fit(episode).warnings)
        ticks, replayed = list(episode.ticks()), commanded_path(episode, robot)
    assert warning in said and bool(warning) == bool(said)
    np.testing.assert_allclose([t.joints for t in ticks], [*map(measured, TIMES)], atol=1e-3)
    for commands in ([tick.commands for tick in ticks], replayed.positions):
        np.testing.assert_allclose(commands, [*map(told, TIMES)], atol=1e-3)
    return ticks


def training_data(robot, folder):
    return DatasetSource(
        TaskFolder(folder), "reach", robot, [], Canvas(16, 16), load_preset("cpu").timing
    ).load()


def trained_on_twice(robot, folder, messages):
    for name in ("first", "second"):
        write_bag(folder / "episodes" / "reach" / name, messages)
    return training_data(robot, folder)


def changed(robot, joints, change, lag=0.05):
    """The usual motion, with `change(positions, time)` in these joints."""

    def positions(time):
        vector = goal(robot, time - lag)
        vector[joints] = change(vector[joints], time)
        return vector

    return positions


def restamped(messages, stamp):
    """`stamp(topic, time)` gives each message's."""
    return [
        (topic, time, replace(message, header=BAG_MESSAGES.header(stamp(topic, time - EPOCH))))
        for topic, time, message in messages
    ]


def is_at(time, moment):
    return abs(time - moment) < 0.01


ARM, HAND = slice(0, 7), slice(7, 23)


@pytest.mark.parametrize(
    ("joints", "change", "cause"),
    [
        (6, lambda q, t: (q + 2.8 + np.pi) % (2 * np.pi) - np.pi, "joint7 jump .* a whole turn"),
        (ARM, lambda q, t: q * (t > 0.1), r"joint2 jump from -?0\.00 to -0\.25 at 0\.1 s"),
        (2, lambda q, t: q + 0.25 * is_at(t, 1), "joint3 jump .* failed reads"),
        (
            HAND,
            lambda q, t: q * (not 3 < t < 3.3),
            r"\(hand\) has if_mcp jump from 0\.\d+ to 0\.00",
        ),
        (0, lambda q, t: q * (t < 3.5) - 0.1 * (t > 3.5), "joint1 jump .* reset"),
        (0, lambda q, t: 0, "joint1 stuck from 0.0 to 4.0 s"),
    ],
    ids=["wrapped", "zeros at first", "spike", "failed reads", "reset", "dead encoder"],
)
def test_a_reading_that_no_joint_could_give_is_named(robot, tmp_path, joints, change, cause):
    messages = demonstration(robot, measured=changed(robot, joints, change))
    assert_refused(write_bag(tmp_path / "bag", messages), robot, cause)


@pytest.mark.parametrize(
    ("joints", "cause"), [(ARM, "all its joints stuck from 1.0"), (HAND, "if_mcp stuck")]
)
def test_readings_that_stop_changing_are_named(robot, tmp_path, joints, cause):
    stuck = changed(robot, joints, lambda q, t: goal(robot, min(t, 1) - 0.05)[joints])
    assert_refused(write_bag(tmp_path / "bag", demonstration(robot, measured=stuck)), robot, cause)


def test_fingers_that_an_object_stops_are_not_stuck(robot, tmp_path):
    gripping = changed(robot, HAND, lambda q, t: np.minimum(q, robot.home[HAND] + 0.05))
    path = write_bag(tmp_path / "bag", demonstration(robot, measured=gripping))
    assert_true(path, robot, measured=gripping)


@pytest.mark.parametrize(
    ("joints", "change", "cause"),
    [
        (6, lambda q, t: q - 2 * np.pi * (t > 3), "joint7 jump .* a whole turn"),
        (ARM, lambda q, t: q * (not is_at(t, 1)), "joint4 jump .* straight back"),
        (0, lambda q, t: -q, "joint1 with the other sign"),
        (0, lambda q, t: q + 0.5, "joint1 from another zero"),
        ([0, 3], lambda q, t: q[::-1], "joint1 the positions of joint4"),
        (3, lambda q, t: 0.15 * (0.2 < t < 3.8), "joint4 as a speed"),
        (3, lambda q, t: 0.005, "joint4 hardly any change"),
    ],
    ids=["wrapped", "spike", "other sense", "other zero", "other order", "speeds", "steps"],
)
def test_commands_that_no_joint_followed_are_named(robot, tmp_path, joints, change, cause):
    told = changed(robot, joints, change, lag=0)
    messages = demonstration(robot, told, measured=lambda time: goal(robot, time - 0.05))
    assert_refused(write_bag(tmp_path / "bag", messages), robot, f"{COMMANDS} .*({cause})")


def test_a_soft_joint_may_stay_far_from_its_command(robot, tmp_path):
    told, measured = (
        changed(robot, 0, lambda q, t: 2.5 * q, lag=0),
        changed(robot, 0, lambda q, t: q),
    )
    assert_true(
        write_bag(tmp_path / "bag", demonstration(robot, told, measured)), robot, told, measured
    )


@pytest.mark.parametrize("storage", StoragePlugin.__members__)
def test_a_clock_that_was_set_back_is_named(robot, tmp_path, storage):
    def clock(time):
        return EPOCH + time - 1.013 * (time > 2.5)

    messages = restamped(demonstration(robot), lambda _, time: clock(time))
    messages = [(topic, clock(time - EPOCH), message) for topic, time, message in messages]
    assert_refused(write_bag(tmp_path / "bag", messages, storage), robot, "set back by 0.98 s")


@pytest.mark.parametrize(("step", "cause"), [(-0.4, "go back by 0.37 s"), (5, "leap 5.00 s ahead")])
def test_a_sources_clock_that_was_set_is_named_once(robot, tmp_path, step, cause):
    messages = restamped(demonstration(robot), lambda _, time: EPOCH + time + step * (time > 2.5))
    assert_refused(write_bag(tmp_path / "bag", messages), robot, f"{cause}.*The same goes for")


@pytest.mark.parametrize("unstamped", [(), (COMMANDS,), (STATES, COMMANDS, WRIST)])
def test_a_simulators_stamps_count_from_zero(robot, tmp_path, unstamped):
    longer = demonstration(robot, seconds=4.1)
    messages = [m for m in longer if "external" not in m[0] or m[1] < EPOCH + 4.01]
    messages = restamped(messages, lambda topic, time: time * (topic not in unstamped))
    assert assert_true(write_bag(tmp_path / "bag", messages), robot)[0].stamp == pytest.approx(
        0, abs=1e-5
    )


@pytest.mark.parametrize("stray", ["/camera/external/image_raw", WRIST, STATES, COMMANDS])
@pytest.mark.parametrize("error", [3600, -3600])
def test_one_stray_stamp_costs_only_its_message(robot, tmp_path, stray, error):
    def stamp(topic, time):
        return EPOCH + time + error * (topic == stray and is_at(time, 1))

    path = write_bag(tmp_path / "bag", restamped(demonstration(robot), stamp))
    last = assert_true(path, robot, warning="1 of its messages are left out")[-1]
    np.testing.assert_array_equal(last.images["wrist"], view("wrist", 4))


def trajectory(names, points):
    """Unstamped, from the positions that are due by each time."""
    kind, rest = "trajectory_msgs/msg/JointTrajectory", (NOTHING, NOTHING, NOTHING)
    points = [
        TYPES.types[f"{kind}Point"](positions, *rest, BAG_MESSAGES.time(due, "Duration"))
        for due, positions in points.items()
    ]
    return TYPES.types[kind](BAG_MESSAGES.header(0), names, points)


def numbers(values):
    layout = TYPES.types["std_msgs/msg/MultiArrayLayout"]([], 0)
    return TYPES.types["std_msgs/msg/Float64MultiArray"](layout, values)


def commanded_by(robot, folder, send, topic_map="", **motion):
    """`send(time, positions)` gives the messages by topic that take a command's place."""
    messages = []
    for topic, time, message in demonstration(robot, **motion):
        sent = send(time - EPOCH, message.position) if topic == COMMANDS else {topic: message}
        messages += [(name, time, content) for name, content in sent.items()]
    # A command arrives before the state that shares its time.
    messages.sort(key=lambda message: (message[1], message[0] == STATES))
    (folder / "topics.yaml").write_text(f"joint_commands: [/arm, /hand]\n{topic_map}")
    return write_bag(folder / "bag", messages)


def test_streamed_trajectories_and_bare_numbers_are_commands(robot, tmp_path):
    def send(_, positions):
        arm = trajectory(robot.arm.names[::-1], {0.01: positions[ARM][::-1].copy()})
        return {"/arm": arm, "/hand": numbers(positions[HAND])}

    assert_true(commanded_by(robot, tmp_path, send), robot)


def test_planned_trajectories_are_followed_and_then_held(robot, tmp_path):
    def send(time, _):
        sweep = {0.2: goal(robot, 0)[ARM], 2: goal(robot, 2)[ARM], 3.8: goal(robot, 4)[ARM]}
        if is_at(time, 2):
            return {"/hand": trajectory(robot.hand.names, {0.6: goal(robot, 4)[HAND]})}
        return {"/arm": trajectory(robot.arm.names, sweep)} if time == 0 else {}

    with open_bag(commanded_by(robot, tmp_path, send)) as bag:
        path = commanded_path(Episode(bag, robot), robot)
    np.testing.assert_allclose(path.positions, [goal(robot, t) for t in TIMES], atol=1e-3)


def test_a_command_that_is_sent_once_holds_while_the_hand_closes(robot, tmp_path):
    told = changed(robot, HAND, lambda q, t: goal(robot, 4 * (t > 1.99))[HAND], lag=0)
    slowly = changed(robot, HAND, lambda q, t: goal(robot, 2 + (t - 2) / 3)[HAND])

    def send(time, positions):
        once = {"/hand": numbers(positions[HAND])} if is_at(time, 2) else {}
        return {"/arm": numbers(positions[ARM]), **once}

    path = commanded_by(robot, tmp_path, send, told=told, measured=slowly)
    assert_true(path, robot, told, slowly)


def test_positions_without_names_come_in_the_drivers_order(robot, tmp_path):
    motors = [1, 0, 2, 3, 5, 4, 6, 7, 9, 8, 10, 11, 12, 13, 14, 15]

    def send(_, positions):
        hand = BAG_MESSAGES.joint_state(0, [], positions[HAND][motors])
        return {"/arm": numbers(positions[ARM][::-1].copy()), "/hand": hand}

    numbered = f"joints: {dict(zip(robot.hand.names, motors, strict=True))}\n"
    order = f"joint_order: {{/arm: {robot.arm.names[::-1]}}}"
    path = commanded_by(robot, tmp_path, send, numbered + order)
    assert_true(path, robot)
    (tmp_path / "topics.yaml").write_text(
        "joint_commands: [/arm, /hand]\njoint_order: {/arm: joint1}"
    )
    assert_refused(path, robot, "/arm has 7 positions without names.*joint_order")


def test_a_slow_camera_costs_none_of_the_motion_between_its_pictures(robot, tmp_path):
    tap = changed(robot, 8, lambda q, t: q + 0.15 * is_at(t, 31 / 30), lag=0)
    path = write_bag(tmp_path / "bag", demonstration(robot, tap, camera_hz=15))
    assert_true(path, robot, tap, warning="runs at 15 Hz, not 30. Check its settings and light.")
    data = trained_on_twice(robot, tmp_path, demonstration(robot, tap, camera_hz=15))
    # The first joint tells each row's time, from which its labels go on tick by tick.
    row = np.abs(data.joints[:, 0] - tap(0.95)[0]).argmin()
    np.testing.assert_allclose(data.future[row], [tap(t) for t in TIMES[31:47]], atol=1e-4)


@pytest.mark.parametrize(
    ("seen", "warning"),
    [
        (lambda camera, time: view(camera, time // 0.1), "repeats 6"),
        (lambda camera, time: view("wrist", time), "show the same pictures"),
        (lambda camera, time: view(camera, time) // 24, "shows nothing"),
    ],
    ids=["repeated", "one device twice", "lens cap"],
)
def test_pictures_that_teach_less_than_they_seem_to_are_named(robot, tmp_path, seen, warning):
    assert_true(
        write_bag(tmp_path / "bag", demonstration(robot, seen=seen)), robot, warning=warning
    )


def test_a_camera_that_changes_its_size_is_named(robot, tmp_path):
    messages = demonstration(robot, seen=lambda c, t: view(c, t, (16, 24 if t < 2 else 16)))
    assert_refused(write_bag(tmp_path / "bag", messages), robot, "from 24 x 16 to 16 x 16")


def test_a_pause_is_named_and_not_learnt(robot, tmp_path, capsys):
    def told(time):
        return goal(robot, np.interp(time, [3, 4, 7, 10], [0, 1, 1, 4]))

    data = trained_on_twice(robot, tmp_path, demonstration(robot, told, seconds=13))
    (warning,) = inspect(tmp_path / "episodes/reach/first", robot, None)["problems"]
    assert re.match(r"It pauses for 3\.[01] s at 4\.0 s", warning)
    assert f"reach/first, reach/second: {warning}" in capsys.readouterr().err
    assert data.remaining_s[0] == pytest.approx(4.2, abs=0.2)
    assert np.ptp(data.future[data.remaining_s > 0.6], axis=1).max(axis=1).min() > 0.015


def fellows(robot, folder, odd, count=5):
    """What inspect and training say of one episode among usual ones."""
    subtask = folder / "episodes" / "reach"
    for index in range(count):
        usual = demonstration(robot, lambda time, i=index: goal(robot, time) + i / 100, seconds=1.5)
        write_bag(subtask / f"usual_{index}", usual)
    write_bag(subtask / "very_odd", odd)
    *others, report = inspect(subtask, robot, None)["episodes"]
    assert not any(other["problems"] + other["outliers"] for other in others)
    return report, partial(training_data, robot, folder)


@pytest.mark.parametrize("count", [2, 5])
def test_cameras_that_changed_places_are_refused(robot, tmp_path, count):
    other = {"wrist": "external", "external": "wrist"}
    odd = demonstration(robot, seen=lambda camera, time: view(other[camera], time), seconds=1.5)
    report, train = fellows(robot, tmp_path, odd, count)
    assert not report["usable"] and "external and wrist have changed" in report["problems"][0]
    with pytest.raises(SkillWeaveError, match=r"very_odd is unfit.*changed places"):
        train()


def wrist(change):
    return {"seen": lambda c, t: change(view(c, t)).copy() if c == "wrist" else view(c, t)}


@pytest.mark.parametrize(
    ("oddity", "words"),
    [
        (wrist(lambda p: p[::-1, ::-1]), "wrist pictures seem to come upside down"),
        (wrist(lambda p: p[..., ::-1]), "wrist pictures seem to come with red and blue exchanged"),
        (wrist(lambda p: p // 3), "wrist pictures look unlike"),
        (wrist(lambda p: p[::2, ::2]), "wrist pictures are 12 x 8, not 24 x 16"),
        ({"lag": 0.3}, "arm trails the commands by 0.30 s, not 0.05"),
        ({}, "is a copy of usual_0"),
    ],
    ids=["upside down", "BGR", "dim", "smaller", "lagging", "copied"],
)
def test_an_episode_unlike_its_fellows_is_named(robot, tmp_path, capsys, oddity, words):
    seen, lag = oddity.get("seen", view), oddity.get("lag", 0.05)
    odd = demonstration(robot, None, lambda time: goal(robot, time - lag), seen, seconds=1.5)
    report, train = fellows(robot, tmp_path, odd)
    (said,) = report["outliers"]
    assert report["usable"] and words in said and train().is_start.sum() == 6
    assert re.findall("Warning: (.*)", capsys.readouterr().err) == [f"reach/very_odd: {said}"]


def test_nothing_in_a_subtasks_folder_is_passed_over_without_a_word(robot, tmp_path):
    folder, whole = tmp_path / "episodes" / "reach", demonstration(robot)
    for index, part in enumerate([whole[:240], whole[240:]]):
        next(write_bag(tmp_path / f"{index}", part).glob("*.mcap")).rename(
            write_bag(folder / "monday" / f"{index}", part).parents[1] / f"split_{index}.mcap"
        )
    (folder / "older.bag").write_bytes(b"#ROSBAG V2.0\n")
    for name in ("more.zip", "notes.txt", "._split_0.mcap"):
        (folder / name).write_bytes(b"")
    text = describe(inspect(folder, robot, None))
    for words in ("older.bag is a ROS 1 bag", "monday is a folder of bags", "reach: more.zip. An"):
        assert words in text
    assert "goes on where split_0.mcap ends" in text and "Episodes: 4, unfit: 2" in text
    assert len(TaskFolder(tmp_path).episodes("reach")) == 4


def test_commands_that_never_move_are_named_before_training(robot, tmp_path):
    path = write_bag(tmp_path / "bag", demonstration(robot, lambda _: robot.home, seconds=1))
    report = inspect(path, robot, None)
    assert not report["usable"] and "commands never move" in report["problems"][0]


def test_episodes_of_a_subtask_that_the_task_lacks_are_named(task, robot, tmp_path):
    for name in ("reach", "reech"):
        (tmp_path / "episodes" / name).mkdir(parents=True)
    (warning,) = unknown_subtasks(TaskData(task, robot, TaskFolder(tmp_path)))
    assert warning.startswith("Left out of nut: reech. ")


@pytest.mark.parametrize(("tucked", "named"), [(1, 1), (3, 0)])
def test_a_pose_is_unusual_only_if_few_episodes_have_it(robot, tmp_path, tucked, named):
    for index in range(8):
        thumb = changed(robot, 22, lambda q, t, i=index: q + i / 100 + 0.6 * (i < tucked))
        write_bag(tmp_path / f"{index}", demonstration(robot, thumb, seconds=0.5))
    assert describe(inspect(tmp_path, robot, None)).count("start is unusual in th_ipl") == named
