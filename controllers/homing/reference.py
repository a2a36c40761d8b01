"""The smooth, timed reference that every controller is asked to follow."""

import math

from ...core.level_pose import LevelPose, wrapped

_PEAK = 1.5  # A ramp's greatest acceleration, over its mean.
_ACCELERATION_M_S2 = 0.8
_CLIMB_M_S, _CLIMB_M_S2 = 0.25, 0.3
_TURN_RAD_S, _TURN_RAD_S2 = math.radians(70), math.radians(160)
LEAD_S = 0.15  # It stands still for this long first, so that its start can be anticipated.


class Move:
    """A straight line from rest to rest. Its speed rises and falls along a smoothstep."""

    def __init__(self, start: LevelPose, goal: LevelPose, ramp_s: float, cruise_s: float) -> None:
        self.start, self.goal = start, goal
        self.span = LevelPose(goal.xy - start.xy, goal.z - start.z, wrapped(goal.yaw - start.yaw))
        self._ramp_s, self._moving_s = ramp_s, 2 * ramp_s + cruise_s
        self.duration_s = LEAD_S + self._moving_s

    @classmethod
    def quickest(
        cls, start: LevelPose, goal: LevelPose, speed_m_s: float, scale: float = 1.0
    ) -> Move:
        spans = abs(goal.xy - start.xy), abs(goal.z - start.z), start.angle(goal)
        speeds = speed_m_s, _CLIMB_M_S, _TURN_RAD_S
        accelerations = _ACCELERATION_M_S2, _CLIMB_M_S2, _TURN_RAD_S2
        # The whole way would take `flat_s` at the top speed.
        flat_s = max(span / (speed * scale) for span, speed in zip(spans, speeds, strict=True))
        product = max(_PEAK * span / most for span, most in zip(spans, accelerations, strict=True))
        flat_s = max(flat_s, math.sqrt(product), 0.1)
        ramp_s = min(max(product / flat_s, 0.1), flat_s)
        return cls(start, goal, ramp_s, flat_s - ramp_s)

    def progress(self, time_s: float) -> tuple[float, float, float, float]:
        """The share of the way that is done, and its first three derivatives."""
        time_s -= LEAD_S
        if time_s > self._moving_s / 2:
            done, speed, acceleration, jerk = self._first_half(self._moving_s - time_s)
            return 1 - done, speed, -acceleration, jerk
        return self._first_half(time_s)

    def _first_half(self, time_s: float) -> tuple[float, float, float, float]:
        ramp_s = self._ramp_s
        top, x = 1 / (self._moving_s - ramp_s), time_s / ramp_s
        if x <= 0:
            return 0.0, 0.0, 0.0, 0.0
        if x >= 1:
            return top * (time_s - ramp_s / 2), top, 0.0, 0.0
        return (
            top * ramp_s * x**3 * (1 - x / 2),
            top * x * x * (3 - 2 * x),
            top / ramp_s * 6 * x * (1 - x),
            top / ramp_s**2 * (6 - 12 * x),
        )

    def pose(self, time_s: float) -> LevelPose:
        done, start, span = self.progress(time_s)[0], self.start, self.span
        return LevelPose(
            start.xy + done * span.xy, start.z + done * span.z, start.yaw + done * span.yaw
        )
