"""Rigid poses as 4 x 4 arrays. Quaternions are xyzw; twists are linear, then angular."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Pose

_IDENTITY = np.eye(4)


def pose(position: ArrayLike = (0.0, 0.0, 0.0), rotation: ArrayLike | None = None) -> Pose:
    """A pose from a position and a 3 x 3 rotation."""
    X = _IDENTITY.copy()
    X[:3, 3] = position
    if rotation is not None:
        X[:3, :3] = rotation
    return X


def inverse(X_AB: Pose) -> Pose:
    R_BA = X_AB[:3, :3].T
    return pose(-R_BA @ X_AB[:3, 3], R_BA)


def transform(X_AB: Pose, p_B: ArrayLike) -> Array:
    """Points of shape (..., 3), from frame B to frame A."""
    p_A: Array = np.asarray(p_B) @ X_AB[:3, :3].T + X_AB[:3, 3]
    return p_A


def pose_entries(position: Sequence[float], xyzw: Sequence[float]) -> tuple[float, ...]:
    """A pose's 16 numbers, row by row, for callers that make one array of many poses."""
    x, y, z, w = xyzw
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return (
        1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), position[0],
        s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), position[1],
        s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), position[2],
        0.0, 0.0, 0.0, 1.0,
    )  # fmt: skip


def from_quaternion(xyzw: ArrayLike) -> Array:
    entries = pose_entries((0.0, 0.0, 0.0), np.asarray(xyzw, dtype=float).tolist())
    return np.array((entries[0:3], entries[4:7], entries[8:11]))


def to_quaternion(R: Array) -> Array:
    """The unit quaternion with w >= 0 of a rotation, or of a pose's rotation."""
    return np.array(quaternion_of_rows(*R[:3].tolist()))


def quaternion_of_rows(top: Array, middle: Array, bottom: Array) -> tuple[float, ...]:
    """Plain arithmetic, so that compiled code can use it too."""
    a, b, c = top[:3]
    d, e, f = middle[:3]
    g, h, i = bottom[:3]
    # Each row is the quaternion times one of its own components; the largest is best conditioned.
    rows = (
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    )
    best = 0
    for k in range(1, 4):
        if rows[k][k] > rows[best][best]:
            best = k
    x, y, z, w = rows[best]
    size = math.copysign(math.sqrt(x * x + y * y + z * z + w * w), w)
    return x / size, y / size, z / size, w / size


def from_rotvec(rotvec: ArrayLike) -> Array:
    x, y, z = np.asarray(rotvec, dtype=float).tolist()
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle > 1e-12 else 0.5
    return from_quaternion((x * scale, y * scale, z * scale, math.cos(angle / 2)))


def to_rotvec(R: Array) -> Array:
    x, y, z, w = to_quaternion(R).tolist()
    sine = math.hypot(x, y, z)
    scale = 2 * math.atan2(sine, w) / sine if sine > 1e-12 else 2.0
    return np.array((x * scale, y * scale, z * scale))


def from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """Fixed-axis XYZ angles, as in URDF."""
    return from_rotvec((0, 0, yaw)) @ from_rotvec((0, pitch, 0)) @ from_rotvec((roll, 0, 0))


def placed(position: ArrayLike = (0.0, 0.0, 0.0), rpy_deg: ArrayLike = (0.0, 0.0, 0.0)) -> Pose:
    """A pose as a drawing gives it."""
    return pose(position, from_rpy(*np.radians(rpy_deg)))


def turn_z(angle: float) -> Pose:
    return pose(rotation=from_rotvec((0.0, 0.0, angle)))


def difference(X_WA: Pose, X_WB: Pose) -> Array:
    """The shift of the origin and the rotation vector, both in W, that take A to B."""
    rotation = to_rotvec(X_WB[:3, :3] @ X_WA[:3, :3].T)
    return np.concatenate((X_WB[:3, 3] - X_WA[:3, 3], rotation))


def displaced(X_WA: Pose, step: Array) -> Pose:
    """The inverse of `difference`: A shifted, and turned about its own origin."""
    return pose(X_WA[:3, 3] + step[:3], from_rotvec(step[3:]) @ X_WA[:3, :3])


def separation(X_WA: Pose, X_WB: Pose) -> tuple[float, float]:
    """The distance and the angle between two frames."""
    step = difference(X_WA, X_WB).tolist()
    return math.hypot(*step[:3]), math.hypot(*step[3:])


def nearest_symmetric(X_WP: Pose, X_WR: Pose, symmetry: int) -> Pose:
    """Of the `symmetry` equivalent poses of P about its z axis, the one nearest to R."""
    R_PR = X_WP[:3, :3].T @ X_WR[:3, :3]
    roll = math.atan2(R_PR[1, 0] - R_PR[0, 1], R_PR[0, 0] + R_PR[1, 1])
    sector = math.tau / symmetry
    return X_WP @ turn_z(round(roll / sector) * sector)
