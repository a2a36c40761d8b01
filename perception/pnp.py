"""Pose from matched points. No solver's success flag is trusted."""

import cv2
import numpy as np

from ..core.arrays import Array, Pose
from ..core.lens import Lens
from ..core.pose import from_rotvec, pose, transform

_LARGEST_RESIDUAL = 0.08  # As a share of the points' spread in the image.


def planar_poses(points_P: Array, pixels: Array, lens: Lens) -> list[Pose]:
    """The poses X_CP that explain a flat target: often two, mirrored about the line of sight."""
    rays = lens.rays(pixels)
    plane = rays[:, :2] / rays[:, 2:]
    candidates = _solve(points_P, plane, cv2.SOLVEPNP_IPPE)
    poses = [X_CP for X_CP in candidates if _explains(X_CP, points_P, plane)]
    if poses:
        return poses
    # IPPE breaks down when the target is exactly square on, which is just where a servo ends.
    return [X for X in _solve(points_P, plane, cv2.SOLVEPNP_SQPNP) if _explains(X, points_P, plane)]


def epnp_rotation(points_P: Array, pixels: Array, lens: Lens) -> Array | None:
    """R_CP by EPnP, whose translation is of no use on a flat target."""
    rays = lens.rays(pixels)
    for X_CP in _solve(points_P, rays[:, :2] / rays[:, 2:], cv2.SOLVEPNP_EPNP):
        if X_CP[2, 2] > 0.5:  # Anything else has the target edge on or from behind.
            return X_CP[:3, :3]
    return None


def _solve(points_P: Array, plane: Array, method: int) -> list[Pose]:
    try:
        _, rotations, translations, _ = cv2.solvePnPGeneric(
            np.ascontiguousarray(points_P), plane, np.eye(3), np.zeros(4), flags=method
        )
    except cv2.error:  # Degenerate points.
        return []
    return [
        pose(translation.ravel(), from_rotvec(rotation.ravel()))
        for rotation, translation in zip(rotations, translations, strict=True)
        if np.isfinite([rotation, translation]).all()
    ]


def _explains(X_CP: Pose, points_P: Array, plane: Array) -> bool:
    points_C = transform(X_CP, points_P)
    if points_C[:, 2].min() <= 0 or X_CP[2, 2] <= 0:
        return False
    residual = np.linalg.norm(points_C[:, :2] / points_C[:, 2:] - plane)
    return bool(residual < _LARGEST_RESIDUAL * np.linalg.norm(plane - plane.mean(axis=0)))
