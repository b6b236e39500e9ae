import numpy as np
import pytest

from skillweave_policy.training.verdicts import learn_rule


def endings(rng, count, miss=0.0):
    """Of thirty measures, `m0` is off by `miss` to either side, and `m1` is sometimes unknown."""
    values = rng.normal(size=(count, 30))
    values[:, 0] += miss * rng.choice([-1, 1], count)
    values[rng.random(count) < 0.2, 1] = np.nan
    return [{f"m{n}": value for n, value in enumerate(row)} for row in values]


@pytest.mark.parametrize("seed", range(3))
def test_new_failures_on_either_side_are_told_from_new_successes(seed):
    rng = np.random.default_rng(seed)
    rule, _ = learn_rule(endings(rng, 40) + endings(rng, 12, 5), [False] * 40 + [True] * 12)
    assert [*map(rule.objection, endings(rng, 200))].count("") >= 190
    assert [*map(rule.objection, endings(rng, 200, 5))].count("m0") >= 140


@pytest.mark.parametrize("seed", range(3))
def test_verdicts_that_the_endings_do_not_explain_give_no_rule(seed):
    rule, words = learn_rule(endings(np.random.default_rng(seed), 60), [False] * 40 + [True] * 20)
    assert rule is None and words.endswith("too few to use")
