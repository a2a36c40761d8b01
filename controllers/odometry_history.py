"""Recent odometry, so that a frame can be paired with where the base was when it was taken."""

from bisect import bisect_left
from collections import deque

from ..core.clock import to_s
from ..core.level_pose import LevelPose, wrapped
from ..core.messages import Odometry

_LONGEST_GUESS_S = 0.25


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

    def nearest(self, time_ns: int) -> Odometry:
        """The first reading from that time on, or else the last."""
        return self._readings[min(self._index(time_ns), len(self._readings) - 1)]

    def at(self, time_ns: int) -> LevelPose:
        """Interpolated, or carried on briefly from the last reading at its velocity."""
        index = self._index(time_ns)
        before = self._readings[max(index - 1, 0)]
        X_OB = LevelPose(complex(*before.position_m), 0.0, before.yaw_rad)
        if index == 0:
            return X_OB
        if index == len(self._readings):
            ahead_s = min(to_s(time_ns - before.captured_ns), _LONGEST_GUESS_S)
            shift, turn = complex(*before.velocity_m_s) * ahead_s, before.turn_rad_s * ahead_s
            return X_OB @ LevelPose(shift * (1 + 0.5j * turn), 0.0, turn)
        after = self._readings[index]
        share = (time_ns - before.captured_ns) / (after.captured_ns - before.captured_ns)
        return LevelPose(
            X_OB.xy + share * (complex(*after.position_m) - X_OB.xy),
            0.0,
            X_OB.yaw + share * wrapped(after.yaw_rad - X_OB.yaw),
        )

    def _index(self, time_ns: int) -> int:
        return bisect_left(self._readings, time_ns, key=lambda reading: reading.captured_ns)
