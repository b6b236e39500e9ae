import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from skillweave.evaluation.results import interval


@given(st.integers(0, 300), st.integers(0, 300))
def test_the_interval_is_scipys(wins, losses):
    losses += not wins
    expected = binomtest(wins, wins + losses).proportion_ci(method="wilson")
    assert interval([True] * wins + [False] * losses) == pytest.approx(expected, abs=5.1e-4)
