"""The graphs that execute a task, collect demonstrations and replay a bag, as data."""

import json
import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

from skillweave.console.address import free_port
from skillweave.graph.backends import Backend
from skillweave.graph.node_spec import NodeSpec, task_node
from skillweave.project import Project, find_config
from skillweave_collect.replay import commanded_path
from skillweave_collect.teleop.settings import Teleop
from skillweave_core.bags import open_bag
from skillweave_core.episode import Episode
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.ros.discovery import peer_environment
from skillweave_core.ros.namespace import current_namespace
from skillweave_core.settings import load_yaml, validate
from skillweave_core.task import Subtask
from skillweave_policy.engines import prepare_engines
from skillweave_policy.skills import load_skills
from skillweave_policy.training_runs import TrainingRuns

RESULTS_FILE = "results.json"
READY = "The graph is ready."
MAX_SEED = 2**31


@dataclass(frozen=True)
class Rollouts:
    """What to do once the graph is up. Bags, reports and results go into `folder`.

    With no `episodes`, the goals are somebody else's to send, and are only recorded.
    """

    folder: Path
    episodes: int
    steering: bool


@dataclass(frozen=True)
class Devices:
    """The operator's. The other three override the teleoperation file's."""

    teleop_file: str | None = None
    wrist: str | None = None
    hand_camera: str | None = None
    hand_model: str | None = None

    def for_takeover(self, is_asked: bool) -> "Devices | None":
        """Naming a device asks for a takeover too."""
        return self if is_asked or self != Devices() else None

    def settings(self, backend: Backend, robot: Robot | None = None) -> Teleop:
        path = find_config("teleop", self.teleop_file or "default")
        content = load_yaml(path, Teleop).model_dump(mode="json")
        wrist, fingers = content["wrist"], content["fingers"]
        usual = "spacemouse" if backend.name == "real" else "keyboard"
        wrist["device"] = self.wrist or wrist["device"] or usual
        if wrist["heading"] is None:  # the twin is seen through a camera that faces the robot
            wrist["heading"] = 0.0 if backend.name == "real" else math.pi
        fingers["camera"] = self.hand_camera or fingers["camera"]
        fingers["model"] = self.hand_model or fingers["model"]
        if self.teleop_file is None and robot and len(robot.hand.joints) == 1:
            # A gripper goes from its home to the other end of its range.
            (joint,), (home,) = robot.hand.joints, robot.hand.home
            far_end = max(joint.range, key=lambda end: abs(end - home))
            fingers |= {"joints": {}, "grip": {joint.name: far_end}}
        return validate(content, Teleop, source=f"{path} or on the command line")


def new_run_folder(project: Project) -> Path:
    robot = current_namespace().rstrip("/").replace("/", "_")
    return project.folder.runs / (time.strftime("%Y-%m-%d_%H-%M-%S") + robot)


def prepare_skills(
    project: Project, policies: Path, with_masks: bool = True, with_policies: bool = True
) -> None:
    """Refuse bad ones, and export those networks that will run here, before any node starts."""
    for skill in load_skills(project.robot, project.task.subtasks, policies):
        if with_masks and (predictor := skill.mask_predictor):
            prepare_engines(predictor, skill.cards[predictor])
        if with_policies and skill.folder in skill.cards:
            prepare_engines(skill.folder, skill.cards[skill.folder])


def execution_graph(
    project: Project,
    policies: Path,
    backend: Backend,
    seed: int,
    rollouts: Rollouts | None,
    takeover: Devices | None = None,
    peer: str | None = None,
) -> list[NodeSpec]:
    """The nodes that execute a task. Without `rollouts`, none sends a goal or records one.

    With the devices for a `takeover`, an operator can correct the task while it is paused. With a
    `peer`, that computer runs the policy servers, and only the sequencer can be reached from it.
    """
    if not 0 <= seed < MAX_SEED:
        raise SkillWeaveError(f"Choose a seed from 0 to {MAX_SEED - 1}.")
    prepare_skills(project, policies, with_policies=False)
    sequencer = _policy_node(project, policies, "sequencer", "sequencer")
    nodes = [*backend.nodes(project, seed), _opened(sequencer, peer)]
    if project.task.masked_objects:
        nodes.append(_policy_node(project, policies, "mask_predictor", "mask_predictor"))
    if peer is None:
        nodes += serving_graph(project, policies, None)
    teleop = takeover.settings(backend, project.robot) if takeover else None
    if teleop is not None:
        project.require_episodes_from(twin=backend.name != "real")
        nodes += _teleoperation(project, teleop, leads_twin=False, takes_over=True)
        nodes.append(_recorder(project, "corrections", [s.name for s in project.task.subtasks], 0))
    nodes.append(_console(project, teleop))
    if rollouts is not None:
        nodes.append(_runner(project, policies, backend, seed, rollouts))
    return nodes


