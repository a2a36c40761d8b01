"""A servo that estimates where the goal is in the arm's base frame, and moves there."""

import math
from collections import deque

import numpy as np

from ..core.arrays import Array, Pose
from ..core.clock import to_s
from ..core.messages import Sighting
from ..core.pose import difference, displaced, inverse, separation
from ..core.taught_view import TaughtView
from .arm_motion import ArmMotion
from .servo_settings import PoseServoSettings
from .visual_servo import Goal

# Within this of the taught view, errors of calibration have cancelled and frames can be averaged.
_NEAR_M, _NEAR_RAD = 0.0012, math.radians(0.5)
_SLOWEST_DRIFT = 0.0004  # m/s. A slower one costs less than a wrong estimate of it would.
_LONGEST_LAG_S = 0.5


class PoseServo:
    """Each frame is paired with the joints at its exposure, so delay is outside the loop.

    Rough motion follows the newest estimates. Fine motion averages those made near the goal,
    and fits a velocity to them if the part is moving.
    """

    def __init__(self, view: TaughtView, settings: PoseServoSettings) -> None:
        self.settings = settings
        self.error: Array = np.zeros(6)
        self._view = view
        self._X_PT = inverse(view.X_TP)
        self._X_WP = view.X_WT @ view.X_TP  # As taught, until it is seen.
        self._goal: Goal | None = None
        self._tilt_seen = False
        self._near: deque[tuple[int, Pose]] = deque(maxlen=3 * settings.frames)

    def see(self, sighting: Sighting, X_WT: Pose) -> bool:
        if sighting.X_TP is None:
            return False
        X_WP, drift = X_WT @ sighting.X_TP, np.zeros(3)
        offset = difference(self._view.X_TP, sighting.X_TP)
        self.error = (offset.reshape(2, 3) @ self._view.X_TC_drawn[:3, :3]).ravel()
        distance, angle = separation(self._view.X_TP, sighting.X_TP)
        if sighting.precise and distance < _NEAR_M and angle < _NEAR_RAD:
            self._near.append((sighting.captured_ns, X_WP))
            self._X_WP, drift = self._fine_estimate()
        else:
            self._near.clear()
            self._X_WP = self._rough_estimate(X_WP, sighting.precise, distance)
        self._goal = Goal(self._X_WP @ self._X_PT, sighting.captured_ns, drift)
        return True

    def drive(self, motion: ArmMotion, now_ns: int) -> None:
        assert self._goal is not None
        pivot = self._view.X_TP[:3, 3]
        motion.to_pose(
            self._goal.at(now_ns), pivot, self._goal.drift, gain=self.settings.gain_per_s
        )

    def converged(self, X_WT: Pose, now_ns: int) -> Goal | None:
        goal, settings = self._goal, self.settings
        if goal is None:
            return None
        speed = float(np.linalg.norm(goal.drift))
        # A velocity will be extrapolated for seconds, so it needs a longer look.
        if len(self._near) < settings.frames * (2 if speed else 1):
            return None
        distance, angle = separation(X_WT @ self._view.X_TP, goal.at(now_ns) @ self._view.X_TP)
        allowed = settings.tolerance_mm * 1e-3 + speed * _LONGEST_LAG_S
        return goal if distance < allowed and math.degrees(angle) < settings.tolerance_deg else None

    def _rough_estimate(self, X_WP: Pose, precise: bool, distance: float) -> Pose:
        step = difference(self._X_WP, X_WP)
        axis = self._X_WP[:3, 2]
        roll = axis * (axis @ step[3:])
        # Tilt is the weak axis: keypoints alone barely see it, and from afar edges see it poorly.
        trust = (0.5 if self._tilt_seen and distance > 0.05 else 1.0) if precise else 0.1
        self._tilt_seen |= precise
        step[3:] = roll + trust * (step[3:] - roll)
        return displaced(self._X_WP, step)

    def _fine_estimate(self) -> tuple[Pose, Array]:
        """The part's pose at the newest frame, and its velocity."""
        newest_ns, newest = self._near[-1]
        ages = np.array([to_s(time_ns - newest_ns) for time_ns, _ in self._near])
        offsets = np.array([difference(newest, X_WP) for _, X_WP in self._near])
        mean, drift = offsets.mean(axis=0), np.zeros(3)
        times = ages - ages.mean()
        if len(ages) >= 4 and (leverage := float(times @ times)) > 0:
            shifts = offsets[:, :3] - mean[:3]
            slope = times @ shifts / leverage
            scatter = np.sum((shifts - np.outer(times, slope)) ** 2) / (len(ages) - 2)
            if np.linalg.norm(slope) > max(_SLOWEST_DRIFT, 3 * math.sqrt(scatter / leverage)):
                drift = slope
                mean[:3] -= slope * ages.mean()
        return displaced(newest, mean), drift
