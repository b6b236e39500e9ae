"""How many of a skill's bad endings a rule from verdicts catches, in the twin.

The twin's judgement stands in for a person's. Rules are learnt from a few rollouts drawn at
random, and each is tried on all the others. Only rollouts that returned FINISHED count.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import skillweave
from skillweave.evaluation.rollout import roll_out
from skillweave_core.files import staged
from skillweave_policy.monitors.verdicts import ending_of
from skillweave_policy.outcomes import Code
from skillweave_policy.training.verdicts import learn_rule

DRAWS = 20


def judged_endings(task, given):
    env, agent = skillweave.make_env(task), skillweave.load_agent(task, given.policies)
    for seed in range(given.seed, given.seed + given.episodes):
        last = {}
        rollout = roll_out(
            env, agent, [given.subtask], seed, lambda seen, _, to=last: to.update(seen)
        )
        if rollout.outcome.code == Code.FINISHED:
            ending = ending_of(agent.see(last), task.robot, agent.skill.record.objects)
            yield ending, not rollout.succeeded
    env.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("subtask")
    parser.add_argument("endings", type=Path, help="a JSON file, which is made if it is missing")
    parser.add_argument("--policies")
    parser.add_argument("--verdicts", type=int, nargs="+", default=[40, 80])
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=910000, help="of the first rollout")
    given = parser.parse_args()
    if not given.endings.exists():
        task = skillweave.load_task(given.task).narrowed([given.subtask])
        with staged(given.endings) as draft:
            draft.write_text(json.dumps([*judged_endings(task, given)]))
    endings, failed = map(np.array, zip(*json.loads(given.endings.read_text()), strict=True))
    print(f"{failed.sum()} of {len(failed)} that returned FINISHED had failed")
    for count in given.verdicts:
        shares, rules = [], 0
        for draw in range(DRAWS):
            known, new = np.split(np.random.default_rng(draw).permutation(len(failed)), [count])
            rule, _ = learn_rule(endings[known], failed[known])
            flagged = np.array([bool(rule and rule.objection(each)) for each in endings[new]])
            shares.append([flagged[failed[new]].mean(), flagged[~failed[new]].mean()])
            rules += rule is not None
        print(f"From {count} verdicts, {rules} of {DRAWS} draws gave a rule")
        for what, own in zip(("failures", "successes"), np.transpose(shares), strict=True):
            print(f"  {what} flagged: {own.mean():.1%} ({own.min():.0%} to {own.max():.0%})")


if __name__ == "__main__":
    main()