def serving_graph(project: Project, policies: Path, peer: str | None) -> list[NodeSpec]:
    """The policy servers, for the sequencer on this computer or on the `peer`."""
    subtasks = project.task.subtasks
    prepare_skills(project, policies, with_masks=False)
    servers = [
        _policy_node(project, policies, f"policy_{s.name}", "policy_server", subtask=s.name)
        for s in subtasks
    ]
    return [_opened(server, peer) for server in servers]


def collection_graph(
    project: Project,
    backend: Backend,
    subtasks: list[Subtask],
    mode: str | None,
    devices: Devices,
    demonstrations: int,
) -> list[NodeSpec]:
    """The nodes that record those of `subtasks` that have this modality, or else the first's."""
    mode = mode or subtasks[0].modality
    if not (fitting := [subtask.name for subtask in subtasks if subtask.modality == mode]):
        known = ", ".join(f"{subtask.name} is {subtask.modality}" for subtask in subtasks)
        raise SkillWeaveError(f"In the task file, {known}. Choose another mode or sub-task.")
    project.require_episodes_from(twin=backend.name != "real")
    # A later sitting takes up the first one that is still short.
    fitting.sort(key=lambda name: len(project.folder.episodes(name)) >= demonstrations)
    teleop = devices.settings(backend, project.robot)

    nodes = backend.nodes(project, seed=0)
    if backend.name != "real":
        nodes.append(
            task_node(
                project, "scene_setter", "skillweave.graph.scene_setter", backend=backend.name
            )
        )
    if mode == "teleop" or backend.name != "real":
        nodes += _teleoperation(project, teleop, leads_twin=mode != "teleop", takes_over=False)
    recorder = _recorder(project, "recorder", fitting, demonstrations)
    return [*nodes, _console(project, teleop), recorder]


def replay_graph(
    project: Project,
    bag: Path,
    topic_map: Path | None,
    topics: list[str],
    robot: Backend,
    move: bool,
) -> list[NodeSpec]:
    """The bag's observations take the robot's place, or with `move`, it gets the bag's commands."""
    with open_bag(bag) as opened:  # a bad bag is refused before anything starts
        episode = Episode(opened, project.robot, topic_map)
        if move:
            commanded_path(episode, project.robot)
    if not move and robot != Backend():
        raise SkillWeaveError("A robot is started only to be moved. Add --move, or leave it out.")
    if move and topics:
        raise SkillWeaveError("A moving robot gets the bag's commands only. Leave out the topics.")
    player = task_node(
        project,
        "player",
        "skillweave.graph.player",
        bag=str(bag.absolute()),
        topic_map=str(topic_map.absolute()) if topic_map else "",
        topics=" ".join(topics),
        move=move,
        backend=robot.name,
    )
    return [*(robot.nodes(project, seed=0) if move else []), _console(project, None), player]


def _runner(
    project: Project, policies: Path, backend: Backend, seed: int, rollouts: Rollouts
) -> NodeSpec:
    identity = json.dumps(TrainingRuns(project.folder).identity(policies, project.task))
    recording = {"folder": str(rollouts.folder), "identity": identity}
    if not rollouts.episodes:
        return task_node(project, "runner", "skillweave.graph.goal_recorder", **recording)
    return task_node(
        project,
        "runner",
        "skillweave.graph.runner",
        **recording,
        policies=str(policies),
        backend=backend.name,
        seed=seed,
        episodes=rollouts.episodes,
        steering=rollouts.steering,
    )


def _opened(node: NodeSpec, peer: str | None) -> NodeSpec:
    if peer is None:
        return node
    peer_environment(peer)  # a bad address is refused before anything starts
    return replace(node, arguments=("--peer", peer))


def _policy_node(
    project: Project, policies: Path, name: str, module: str, **parameters: str
) -> NodeSpec:
    module = f"skillweave_policy.nodes.{module}"
    return task_node(project, name, module, policies=str(policies), **parameters)


def _collect_node(project: Project, name: str, **parameters: str | int | bool) -> NodeSpec:
    return task_node(project, name, f"skillweave_collect.nodes.{name}", **parameters)


def _teleoperation(project: Project, teleop: Teleop, **roles: bool) -> list[NodeSpec]:
    teleop.require_fit(project.robot)
    settings, calibration = teleop.model_dump_json(), str(project.folder.hand_calibration)
    nodes = [_collect_node(project, "teleop", teleop=settings, calibration=calibration, **roles)]
    if teleop.wrist.device == "spacemouse":
        nodes.append(_collect_node(project, "spacemouse"))
    if teleop.fingers.camera is not None:
        nodes.append(_collect_node(project, "hand_tracker", teleop=settings))
    return nodes


def _recorder(project: Project, name: str, subtasks: list[str], wanted: int) -> NodeSpec:
    folder, names = str(project.folder.root), " ".join(subtasks)
    return _collect_node(project, name, folder=folder, subtasks=names, demonstrations=wanted)


def _console(project: Project, teleop: Teleop | None) -> NodeSpec:
    return task_node(
        project,
        "console",
        "skillweave.console.node",
        folder=str(project.folder.root),
        port=free_port(),
        teleop=teleop.model_dump_json() if teleop else "",
        trial_keys="{}",
    )
