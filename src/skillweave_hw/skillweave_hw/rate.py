"""A loop at a fixed rate on its own thread, which knows how well it keeps time."""

import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

WINDOW = 500


class RateLoop(threading.Thread):
    def __init__(self, period: float, cycle: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._period = period
        self._cycle = cycle
        self._finished = threading.Event()
        self._starts: deque[float] = deque(maxlen=WINDOW)

    def run(self) -> None:
        due = time.monotonic()
        while not self._finished.wait(due - time.monotonic()):
            self._starts.append(time.monotonic())
            self._cycle()
            # After a long delay, carry on from now: a burst of cycles would be a burst of motion.
            due = max(due + self._period, time.monotonic() - self._period / 2)

    def finish(self) -> None:
        self._finished.set()
        self.join()

    def statistics(self) -> dict[str, float]:
        """The recent rate, and how far the intervals stray from the period."""
        intervals = np.diff(self._starts.copy())
        if len(intervals) == 0:
            return {}
        median, p99 = 1000 * np.percentile(np.abs(intervals - self._period), [50, 99])
        return {"rate_hz": 1 / intervals.mean(), "jitter_median_ms": median, "jitter_p99_ms": p99}
