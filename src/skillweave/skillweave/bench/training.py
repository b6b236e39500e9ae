"""Success in the twin, after LeRobot has trained four times as long on the same demonstrations."""

from contextlib import closing
from pathlib import Path

import torch
from tqdm import tqdm

from skillweave.bench.peer import Peer
from skillweave.bench.planning import SMALL_LEROBOT
from skillweave.bench.rows import Row
from skillweave.bench.workload import first_subtask, run_on
from skillweave.evaluation.results import interval
from skillweave.evaluation.success import measure
from skillweave.project import Project, load_preset
from skillweave_core.targets import JointTargets
from skillweave_core.task import Subtask
from skillweave_policy.storage import best_device, fastest_dtype
from skillweave_policy.training.pretrained import find_pretrained
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

ALLOWANCE, BATCH, SEEDS = 4, 32, range(300_000, 300_100)
# Its defaults are for hours on a GPU. Small pictures and a higher rate suit minutes better.
SETTINGS = SMALL_LEROBOT | {
    "resize_shape": (96, 96),
    "crop_ratio": 0.875,
    "optimizer_lr": 5e-4,
}


def equal_success(project: Project, peer: Peer, scratch: Path) -> Row:
    project = first_subtask(project, scratch / "training")
    (subtask,) = project.task.subtasks
    weights = find_pretrained(str(load_preset("cpu").training.pretrained))
    run_on(project, "collect")
    seconds = run_on(project, "label").seconds + run_on(project, "train").seconds
    (rollouts,) = measure(project, project.folder.policies, [[subtask.name]], SEEDS)
    ours = [rollout.succeeded for rollout in rollouts]

    run_on(project, "export lerobot", scratch / "demonstrations")
    peer.open_data(scratch / "demonstrations", SETTINGS)
    bfloat16 = fastest_dtype(best_device()) == torch.bfloat16
    steps = peer.train(ALLOWANCE * seconds, BATCH, weights, bfloat16)
    recipe = {"batch": BATCH, "bfloat16": bfloat16}
    twin = Twin(project.robot, scene_for(project.task))
    with closing(Cameras(twin)) as cameras:
        seeds = tqdm(SEEDS, "evaluate LeRobot", unit="episode")
        theirs = [_ever_succeeds(peer, twin, cameras, subtask, seed) for seed in seeds]

    notes = (
        f"{subtask.name}, {len(SEEDS)} rollouts from seed {SEEDS[0]}; 95 % intervals "
        f"{interval(ours)} and {interval(theirs)}. Ours: {seconds:.0f} s to label with true masks "
        f"and train. LeRobot: {ALLOWANCE * seconds:.0f} s, {steps} steps, {recipe | SETTINGS}."
    )
    rates = [100 * sum(successes) / len(SEEDS) for successes in (ours, theirs)]
    ratio = sum(ours) / max(1, sum(theirs))
    return Row("success after training", rates[0], rates[1], "%", ratio, 1, notes)


def _ever_succeeds(peer: Peer, twin: Twin, cameras: Cameras, subtask: Subtask, seed: int) -> bool:
    """Its policy cannot say when it has finished, so any moment of success counts."""
    twin.reset_for_rollout(subtask.name, seed)
    peer.reset(seed)
    for _ in range(round(subtask.time_limit_s * twin.robot.rate_hz)):
        target = peer.act(cameras.images(), twin.joints)
        twin.submit(JointTargets.single(twin.time + twin.robot.period, target))
        twin.tick()
        if twin.scene.succeeded(subtask.name):
            return True
    return False
