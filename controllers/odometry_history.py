"""A wheeled base's pose at any recent instant."""

from ..core.clock import to_s
from ..core.history import History
from ..core.level_pose import LevelPose, wrapped
from ..core.messages import Odometry

_LONGEST_GUESS_S = 0.25


class OdometryHistory(History[Odometry]):
    @property
    def latest(self) -> Odometry:
        return self._readings[-1]

    def nearest(self, time_ns: int) -> Odometry:
        """The first reading from that time on, or else the last."""
        return self.around(time_ns)[1]

    def at(self, time_ns: int) -> LevelPose:
        """Interpolated, or carried on briefly from the last reading at its velocity."""
        before, after, share = self.around(time_ns)
        X_OB = before.pose
        if time_ns > after.captured_ns:
            ahead_s = min(to_s(time_ns - after.captured_ns), _LONGEST_GUESS_S)
            shift, turn = complex(*after.velocity_m_s) * ahead_s, after.turn_rad_s * ahead_s
            return X_OB @ LevelPose(shift * (1 + 0.5j * turn), 0.0, turn)
        return LevelPose(
            X_OB.xy + share * (after.pose.xy - X_OB.xy),
            0.0,
            X_OB.yaw + share * wrapped(after.yaw_rad - X_OB.yaw),
        )
