"""Train LeRobot's Diffusion Policy on Push-T for so long, and evaluate it as pusht.py does."""

import subprocess
import sys
import tempfile
from pathlib import Path

from outside.experiment import Experiment, run
from pusht import FILES, scored, write_episodes
from tqdm import tqdm

import skillweave
from skillweave.bench.peer import find_side, lerobot
from skillweave.bench.planning import SMALL_LEROBOT
from skillweave.project import load_preset
from skillweave_policy.storage import best_device, fastest_dtype
from skillweave_policy.training.pretrained import find_pretrained

BATCH = 32
# Its defaults are for hours on a GPU. A small U-Net and a higher rate suit minutes better.
SETTINGS = SMALL_LEROBOT | {"crop_shape": (84, 84), "optimizer_lr": 5e-4}


def add_options(parser) -> None:
    parser.add_argument("--minutes", type=float, default=60, help="of training")
    parser.add_argument("--lerobot", type=Path, help="the Python of an environment that has it")


def benchmark(options) -> dict:
    experiment = Experiment(FILES / "task.yaml", options)
    write_episodes(experiment, options.demonstrations)
    weights = find_pretrained(load_preset("cpu").training.pretrained)
    bfloat16 = str(fastest_dtype(best_device())) == "torch.bfloat16"
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "pusht"
        export = ["export", "lerobot", FILES / "task.yaml", data, "--data", options.data]
        subprocess.run([sys.executable, "-m", "skillweave", *export], check=True, stdout=2)
        with lerobot(options.lerobot, find_side(None), Path(scratch)) as peer:
            peer.open_data(data, SETTINGS)
            steps = peer.train(60 * options.minutes, BATCH, weights, bfloat16)
            env = skillweave.make_env(experiment.task)
            seeds = range(options.first_seed, options.first_seed + options.rollouts)
            coverages = [_peak(peer, env, seed) for seed in tqdm(seeds, "evaluate LeRobot")]
            about = {"lerobot": peer.describe(), "steps": steps, "train_minutes": options.minutes}
    return scored(coverages) | about


def _peak(peer, env, seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    peer.reset(seed)
    coverages, terminated, truncated = [], False, False
    while not (terminated or truncated):
        target = peer.act(observation["images"], observation["joints"])
        observation, _, terminated, truncated, info = env.step(target)
        coverages.append(info["coverage"])
    return max(coverages)


if __name__ == "__main__":
    run(benchmark, __doc__, "ZARR", add_options)
