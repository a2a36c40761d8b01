"""Sub-pixel edge positions, measured in linear light so that they do not move with contrast."""

import math

import cv2
import numpy as np

from ...core.arrays import Array, Image
from ...core.compiled import compiled
from ...core.images import LINEAR_FROM_SRGB
from ..crops import Tensor

_STEP_PX = 0.5
_TAPS = np.arange(-5, 6) * _STEP_PX
_SLOPE_FILTER = _TAPS * np.exp(-(_TAPS**2) / (2 * 0.8**2))
_SLOPE_FILTER /= np.abs(_SLOPE_FILTER).sum()


def linear_brightness(rgb: Image) -> Tensor:
    linear = cv2.LUT(rgb, LINEAR_FROM_SRGB.astype(np.float32))
    return np.asarray(cv2.transform(linear, np.full((1, 3), 1 / 3, np.float32)), np.float32)


@compiled
def find_edges(
    image: Tensor, pixels: Array, normals: Array, reach_px: float
) -> tuple[Array, Array]:
    """Along each normal, the offset of the edge within reach, and its contrast (0 if none).

    Contrast is the step over the local mean, so it is the same in any light. Its sign is ignored:
    which side is brighter depends on where the light comes from.
    """
    height, width = image.shape
    margin = len(_TAPS) // 2
    reach = round(reach_px / _STEP_PX) + 1
    profile, slope = np.empty(2 * (reach + margin) + 1), np.empty(2 * reach + 1)
    offsets, contrasts = np.zeros(len(pixels)), np.zeros(len(pixels))
    border = (reach + margin) * _STEP_PX + 2
    for index in range(len(pixels)):
        (x, y), (nx, ny) = pixels[index], normals[index]
        if not (border < x < width - 1 - border and border < y < height - 1 - border):
            continue
        for k in range(len(profile)):
            across, total = (k - reach - margin) * _STEP_PX, 0.0
            for along in (-0.6, 0.6):
                u, v = x + across * nx - along * ny, y + across * ny + along * nx
                column, row = int(u), int(v)
                u, v = u - column, v - row
                total += (1 - v) * ((1 - u) * image[row, column] + u * image[row, column + 1])
                total += v * ((1 - u) * image[row + 1, column] + u * image[row + 1, column + 1])
            profile[k] = total
        for k in range(len(slope)):
            total = 0.0
            for tap in range(len(_SLOPE_FILTER)):
                total += _SLOPE_FILTER[tap] * profile[k + tap]
            slope[k] = abs(total) + 1e-12
        best, best_score = 0, 0.0
        for k in range(1, len(slope) - 1):
            score = slope[k] * (1 - 0.7 * ((k - reach) / reach) ** 2)  # The nearer of two alike.
            if slope[k - 1] < slope[k] >= slope[k + 1] and score > best_score:
                best, best_score = k, score
        if best:
            # A blurred edge's slope is near Gaussian, so its logarithm is near a parabola.
            before, after = (
                math.log(slope[best] / slope[best - 1]),
                math.log(slope[best] / slope[best + 1]),
            )
            offsets[index] = (best - reach + 0.5 * (before - after) / (before + after)) * _STEP_PX
            contrasts[index] = slope[best] / (profile[best + margin] + 1e-4)
    return offsets, contrasts
