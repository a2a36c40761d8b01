"""The uncalibrated proportional servo of Phatthamolrat et al., rebuilt from the paper's prose."""

from collections import deque

import numpy as np

from ..core.arrays import Array, Pose
from ..core.messages import Sighting
from ..core.pose import to_rotvec, transform
from ..core.taught_view import TaughtView
from ..perception.pnp import epnp_rotation
from .arm_motion import ArmMotion
from .servo_settings import PaperServoSettings
from .visual_servo import Goal


def centroid_and_area(polygon: Array) -> tuple[Array, float]:
    following = np.roll(polygon, -1, axis=0)
    cross = polygon[:, 0] * following[:, 1] - polygon[:, 1] * following[:, 0]
    return cross @ (polygon + following) / (3 * cross.sum()), abs(float(cross.sum())) / 2


class PaperServo:
    """u = K [v, ω] in camera axes, with f = max(width, height) and the goal at range Z*.

    ω is EPnP's rotation, with the goal's pixels at Z* as object points. From the keypoint polygon's
    centroid c and area A: Z = Z* sqrt(A*/A), v_xy = Z (c − c*)/f and v_z = Z − Z*. The turn is made
    about the target's centre p, which is the same as subtracting ω × p from v.
    """

    def __init__(self, view: TaughtView, settings: PaperServoSettings) -> None:
        self.settings = settings
        self.error: Array = np.zeros(6)
        self._view = view
        self._lens = view.assumed_lens
        self._goal_range = float(view.X_CP_drawn[2, 3])
        self._pivot_T = view.X_TP[:3, 3]
        self._recent: deque[Array] = deque(maxlen=settings.frames)

    def see(self, sighting: Sighting, X_WT: Pose) -> bool:
        if sighting.points_px is None:
            return False
        center, area = centroid_and_area(sighting.points_px)
        goal_center, goal_area = centroid_and_area(sighting.goal_px)
        objects = self._back_projected(sighting.goal_px, self._goal_range)
        rotation = epnp_rotation(objects, sighting.points_px, self._lens)
        if rotation is None:
            return False
        distance = self._goal_range * (goal_area / area) ** 0.5
        sideways = distance * (center - goal_center) / self._lens.fx
        self.error = np.array([*sideways, distance - self._goal_range, *to_rotvec(rotation)])
        self._pivot_T = transform(self._view.X_TC_drawn, self._back_projected(center, distance))
        self._recent.append(self.error)
        return True

    def drive(self, motion: ArmMotion, now_ns: int) -> None:
        R_WC = (motion.arm.forward(motion.q) @ self._view.X_TC_drawn)[:3, :3]
        twist = self.settings.gain_per_s * (self.error.reshape(2, 3) @ R_WC.T).ravel()
        motion.at_twist(twist, self._pivot_T)

    def converged(self, X_WT: Pose, now_ns: int) -> Goal | None:
        if len(self._recent) < self.settings.frames:
            return None
        shift, turn = np.linalg.norm(np.mean(self._recent, axis=0).reshape(2, 3), axis=1)
        near = (
            shift * 1e3 < self.settings.tolerance_mm
            and np.degrees(turn) < self.settings.tolerance_deg
        )
        return Goal(X_WT, now_ns) if near else None

    def _back_projected(self, pixels: Array, distance: float) -> Array:
        rays = self._lens.rays(pixels)
        return rays * (distance / rays[..., 2:])
