"""The edges of a part's drawing that a camera can measure cleanly from one viewpoint."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...assets.part import Part
from ...core.arrays import Array, Pose
from ...core.compiled import compiled
from ...core.lens import Lens
from ...core.pose import inverse, transform

_SPACING_PX = 2.5
_CLEARANCE_PX = 4.0  # An edge nearer to another than this would be measured as a blend of both.
_CREASE_COSINE = math.cos(math.radians(35))


@dataclass(frozen=True)
class EdgeModel:
    points: Array  # (n, 3), in the part's frame.
    tangents: Array  # (n, 3), unit.
    bias_px: Array  # (n,): how far along its normal each edge lay in the goal image.

    def subset(self, keep: NDArray[np.bool_] | slice) -> EdgeModel:
        return EdgeModel(self.points[keep], self.tangents[keep], self.bias_px[keep])

    def project(self, X_CP: Pose, lens: Lens) -> tuple[Array, Array]:
        """Each point's pixel, and the unit normal of its edge in the image."""
        pixels = lens.project(transform(X_CP, self.points))
        along = lens.project(transform(X_CP, self.points + 1e-5 * self.tangents)) - pixels
        along /= np.hypot(*along.T)[:, None] + 1e-15
        return pixels, along[:, ::-1] * (1, -1)


def visible_edges(part: Part, X_CP: Pose, lens: Lens) -> EdgeModel:
    triangles = [visual.vertices[visual.faces].astype(float) for visual in part.visuals]
    starts, ends = np.concatenate([_creases(corners) for corners in triangles]).transpose(1, 0, 2)
    lengths = np.linalg.norm(ends - starts, axis=1)
    counts = np.ceil(lengths / (_SPACING_PX * X_CP[2, 3] / lens.fx)).astype(int)
    edge = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge] + 0.5) / counts[edge]
    spans = (ends - starts)[edge]
    points, tangents = starts[edge] + spans * share[:, None], spans / lengths[edge, None]
    model = EdgeModel(points, tangents, np.zeros(len(edge)))

    model = model.subset(
        _in_sight(transform(X_CP, points), transform(X_CP, np.concatenate(triangles)))
    )
    sight = model.points - inverse(X_CP)[:3, 3]
    end_on = np.abs((sight * model.tangents).sum(axis=1)) > 0.8 * np.linalg.norm(sight, axis=1)
    return model.subset(_uncrowded(*model.project(X_CP, lens)) & ~end_on)


def _creases(corners: Array) -> Array:
    """The ends, shaped (n, 2, 3), of the edges where a mesh folds sharply or stops."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals = np.repeat(normals / np.linalg.norm(normals, axis=1, keepdims=True), 3, axis=0)
    ends = np.stack([corners, np.roll(corners, -1, axis=1)], axis=2).reshape(-1, 2, 3)
    middles = np.round(ends.sum(axis=1) * 1e6).astype(np.int64)
    _, first, edge, faces = np.unique(
        middles, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    folded = (normals * normals[first][edge]).sum(axis=1) < _CREASE_COSINE
    sharp: Array = ends[first[(faces == 1) | (np.bincount(edge, folded) > 0)]]
    return sharp


@compiled
def _in_sight(points_C: Array, triangles_C: Array) -> NDArray[np.bool_]:
    """Whether nothing lies between each point and the camera."""
    clear = np.ones(len(points_C), np.bool_)
    u, v = points_C[:, 0] / points_C[:, 2], points_C[:, 1] / points_C[:, 2]
    for a, b, c in triangles_C:
        ax, ay, bx, by = a[0] / a[2], a[1] / a[2], b[0] / b[2], b[1] / b[2]
        cx, cy = c[0] / c[2], c[1] / c[2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area > -1e-14:  # Faces away.
            continue
        for index in range(len(u)):
            wb = ((u[index] - ax) * (cy - ay) - (v[index] - ay) * (cx - ax)) / area
            wc = ((bx - ax) * (v[index] - ay) - (by - ay) * (u[index] - ax)) / area
            if wb >= 0 and wc >= 0 and wb + wc <= 1:
                depth = 1 / ((1 - wb - wc) / a[2] + wb / b[2] + wc / c[2])
                clear[index] &= depth > points_C[index, 2] - 5e-4
    return clear


@compiled
def _uncrowded(pixels: Array, normals: Array) -> NDArray[np.bool_]:
    clear = np.ones(len(pixels), np.bool_)
    for index in range(len(pixels)):
        nx, ny = normals[index]
        for other in range(len(pixels)):
            dx, dy = pixels[other, 0] - pixels[index, 0], pixels[other, 1] - pixels[index, 1]
            if (
                0.4 < abs(dx * nx + dy * ny) < _CLEARANCE_PX
                and abs(dx * ny - dy * nx) < _SPACING_PX
            ):
                clear[index] = False
                break
    return clear
