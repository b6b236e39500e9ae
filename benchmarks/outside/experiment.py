"""What the benchmarks on outside data share. Whatever is interrupted carries on at the next run."""

import argparse
import hashlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, redirect_stdout
from pathlib import Path

from scipy.stats import binomtest
from tqdm import tqdm

import skillweave
from skillweave import SkillWeaveError

FIRST_SEED = 100_000
INSTALL = "pip install -e '.[benchmarks]' && pip install --no-deps gym-pusht==0.1.8"


def run(benchmark: Callable[[argparse.Namespace], dict], about: str, source: str, add_options):
    """Be the command line of a benchmark, which returns its figures."""
    parser = argparse.ArgumentParser(description=about)
    data = os.environ.get(skillweave.DATA_VARIABLE) or skillweave.DEFAULT_DATA
    parser.add_argument("demonstrations", metavar=source, type=Path)
    parser.add_argument("--rollouts", type=int, default=100, help="for each figure")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, help="of the rollouts")
    parser.add_argument("--data", type=Path, default=data, help="for episodes and policies")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(seed=0)
    add_options(parser)
    options = parser.parse_args()
    if options.rollouts < 1 or min(options.seed, options.first_seed) < 0:
        parser.error("give at least one rollout, and seeds of 0 or more")
    try:
        with redirect_stdout(sys.stderr):  # pygame greets whoever imports it
            figures = benchmark(options)
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. In SkillWeave's source folder, run: {INSTALL}")
    except SkillWeaveError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command carries on from here.")
    figures |= {name: vars(options)[name] for name in ("seed", "rollouts", "first_seed")}
    lines = (f"{name}: {value}" for name, value in figures.items())
    print(json.dumps(figures) if options.json else "\n".join(lines))


def training_with(preset: Path) -> Callable[[argparse.ArgumentParser], None]:
    """The options of a benchmark that trains our policies, by default with this preset."""

    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--seed", type=int, default=0, help="of the training")
        parser.add_argument("--preset", default=str(preset), help="a shipped name, or a path")

    return add_options


def share(name: str, successes: Sequence[bool]) -> dict:
    """The share of successes, and its 95 % Wilson interval."""
    test = binomtest(sum(successes), len(successes))
    interval = [round(float(end), 3) for end in test.proportion_ci(method="wilson")]
    return {name: float(test.statistic), f"{name}_interval": interval}


class Experiment:
    """A task, and a journal beside its data of what has been done for it."""

    def __init__(self, task_file: Path, options: argparse.Namespace) -> None:
        self.task = skillweave.load_task(task_file, data=options.data)
        self._options = options
        self._file = self.task.folder.root / "benchmark.json"
        self._journal = json.loads(self._file.read_text()) if self._file.exists() else {}

    def write_episodes(self, source: str, count: int, steps_of: Callable[[str, int], Iterable]):
        """`source` is a digest of the demonstrations. `steps_of` takes a sub-task and an index."""
        if self._journal.setdefault("source", source) != source:
            raise SkillWeaveError(
                f"{self.task.folder.root} holds other demonstrations. Use another --data."
            )
        self._save()
        for name in (subtask.name for subtask in self.task.task.subtasks):
            lacking = range(len(self.task.folder.episodes(name)), count)
            for index in tqdm(lacking, f"write {name}", unit="episode", disable=not lacking):
                skillweave.write_episode(self.task, name, steps_of(name, index))

    def train(self) -> tuple[float, float]:
        """Minutes on the clock and of CPU that these policies took, in this run or earlier ones."""
        journal, began = self._journal, _minutes()
        try:
            skillweave.train(self.task, preset=self._options.preset, seed=self._options.seed)
        finally:
            spent = zip(journal.get("unfinished", (0, 0)), began, _minutes(), strict=True)
            journal["unfinished"] = [earlier + end - start for earlier, start, end in spent]
            self._save()
        minutes, weights = journal.pop("unfinished"), self._digest_of_weights()
        if journal.get("weights") != weights:
            journal.update(weights=weights, minutes=minutes, rollouts={})
        self._save()
        return tuple(journal["minutes"])

    def peaks(self, measure: str, steering: str = "on") -> list[float]:
        """For each rollout, the highest value that the environment's info gives for `measure`."""
        first, count = self._options.first_seed, self._options.rollouts
        done = self._journal["rollouts"].setdefault(steering, {})
        agent = skillweave.load_agent(self.task, steering=steering)
        title = f"evaluate {self.task.task.name}, steering {steering}"
        with closing(skillweave.make_env(self.task)) as env:
            for seed in tqdm(range(first, first + count), title, unit="rollout"):
                if str(seed) not in done:
                    done[str(seed)] = _peak(env, agent, seed, measure)
                    self._save()
        return [done[str(seed)] for seed in range(first, first + count)]

    def finish(self) -> None:
        """Forget the rollouts, so that the next run measures the code as it then is."""
        self._journal["rollouts"] = {}
        self._save()

    def _digest_of_weights(self) -> str:
        files = sorted(self.task.folder.policies.rglob("*.safetensors"))
        return digest(file.read_bytes() for file in files)

    def _save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        draft = self._file.with_suffix(".partial")
        draft.write_text(json.dumps(self._journal))
        draft.replace(self._file)


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _peak(env, agent, seed: int, measure: str) -> float:
    """The environment alone ends a rollout. An agent that has ended holds still until then."""
    observation, _ = env.reset(seed=seed)
    agent.reset(seed=seed)
    values, terminated, truncated = [], False, False
    while not (terminated or truncated):
        observation, _, terminated, truncated, info = env.step(agent.act(observation))
        values.append(info[measure])
    return float(max(values))


def _minutes() -> tuple[float, float]:
    """Readings of the clock, and of the CPU time of this process and its finished workers."""
    return time.monotonic() / 60, sum(os.times()[:4]) / 60
