"""Run time, which is integer nanoseconds from the start of the run."""

import math

NS_PER_S = 1_000_000_000


def to_ns(seconds: float) -> int:
    return round(seconds * NS_PER_S)


def to_s(nanoseconds: int) -> float:
    return nanoseconds / NS_PER_S


class Ticker:
    """Fires on the first poll at or after each due time, so any rate fits any step."""

    def __init__(self, rate_hz: float) -> None:
        self._period_ns = NS_PER_S / rate_hz
        self.index = -1  # Of the period that fired last.
        self.due_ns = -1

    def fires(self, now_ns: int) -> bool:
        if now_ns < self.due_ns:
            return False
        # A nanosecond early counts, since step times are rounded to whole ones.
        self.index = max(self.index + 1, int((now_ns + 1) / self._period_ns))
        self.due_ns = math.ceil((self.index + 1) * self._period_ns) - 1
        return True
