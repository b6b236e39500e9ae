"""A sub-task whose policy is on a server, with real sockets on loopback."""

import threading
from contextlib import suppress

import msgpack
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from skillweave import SkillWeaveError
from skillweave_core.task import Subtask
from skillweave_policy.agent import Agent
from skillweave_policy.outcomes import Code
from skillweave_policy.policies.openpi import packed_array, unpacked_array
from skillweave_policy.skills import load_skills


def packed(actions):
    return msgpack.packb({"actions": actions, "remaining_s": 2}, default=packed_array)


def onwards(seen):
    """Each joint goes on by 0.001 a tick."""
    return packed(seen["observation/state"] + np.arange(1, 21)[:, None] / 1000)


@pytest.fixture
def served(gantry, tmp_path):
    """Makes an agent whose server gives these answers in turn, and then the last for ever."""
    answers, seen = [], []

    def converse(connection):
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb({}))
            for message in connection:
                seen.append(msgpack.unpackb(message, object_hook=unpacked_array))
                connection.send((answers.pop(0) if answers[1:] else answers[0])(seen[-1]))

    def agent(*given, **settings):
        answers.extend(given)
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        policy = {"use": "OpenPI", "settings": {"url": url, "deadline_s": 1.8} | settings}
        subtask = Subtask(name="push", modality="teleop", vision="raw", policy=policy)
        return Agent(load_skills(gantry, [subtask], tmp_path)), seen

    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield agent


def follow(agent, ticks):
    agent.reset()
    joints, image = np.full(2, 0.5), np.arange(36, dtype=np.uint8).reshape(3, 4, 3)
    for _ in range(ticks):
        joints = agent.act({"images": {"top": image}, "joints": joints, "commands": joints})
    return joints


def test_each_action_is_played_at_its_own_tick(served, monkeypatch):
    monkeypatch.setenv("ws_proxy", "unusable")  # no picture goes by way of one
    agent, seen = served(onwards, images={"top": "image"}, prompt="push it", warm_up=[2, 2])
    np.testing.assert_allclose(follow(agent, 24), 0.524, atol=1e-6)
    assert [each["image"].shape for each in seen] == [(2, 2, 3)] + [(3, 4, 3)] * 4
    assert seen[-1]["prompt"] == "push it" and seen[-1]["image"][2, 3, 2] == 35


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda _: packed(np.zeros((20, 2))), "from 0.50 to 0.00 at once"),
        (lambda _: packed(np.zeros((8, 2))), "(10 or more, 2)"),
        (lambda _: packed(np.zeros((20, 32))), "gave (20, 32)"),
        (lambda _: packed(np.full((20, 2), "a")), "gave no array"),
        (lambda _: packed(np.full((20, 2), np.nan)), "NaN"),
        (lambda _: b"\xc1", "does not speak openpi's protocol"),
        (lambda _: "Traceback:\nKeyError: 'observation/image'\n", "KeyError: 'observation/image'"),
    ],
)
def test_a_bad_answer_moves_nothing_and_the_next_goal_works(served, answer, words):
    agent, _ = served(answer, onwards)
    assert follow(agent, 8).tolist() == [0.5, 0.5]
    assert agent.outcome.code == Code.POLICY_FAILED and words in agent.outcome.message
    assert follow(agent, 8)[0] > 0.505


def test_a_late_answer_ends_the_task_and_is_never_played(served):
    given_up = threading.Event()
    agent, _ = served(lambda _: given_up.wait() and packed(np.full((20, 2), 0.49)), onwards)
    follow(agent, 1)
    given_up.set()
    assert "no answer in 1.8 s" in agent.outcome.message
    assert follow(agent, 6)[0] == pytest.approx(0.506)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"url": "127.0.0.1:8000"}, "correct the url"),
        ({"images": {"side": "image"}}, r"Choose from \['top'\]"),
        ({"deadline": 1}, "did you mean deadline_s"),
    ],
)
def test_mistakes_show_before_the_task_begins(served, settings, remedy):
    with pytest.raises(SkillWeaveError, match=remedy):
        served(onwards, **settings)
