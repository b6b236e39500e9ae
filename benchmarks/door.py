"""Train on the human demonstrations of the Adroit door, and evaluate. See docs/outside.md."""

from contextlib import closing
from pathlib import Path

from outside.door.recordings import read_recordings, steps
from outside.experiment import Experiment, digest, run, share, training_with

import skillweave

FILES = Path(__file__).parent / "outside" / "door"
# Each sub-task's piece of a demonstration: after which achievement, and until which.
PIECES = {
    "reach": (None, "reach"),
    "unlatch": ("reach", "unlatch"),
    "pull": ("unlatch", None),
    "open": (None, None),
}


def benchmark(options) -> dict:
    recordings = read_recordings(options.demonstrations)
    chained, single = (
        Experiment(FILES / name, options) for name in ("chained.yaml", "single.yaml")
    )
    from door_env import OPEN, WIDE_OPEN  # beside the task files; needs the extra `benchmarks`

    source = digest(recording.actions.tobytes() for recording in recordings)
    with closing(skillweave.make_env(chained.task)) as env:

        def piece(subtask: str, index: int):
            return steps(env.unwrapped, recordings[index], *PIECES[subtask])

        for experiment in (chained, single):
            experiment.write_episodes(source, len(recordings), piece)
    minutes, cpu_minutes = map(sum, zip(chained.train(), single.train(), strict=True))
    angles = {
        "chained": chained.peaks("angle"),
        "naive": chained.peaks("angle", steering="off"),
        "single": single.peaks("angle"),
    }
    chained.finish()
    single.finish()
    figures = {}
    for name, peaks in angles.items():
        figures |= share(name, [peak >= OPEN for peak in peaks])
        figures |= share(f"{name}_wide", [peak >= WIDE_OPEN for peak in peaks])
    return figures | {
        "train_minutes": round(minutes, 2),
        "train_cpu_minutes": round(cpu_minutes, 2),
    }


if __name__ == "__main__":
    run(benchmark, __doc__, "PICKLE", training_with(FILES / "preset.yaml"))
