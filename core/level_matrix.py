"""Between level poses and 4 x 4 ones."""

import math

from .arrays import Pose
from .level_pose import LevelPose
from .pose import pose


def lifted(level: LevelPose) -> Pose:
    cos, sin = math.cos(level.yaw), math.sin(level.yaw)
    return pose((level.xy.real, level.xy.imag, level.z), ((cos, -sin, 0), (sin, cos, 0), (0, 0, 1)))


def heading_of(X: Pose) -> float:
    """Of the x axis, seen from above. It takes a rotation too."""
    return math.atan2(X[1, 0], X[0, 0])


def level_of(X: Pose) -> LevelPose:
    """The pose with no roll or pitch."""
    x, y, z = X[:3, 3].tolist()
    return LevelPose(complex(x, y), z, heading_of(X))


def on_floor(X: Pose) -> LevelPose:
    """The pose with no roll, pitch or height."""
    return level_of(X)._replace(z=0.0)
