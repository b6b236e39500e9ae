"""The Python API, its examples, and parts that come from outside the package."""

import copy
import gc
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import skillweave as api
from bundled import NUT, nut_agent, nut_env
from skillweave.evaluation.rollout import roll_out

ROOT = Path(__file__).parents[2]
TOWARDS_THE_MIDDLE = """
import numpy as np
import skillweave

class Middle:
    def __init__(self, skill):
        pass

    def plan(self, request):
        masks = [views["top"].astype(float) for views in request.masks.values()]
        centres = [((np.indices(m.shape)[::-1] + 0.5) * m).sum((1, 2)) / m.sum() for m in masks]
        start, goal = request.committed[-1], np.mean(centres, axis=0) * 0.3 / len(masks[0])
        return skillweave.Plan((goal + (start - goal) * 0.7 ** np.arange(1, 5)[:, None])[None])

class Flat(Middle):
    def plan(self, request):
        return skillweave.Plan(request.committed)
"""


def run_example(path, data):
    environment = os.environ | {"SKILLWEAVE_DATA": str(data)}
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "example"
    shutil.copytree(ROOT / "examples/own_environment", folder)
    (folder / "middle.py").write_text(TOWARDS_THE_MIDDLE)
    return folder, run_example(folder / "teach.py", folder)


def with_policy(folder, policy):
    text = (
        (folder / "task.yaml")
        .read_text()
        .replace("time_limit_s", f'policy: "{policy}", time_limit_s')
    )
    (folder / "other.yaml").write_text(text)
    return api.load_task(folder / "other.yaml", folder)


def test_the_manuals_first_example_runs_the_nut_task(tmp_path):
    example = ROOT / "examples/run_nut.py"
    assert run_example(example, tmp_path) == "FINISHED True\n"
    assert example.read_text().partition("\n\n")[2] in (ROOT / "docs/python.md").read_text()


def test_the_branching_example_runs_one_skill_at_a_time(tmp_path):
    *skills, goal = run_example(ROOT / "examples/branching.py", tmp_path).splitlines()
    assert skills == ["reach FINISHED", "unscrew FINISHED", "place FINISHED"]
    assert goal == "In the container: True"


def test_a_lone_skill_is_steered_as_in_its_chain_if_it_names_its_successor():
    def scores(**goal):
        agent, (observation, _) = nut_agent(), nut_env().reset(seed=7)
        agent.reset(seed=7, **goal)
        while not any(decision.ended for decision in agent.decisions):
            observation, *_ = nut_env().step(agent.act(observation))
        return [decision.score for decision in agent.decisions]

    assert scores(subtasks=["reach"], successor="unscrew") == scores()
    assert np.isnan(scores(subtasks=["reach"])).all()
    with pytest.raises(api.SkillWeaveError, match="no sub-task 'screw'"):
        nut_agent().reset(subtasks=["reach"], successor="screw")


def test_training_learns_from_two_objects_on_a_robot_without_hand_or_kinematics(taught):
    folder, printed = taught
    assert int(re.search(r"(\d+)%", printed)[1]) >= 80
    env = api.make_env(api.load_task(folder / "task.yaml", folder))
    assert sum(env.reset(seed=seed)[1]["goal"] for seed in range(1000, 1020)) <= 2


def test_an_episode_is_read_back_with_its_masks(taught):
    task = api.load_task(taught[0] / "task.yaml", taught[0])
    observation, _ = (env := api.make_env(task)).reset(seed=3)
    first, *others = api.read_episode(task, "centre/episode_00003")
    np.testing.assert_array_equal(first.joints, observation["joints"])
    np.testing.assert_array_equal(first.masks["green"]["top"] > 0, env.masks["green"])
    assert len(others) == 19


def test_the_learnt_time_left_ends_a_policy_that_is_not_ours(taught):
    task = with_policy(taught[0], "middle:Middle")
    env, agent = api.make_env(task), api.load_agent(task)
    rollouts = [roll_out(env, agent, ["centre"], seed) for seed in range(2000, 2010)]
    assert sum(r.goal and r.outcome.code == api.Code.FINISHED for r in rollouts) >= 8
    estimates = np.array([[r.decisions[at].remaining_s for at in (0, -1)] for r in rollouts])
    assert np.median(estimates[:, 0] - estimates[:, 1]) > 0.4


@pytest.mark.parametrize("answer", ["False", "True", "Outcome(Code.FINISHED, 'Fine.')"])
def test_a_monitor_cannot_declare_a_success(taught, answer):
    name = f"answers_{len(answer)}"
    source = "from skillweave import *\nclass Judge(Monitor):\n  def check_end(self, _): return "
    (taught[0] / f"{name}.py").write_text(source + answer + "\n  def __init__(self, skill): pass")
    task = with_policy(taught[0], f'middle:Middle", monitors: "{name}:Judge')
    outcome = roll_out(api.make_env(task), api.load_agent(task), ["centre"], seed=0).outcome
    assert outcome.code == api.Code.POLICY_FAILED and "A monitor answered" in outcome.message


