"""Telling a host that stalled, which rightly trips the robot's watchdogs, from a fault of ours.

Helpers `note` what the product says. A test that fails after a watchdog tripped unprovoked fails
with HostStalledError, and only that error gets a second try.
"""

import re
from contextlib import contextmanager

WATCHDOGS = re.compile(
    r".*(link to the \w+ is lost|motor \d+ does not answer|bridge stalled"
    r"|No whole observation|fell silent|is silent for).*"
)


class HostStalledError(Exception):
    pass


class Stalls:
    def __init__(self):
        self.forget()

    def forget(self):
        self._trips, self._is_provoked = [], False

    def provoke(self):
        """From here to the end of the test, a watchdog that trips is the test's own doing."""
        self._is_provoked = True

    def note(self, text):
        if not self._is_provoked and (trip := WATCHDOGS.search(text)):
            self._trips.append(trip[0])

    @contextmanager
    def explaining_failure(self):
        try:
            yield
        except Exception as failure:
            if self._trips:
                raise HostStalledError(self._trips[0]) from failure
            raise


stalls = Stalls()
