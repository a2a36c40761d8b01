"""An RGB-D camera: depth from active stereo, aligned to the colour image, as a D435 gives it."""

from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ...core.lens import Lens
from ...core.messages import Frame
from ..depth_settings import DepthCameraSettings
from .camera import SimCamera

Depth = NDArray[np.float32]

_SUBPIXELS = 32  # Disparities come in steps of 1/32 px,
_UNITS_PER_M = 1000  # and depths in millimetres.
_BLOB_RAD = 0.008  # The matcher's window makes neighbouring errors alike.
_STEEPEST = 0.9  # Beyond this change of disparity per pixel, the two views no longer match.
_SPARE_PX = 256  # How far the window of a frame's noise can slide over the table.


class DepthSensor:
    """Turns exact depth into what the camera reports, where 0 is a hole.

    All errors are errors of disparity, so they grow with the square of the range. Holes lie where
    the second imager cannot see (left of near things), on grazing surfaces, out of range, and in
    patches that spread as the projector's pattern fades with distance.
    """

    def __init__(self, lens: Lens, settings: DepthCameraSettings) -> None:
        from scipy.special import ndtri

        self._settings = settings
        self._fx = lens.fx
        self._table = _blobs(lens.height, lens.width, _BLOB_RAD * lens.fx)
        self._hole_level = float(ndtri(1 - settings.hole_share))

    def measure(self, exact_m: Depth, noise_seed: int) -> Depth:
        settings, height = self._settings, len(exact_m)
        corners = np.random.default_rng(noise_seed).integers(_SPARE_PX, size=(3, 2))
        # Windows of a flat table, so that their rows are contiguous.
        starts = corners @ (self._table.shape[1], 1)
        size, stride = height * self._table.shape[1], self._table.shape[1]
        noise, patches, ragged = (
            self._table.ravel()[start : start + size].reshape(height, stride) for start in starts
        )
        return _stereo(
            exact_m,
            noise,
            patches,
            ragged,
            self._fx * settings.baseline_m,
            settings.stereo_focal_px * settings.baseline_m,
            (settings.disparity_noise_px, settings.disparity_bias_px),
            (settings.min_range_m, settings.max_range_m),
            self._hole_level,
        )


class SimDepthCamera(SimCamera):
    """Takes `SimCamera`'s arguments, with `DepthCameraSettings`."""

    @cached_property
    def _depth_sensor(self) -> DepthSensor:
        assert isinstance(self._settings, DepthCameraSettings)
        return DepthSensor(self.lens, self._settings)

    def sample(self, captured_ns: int, delivered_ns: int) -> Frame:
        picture = self.picture(self.ticker.index, depth=True)
        seed = self._noise_key + self.ticker.index
        assert picture.depth_m is not None
        return Frame(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            rgb=picture.rgb,
            depth_m=self._depth_sensor.measure(picture.depth_m, seed),
        )


@cache
def _blobs(height: int, width: int, sigma_px: float) -> Depth:
    """Smooth noise of unit spread. Frames take windows of it: fresh noise would cost the most."""
    import cv2

    white = np.random.default_rng(0).standard_normal((height + _SPARE_PX, width + _SPARE_PX))
    smooth = cv2.GaussianBlur(white, (0, 0), sigma_px, borderType=cv2.BORDER_CONSTANT)
    return np.asarray((smooth - smooth.mean()) / smooth.std(), np.float32)


@partial(compiled, error_model="numpy")
def _stereo(
    exact: Depth,
    noise: Depth,
    patches: Depth,
    ragged: Depth,
    shift_px_m: float,
    disparity_px_m: float,
    error_px: tuple[float, float],
    range_m: tuple[float, float],
    hole_level: float,
) -> Depth:
    """`shift_px_m` / z is the parallax in this image's pixels; `disparity_px_m`, the imagers'."""
    height, width = exact.shape
    measured = np.empty((height, width), np.float32)
    # Loops with no branch and in single precision, so that they vectorise.
    single = np.float32
    shifts, covered = np.empty(width + 1, single), np.empty(width, single)
    gain, fading = single(disparity_px_m / shift_px_m), single(2.5 / range_m[1] ** 2)
    for y in range(height):
        z, row, outline = measured[y], exact[y], ragged[y]
        z[0], z[-1] = row[0], row[-1]
        for x in range(width - 2):  # An outline wanders by a pixel; the surfaces stay in place.
            left, own, right = row[x], row[x + 1], row[x + 2]
            beside = right if outline[x] > 0 else left
            spills = (abs(outline[x]) > single(0.8)) & (beside > 0) & (beside < single(0.9) * own)
            z[x + 1] = beside if spills else own
        for x in range(width):
            shifts[x] = single(shift_px_m) / z[x] if z[x] > 0 else single(0)
        shifts[width] = shifts[width - 1]
        first = single(np.inf)  # The second imager's first column that things to the right cover.
        for x in range(width - 1, -1, -1):
            covered[x], first = first, min(first, single(x) - shifts[x])
        errors, weakness = noise[y], patches[y]
        for x in range(width):
            disparity = gain * shifts[x] + single(error_px[0]) * errors[x] + single(error_px[1])
            read = single(disparity_px_m * _SUBPIXELS) / np.rint(disparity * single(_SUBPIXELS))
            matched = (
                (z[x] > 0)
                & (single(x) - shifts[x] < covered[x])
                & (abs(shifts[x] - shifts[x + 1]) < single(_STEEPEST))
                & (weakness[x] + fading * z[x] * z[x] < single(hole_level))
                & (read >= single(range_m[0]))
                & (read <= single(range_m[1]))
            )
            units = np.rint(read * single(_UNITS_PER_M))
            z[x] = units / single(_UNITS_PER_M) if matched else single(0)
    return measured
