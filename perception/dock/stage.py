"""The stage that finds the robot's own base, other robots' bases, and docks."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...assets.dock.datasheet import BASE, DOCK, IMAGE_PX, SKELETONS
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

    bases = (each for each in found if each.kind == BASE.name and could_be(each))
    return max(bases, key=lambda base: np.ptp(base.points_px, axis=0).prod(), default=None)


class KeypointStage:
    def __init__(self, model: ModelSource, camera: str, latency_ns: int) -> None:
        self.camera = camera
        self.latency_ns = latency_ns
        self._detector = SkeletonDetector(model, SKELETONS)

    def process(self, frame: Frame) -> DockView:
        rgb, (height, width) = frame.rgb, frame.rgb.shape[:2]
        scale = width / IMAGE_PX[0]  # The network knows things at the size that they have at this.
        if scale != 1:
            how = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
            rgb = np.asarray(
                cv2.resize(rgb, None, fx=1 / scale, fy=1 / scale, interpolation=how), "u1"
            )
        found = self._detector.detect(rgb)

        def rows(figures: Sequence[Found]) -> Array:
            each = [np.column_stack([f.points_px + 0.5, f.spreads_px]) for f in figures]
            return np.reshape(each, (-1, 4, 3)) * scale - (0.5, 0.5, 0.0)

        own = own_base(found, IMAGE_PX[0])
        docks = [each for each in found if each.kind == DOCK.name]
        return DockView(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            image_px=(width, height),
            base_px=None if own is None else rows([own])[0],
            other_bases_px=rows([f for f in found if f.kind == BASE.name and f is not own]),
            docks_px=rows(docks),
            dock_scores=np.array([dock.score for dock in docks]),
        )
