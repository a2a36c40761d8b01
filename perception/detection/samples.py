"""Random views of labelled frames and photographs, as a box network's inputs and targets."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ..crops import Crop, Grey, Tensor, to_grey, to_points, to_xy
from ..dataset import BoxedExample
from ..heatmaps import cell_centers
from .detector import STRIDE, whole_frame
from .search import BOX_SIDES, rescaled, working_copy
from .targets import encode

_ON_A_MARKER = 0.6  # The share of a photograph's views; the rest fall anywhere.


class Samples:
    """A frame of the camera's size is seen whole. Any other is seen in tiles, as a search does."""

    def __init__(
        self,
        examples: Sequence[BoxedExample],
        frame_px: tuple[int, int],
        shrink: float,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._frame_shape = rng, frame_px[::-1]
        self.crop = crop = whole_frame(np.empty(self._frame_shape, np.uint8), shrink)
        self._cells = cell_centers(crop.height // STRIDE, crop.width // STRIDE, STRIDE)
        self._frames = []
        for example in examples:
            whole = to_grey(example.read())
            grey = working_copy(whole)
            self._frames.append((grey, rescaled(example.boxes_px, whole, grey), example.seen))

    def __call__(self) -> tuple[Tensor, Tensor]:
        """Shifted, zoomed and perhaps upside down. A mirror would change the marker."""
        rng = self._rng
        grey, boxes_px, seen = self._frames[int(rng.integers(len(self._frames)))]
        crop = self.crop if grey.shape == self._frame_shape else self._tile(grey, boxes_px[seen])
        x, y, zoom, gain, offset = rng.normal(size=5).tolist()
        turn = 1 if rng.random() < 0.5 else -1
        crop = replace(
            crop,
            center=crop.center + 2 * crop.step * complex(x, y),
            step=turn * crop.step * math.exp(0.05 * zoom),
        )
        corners = to_xy(crop.from_image(to_points(boxes_px.reshape(-1, 2, 2))))
        centers = corners.mean(axis=1)
        counts = ((centers > 0) & (centers < (crop.width - 1, crop.height - 1))).all(axis=1)
        boxes = np.sort(corners, axis=1).reshape(-1, 4)
        if grey.shape != self._frame_shape:  # Another tile's scale would suit the others.
            sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
            counts &= (sides > 0.7 * BOX_SIDES[0]) & (sides < 1.5 * BOX_SIDES[1])
        # A frame with one marker has less spread than these crowded ones, so more contrast.
        image = crop.cut(grey) * math.exp(0.1 + 0.2 * gain) + 0.2 * offset
        return image, encode(boxes, seen & counts, self._cells)

    def _tile(self, grey: Grey, boxes: Array) -> Crop:
        rng, crop = self._rng, self.crop
        if len(boxes) and rng.random() < _ON_A_MARKER:
            corners = boxes[rng.integers(len(boxes))].reshape(2, 2)
            step = np.ptp(corners, axis=0).max() / rng.uniform(*BOX_SIDES)
            aside = step * rng.uniform(-0.45, 0.45, 2) * (crop.width, crop.height)
            return replace(crop, center=complex(*corners.mean(axis=0) + aside), step=step)
        step = max(1.0, max(grey.shape) / crop.width) ** rng.random()
        return replace(crop, center=complex(*rng.random(2) * grey.shape[::-1]), step=step)
