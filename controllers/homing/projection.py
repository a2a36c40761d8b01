"""Where a landmark's corners appear. A level image is one with the roll and pitch taken out."""

import math

import numpy as np

from ...assets.homing.datasheet import CAMERA_AHEAD_M, FOCAL_PX, LENS_SIZE_PX
from ...core.arrays import Array
from ...core.level_pose import LevelPose
from ...core.taught_map import Point

ERROR_FOCAL_PX = FOCAL_PX[0] * 320 / LENS_SIZE_PX[0]  # Image errors are those of a 320 px frame.
_NEAREST_M = 0.1
Corners = tuple[Point, ...]


def _tilt(roll: float, pitch: float) -> Array:
    """From the tilted camera's axes to the level one's."""
    sr, cr, sp, cp = math.sin(roll), math.cos(roll), math.sin(pitch), math.cos(pitch)
    return np.array([[cr, -sr, 0.0], [cp * sr, cp * cr, sp], [-sp * sr, -sp * cr, cp]])


def levelled(ideal: Array, roll: float, pitch: float) -> Array:
    return _turned(ideal, _tilt(roll, pitch))


def tilted(level: Array, roll: float, pitch: float) -> Array:
    return _turned(level, _tilt(roll, pitch).T)


def _turned(points: Array, R: Array) -> Array:
    rays = points @ R[:, :2].T + R[:, 2]
    turned: Array = rays[:, :2] / np.maximum(rays[:, 2:], 1e-3)
    return turned


def project(corners: Corners, pose: LevelPose, pitch: float = 0.0) -> tuple[Array, Array]:
    """The level image, (4, 2), and its derivative by x, y, z and yaw, (8, 4).

    The pitch matters only in that it raises or lowers the camera, which is in the nose.
    """
    facing, rows = pose.facing, []
    cos, sin = facing.real, facing.imag
    for x, y, z in corners:
        level = (complex(x, y) - pose.xy) / facing
        near = 1 / max(level.real - CAMERA_AHEAD_M, _NEAREST_M)
        u, v = -level.imag * near, (pose.z - CAMERA_AHEAD_M * pitch - z) * near
        turn = level.imag * near
        rows += [
            (u, (u * cos - sin) * near, (u * sin + cos) * near, 0.0, level.real * near - u * turn),
            (v, v * cos * near, v * sin * near, near, -v * turn),
        ]
    table = np.array(rows)
    return table[:, 0].reshape(4, 2), table[:, 1:]


def pose_from(corners: Corners, level: Array) -> LevelPose:
    """From one level image. It is linear in the yaw's cosine and sine, and in the shift."""
    rows, known = [], []
    for (x, y, z), (u, v) in zip(corners, level.tolist(), strict=True):
        rows += [(u * x + y, u * y - x, u, 1, 0), (v * x, v * y, v, 0, 1)]
        known += [0.0, -z]
    cos, sin, ahead, left, up = np.linalg.lstsq(np.array(rows), np.array(known))[0].tolist()
    yaw = math.atan2(sin, cos)
    centre = sum(complex(x, y) for x, y, _ in corners) / 4
    seen = centre * complex(cos, -sin) + complex(ahead + CAMERA_AHEAD_M, left)
    return LevelPose(centre - seen * LevelPose(yaw=yaw).facing, -up, yaw)
