"""Finds the edges of the magenta mat, and tells whether a brick hangs under the wrist camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...assets.bricks.datasheet import WRIST_LENS
from ...core.arrays import Array
from ...core.images import LINEAR_FROM_SRGB
from ...core.messages import Frame
from ..depth import depth_of
from .site_messages import LoadCheck, MatEdges

_LEAST_MAGENTA = 0.15  # Of `_magenta`. The mat has about 0.4 in any light, and grey has 0.
_PAINTED_SHARE = 0.55  # With more of its light in one channel, what lies beyond an edge is a brick.
_ACROSS_PX = np.arange(-3.0, 3.1, 0.5)
_MOST_POINTS = 160
_STEP_SHARE = 0.04  # A greater change of depth across an edge means that something hides the mat.
_BEYOND_M = 0.07


def _magenta(linear: np.ndarray) -> Array:
    """How far both red and blue exceed green, as a share of the light. Shadows do not change it."""
    red, green, blue = np.moveaxis(linear, -1, 0)
    share: Array = (np.minimum(red, blue) - green) / (red + green + blue + 0.01)
    return share


@dataclass(frozen=True)
class MatStage:
    camera: str
    latency_ns: int

    def process(self, frame: Frame) -> MatEdges:
        depth_m = depth_of(frame, WRIST_LENS)
        linear = cv2.LUT(frame.rgb, LINEAR_FROM_SRGB.astype(np.float32))
        tinted = (_magenta(linear) > _LEAST_MAGENTA).astype(np.uint8)
        mask = cv2.morphologyEx(tinted, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        points, outward = _outline(mask)
        if len(points):
            points, outward = _refined(points, outward, linear, depth_m)
        return MatEdges(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            points_px=points,
            outward_px=outward,
        )


def _outline(mask: np.ndarray) -> tuple[Array, Array]:
    rings = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    rings = [ring[:, 0].astype(float) for ring in rings if len(ring) > 24]
    points = np.concatenate([np.zeros((0, 2)), *rings])
    along = [np.roll(ring, -4, axis=0) - np.roll(ring, 4, axis=0) for ring in rings]
    dx, dy = np.concatenate([np.zeros((0, 2)), *along]).T
    inside = ((points > 4) & (points < np.array(mask.shape[::-1]) - 5)).all(axis=1)
    chosen = np.flatnonzero(inside & (np.hypot(dx, dy) > 7))  # Corners have shorter chords.
    chosen = chosen[:: 1 + len(chosen) // _MOST_POINTS]
    outward = np.stack([-dy, dx], axis=1)[chosen]
    return points[chosen], outward / np.linalg.norm(outward, axis=1, keepdims=True)


def _refined(
    points: Array, outward: Array, linear: np.ndarray, depth_m: np.ndarray
) -> tuple[Array, Array]:
    """Each edge to a fraction of a pixel, from how much of a line across it the mat covers."""
    lines = (points[:, None] + outward[:, None] * _ACROSS_PX[:, None]).astype(np.float32)
    colors = cv2.remap(linear, lines[..., 0], lines[..., 1], cv2.INTER_LINEAR).astype(float)
    ends = lines[:, [0, -1]]
    inner, outer = cv2.remap(depth_m, ends[..., 0], ends[..., 1], cv2.INTER_NEAREST).T
    tint = (colors[..., 0] + colors[..., 2]) / 2 - colors[..., 1]
    contrast = tint[:, :1] - tint[:, -1:]
    covered = np.trapezoid((tint - tint[:, -1:]) / np.maximum(contrast, 1e-6), _ACROSS_PX)
    shift = _ACROSS_PX[0] + covered
    mat, floor = _magenta(colors[:, [0, -1]]).T
    good = (mat > _LEAST_MAGENTA) & (np.abs(floor) < _LEAST_MAGENTA) & (np.abs(shift) < 2)
    good &= colors[:, -1].max(axis=1) < _PAINTED_SHARE * colors[:, -1].sum(axis=1)
    good &= np.abs(outer - inner) < _STEP_SHARE * inner
    return (points + outward * shift[:, None])[good], outward[good]


@dataclass(frozen=True)
class LoadStage:
    """The magnet has no sensor, and a brick weighs less than the force estimate's error."""

    camera: str
    latency_ns: int
    held_depth_m: float

    def process(self, frame: Frame) -> LoadCheck:
        depth_m = depth_of(frame, WRIST_LENS)
        height, width = depth_m.shape
        patch = depth_m[height * 9 // 10 :, width * 2 // 5 : width * 3 // 5]
        return LoadCheck(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            held=bool((patch > self.held_depth_m + _BEYOND_M).mean() < 0.5),
        )
