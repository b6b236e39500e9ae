"""How long a plan takes: ours and LeRobot's, in turn."""

import copy
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from skillweave.api.running import load_agent, make_env
from skillweave.bench.peer import Peer
from skillweave.bench.rows import Row
from skillweave.project import Project, load_preset
from skillweave_policy.cards import PolicyCard
from skillweave_policy.engines import assembled
from skillweave_policy.handoffs import open_hand_off
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.programs import engine_inputs, programs_for
from skillweave_policy.policies import PlanRequest
from skillweave_policy.policies.diffusion import DiffusionPolicy
from skillweave_policy.preset import Architecture, Timing
from skillweave_policy.skills import load_skills
from skillweave_policy.storage import save_model
from skillweave_policy.training_runs import BUNDLED

CANDIDATES, ROUNDS, REPEATS = 16, 6, 10
SIZE, TOOL_POSE = 96, 6
CHANNELS, STEPS = (64, 128, 256), 10
SMALL_LEROBOT = {
    "down_dims": CHANNELS,
    "noise_scheduler_type": "DDIM",
    "num_inference_steps": STEPS,
    # As in the Diffusion Policy paper. LeRobot's defaults are more work: 64 ticks, a ResNet a view.
    "horizon": 16,
    "n_action_steps": 8,
    "use_separate_rgb_encoder_per_camera": False,
    "pretrained_backbone_weights": None,  # for training, it is given the weights that ours get
}
# Our U-Net has no deeper middle, so it takes three blocks a level to do no less arithmetic.
MATCHED = Architecture(
    resnet_stages=4,
    visual_features=64,
    condition_features=256,
    unet_channels=CHANNELS,
    unet_blocks=3,
    unet_kernel=5,
    sampling_steps=STEPS,
)
MATCHED_TIMING = Timing(committed_ticks=4, chunk_ticks=16, replan_ticks=8)
GPU_LIMIT_MS = 5.0

Timer = Callable[[int], list[float]]  # seconds for each of so many repeats


def matched_plans(project: Project, peer: Peer, scratch: Path) -> Iterator[Row]:
    """Untrained networks of the same size, on the same pictures and all the cores."""
    changes: dict[str, object] = {"image_size": SIZE, "model": MATCHED, "timing": MATCHED_TIMING}
    changes |= {"vision": "raw", "objects": []}
    policy = _untrained(project, changes, scratch / "matched")
    settings = SMALL_LEROBOT | {"n_obs_steps": 1}
    theirs = _size(*_build(project, peer, settings))
    notes = f"Ours: {_size(*_our_size(policy.card))}. LeRobot: {theirs}, {settings}."
    counts = {"one chunk": 1, f"{CANDIDATES} candidates": CANDIDATES}

    def rows() -> Iterator[Row]:
        for name, count in counts.items():
            ours = _timer(partial(policy.warm_up, count))
            yield _in_turn(name, ours, partial(peer.time_plans, count), 2.5)

    eager = list(rows())
    _build(project, peer, settings | {"compile_model": True})
    for plain, compiled in zip(eager, rows(), strict=True):
        best = min(plain, compiled, key=lambda row: row.baseline)
        both = f"LeRobot takes {compiled.baseline:.1f} ms compiled, and {plain.baseline:.1f} not."
        yield replace(best, notes=f"{best.notes} {both} {notes}")


def shipped_plan(project: Project) -> Row:
    times = 1000 * np.array(shipped_plan_timer(project)(ROUNDS * REPEATS))
    notes = f"The median of {len(times)}, on one thread as on the graph. The baseline is a tick."
    tick_ms = 1000 * project.robot.period
    return Row.of_cost("the shipped plan", float(np.median(times)), tick_ms, "ms", notes)


def shipped_plan_timer(project: Project) -> Timer:
    """Both masks, the encoder, the candidates, their endpoints and their scores, in new scenes."""
    agent, subtask = load_agent(project, BUNDLED), project.task.subtasks[0].name
    first, second = load_skills(project.robot, project.task.subtasks[:2], project.policies(True))
    hand_off = open_hand_off(first, second, steering=True)
    with closing(make_env(project)) as env:
        scenes = [copy.deepcopy(env.reset(seed=seed)[0]) for seed in range(REPEATS)]

    def plan() -> None:
        scenes.append(scenes.pop(0))
        frame = agent.see(scenes[0])
        committed = np.tile(frame.commands, (first.timing.committed_ticks, 1))
        seen = frame.images, frame.masks, frame.joints
        request = PlanRequest(subtask, 0, *seen, committed, CANDIDATES, 0)
        hand_off.choose(frame, agent.policies[subtask].plan(request).chunks, has_finished=False)

    return _timer(plan)


def gpu_plan(project: Project, scratch: Path) -> Iterator[Row]:
    if torch.cuda.is_available():
        preset = load_preset("paper")
        changes = {name: getattr(preset, name) for name in ("image_size", "model", "timing")}
        policy = _untrained(project, changes, scratch / "paper")
        times = 1000 * np.array(_timer(partial(policy.warm_up, CANDIDATES))(ROUNDS * REPEATS))
        notes = f"{torch.cuda.get_device_name()}; p99 {np.percentile(times, 99):.1f} ms."
        yield Row.of_cost(
            "paper preset on CUDA", float(np.median(times)), GPU_LIMIT_MS, "ms", notes
        )


def _untrained(project: Project, changes: dict[str, object], folder: Path) -> DiffusionPolicy:
    (skill,) = load_skills(project.robot, project.task.subtasks[:1], project.policies(True))
    card = PolicyCard.load(skill.folder, project.robot).model_copy(update=changes)
    save_model(folder, card, PolicyNetwork(card))
    return DiffusionPolicy(replace(skill, folder=folder, threads=len(os.sched_getaffinity(0))))


def _build(project: Project, peer: Peer, settings: dict[str, object]) -> tuple[int, int]:
    views, joints = len(project.robot.cameras), len(project.robot.home)
    return peer.build(settings, SIZE, views, joints + TOOL_POSE, joints)


def _our_size(card: PolicyCard) -> tuple[int, int]:
    programs = observer, _ = programs_for(card)
    (plan,) = assembled(card, programs)
    with FlopCounterMode(display=False) as counter:
        plan(*engine_inputs(card, programs))
    return sum(each.numel() for each in observer.parameters()), counter.get_total_flops()


def _size(parameters: int, operations: int) -> str:
    return f"{parameters / 1e6:.1f} M parameters, {operations / 1e9:.2f} GFLOP a chunk"


def _timer(work: Callable[[], None]) -> Timer:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return lambda repeats: [once() for _ in range(repeats)]


def _in_turn(name: str, ours: Timer, theirs: Timer, target: float) -> Row:
    """The first plan of each round only warms up."""
    rounds = [[timer(1 + REPEATS)[1:] for timer in (ours, theirs)] for _ in range(ROUNDS)]
    times = 1000 * np.array(rounds).swapaxes(0, 1).reshape(2, -1)
    spreads = [f"{low:.1f} to {high:.1f}" for low, high in np.percentile(times, [5, 95], axis=1).T]
    notes = f"Medians of {times.shape[1]}; 90 % within {' and '.join(spreads)} ms."
    our_median, their_median = np.median(times, axis=1).tolist()
    return Row.of_cost(name, our_median, their_median, "ms", notes, target)