def test_a_scripted_sub_task_needs_no_demonstrations_beside_trained_ones(taught, capfd):
    scripted = '  - {name: wait, modality: teleop, vision: raw, policy: "middle:Flat"}\n'
    (taught[0] / "longer.yaml").write_text((taught[0] / "task.yaml").read_text() + scripted)
    api.train(api.load_task(taught[0] / "longer.yaml", taught[0]), taught[0] / "preset.yaml")
    assert "centre is up to date" in capfd.readouterr().err


def test_a_malformed_plan_moves_nothing(taught):
    task = with_policy(taught[0], "middle:Flat")
    env = api.make_env(task)
    outcome = roll_out(env, api.load_agent(task), ["centre"], seed=0).outcome
    assert outcome.code == api.Code.POLICY_FAILED and "(candidates, 2 ticks" in outcome.message
    np.testing.assert_array_equal(env.position, env.reset(seed=0)[0]["joints"])


def test_a_scene_a_policy_monitors_and_a_hand_off_come_from_outside_by_yaml(tmp_path):
    folder = shutil.copytree(ROOT / "examples/own_parts", tmp_path / "own")
    task = api.load_task(folder / "task.yaml", tmp_path)
    result = api.evaluate(task, episodes=2, alone=False)
    assert (result["goal"], result["end_to_end"]) == (1, 1)
    assert result["rollouts"][1] == {
        "seed": 1,
        "failure": None,
        "report": None,
        "goal": True,
        "achieved": {"find": True, "go_home": True},
        "code": "FINISHED",
    }
    text = task.task_file.read_text().replace("angle: 0", "angle: 3")
    task.task_file.write_text(text)
    task = api.load_task(task.task_file, tmp_path)
    outcome = roll_out(api.make_env(task), api.load_agent(task), ["find", "go_home"], 0).outcome
    assert outcome.code == api.Code.HAND_OFF_FAILED and "turned too far" in outcome.message
    task.task_file.write_text(text.replace("monitors: search:sees_red", ""))
    task = api.load_task(task.task_file, tmp_path)
    outcome = roll_out(api.make_env(task), api.load_agent(task), ["find"], 0).outcome
    assert "Nothing can tell when find has finished" in outcome.message


@pytest.mark.parametrize(
    ("policy", "remedy"),
    [
        ("middel:Middle", "Cannot import"),
        ("middle", "module:Class"),
        ("os:getcwd", "cannot be made"),
    ],
)
def test_a_misnamed_part_gets_a_remedy(taught, policy, remedy):
    with pytest.raises(api.SkillWeaveError, match=remedy):
        api.load_agent(with_policy(taught[0], policy))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_twin_is_a_gymnasium_environment():
    class Drawn(gymnasium.ObservationWrapper):
        observation = staticmethod(copy.deepcopy)

    check_env(Drawn(nut_env()), skip_render_check=True, skip_close_check=True)
    observation, _ = nut_env().reset(seed=0)
    assert nut_env().observation_space.contains(observation)


def test_a_picture_read_late_shows_its_own_moment_and_disturbs_nothing():
    def run(peek):
        first, _ = nut_env().reset(seed=5)
        for _ in range(10):
            last, *_ = nut_env().step(first["commands"] + 0.2)
        late = first["images"]["wrist"] if peek else None
        return late, last["images"]["wrist"], nut_env().step(first["commands"])[0]["joints"]

    (late, moved, after_peeking), (_, _, undisturbed) = run(True), run(False)
    np.testing.assert_array_equal(late, nut_env().reset(seed=5)[0]["images"]["wrist"])
    assert (late != moved).mean() > 0.05
    np.testing.assert_array_equal(after_peeking, undisturbed)


def test_bad_calls_get_a_remedy():
    observation, _ = nut_env().reset(seed=0)
    nut_agent().reset()
    for call, remedy in (
        (lambda: nut_env().step(np.zeros(7)), "one finite target for each"),
        (lambda: nut_env().reset(options={"subtask": "grab"}), "reach, unscrew, place"),
        (lambda: nut_agent().act(observation | {"images": {}}), "lacks 'external'"),
        (lambda: nut_agent().act(observation | {"joints": np.full(23, np.nan)}), "finite"),
        (lambda: api.make_env(NUT, speed=25), "at most 1"),
        (lambda: api.load_agent(NUT, "bundled", steering="yes"), "paper"),
        (lambda: api.load_agent(NUT, "nowhere"), "no folder nowhere"),
    ):
        with pytest.raises(api.SkillWeaveError, match=remedy):
            call()


def test_an_environment_that_is_dropped_unclosed_leaves_the_others_pictures_alone(project):
    with closing(api.make_env(project)) as env:
        dropped = api.make_env(project)
        env.reset(seed=0)
        before = env.render()
        del dropped
        gc.collect()
        np.testing.assert_array_equal(env.render(), before)
