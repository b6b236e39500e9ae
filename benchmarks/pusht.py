"""Train on the human demonstrations of Push-T, and evaluate in gym-pusht. See docs/outside.md."""

from pathlib import Path

import numpy as np
from outside.experiment import Experiment, run, share, training_with

FILES = Path(__file__).parent / "outside" / "pusht"
FULL_COVERAGE = 0.95


def benchmark(options) -> dict:
    experiment = Experiment(FILES / "task.yaml", options)
    write_episodes(experiment, options.demonstrations)
    minutes, cpu_minutes = experiment.train()
    coverages = experiment.peaks("coverage")
    experiment.finish()
    return scored(coverages) | {
        "train_minutes": round(minutes, 2),
        "train_cpu_minutes": round(cpu_minutes, 2),
    }


def write_episodes(experiment: Experiment, source: Path) -> None:
    from outside.pusht.recordings import open_recordings  # needs the extra `benchmarks`

    with open_recordings(source) as recordings:
        experiment.write_episodes(
            recordings.digest, recordings.count, lambda _, index: recordings.steps(index)
        )


def scored(coverages: list[float]) -> dict:
    """From each rollout's highest coverage."""
    scores = np.minimum(np.divide(coverages, FULL_COVERAGE), 1)
    return {
        "score": round(float(scores.mean()), 4),
        "score_standard_error": round(float(scores.std() / np.sqrt(len(scores))), 4),
        **share("success", [bool(each > FULL_COVERAGE) for each in coverages]),
    }


if __name__ == "__main__":
    run(benchmark, __doc__, "ZARR", training_with(FILES / "preset.yaml"))
