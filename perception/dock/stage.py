"""The stage that finds the robot's own base, other robots' bases, and docks."""

import math
from collections.abc import Sequence

import numpy as np

from ...assets.dock.datasheet import BASE, DOCK, SKELETONS
from ...core.arrays import Array
from ...core.messages import Frame
from ..crops import to_points
from ..model_source import ModelSource
from ..skeletons.detector import Found, SkeletonDetector, rightward
from .view import DockView

_MOST_ROLL_RAD = math.radians(20)
_MOST_ASIDE = 0.08  # Of the image's width.


def own_base(found: Sequence[Found], width_px: int) -> Found | None:
    """Of the upright bases on the image's middle column, the largest: it is right underneath."""

    def could_be(base: Found) -> bool:
        points = to_points(base.points_px)
        upright = abs(np.angle(rightward(points))) < _MOST_ROLL_RAD
        return bool(upright and abs(points.real.mean() / width_px - 0.5) < _MOST_ASIDE)

    bases = [each for each in found if each.kind == BASE.name and could_be(each)]
    bases = [base for base in bases if base.score > 0.6 * max(each.score for each in bases)]
    return max(bases, key=_area, default=None)


def _area(base: Found) -> float:
    """Twice the quadrilateral's, from its diagonals."""
    front_left, front_right, rear_left, rear_right = to_points(base.points_px).tolist()
    return float(abs(((front_left - rear_right).conjugate() * (front_right - rear_left)).imag))


class KeypointStage:
    def __init__(self, model: ModelSource, camera: str, latency_ns: int) -> None:
        self.camera = camera
        self.latency_ns = latency_ns
        self._detector = SkeletonDetector(model, SKELETONS)

    def process(self, frame: Frame) -> DockView:
        height, width = frame.rgb.shape[:2]
        found = self._detector.detect(frame.rgb)
        own = own_base(found, width)
        docks = [each for each in found if each.kind == DOCK.name]
        return DockView(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            image_px=(width, height),
            base_px=None if own is None else _rows([own])[0],
            other_bases_px=_rows([f for f in found if f.kind == BASE.name and f is not own]),
            docks_px=_rows(docks),
            dock_scores=np.array([dock.score for dock in docks]),
        )


def _rows(figures: Sequence[Found]) -> Array:
    return np.reshape([np.column_stack([f.points_px, f.spreads_px]) for f in figures], (-1, 4, 3))
