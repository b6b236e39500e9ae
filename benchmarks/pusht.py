"""Train on the human demonstrations of Push-T, and evaluate in gym-pusht. See docs/outside.md."""

from pathlib import Path

import numpy as np
from outside.experiment import Experiment, run, share

FILES = Path(__file__).parent / "outside" / "pusht"
FULL_COVERAGE = 0.95


def benchmark(options) -> dict:
    from outside.pusht.recordings import open_recordings  # needs the extra `benchmarks`

    with open_recordings(options.demonstrations) as recordings:
        experiment = Experiment(FILES / "task.yaml", options)
        experiment.write_episodes(
            recordings.digest, recordings.count, lambda _, index: recordings.steps(index)
        )
    minutes, cpu_minutes = experiment.train()
    coverages = np.array(experiment.peaks("coverage"))
    experiment.finish()
    scores = np.minimum(coverages / FULL_COVERAGE, 1)
    return {
        "score": round(float(scores.mean()), 4),
        "score_standard_error": round(float(scores.std() / np.sqrt(len(scores))), 4),
        **share("success", (coverages > FULL_COVERAGE).tolist()),
        "train_minutes": round(minutes, 2),
        "train_cpu_minutes": round(cpu_minutes, 2),
    }


if __name__ == "__main__":
    run(benchmark, __doc__, "ZARR", FILES / "preset.yaml")
