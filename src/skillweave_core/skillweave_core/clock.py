"""Noticing that the computer's clock has been set, which makes every stamp so far untrue."""

import math
import time

JUMP_S = 0.1  # time servers slew anything smaller
SETTLING_S = 0.5  # for the messages that were stamped before a jump to arrive
MAX_READING_S = 0.01


class ClockWatch:
    """Compares the wall clock with the steady one."""

    def __init__(self) -> None:
        self._offset = math.nan
        self._cause, self._settled_at = "", math.inf

    def upset(self) -> str:
        """Says what happened: once after a jump, and once more when it has settled."""
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        if after - before > MAX_READING_S:  # this process was held up between the clocks
            return ""
        step, self._offset = wall - after - self._offset, wall - after
        if abs(step) > JUMP_S:
            self._cause = f"The computer's clock jumped by {step:+.1f} s, or the computer slept."
            self._settled_at = after + SETTLING_S
        elif after > self._settled_at:
            self._settled_at = math.inf
        else:
            return ""
        return self._cause
