"""The suite's own rule on which failures get a second try."""

import pytest

from stalls import HostStalledError, Stalls

TRIP = "The command source fell silent in mid-motion."


@pytest.mark.parametrize(
    ("before_provoking", "after_provoking", "raised"),
    [
        (TRIP, "", HostStalledError),
        ("", TRIP, AssertionError),
        ("A collision.", "", AssertionError),
    ],
)
def test_only_an_unprovoked_watchdog_excuses_a_failure(before_provoking, after_provoking, raised):
    stalls = Stalls()
    stalls.note(before_provoking)
    stalls.provoke()
    stalls.note(after_provoking)
    with pytest.raises(raised), stalls.explaining_failure():
        raise AssertionError(TRIP)
