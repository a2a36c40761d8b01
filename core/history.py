"""Recent readings, so that a frame can be paired with where the robot was when it was taken."""

from bisect import bisect_left
from collections import deque

from .messages import Message

_KEPT = 2048


class History[Reading: Message]:
    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=_KEPT)

    def __bool__(self) -> bool:
        return bool(self._readings)

    def add(self, reading: Reading) -> None:
        if not self._readings or reading.captured_ns > self._readings[-1].captured_ns:
            self._readings.append(reading)

    def around(self, time_ns: int) -> tuple[Reading, Reading, float]:
        """The readings on each side, and the share of the way. Past an end, that one twice."""
        readings = self._readings
        index = bisect_left(readings, time_ns, key=lambda reading: reading.captured_ns)
        before, after = readings[max(index - 1, 0)], readings[min(index, len(readings) - 1)]
        span_ns = after.captured_ns - before.captured_ns
        return before, after, (time_ns - before.captured_ns) / span_ns if span_ns else 0.0
