"""Recent joint readings, so that a frame can be paired with where the arm was when it was taken."""

from bisect import bisect_left
from collections import deque

from .arrays import Array
from .messages import JointState


class JointHistory:
    def __init__(self) -> None:
        self._readings: deque[JointState] = deque(maxlen=2048)

    def __bool__(self) -> bool:
        return bool(self._readings)

    def add(self, reading: JointState) -> None:
        if not self._readings or reading.captured_ns > self._readings[-1].captured_ns:
            self._readings.append(reading)

    @property
    def latest(self) -> Array:
        return self._readings[-1].position_rad

    def at(self, time_ns: int) -> Array:
        index = bisect_left(self._readings, time_ns, key=lambda reading: reading.captured_ns)
        if index in (0, len(self._readings)):
            return self._readings[-1 if index else 0].position_rad
        before, after = self._readings[index - 1], self._readings[index]
        share = (time_ns - before.captured_ns) / (after.captured_ns - before.captured_ns)
        return before.position_rad + share * (after.position_rad - before.position_rad)
