"""The perception stage that reports a marker detector's boxes."""

import numpy as np

from ..core.messages import Detections, Frame
from .detection.detector import MarkerDetector
from .model_source import ModelSource


class MarkerStage:
    def __init__(self, model: ModelSource, camera: str, latency_ns: int, width_px: int) -> None:
        """The model knows frames `width_px` wide. Others are taken to show the same field."""
        self._width_px = width_px
        self.camera = camera
        self.latency_ns = latency_ns
        self._detector = MarkerDetector(model)

    def process(self, frame: Frame) -> Detections:
        boxes, scores = self._detector.detect(frame.rgb, frame.rgb.shape[1] / self._width_px)
        return Detections(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            image_px=(frame.rgb.shape[1], frame.rgb.shape[0]),
            boxes_px=np.asarray(boxes, float),
            scores=np.asarray(scores, float),
        )
