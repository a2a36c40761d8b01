"""Frames as grey pictures of one size, with the lens's distortion taken out."""

from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array, Image
from ...core.errors import InputError
from ...core.lens import Lens

WORKING_WIDTH_PX = 320


class View:
    """`valid` marks the pixels that the camera saw."""

    def __init__(self, grey: Image, valid: Image) -> None:
        self.grey, self.valid = grey, valid

    @cached_property
    def pyramid(self) -> list[Image]:
        half = np.asarray(cv2.pyrDown(self.grey), np.uint8)
        return [self.grey, half, np.asarray(cv2.pyrDown(half), np.uint8)]


class Rectifier:
    """Spots are places in the camera's frame, as shares of its width and height."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._lens_size = np.array([lens.width, lens.height])
        self._size = WORKING_WIDTH_PX, round(WORKING_WIDTH_PX * lens.height / lens.width)
        self.focal_px = lens.fx * WORKING_WIDTH_PX / lens.width
        border = self._ideal_of(np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]))
        low, high = np.clip([border.min(axis=0), border.max(axis=0)], -1.5, 1.5)
        self._centre_px = -self.focal_px * low
        width, height = np.ceil(self.focal_px * (high - low)).astype(int)
        pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
        source = np.nan_to_num(self.spots(pixels), nan=-1.0) * self._size - 0.5
        inside = ((source >= 0) & (source <= np.subtract(self._size, 1))).all(axis=-1)
        shrunk = cv2.erode(np.asarray(inside, np.uint8), np.ones((3, 3), np.uint8), borderValue=0)
        self._valid = np.asarray(shrunk, np.uint8)
        across, down = source.astype(np.float32).transpose(2, 0, 1)
        self._whole_px, self._fractions = cv2.convertMaps(across, down, cv2.CV_16SC2)

    def view(self, rgb: Image) -> View:
        height, width = rgb.shape[:2]
        if abs(width * self._size[1] / (height * self._size[0]) - 1) > 0.01:
            raise InputError(
                f"a frame of {width} x {height} pixels has not the shape of the calibrated lens, "
                f"{self._lens.width} x {self._lens.height}"
            )
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        if (width, height) != self._size:
            grey = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
        flat = cv2.remap(
            grey, self._whole_px, self._fractions, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return View(np.asarray(flat, np.uint8), self._valid)

    def ideal(self, pixels: Array) -> Array:
        return np.asarray((pixels - self._centre_px) / self.focal_px)

    def pixels(self, ideal: Array) -> Array:
        return np.asarray(ideal * self.focal_px + self._centre_px)

    def spots(self, pixels: Array) -> Array:
        """NaN far outside the frame."""
        rays = np.concatenate((self.ideal(pixels), np.ones_like(pixels[..., :1])), axis=-1)
        return np.asarray((self._lens.project(rays) + 0.5) / self._lens_size)

    def pixels_of_spots(self, spots: Array) -> Array:
        return self.pixels(self._ideal_of(spots))

    def _ideal_of(self, spots: Array) -> Array:
        rays = self._lens.rays(spots * self._lens_size - 0.5)
        return rays[..., :2] / rays[..., 2:]
