"""Poses with no roll or pitch. Horizontal vectors are x + iy."""

import cmath
import math
from typing import NamedTuple


def wrapped(angle: float) -> float:
    """The same direction, from -π to π."""
    return math.remainder(angle, math.tau)


class LevelPose(NamedTuple):
    xy: complex = 0j
    z: float = 0.0
    yaw: float = 0.0

    @property
    def facing(self) -> complex:
        return cmath.rect(1.0, self.yaw)

    def __matmul__(self, other: LevelPose) -> LevelPose:
        """As for 4 x 4 poses: `X_AB @ X_BC` is `X_AC`."""
        return LevelPose(self.xy + self.facing * other.xy, self.z + other.z, self.yaw + other.yaw)

    def inverse(self) -> LevelPose:
        return LevelPose(-self.xy / self.facing, -self.z, -self.yaw)

    def distance(self, other: LevelPose) -> float:
        return math.hypot(abs(self.xy - other.xy), self.z - other.z)

    def angle(self, other: LevelPose) -> float:
        return abs(wrapped(self.yaw - other.yaw))
