"""`best`: one Kalman filter over the camera, the wheels and the robot's pose in the dock's frame.

Every frame measures the base's keypoints and the dock's through the same camera. The base pins
down the tilt, the focal length and that instant's sway. The dock, seen across the image as the
robot turns and drives, gives the distortion, the wheels' errors and the frames' timing.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from ...assets.dock.datasheet import BASE_POINTS, DOCK_POINTS
from ...core.arrays import Array
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import Odometry
from ...perception.dock.view import DockView
from . import camera_model as camera
from .camera_model import Belief
from .locator import candidates, could_be_same, fitted

# After the camera's unknowns: X_DB, then odometry's errors, then the frames' timing.
X, Y, HEADING, TRAVEL, TURN, VEER, LATE, JITTER = range(camera.COUNT, camera.COUNT + 8)
_POSE = [X, Y, HEADING]
_SPREAD = (1.0, 1.0, 1.0, 0.015, 0.03, 0.07, 0.03, 0.008)
_FRESH = [camera.SWAY_ROLL, camera.SWAY_PITCH, JITTER]  # Drawn anew for each frame.
_FRESH_SPREAD = [*camera.SPREAD[camera.SWAY], _SPREAD[-1]]
# A keypoint's error lasts from frame to frame, so the calibration is kept a little in doubt.
_DRIFT = 0.01 * camera.SPREAD
_SLIP_M, _SLIP_RAD = 0.004, 0.006  # After a metre driven or a radian turned.
_CREEP_M, _CREEP_RAD = 0.0002, 0.0005  # Between any two frames.
_GATE = 36.0  # A chi-square on eight degrees of freedom.
_UNKNOWN_POSE = (0.5, 0.5, 0.5)


class JointFilter:
    doubt_m = 0.0

    def __init__(self, calibration: Belief) -> None:
        self._belief = Belief(
            np.append(calibration.mean, np.zeros(len(_SPREAD))),
            block_diag(calibration.covariance, np.diag(np.square(_SPREAD))),
        )
        self._X_OB: LevelPose | None = None  # At the last frame.
        self._tracking = False

    @property
    def signals(self) -> Mapping[str, float]:
        mean = self._belief.mean
        return {
            "believed_neck_deg": math.degrees(mean[camera.NECK]),
            "believed_field_deg": camera.field_deg(mean),
        }

    def see(self, view: DockView, X_OB: LevelPose, motion: Odometry) -> bool:
        if self._X_OB is not None:
            self._advance(self._X_OB.inverse() @ X_OB)
        self._X_OB = X_OB
        if view.base_px is not None:
            self._see_base(view.centred(view.base_px))
        seen = any(self._see_dock(dock, motion) for dock in candidates(view, self._tracking))
        self._tracking |= seen
        return seen

    def locate(self, X_OB: LevelPose) -> LevelPose | None:
        if not self._tracking or self._X_OB is None:
            return None
        return _pose_of(_moved(self._belief.mean[None], self._X_OB.inverse() @ X_OB)[0])

    def forget(self) -> None:
        self._tracking = False

    def _advance(self, step: LevelPose) -> None:
        mean, size = self._belief.mean, len(self._belief.mean)
        moved = _moved(mean + np.vstack([np.zeros(size), 1e-6 * np.eye(size)]), step)
        F = (moved[1:] - moved[0]).T / 1e-6
        effort = abs(step.xy) + abs(wrapped(step.yaw))
        noise = np.zeros(size)
        noise[: camera.COUNT] = _DRIFT**2
        noise[[X, Y]] = _SLIP_M**2 * effort + _CREEP_M**2
        noise[HEADING] = _SLIP_RAD**2 * effort + _CREEP_RAD**2
        belief = Belief(moved[0], F @ self._belief.covariance @ F.T + np.diag(noise))
        self._belief = _restarted(belief, _FRESH, [0.0] * len(_FRESH), _FRESH_SPREAD)

    def _see_base(self, base: Array) -> None:
        def measure(states: Array) -> Array:
            return camera.project(states, BASE_POINTS).reshape(len(states), -1)

        neck = [camera.NECK]
        nodded = _restarted(self._belief, neck, self._belief.mean[neck], camera.SPREAD[neck])
        for belief in (self._belief, nodded):
            updated, misfit = belief.updated(measure, base[:, :2].ravel(), camera.noise_px(base), 5)
            if misfit < _GATE:
                self._belief = updated
                return

    def _see_dock(self, dock: Array, motion: Odometry) -> bool:
        def measure(states: Array) -> Array:
            s = states.T[..., None]
            late = s[LATE] + s[JITTER]
            facing = np.exp(1j * (s[HEADING] + late * motion.turn_rad_s))
            at = (DOCK_POINTS[:, 0] - s[X] + 1j * (DOCK_POINTS[:, 1] - s[Y])) / facing
            at = at - late * motion.velocity_m_s[0]
            p_B = np.stack([at.real, at.imag, np.broadcast_to(DOCK_POINTS[:, 2], at.shape)], -1)
            return camera.project(states, p_B).reshape(len(states), -1)

        mean = self._belief.mean
        X_BD = fitted(camera.on_deck(mean, dock[:, :2]))
        if not math.isfinite(X_BD.yaw):
            return False
        if self._tracking and not could_be_same(X_BD, _pose_of(mean).inverse()):
            return False
        # If the dock is not where it should be, it has been moved or a wheel has slipped. Its
        # shape must fit all the same.
        X_DB = X_BD.inverse()
        anew = _restarted(
            self._belief, _POSE, (X_DB.xy.real, X_DB.xy.imag, X_DB.yaw), _UNKNOWN_POSE
        )
        for belief in (self._belief, anew) if self._tracking else (anew,):
            updated, misfit = belief.updated(measure, dock[:, :2].ravel(), camera.noise_px(dock), 6)
            if misfit < _GATE:
                self._belief = updated
                return True
        return False


def _pose_of(state: Array) -> LevelPose:
    return LevelPose(complex(state[X], state[Y]), 0.0, float(state[HEADING]))


def _moved(states: Array, step: LevelPose) -> Array:
    """After a step of odometry, corrected for the wheels. Unequal ones make the robot veer."""
    s, counted = states.T, wrapped(step.yaw)
    extra = counted * s[TURN] + step.xy.real * s[VEER]
    shift = step.xy * (1 + s[TRAVEL]) * np.exp(1j * (s[HEADING] + extra / 2))
    moved = states.copy()
    moved[:, _POSE] += np.column_stack([shift.real, shift.imag, counted + extra])
    return moved


def _restarted(
    belief: Belief, which: list[int], mean: Sequence[float] | Array, spread: Sequence[float] | Array
) -> Belief:
    """With these unknowns made independent of all that is known."""
    new_mean, P = belief.mean.copy(), belief.covariance.copy()
    new_mean[which] = mean
    P[which] = P[:, which] = 0.0
    P[which, which] = np.square(spread)
    return Belief(new_mean, P)
