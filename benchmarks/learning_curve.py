"""Success against the number of demonstrations, for a task in the twin. It resumes.

Each count is a training of its own from the first so many demonstrations, mask predictor included.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from labelling import prompts_for
from matplotlib.figure import Figure

import skillweave
from skillweave.demonstrations import collect
from skillweave.labelling import Labeller
from skillweave_collect.labelling.prompts import MAX_EXAMPLES, Prompts
from skillweave_core.files import staged


def label_with_sam(project, stride):
    """The true masks only place a few boxes on each object, in each sub-task's first episode."""
    if not project.folder.prompts.exists():
        Labeller(project, "twin").run()
        examples = [project.episodes([subtask])[0] for subtask in project.task.subtasks]
        prompts = [
            p for example in examples for p in prompts_for(project, example, "box", MAX_EXAMPLES)
        ]
        Prompts(prompts=prompts).save(project.folder.prompts)
    Labeller(project, "sam2", stride=stride).run()


def suffix(given):
    return f"-sam{given.sam}" if given.sam else ""


def measured(count, given):
    """The JSON of `skillweave eval`."""
    project = skillweave.load_task(given.task, given.data / f"{count}{suffix(given)}")
    kept = project.folder.root / f"eval-{given.seed}-{given.episodes}.json"
    if not kept.exists():
        collect(project, project.subtasks(None), count, seed=0)
        if given.sam:
            label_with_sam(project, given.sam)
        else:
            Labeller(project, "twin").run()
        skillweave.train(project, given.preset, overrides={"most_left_out": 0})
        result = skillweave.evaluate(project, episodes=given.episodes, seed=given.seed, alone=False)
        with staged(kept) as draft:
            draft.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def plot(results, title, path):
    rates = 100 * np.array([result["goal"] for result in results.values()])
    bounds = 100 * np.array([result["intervals"]["goal"] for result in results.values()])
    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(list(results), rates, np.abs(bounds.T - rates), marker="o", capsize=3)
    axes.set(title=title, xscale="log", xlabel="demonstrations of each sub-task", ylim=(0, 100))
    axes.set_ylabel("goal reached (%), 95 % interval")
    axes.set_xticks(list(results), map(str, results))
    axes.minorticks_off()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--counts", type=int, nargs="+", default=[10, 20, 50, 100])
    parser.add_argument("--sam", type=int, metavar="STRIDE", help="label with SAM 2.1")
    parser.add_argument("--preset")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=600000, help="of the first rollout")
    parser.add_argument("--data", type=Path, default=Path("skillweave_data/learning_curve"))
    given = parser.parse_args()
    results = {count: measured(count, given) for count in sorted(given.counts)}
    for count, result in results.items():
        low, high = result["intervals"]["goal"]
        print(f"{count:4} demonstrations: {result['goal']:.0%} ({low:.0%} to {high:.0%})")
    name = Path(given.task).stem + suffix(given)
    plot(results, name, given.data / f"{name}.png")


if __name__ == "__main__":
    main()
