"""Holds run time to the wall clock, at a chosen speed."""

import math
import time

SPEEDS = {"0.1×": 0.1, "0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}
FRAME_S = 1 / 30
FLAT_OUT = math.inf
_CATCH_UP_S = 1.0  # Time lost beyond this stays lost, so that a stall ends in no long sprint.


class Pacer:
    def __init__(self, paused: bool = False) -> None:
        self.paused, self.speed = paused, 1.0
        self.restart(0.0)

    def restart(self, run_s: float) -> None:
        """Take this run time for the present."""
        self._run_s, self._wall_s = run_s, time.monotonic()

    def wait_s(self, run_s: float) -> float:
        """The wall time until this run time is due; negative if it is late."""
        if self.paused:
            self.restart(run_s)
            return math.inf
        wait_s = self._wall_s + (run_s - self._run_s) / self.speed - time.monotonic()
        self._wall_s += max(0.0, -wait_s - _CATCH_UP_S)
        return wait_s

    def run_time_s(self) -> float:
        return self._run_s + (time.monotonic() - self._wall_s) * self.speed
