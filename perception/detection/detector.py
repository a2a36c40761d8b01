"""Runs a marker's trained network on an image."""

import math
from operator import mul

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array, Image
from ...core.errors import InputError
from ..crops import Crop, Grey, Tensor, to_grey
from ..model_source import ModelSource, open_networks
from .symmetry import centered

NETWORK = "detector"
MODEL_FILE, WEIGHTS_FILE = f"{NETWORK}.onnx", f"{NETWORK}.npz"
STRIDE = 8  # Of the output's cells, in the network's pixels.
THRESHOLD = 0.7

_COARSEST_STRIDE = 32
_LARGEST_LOG = 10.0  # Of a box's side in cells, so that no output overflows.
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

    def detect(self, rgb: Image, scale: float = 1.0) -> tuple[Array, Array]:
        """Boxes (n, 4) as left, top, right, bottom, and scores (n,), best first.

        Pixel centres are whole numbers. A box's middle is the marker's centre. Boxes include
        what is hidden and are not clipped to the image; see `cut_by_edge`.
        `scale` is how much finer the image is than those that the network was trained on.
        """
        grey = to_grey(rgb)
        crop = whole_frame(grey, self.shrink * scale)
        boxes, scores = self.look(grey, crop, self.threshold)
        return self.refined(grey, boxes), scores

    def look(self, grey: Grey, crop: Crop, threshold: float) -> tuple[Array, Array]:
        """The network's own boxes in one crop, which may be turned by quarters."""
        boxes, scores = decode(self.model(crop.cut(grey)[None, None])[0], threshold)
        for box in boxes:
            left, top, right, bottom = box.tolist()
            a, b = crop.to_image(np.array([complex(left, top), complex(right, bottom)])).tolist()
            box[:] = (
                min(a.real, b.real),
                min(a.imag, b.imag),
                max(a.real, b.real),
                max(a.imag, b.imag),
            )
        return boxes, scores

    def refined(self, grey: Grey, boxes: Array) -> Array:
        for box in boxes if self._refine else ():
            if not _is_cut(box.tolist(), *grey.shape[::-1]):
                box[:] = centered(grey, box)
        return boxes


def cut_by_edge(boxes: Array, width: int, height: int) -> NDArray[np.bool_]:
    """Which boxes reach past the image. Their centres are less sure."""
    return np.array([_is_cut(box, width, height) for box in boxes.tolist()], bool)


def _is_cut(box: list[float], width: int, height: int) -> bool:
    left, top, right, bottom = box
    return min(left, top) < -0.5 or right > width - 0.5 or bottom > height - 0.5


def whole_frame(grey: Grey, shrink: float) -> Crop:
    """The smallest input that the network accepts and that holds the shrunken image."""
    height, width = grey.shape
    sides = (math.ceil(side / shrink / _COARSEST_STRIDE) for side in (width, height))
    return Crop(complex(width - 1, height - 1) / 2, shrink, *(_COARSEST_STRIDE * n for n in sides))


def decode(output: Tensor, threshold: float) -> tuple[Array, Array]:
    """Boxes in the network's pixels, each the weighted mean of the cells that agree on it.

    A frame has a dozen such cells, for which plain Python is quicker than NumPy.
    """
    least, cells = _VOTING_SHARE * threshold, []
    rows, columns = (output[0] >= math.log(least / (1 - least))).nonzero()
    values = output[:, rows, columns].tolist()
    for row, column, logit, x, y, *logs in zip(
        rows.tolist(), columns.tolist(), *values, strict=True
    ):
        x, y = ((at * STRIDE + (STRIDE - 1) / 2) for at in (x + column, y + row))
        across, down = (math.exp(min(log, _LARGEST_LOG)) * STRIDE / 2 for log in logs)
        cells.append((1 / (1 + math.exp(-logit)), x, y, across, down))
    cells.sort(reverse=True)
    boxes, scores = [], []
    while cells and cells[0][0] >= threshold:
        (top, x, y, across, down), others, votes, weights = cells[0], [], [], []
        for cell in cells:
            if abs(cell[1] - x) > across or abs(cell[2] - y) > down:
                others.append(cell)
            else:
                votes.append(cell[1:])
                weights.append(max(cell[0] - _VOTING_SHARE * top, 0))
        x, y, across, down = (
            math.fsum(map(mul, weights, each, strict=True)) / sum(weights)
            for each in zip(*votes, strict=True)
        )
        boxes.append((x - across, y - down, x + across, y + down))
        scores.append(top)
        cells = others
    return np.array(boxes).reshape(-1, 4), np.array(scores)
