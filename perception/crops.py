"""The one invertible transform between an image and a network's input."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Image

Grey = NDArray[np.uint8]
Tensor = NDArray[np.float32]
Points = NDArray[np.complex128]  # Pixels as x + iy, so that a similarity is one product.


def to_grey(rgb: Image) -> Grey:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def to_points(xy: NDArray[np.float64]) -> Points:
    points: Points = xy[..., 0] + 1j * xy[..., 1]
    return points


def to_xy(points: Points) -> NDArray[np.float64]:
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class Crop:
    center: complex  # In the image.
    step: complex  # Where one crop pixel to the right goes in the image: scale and turn.
    width: int
    height: int

    @property
    def _middle(self) -> complex:
        return complex(self.width - 1, self.height - 1) / 2

    def to_image(self, points: Points) -> Points:
        return self.center + self.step * (points - self._middle)

    def from_image(self, points: Points) -> Points:
        return self._middle + (points - self.center) / self.step

    def cut(self, image: Grey) -> Tensor:
        """The crop with zero mean and unit spread, which makes it blind to the light level."""
        # Sampling finer and then averaging keeps thin edges from aliasing.
        finer = min(max(1, math.ceil(abs(self.step) / 1.5)), 16)
        fine = Crop(self.center, self.step / finer, self.width * finer, self.height * finer)
        step, origin = fine.step, fine.center - fine.step * fine._middle
        pixels = cv2.warpAffine(
            image,
            np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]]),
            (fine.width, fine.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        ).astype(np.float32)
        if finer > 1:
            size = (self.width, self.height)
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        mean, spread = cv2.meanStdDev(pixels)
        standard: Tensor = (pixels - float(mean[0, 0])) / (float(spread[0, 0]) + 1.0)
        return standard
