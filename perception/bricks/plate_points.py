"""Points on a mask's surface, and on a plate's edges.

Masks are of a window whose top left pixel is at (`top`, `left`) in the frame. `slopes` gives the
x/z and y/z of each of the frame's pixels.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array, Image
from ...core.compiled import compiled, inlined
from ...core.images import LINEAR_FROM_SRGB
from .decoding import Flags

type Depth = NDArray[np.float32]
OWN = 2  # The column of `edge_points` after the slopes.

_SURFACE_POINTS, _EDGE_POINTS = 250, 160  # About; more would only repeat the same errors.


@compiled
def surface_points(
    mask: Flags, area: int, depth_m: Depth, slopes: Array, top: int, left: int
) -> Array:
    """In the camera's frame, from an even grid of the pixels that have a depth."""
    step = max(1, int(math.sqrt(area / _SURFACE_POINTS)))
    rows, columns = range(step // 2, mask.shape[0], step), range(step // 2, mask.shape[1], step)
    points, count = np.empty((len(rows) * len(columns), 3)), 0
    for row in rows:
        for column in columns:
            y, x = top + row, left + column
            z = depth_m[y, x]
            if mask[row, column] and 0 < z < math.inf:
                points[count, 0], points[count, 1] = z * slopes[y, x, 0], z * slopes[y, x, 1]
                points[count, 2] = z
                count += 1
    return points[:count]


@inlined
def _shows(mask: Flags, row: int, column: int) -> bool:
    return bool(0 <= row < mask.shape[0] and 0 <= column < mask.shape[1] and mask[row, column])


@compiled
def edge_points(
    brick: Flags, plate: Flags, rgb: Image, slopes: Array, top: int, left: int
) -> Array:
    """The slopes of points round the plate's mask, and 1 where its brick lies beyond, else 0.

    Only the former are the plate's own edges; the rest are where something hides it. They are
    placed to a fraction of a pixel by the blend of the two colours.
    """
    steps = ((0, 1), (0, -1), (1, 0), (-1, 0))
    cracks, count = np.empty((4 * plate.size, 3), np.int16), 0
    for row in range(plate.shape[0]):
        for column in range(plate.shape[1]):
            if plate[row, column]:
                for way in range(4):
                    if not _shows(plate, row + steps[way][0], column + steps[way][1]):
                        cracks[count, 0], cracks[count, 1], cracks[count, 2] = row, column, way
                        count += 1
    step = (count // _EDGE_POINTS) | 1  # Odd, since left and right edges take turns.
    points = np.zeros((len(range(0, count, step)), 3))
    for index in range(len(points)):
        row, column = int(cracks[index * step, 0]), int(cracks[index * step, 1])
        dy, dx = steps[cracks[index * step, 2]]
        y, x, reach = top + row, left + column, 0
        while (
            reach < 3
            and _shows(brick, row + (reach + 1) * dy, column + (reach + 1) * dx)
            and not plate[row + (reach + 1) * dy, column + (reach + 1) * dx]
        ):
            reach += 1
        # The margin round a large plate is wide, so a thin one is a fault of the masks.
        own = reach >= (3 if count > 250 else 1)
        out = (
            _crossing(rgb, y, x, dy, dx, reach)
            if _shows(plate, row - 2 * dy, column - 2 * dx)
            else 0.5
        )
        for axis in range(2):
            points[index, axis] = slopes[y, x, axis]
            if own:
                points[index, axis] += out * (slopes[y + dy, x + dx, axis] - slopes[y, x, axis])
        points[index, OWN] = own
    return points


@inlined
def _crossing(rgb: Image, y: int, x: int, dy: int, dx: int, reach: int) -> float:
    """How far out from a plate's last pixel its edge is, by the plate's share of those nearby."""
    if reach < 2:
        return 0.5
    covered, contrast = 0.0, 1e-9
    for channel in range(3):
        inner = LINEAR_FROM_SRGB[rgb[y - (reach - 1) * dy, x - (reach - 1) * dx, channel]]
        outer = LINEAR_FROM_SRGB[rgb[y + reach * dy, x + reach * dx, channel]]
        contrast += (inner - outer) ** 2
        for k in range(2 - reach, reach):
            here = LINEAR_FROM_SRGB[rgb[y + k * dy, x + k * dx, channel]]
            covered += (here - outer) * (inner - outer)
    out = covered / contrast + 1.5 - reach
    return out if abs(out - 0.5) < 1.2 else 0.5
