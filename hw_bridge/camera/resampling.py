"""Redraws a real camera's frames as the lens that the controller assumes would have seen them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Image
from ...core.errors import DeviceError
from ...core.lens import Lens

LEAST_COVER = 0.5


class Resampler:
    def __init__(self, real: Lens, ideal: Lens) -> None:
        self.real, self._same = real, real == ideal
        if self._same:
            return
        pixels = np.stack(np.meshgrid(np.arange(ideal.width), np.arange(ideal.height)), axis=-1)
        sources = np.nan_to_num(real.project(ideal.rays(pixels)), nan=-9.0).clip(-9, 1e4)
        self.maps = sources[..., 0].astype(np.float32), sources[..., 1].astype(np.float32)
        inside = (sources >= -0.5) & (sources <= (real.width - 0.5, real.height - 0.5))
        if (cover := inside.all(axis=-1).mean()) < LEAST_COVER:
            raise DeviceError(
                f"its lens (focal length {real.fx:.0f} px) covers only {cover:.0%} of the view "
                f"that the controller assumes ({ideal.width} x {ideal.height}, {ideal.fx:.0f} px)"
            )
        shrink = real.fx / ideal.fx
        self._blur_px = 0.4 * shrink if shrink > 1.3 else 0.0  # Or fine detail would alias.

    def colour(self, image: Image) -> Image:
        if self._same:
            return image
        smooth = cv2.GaussianBlur(image, (0, 0), self._blur_px) if self._blur_px else image
        return np.asarray(cv2.remap(smooth, *self.maps, cv2.INTER_LINEAR), np.uint8)

    def depth(self, depth_m: NDArray[np.float32]) -> NDArray[np.float32]:
        """The nearest sample, since a blend across an edge or a hole lies on no surface."""
        if self._same:
            return depth_m
        return np.asarray(cv2.remap(depth_m, *self.maps, cv2.INTER_NEAREST), np.float32)
