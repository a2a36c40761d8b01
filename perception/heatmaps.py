"""Points as heatmaps with sub-cell offsets: the training target and its decoding."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .crops import Points, Tensor


def cell_centers(height: int, width: int, stride: int) -> Points:
    y, x = np.mgrid[:height, :width]
    centers: Points = (x * stride + (stride - 1) / 2) + 1j * (y * stride + (stride - 1) / 2)
    return centers


def encode(
    points: Points, classes: NDArray[np.intp], count: int, cells: Points, stride: int
) -> Tensor:
    """`count` heatmaps, the x and y offsets in cells to the nearest point, and their weight."""
    target = np.zeros((count + 3, *cells.shape), np.float32)
    if len(points):
        offsets = (points[:, None, None] - cells) / stride
        squared = offsets.real**2 + offsets.imag**2
        heat = np.exp(-squared / 2)
        for index, plane in zip(classes, heat, strict=True):
            np.maximum(target[index], plane, out=target[index])
        nearest = np.take_along_axis(offsets, squared.argmin(axis=0)[None], 0)[0]
        target[count:] = nearest.real, nearest.imag, heat.max(axis=0) ** 2
    return target


def peaks(logits: Tensor, offsets: Tensor, stride: int, most: int) -> tuple[Points, Tensor, Tensor]:
    """A heatmap's best local maxima: positions, scores, and any planes after the offsets."""
    tops = np.flatnonzero(logits == cv2.dilate(logits, None))  # type: ignore[call-overload]
    tops = tops[np.argsort(-logits.ravel()[tops], kind="stable")[:most]]
    rows, columns = np.divmod(tops, logits.shape[1])
    x, y = offsets[:2, rows, columns].astype(float) + np.array([columns, rows])
    positions = (x + 1j * y) * stride + complex(stride - 1, stride - 1) / 2
    return positions, 1 / (1 + np.exp(-logits[rows, columns].clip(-30))), offsets[2:, rows, columns]
