"""Runs a marker's trained network on an image."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array, Image
from ...core.errors import InputError
from ..crops import Crop, Grey, Tensor, to_points, to_xy
from ..model_source import ModelSource, open_networks
from .symmetry import centered

NETWORK = "detector"
MODEL_FILE, WEIGHTS_FILE = f"{NETWORK}.onnx", f"{NETWORK}.npz"
STRIDE = 8  # Of the output's cells, in the network's pixels.
THRESHOLD = 0.7

_COARSEST_STRIDE = 32
_VOTING_SHARE = 0.5  # Cells that score this share of the best one help to place its box.


class MarkerDetector:
    def __init__(
        self, source: ModelSource, threshold: float = THRESHOLD, *, refine: bool = True
    ) -> None:
        """With `refine`, a symmetric marker's boxes are centred on its edges in the full image."""
        (self.model,) = open_networks(source, NETWORK)
        if not {"marker", "shrink"} <= self.model.metadata.keys():
            raise InputError(f"{source}: this model is not a marker's detector")
        self.marker = self.model.metadata["marker"]
        self.shrink = float(self.model.metadata["shrink"])
        self.threshold = threshold
        self._refine = refine and self.model.metadata.get("symmetric") == "True"

    def detect(self, rgb: Image) -> tuple[Array, Array]:
        """Boxes (n, 4) as left, top, right, bottom, and scores (n,), best first.

        Pixel centres are whole numbers. A box's middle is the marker's centre. Boxes include
        what is hidden and are not clipped to the image; see `cut_by_edge`.
        """
        grey = to_grey(rgb)
        crop = whole_frame(grey, self.shrink)
        boxes, scores = decode(self.model(crop.cut(grey)[None, None])[0], self.threshold)
        corners = crop.to_image(to_points(boxes.reshape(-1, 2, 2)))
        return self.refined(grey, to_xy(corners).reshape(-1, 4)), scores

    def refined(self, grey: Grey, boxes: Array) -> Array:
        if self._refine and len(boxes):
            for index in np.flatnonzero(~cut_by_edge(boxes, *grey.shape[::-1])):
                boxes[index] = centered(grey, boxes[index])
        return boxes


def cut_by_edge(boxes: Array, width: int, height: int) -> NDArray[np.bool_]:
    """Which boxes reach past the image. Their centres are less sure."""
    past = (boxes[:, :2] < -0.5) | (boxes[:, 2:] > (width - 0.5, height - 0.5))
    return np.asarray(past.any(axis=1))


def to_grey(rgb: Image) -> Grey:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def whole_frame(grey: Grey, shrink: float) -> Crop:
    """The smallest input that the network accepts and that holds the shrunken image."""
    height, width = grey.shape
    sides = (math.ceil(side / shrink / _COARSEST_STRIDE) for side in (width, height))
    return Crop(complex(width - 1, height - 1) / 2, shrink, *(_COARSEST_STRIDE * n for n in sides))


def decode(output: Tensor, threshold: float) -> tuple[Array, Array]:
    """Boxes in the network's pixels, each the weighted mean of the cells that agree on it."""
    if output[0].max() < math.log(threshold / (1 - threshold)):
        return np.empty((0, 4)), np.empty(0)
    scores = 1 / (1 + np.exp(-output[0].clip(-30), dtype=float))
    rows, columns = np.nonzero(scores >= _VOTING_SHARE * threshold)
    scores, values = scores[rows, columns], output[1:, rows, columns].T.astype(float)
    centers = (values[:, :2] + np.column_stack([columns, rows])) * STRIDE + (STRIDE - 1) / 2
    halves = np.exp(values[:, 2:]) * STRIDE / 2
    votes = np.hstack([centers - halves, centers + halves])
    boxes, best_scores = [], []
    while len(scores) and (top := scores[best := scores.argmax()]) >= threshold:
        same = (np.abs(centers - centers[best]) <= halves[best]).all(axis=1)
        weights = same * np.maximum(scores - _VOTING_SHARE * top, 0)
        boxes.append(weights @ votes / weights.sum())
        best_scores.append(top)
        scores = np.where(same, -1.0, scores)
    return np.reshape(boxes, (-1, 4)), np.array(best_scores)
