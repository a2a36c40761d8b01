"""Pose from matched points on a flat target. No solver's success flag is trusted."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Array, Pose
from ..core.lens import Lens
from ..core.pose import from_rotvec, pose, to_rotvec, transform

_LARGEST_MISFIT = 0.08  # As a share of the points' spread in the image.
_IDEAL_CAMERA = (np.eye(3), np.zeros(4))


def planar_poses(points_P: Array, pixels: Array, lens: Lens) -> list[Pose]:
    """The poses X_CP that explain the pixels, best first: often two, mirror images in tilt."""
    return [X_CP for _, X_CP in _planar_fits(points_P, _on_unit_plane(pixels, lens))]


def robust_planar_poses(
    points_P: Array, pixels: Array, seen: NDArray[np.bool_], lens: Lens
) -> list[Pose]:
    """As `planar_poses`, with those that fit far better without one or two neighbouring points.

    Where something covers a corner, its own edge often makes a false corner close by.
    """
    plane = _on_unit_plane(pixels, lens)
    fits = _planar_fits(points_P[seen], plane[seen])
    bar = fits[0][0] / 2 if fits else _LARGEST_MISFIT
    indices, trimmed = np.flatnonzero(seen), []
    for dropped in (1, 2):
        for start in range(len(indices) if len(indices) - dropped >= 4 else 0):
            kept = np.roll(indices, -start)[dropped:]
            subset = _planar_fits(points_P[kept], plane[kept])
            if subset and subset[0][0] < bar:
                trimmed.append(subset)
    trimmed.sort(key=lambda subset: subset[0][0])
    return [X_CP for subset in (fits, *trimmed[:2]) for _, X_CP in subset]


def placed_for(R_CP: Array, points_P: Array, pixels: Array, lens: Lens) -> Pose:
    """X_CP with this rotation. A point that fits far worse than the others counts for little."""
    plane, turned = _on_unit_plane(pixels, lens), points_P @ R_CP.T
    rows = np.concatenate([np.broadcast_to(np.eye(2), (len(plane), 2, 2)), -plane[..., None]], 2)
    wanted, weights = plane * turned[:, 2:] - turned[:, :2], np.ones((len(plane), 1))
    for _ in range(4):
        system = (rows * weights[..., None]).reshape(-1, 3), (wanted * weights).ravel()
        position = np.linalg.lstsq(*system)[0]
        misses = np.linalg.norm(rows @ position - wanted, axis=1, keepdims=True)
        weights = 1 / np.maximum(1, misses / (2 * np.median(misses) + 1e-12))
    return pose(position, R_CP)


def epnp_rotation(points_P: Array, pixels: Array, lens: Lens) -> Array | None:
    """R_CP by EPnP, refined, for a target that lies across P's z axis.

    On a flat target OpenCV's EPnP gives no usable translation, and the tilt with either sign. So
    both signs are refined from the range that the target's size gives, and the better is kept.
    """
    plane, centred = _on_unit_plane(pixels, lens), points_P - points_P.mean(axis=0)
    middle = plane.mean(axis=0)
    distance = np.linalg.norm(centred) / max(float(np.linalg.norm(plane - middle)), 1e-9)
    mirror, refined = np.diag([1.0, 1.0, -1.0]), []
    for X_CP in _solve(points_P, plane, cv2.SOLVEPNP_EPNP):
        for R in (X_CP[:3, :3], mirror @ X_CP[:3, :3] @ mirror):
            start = (to_rotvec(R)[:, None], distance * np.append(middle, 1.0)[:, None])
            rotation, translation = cv2.solvePnPRefineLM(centred, plane, *_IDEAL_CAMERA, *start)
            refined.append(pose(translation.ravel(), from_rotvec(rotation.ravel())))
    fits = _ranked(refined, centred, plane)
    return fits[0][1][:3, :3] if fits else None


def _on_unit_plane(pixels: Array, lens: Lens) -> Array:
    rays = lens.rays(pixels)
    return rays[:, :2] / rays[:, 2:]


def _planar_fits(points_P: Array, plane: Array) -> list[tuple[float, Pose]]:
    # IPPE breaks down when the target is exactly square on, which is just where a servo ends.
    for method in (cv2.SOLVEPNP_IPPE, cv2.SOLVEPNP_SQPNP):
        if fits := _ranked(_solve(points_P, plane, method), points_P, plane):
            break
    return fits


def _solve(points_P: Array, plane: Array, method: int) -> list[Pose]:
    try:
        _, rotations, translations, _ = cv2.solvePnPGeneric(
            np.ascontiguousarray(points_P), plane, *_IDEAL_CAMERA, flags=method
        )
    except cv2.error:  # Degenerate points.
        return []
    return [
        pose(translation.ravel(), from_rotvec(rotation.ravel()))
        for rotation, translation in zip(rotations, translations, strict=True)
        if np.isfinite([rotation, translation]).all()
    ]


def _ranked(poses: list[Pose], points_P: Array, plane: Array) -> list[tuple[float, Pose]]:
    """The poses that face the camera and fit, each after its misfit, best first."""
    spread = np.linalg.norm(plane - plane.mean(axis=0)) * np.sqrt(1 - 3 / len(plane))
    fits = []
    for X_CP in poses:
        points_C = transform(X_CP, points_P)
        if spread > 0 and points_C[:, 2].min() > 0 and X_CP[2, 2] > 0:
            misfit = float(np.linalg.norm(points_C[:, :2] / points_C[:, 2:] - plane) / spread)
            if misfit < _LARGEST_MISFIT:
                fits.append((misfit, X_CP))
    return sorted(fits, key=lambda fit: fit[0])
