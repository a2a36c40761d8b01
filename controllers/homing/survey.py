"""Measures a landmark's wall from two views of it, one above the other.

The sonar gives the rise between them, and that is the only source of the map's scale.
"""

import math

import numpy as np
from scipy.optimize import least_squares

from ...assets.homing.datasheet import CAMERA_AHEAD_M
from ...core.arrays import Array
from ...core.level_pose import LevelPose
from .dead_reckoning import Reckoned
from .projection import Corners, levelled, project

_CORNER = 5e-4
_DRIFT_M, _DRIFT_RAD, _TILT_RAD = 0.05, math.radians(0.5), math.radians(0.12)
_ASKEW_RAD = math.radians(25)


def surveyed(first: Reckoned, first_ideal: Array, second: Reckoned, second_ideal: Array) -> Corners:
    """The corners in the frame of the first view, on the upright plane that fits both."""
    rays = levelled(first_ideal, first.roll, first.pitch).tolist()
    moved = first.pose.inverse() @ second.pose

    def corners(distance_m: float, askew: float) -> Corners:
        depths = [distance_m / (1 - u * math.tan(askew)) for u, _ in rays]
        return tuple(
            (CAMERA_AHEAD_M + depth, -u * depth, -v * depth - CAMERA_AHEAD_M * first.pitch)
            for (u, v), depth in zip(rays, depths, strict=True)
        )

    def misfit(unknowns: Array) -> Array:
        distance_m, askew, x, y, yaw, roll = unknowns.tolist()
        pose = LevelPose(moved.xy + complex(x, y), moved.z, moved.yaw + yaw)
        seen = levelled(second_ideal, second.roll + roll, second.pitch)
        error = project(corners(distance_m, askew), pose, second.pitch)[0] - seen
        priors = unknowns[1:] / (_ASKEW_RAD, _DRIFT_M, _DRIFT_M, _DRIFT_RAD, _TILT_RAD)
        return np.concatenate((error.ravel() / _CORNER, priors))

    return corners(*least_squares(misfit, [1.5, 0, 0, 0, 0, 0], method="lm").x[:2].tolist())
