"""Learning from a person's verdicts which departures from the usual ending mean failure.

It is a logistic regression whose weights cannot be negative, so that no oddity makes up for
another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from skillweave_core.arrays import Floats
from skillweave_policy.monitors.verdicts import Ending, EndingRule, Measure, departures

# A new success scores above all of so many others once in twenty times.
LEAST_SUCCESSES, LEAST_FAILURES = 19, 5
FOLDS, LEAST_CAUGHT = 10, 0.25
LEAST_SPREAD = 0.002  # radians, metres or picture widths
SPARSITY, SHRINKAGE = 0.5, 1.0


@dataclass(frozen=True)
class _Fit:
    usual: Floats
    spread: Floats
    weights: Floats
    bias: float

    @classmethod
    def to(cls, values: Floats, failed: NDArray[np.bool_]) -> Self:
        good = np.ma.masked_invalid(values[~failed])
        usual, spread = good.mean(axis=0).filled(0), good.std(axis=0).filled(1).clip(LEAST_SPREAD)
        inputs = departures(values, usual, spread)

        def loss(terms: Floats) -> tuple[float, Floats]:
            weights, logits = terms[1:], terms[0] + inputs @ terms[1:]
            misfit, errors = (
                (np.logaddexp(0, logits) - failed * logits).sum(),
                expit(logits) - failed,
            )
            penalty = SPARSITY * weights.sum() + SHRINKAGE * weights @ weights / 2
            slope = errors @ inputs + SPARSITY + SHRINKAGE * weights
            return misfit + penalty, np.append(errors.sum(), slope)

        bounds = [(None, None), *[(0, None)] * inputs.shape[1]]
        terms = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        return cls(usual, spread, terms[1:], terms[0])

    def log_odds(self, values: Floats) -> Floats:
        return self.bias + departures(values, self.usual, self.spread) @ self.weights


def learn_rule(endings: Sequence[Ending], failed: Sequence[bool]) -> tuple[EndingRule | None, str]:
    """A rule, unless it would be of little use, and what was found in words.

    Its limit lies above every success, each scored by a fit that had not seen it.
    """
    is_bad = np.array(failed)
    successes, failures = (~is_bad).sum(), is_bad.sum()
    if successes < LEAST_SUCCESSES or failures < LEAST_FAILURES:
        return None, (
            f"{successes} good and {failures} bad endings are too few to learn from: that takes "
            f"{LEAST_SUCCESSES} and {LEAST_FAILURES}"
        )
    names = list(endings[0])
    values = np.array([[ending[name] for name in names] for ending in endings], float)
    folds = is_bad.argsort(kind="stable").argsort() % FOLDS
    scores = np.empty(len(values))
    for unseen in (folds == fold for fold in range(FOLDS)):
        scores[unseen] = _Fit.to(values[~unseen], is_bad[~unseen]).log_odds(values[unseen])
    threshold = max(0.0, scores[~is_bad].max())
    caught = (scores[is_bad] > threshold).sum()
    words = f"the verdicts tell {caught} of {failures} bad endings from {successes} good ones"
    if caught < LEAST_CAUGHT * failures:
        return None, f"{words}, which is too few to use"
    fit = _Fit.to(values, is_bad)
    rows = zip(names, fit.usual, fit.spread, *np.split(fit.weights, 2), strict=True)
    measures = {
        name: Measure(usual=usual, spread=spread, above=above, below=below)
        for name, usual, spread, above, below in rows
        if above or below
    }
    return EndingRule(measures=measures, limit=threshold - fit.bias), words
