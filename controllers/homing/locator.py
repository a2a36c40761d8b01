"""The drone's pose in one landmark's frame: a Kalman filter on dead reckoning and image corners.

Its state is x, y, z and yaw at the time of the last frame used; the velocity's bias, forward and
left; the rate at which the yaw drifts; and the error of the velocity's scale against the map's.
"""

import cmath
import math

import numpy as np

from ...core.arrays import Array
from ...core.level_pose import LevelPose
from .dead_reckoning import DeadReckoning
from .projection import Corners, levelled, pose_from, project

# Variances gained each second.
_WALK = np.square(
    [0.007, 0.007, 0.004, math.radians(0.08), 0.007, 0.007, math.radians(0.03), 0.003]
)
_SLIP_M = 0.015  # Over a metre flown.
_FIRST = np.square([0.01, 0.01, 0.01, 0.01, 0.025, 0.025, math.radians(0.15), 0.05])
_ATTITUDE_RAD, _TIMING_S = math.radians(0.15), 0.015
_HEIGHT_M = 0.004
_UNKNOWN = np.square([1.0, 1.0, 1.0, 0.5])
_TAUGHT_ERROR = np.square([0.04, 0.04, 0.02, math.radians(2.0), 0, 0, 0, 0.03])
_GATE = 60.0  # The squared Mahalanobis distance of eight numbers, with room for a wrong model.
_MODEL_ERROR = 0.003  # Of the corners' spread in the image.


class Locator:
    """Time may also run backwards through it."""

    def __init__(self, reckoning: DeadReckoning, time_s: float, pose: LevelPose) -> None:
        self._reckoning = reckoning
        self._anchor, self._pose = reckoning.at(time_s), pose
        self.bias = 0j  # Forward and left.
        self._drift_rad_s = self._excess = 0.0
        self._P = np.diag(_FIRST)

    def at(self, time_s: float) -> LevelPose:
        now, then, pose = self._reckoning.at(time_s), self._anchor, self._pose
        moved = now.xy - then.xy - self.bias * (now.biased - then.biased)
        turned, drifted = pose.yaw - then.yaw, self._drift_rad_s * (time_s - then.time_s)
        xy = pose.xy + moved * cmath.rect(1 - self._excess, turned - drifted / 2)
        return LevelPose(xy, pose.z + now.z - then.z, now.yaw + turned - drifted)

    @property
    def velocity(self) -> complex:
        """As last reported."""
        body = self._reckoning.velocity - self.bias * self._reckoning.samples[-1].pose.facing
        return body * cmath.rect(1 - self._excess, self._pose.yaw - self._anchor.yaw)

    def move_to_frame(self, time_s: float, X_NO: LevelPose) -> None:
        """From the old frame O to a new one N, by a pose that teaching measured."""
        self._advance(time_s)
        self._pose, turn = X_NO @ self._pose, X_NO.facing
        F = np.eye(8)
        F[:2, :2] = (turn.real, -turn.imag), (turn.imag, turn.real)
        self._P = F @ self._P @ F.T + np.diag(_TAUGHT_ERROR)

    def restart(self, time_s: float, corners: Corners, ideal: Array, sigma: float) -> bool:
        """From this image alone. If no level pose explains it, nothing changes."""
        before = self._anchor, self._pose, self._P
        now = self._anchor = self._reckoning.at(time_s)
        self._pose = pose_from(corners, levelled(ideal, now.roll, now.pitch))
        self._P = np.diag([*_UNKNOWN, *self._P.diagonal()[4:]])
        if not (fits := self.correct(time_s, corners, ideal, sigma, iterations=4)):
            self._anchor, self._pose, self._P = before
        return fits

    def correct(
        self, time_s: float, corners: Corners, ideal: Array, sigma: float, iterations: int = 1
    ) -> bool:
        """False, with nothing learned, if the image is not what it should be from here."""
        self._advance(time_s)
        now, P = self._anchor, self._P
        seen = levelled(ideal, now.roll, now.pitch)
        pose, step = self._pose, np.zeros(8)
        for _ in range(iterations):
            expected, J = project(corners, pose, now.pitch)
            surprise = (seen - expected).ravel() + J @ step[:4]
            spread = P[:, :4] @ J.T
            weights = np.linalg.inv(J @ spread[:4] + self._noise(seen, J, sigma))
            gain = spread @ weights
            step = gain @ surprise
            x, y, z, yaw, forward, left, drift, excess = step.tolist()
            pose = LevelPose(self._pose.xy + complex(x, y), self._pose.z + z, self._pose.yaw + yaw)
        if not surprise @ weights @ surprise < _GATE:
            return False
        P = P - gain @ spread.T
        self._pose, self._P = pose, (P + P.T) / 2
        self.bias += complex(forward, left)
        self._drift_rad_s += drift
        self._excess += excess
        return True

    def _noise(self, seen: Array, J: Array, sigma: float) -> Array:
        """An error of attitude or height moves all the corners together."""
        rates = self._reckoning.rates(self._anchor.time_s)
        roll, pitch, yaw = (math.hypot(_ATTITUDE_RAD, _TIMING_S * rate) for rate in rates)
        shared, points = [], seen.tolist()
        for u, v in points:
            shared += [
                (-v * roll, u * v * pitch, (1 + u * u) * yaw, 0.0),
                (u * roll, (1 + v * v) * pitch, u * v * yaw, _HEIGHT_M * J[1, 2]),
            ]
        own = sigma**2 + (_MODEL_ERROR * math.dist(points[0], points[2])) ** 2
        factors = np.array(shared)
        noise: Array = factors @ factors.T + own * np.eye(8)
        return noise

    def _advance(self, time_s: float) -> None:
        pose, now, then = self.at(time_s), self._reckoning.at(time_s), self._anchor
        moved = pose.xy - self._pose.xy
        lever = (then.biased - now.biased) * cmath.rect(1.0, self._pose.yaw - then.yaw)
        F = np.eye(8)
        F[:2, 3:6] = (-moved.imag, lever.real, -lever.imag), (moved.real, lever.imag, lever.real)
        F[3, 6], F[:2, 7] = then.time_s - time_s, (-moved.real, -moved.imag)
        gained = _WALK * abs(time_s - then.time_s)
        gained[:2] += _SLIP_M**2 * abs(moved)
        self._P = F @ self._P @ F.T + np.diag(gained)
        self._anchor, self._pose = now, pose
