"""Fits a part's pose to hundreds of its edge points, which six keypoints cannot match in tilt."""

from dataclasses import dataclass, replace

import numpy as np

from ...assets.part import Part
from ...core.arrays import Array, Pose
from ...core.errors import InputError
from ...core.lens import Lens
from ...core.pose import displaced, transform
from ..crops import Tensor
from .edge_model import EdgeModel, visible_edges
from .edge_search import find_edges

_FAINTEST = 0.06  # Contrast below which an edge is taken for noise.
_INLIER_PX = 0.6
# Spreads that hold the fit still in directions that the edges do not settle: m and rad.
_POSE_PRIOR = np.repeat([0.02, 0.1], 3)


@dataclass(frozen=True)
class Alignment:
    X_CP: Pose
    support: float  # The share of the model's points that were found where the pose puts them.


def align(
    model: EdgeModel, image: Tensor, X_CP: Pose, lens: Lens, reaches_px: tuple[float, ...]
) -> Alignment:
    """One round of search and robust least squares for each reach."""
    for reach in reaches_px:
        pixels, normals = model.project(X_CP, lens)
        offsets, contrasts = find_edges(image, pixels, normals, reach)
        jacobian = _pose_jacobian(model, X_CP, lens, pixels, normals)
        step, residuals = _robust_fit(jacobian, offsets - model.bias_px, contrasts, _POSE_PRIOR)
        X_CP = displaced(X_CP, step)
    return Alignment(X_CP, float(np.mean(_inliers(residuals, contrasts))))


def learn_goal(
    part: Part, image: Tensor, X_CP: Pose, lens: Lens
) -> tuple[EdgeModel, Alignment, Lens]:
    """Fits pose, focal length and k1 to the goal image, and keeps the edges that it shows well.

    What each edge still misses by is stored as its bias. The goal image then fits exactly, so
    errors of the lens model and of the drawing cancel as the view returns to the goal.
    """
    try:
        return _fit_goal(part, image, X_CP, lens)
    except InputError:  # More barrel than a pinhole's k1 can hold without folding over.
        return _fit_goal(part, image, X_CP, replace(lens, model="fisheye", distortion=(0.0,) * 4))


def _fit_goal(
    part: Part, image: Tensor, X_CP: Pose, lens: Lens
) -> tuple[EdgeModel, Alignment, Lens]:
    model = visible_edges(part, X_CP, lens)
    prior = np.append(_POSE_PRIOR, [0.02, 0.1])
    for reach in (5.0, 4.0, 3.0, 2.0, 1.5, 1.5):
        if reach == 3.0:  # The pose is now good enough to tell what is hidden.
            model = visible_edges(part, X_CP, lens)
        pixels, normals = model.project(X_CP, lens)
        offsets, contrasts = find_edges(image, pixels, normals, reach)
        lens_columns = [
            ((model.project(X_CP, _adjusted(lens, *nudge))[0] - pixels) * normals).sum(axis=1)
            / 1e-6
            for nudge in 1e-6 * np.eye(2)
        ]
        jacobian = np.column_stack(
            [_pose_jacobian(model, X_CP, lens, pixels, normals), *lens_columns]
        )
        step, _ = _robust_fit(jacobian, offsets, contrasts, prior)
        X_CP, lens = displaced(X_CP, step[:6]), _adjusted(lens, *step[6:])
    offsets, contrasts = find_edges(image, *model.project(X_CP, lens), 1.5)
    keep = _inliers(offsets, contrasts / 2)
    return replace(model, bias_px=offsets).subset(keep), Alignment(X_CP, float(keep.mean())), lens


def _adjusted(lens: Lens, zoom: float, barrel: float) -> Lens:
    k1, *others = lens.distortion or (0.0,) * 5
    scale = 1 + zoom
    return replace(lens, fx=lens.fx * scale, fy=lens.fy * scale, distortion=(k1 + barrel, *others))


def _inliers(residuals: Array, contrasts: Array) -> np.ndarray:
    return (np.abs(residuals) < _INLIER_PX) & (contrasts > _FAINTEST)


def _pose_jacobian(
    model: EdgeModel, X_CP: Pose, lens: Lens, pixels: Array, normals: Array
) -> Array:
    """Pixels along each normal for a shift, and a turn about the part's origin, in camera axes."""
    points_C = transform(X_CP, model.points)
    moves = lens.project(points_C + 1e-6 * np.eye(3)[:, None]) - pixels
    x, y, z = (moves[..., 0] * normals[:, 0] + moves[..., 1] * normals[:, 1]) / 1e-6
    u, v, w = (points_C - X_CP[:3, 3]).T
    return np.array([x, y, z, v * z - w * y, w * x - u * z, u * y - v * x]).T


def _robust_fit(
    jacobian: Array, offsets: Array, contrasts: Array, prior: Array
) -> tuple[Array, Array]:
    """Reweighted least squares with a Geman-McClure loss whose scale follows the residuals."""
    found = contrasts > _FAINTEST
    step, residuals = np.zeros(len(prior)), offsets
    if found.sum() < 2 * len(prior):
        return step, residuals
    # Shadows and shading beside an edge pull it by more, the weaker the edge is.
    trust = found * contrasts**2 / (contrasts**2 + 0.3**2)
    for _ in range(5):
        sizes = np.abs(residuals[found])
        spread = max(0.03, 1.5 * float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]))
        weighted = jacobian.T * (trust / (1 + (residuals / (2.5 * spread)) ** 2) ** 2)
        normal = weighted @ jacobian + np.diag((spread / prior) ** 2)
        step[:] = np.linalg.solve(normal, weighted @ offsets)
        residuals = offsets - jacobian @ step
    return step, residuals
