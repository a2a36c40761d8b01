"""From light to pixels: blur, exposure and noise in linear light, then 8-bit sRGB."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.arrays import Image
from ...core.errors import InputError
from .compiling import Buffer, inlined, kernel, scratch
from .lanes import (
    LANES,
    Lanes,
    fma,
    lane_numbers,
    load,
    most,
    spread,
    sqrt,
    store,
    store_rgb,
    truncate,
    where,
)
from .vectors import clamp

_CODES = np.arange(256) / 255
LINEAR_FROM_SRGB = np.where(_CODES <= 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4)
_KNEE = 0.0031308
# Above its knee, the sRGB curve is within 0.03 of a code of this polynomial in the root of light.
_ROOTS = np.polynomial.chebyshev.chebpts1(64) * (1 - _KNEE**0.5) / 2 + (1 + _KNEE**0.5) / 2
_CURVE = tuple(np.polyfit(_ROOTS, 255 * (1.055 * _ROOTS ** (2 / 2.4) - 0.055), 7).tolist())


@dataclass(frozen=True)
class Sensor:
    exposure: float = 1.0  # Multiplies the light.
    blur_px: float = 0.0  # The standard deviation of a Gaussian blur.
    shot_noise: float = 0.0  # At white, as a share of white; falls with the root of the signal.
    read_noise: float = 0.0  # In the dark, as a share of white.

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < math.inf:
                raise InputError(f"a sensor's {name} must be finite and not negative, not {value}")


def radiance_buffer(height: int, width: int) -> Buffer:
    """Planes of linear red, green and blue for `develop`, with room to work in whole lanes."""
    return scratch("radiance", (3, height + -height % 4, width + -width % LANES))


def develop(sensor: Sensor, radiance: Buffer, height: int, width: int, noise_seed: int) -> Image:
    taps = _blur_taps(sensor.blur_px)
    keys = np.random.SeedSequence(int(noise_seed) % 2**128).generate_state(2).view(np.int32)
    response = np.array((sensor.exposure, sensor.shot_noise**2, sensor.read_noise**2), np.float32)
    lines = scratch("lines", (3, radiance.shape[2] + len(taps)))
    # Each row's last lanes spill into the next row, so the last row needs some to spare.
    pixels = np.empty((height * width + LANES, 3), np.uint8)
    _develop(radiance, height, width, taps, response, keys, lines, pixels)
    return pixels[: height * width].reshape(height, width, 3)


@lru_cache(maxsize=16)
def _blur_taps(sigma: float) -> Buffer:
    """A sampled Gaussian, widened to keep the variance that sampling takes from a narrow one."""
    reach = math.ceil(3 * sigma)
    squares = np.arange(-reach, reach + 1) ** 2
    low, high = 0.0, 1.0
    for _ in range(30):
        decay = (low + high) / 2
        taps = decay**squares / (decay**squares).sum()
        low, high = (decay, high) if taps @ squares < sigma**2 else (low, decay)
    return np.asarray(taps, np.float32)


@inlined
def _scramble(x: Lanes) -> Lanes:
    """Chris Wellons's public-domain `lowbias32` hash."""
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15)) * 0x846CA68B
    return x ^ (x >> 16)


@inlined
def _gaussian(counter: Lanes, keys: Buffer) -> Lanes:
    """A sum of four random bytes, bent to a normal distribution's variance and kurtosis."""
    word = _scramble(_scramble(counter + keys[0]) ^ keys[1])
    halves = (word & 0x00FF00FF) + ((word >> 8) & 0x00FF00FF)
    z = ((halves & 0xFFFF) + (halves >> 16) - 510) * (1 / 147.8005)
    return z * fma(z * z, 0.0188, 0.9486)


@inlined
def _encode(light: Lanes) -> Lanes:
    light = clamp(light, 0.0, 1.0)
    root, curve = sqrt(light), spread(_CURVE[0])
    for coefficient in _CURVE[1:]:
        curve = fma(curve, root, coefficient)
    return truncate(where(light < _KNEE, light * (12.92 * 255), curve) + 0.5)


@kernel
def _develop(
    radiance: Buffer,
    height: int,
    width: int,
    taps: Buffer,
    response: Buffer,
    keys: Buffer,
    lines: Buffer,
    pixels: Buffer,
) -> None:
    reach, exposure, shot, read = len(taps) // 2, response[0], response[1], response[2]
    for y in range(height):
        for channel in range(3):
            for x in range(0, width, LANES):
                light = spread(0.0)
                for n in range(len(taps)):
                    row = min(max(y + n - reach, 0), height - 1)
                    light = fma(load(radiance, channel, row, x), taps[n], light)
                store(light * exposure, lines, channel, reach + x)
            for n in range(reach):
                lines[channel, n] = lines[channel, reach]
                lines[channel, reach + width + n] = lines[channel, reach + width - 1]
        for x in range(0, width, LANES):
            word = spread(0)
            for channel in range(3):
                light = spread(0.0)
                for n in range(len(taps)):
                    light = fma(load(lines, channel, x + n), taps[n], light)
                if shot + read > 0:
                    noise = _gaussian(lane_numbers() + ((channel * height + y) * width + x), keys)
                    light = fma(noise, sqrt(fma(most(light, 0.0), shot, read)), light)
                word |= _encode(light) << (8 * channel)
            store_rgb(word, pixels, y * width + x)
