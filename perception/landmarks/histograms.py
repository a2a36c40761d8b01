"""The paper's recogniser: nearest neighbours among grey histograms, with a class "unknown"."""

from collections.abc import Mapping

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.images import LINEAR_FROM_SRGB
from .view import View

BINS = 32
UNKNOWN_BEYOND = 0.16  # Hellinger distance.
_SIZE = (96, 64)
_INSIDE = np.array([(-6, -6), (101, -6), (101, 69), (-6, 69)], np.float32)
# Distance blurs a picture, which changes its histogram.
_SHRINKS = (1.0, 0.7, 0.5, 0.37, 0.28, 0.22)
_LIGHT = LINEAR_FROM_SRGB.astype(np.float32)


def histogram(view: View, corners: Array) -> Array:
    """Of the grey inside the corners, over its mean, so that it hardly follows the light."""
    H = cv2.getPerspectiveTransform(corners.astype(np.float32), _INSIDE)
    grey = cv2.warpPerspective(view.grey, H, _SIZE).astype(np.float32)
    # The offset is that of the sRGB curve: above it, a change of light is a gain.
    relative = (grey + 14) / (grey.mean() + 14)
    counts = cv2.calcHist([np.minimum(relative, 2.49)], [0], None, [4 * BINS], [0, 2.5]).ravel()
    smooth = np.convolve(counts, np.hanning(9), "same").reshape(BINS, 4).sum(axis=1)
    shares: Array = smooth / smooth.sum()
    return shares


class HistogramClassifier:
    def __init__(self, taught: Mapping[str, tuple[View, Array]]) -> None:
        self._names = list(taught)
        self._roots = np.sqrt(
            [[_from_afar(*each, shrink) for shrink in _SHRINKS] for each in taught.values()]
        )

    def distances(self, view: View, corners: Array) -> dict[str, float]:
        """To each landmark's nearest histogram, the nearest landmark first."""
        overlaps = (self._roots @ np.sqrt(histogram(view, corners))).max(axis=1)
        distances = np.sqrt(np.maximum(1 - overlaps, 0))
        return {self._names[index]: float(distances[index]) for index in np.argsort(distances)}


def _from_afar(view: View, corners: Array, shrink: float) -> Array:
    """A lens blurs light, not its codes."""
    light = cv2.GaussianBlur(_LIGHT[view.grey], (0, 0), max(0.01, (shrink**-2 - 1) ** 0.5 * 0.85))
    grey = (255 * np.maximum(1.055 * light ** (1 / 2.4) - 0.055, 0)).round()
    return histogram(View(np.asarray(grey, np.uint8), view.valid), corners)
