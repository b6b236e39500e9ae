"""How well the error in an episode left out ranks policies by their success in the twin.

The policies are of one sub-task, and differ in their demonstrations and their steps. It resumes.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap, spearmanr

import skillweave
from skillweave.demonstrations import collect
from skillweave.labelling import Labeller
from skillweave_core.files import staged
from skillweave_policy.assessment import Assessment

STORED_PICTURES = 4000


def taught(count, given):
    project = skillweave.load_task(given.task, given.data / str(count)).narrowed([given.subtask])
    collect(project, project.subtasks(None), count, seed=0)
    Labeller(project, "twin").run()
    return project


def measured(project, share, given):
    """Of a policy that has had this share of the preset's steps."""
    kept = project.folder.root / f"ranking-{share}-{given.seed}-{given.episodes}.json"
    if not kept.exists():
        training = project.preset(None, None).training
        overrides = {
            f"training.{stage}.steps": round(share * getattr(training, stage).steps)
            for stage in ("whole_network", "frozen_encoder", "on_crops")
        }
        skills = skillweave.train(
            project, overrides=overrides | {"training.frozen_samples": STORED_PICTURES}
        )
        result = skillweave.evaluate(project, episodes=given.episodes, seed=given.seed, alone=False)
        left_out, learnt = Assessment.load(skills / given.subtask).missed.tolist()
        found = {"left_out": left_out, "learnt": learnt, "success": result["end_to_end"]}
        with staged(kept) as draft:
            draft.write_text(json.dumps(found))
    return json.loads(kept.read_text())


def correlation(errors, successes):
    """Spearman's, with a 95 % bootstrap interval. At 1, less error is always more success."""

    def rho(errors, successes):
        return -spearmanr(errors, successes).statistic

    drawn = bootstrap((errors, successes), rho, paired=True, method="percentile", rng=0)
    return rho(errors, successes), *np.nanquantile(drawn.bootstrap_distribution, (0.025, 0.975))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("subtask")
    parser.add_argument("--counts", type=int, nargs="+", default=[8, 15, 40])
    parser.add_argument("--shares", type=float, nargs="+", default=[0.03, 0.1, 0.3, 1])
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--seed", type=int, default=900000, help="of the first rollout")
    parser.add_argument("--data", type=Path, default=Path("skillweave_data/ranking"))
    given, rows = parser.parse_args(), []
    for count in given.counts:
        project = taught(count, given)
        for share in given.shares:
            rows.append(row := measured(project, share, given))
            print(f"{count} demonstrations, {share} of the steps: {row}", flush=True)
    found = correlation(*([row[key] for row in rows] for key in ("left_out", "success")))
    print("Rank correlation: {:.2f} ({:.2f} to {:.2f})".format(*found))


if __name__ == "__main__":
    main()
