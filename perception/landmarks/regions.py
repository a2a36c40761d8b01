"""Finds what could be a landmark: a four-sided patch of texture on a plain wall."""

import cv2
import numpy as np

from ...core.arrays import Array
from .view import View

_LEAST_AREA_PX = 450
_CONTRAST = 0.1  # Within three pixels, as a share of the frame's mean grey.
_LEAST_BUSY = 0.2  # The share of a region that is edges. A doorway has few.
_SPREAD_PX = 1.2  # How far the edge mask reaches past an edge.
_MOST = 8
_SQUARE = np.ones((3, 3), np.uint8)


def find_regions(view: View) -> list[Array]:
    """The corners of each, clockwise from the top left. The largest comes first."""
    threshold = max(8.0, _CONTRAST * cv2.mean(view.grey)[0])
    gradient = cv2.morphologyEx(view.grey, cv2.MORPH_GRADIENT, _SQUARE)
    edges = cv2.threshold(gradient, threshold, 1, cv2.THRESH_BINARY)[1]
    contours, tree = cv2.findContours(edges, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    found = []
    for index, contour in enumerate(contours):
        if len(contour) < 80 or tree[0, index, 3] >= 0:
            continue
        area, hull = cv2.contourArea(contour), cv2.convexHull(contour)
        if area < max(_LEAST_AREA_PX, 0.9 * cv2.contourArea(hull)) or len(hull) < 4:
            continue
        points = np.asarray(contour[:, 0], int)
        x, y, width, height = cv2.boundingRect(contour)
        whole = view.valid[points[:, 1], points[:, 0]].all()
        if whole and cv2.countNonZero(edges[y : y + height, x : x + width]) > _LEAST_BUSY * area:
            rough = np.asarray(cv2.approxPolyN(hull, 4), float).reshape(-1, 2)
            if (corners := _fitted(_clockwise(rough), points.astype(float))) is not None:
                found.append((area, corners))
    return [corners for _, corners in sorted(found, key=lambda each: -each[0])[:_MOST]]


def _clockwise(corners: Array) -> Array:
    x, y = (corners - corners.mean(axis=0)).T
    return corners.take(np.argsort(np.arctan2(y, x)), axis=0)


def _fitted(rough: Array, points: Array) -> Array | None:
    """Where lines through the points of each side meet."""
    lines = []
    for start, end in zip(rough, np.roll(rough, -1, axis=0), strict=True):
        side = complex(*(end - start))
        local = ((points - start) @ (1, 1j)) / (side or 1)
        on_side = (abs(local.real - 0.5) < 0.42) & (abs(local.imag * side) < 2.5)
        if on_side.sum() < max(6, 0.5 * abs(side)):
            return None
        dx, dy, x, y = cv2.fitLine(points[on_side], cv2.DIST_L2, 0, 0.01, 0.01).ravel().tolist()
        if dx * side.real + dy * side.imag < 0:
            dx, dy = -dx, -dy
        lines.append((dy, -dx, dx * y - dy * x + _SPREAD_PX))
    meetings = np.cross(np.roll(lines, 1, axis=0), lines)
    if len(lines) != 4 or abs(meetings[:, 2]).min() < 0.3:
        return None
    corners: Array = meetings[:, :2] / meetings[:, 2:]
    return corners
