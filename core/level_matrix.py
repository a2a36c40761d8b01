"""Between level poses and 4 x 4 ones."""

import math

from .arrays import Pose
from .level_pose import LevelPose
from .pose import pose


def lifted(level: LevelPose) -> Pose:
    cos, sin = math.cos(level.yaw), math.sin(level.yaw)
    return pose((level.xy.real, level.xy.imag, level.z), ((cos, -sin, 0), (sin, cos, 0), (0, 0, 1)))


def on_floor(X: Pose) -> LevelPose:
    """The pose with no roll, pitch or height."""
    return LevelPose(complex(X[0, 3], X[1, 3]), 0.0, math.atan2(X[1, 0], X[0, 0]))
