"""Recent odometry, so that a frame can be paired with where the base was when it was taken."""

from bisect import bisect_left
from collections import deque

from ...core.clock import to_s
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import Odometry


class OdometryHistory:
    def __init__(self) -> None:
        self._readings: deque[Odometry] = deque(maxlen=512)

    def __bool__(self) -> bool:
        return bool(self._readings)

    def add(self, reading: Odometry) -> None:
        if not self._readings or reading.captured_ns > self._readings[-1].captured_ns:
            self._readings.append(reading)

    @property
    def latest(self) -> Odometry:
        return self._readings[-1]

    def at(self, time_ns: int) -> LevelPose:
        """The base in odometry's frame: the first reading since then, moved on at its own twist."""
        index = bisect_left(self._readings, time_ns, key=lambda reading: reading.captured_ns)
        reading = self._readings[min(index, len(self._readings) - 1)]
        seconds = to_s(time_ns - reading.captured_ns)
        step = complex(*reading.velocity_m_s.tolist()) * seconds
        there = LevelPose(complex(*reading.position_m.tolist()), 0.0, wrapped(reading.yaw_rad))
        return there @ LevelPose(step, 0.0, reading.turn_rad_s * seconds)
