"""From light to pixels: blur, exposure and noise in linear light, then 8-bit sRGB."""

import math
import struct
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2s
from typing import NamedTuple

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
    prefetch,
    spread,
    sqrt,
    store,
    store_rgb,
    truncate,
    where,
)
from .vectors import Vector, clamp, plus, plus_times, times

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


class Film(NamedTuple):
    """One frame on its way from light to pixels."""

    radiance: Buffer  # (3, rows, columns), linear. Row y is at y % rows, and rows is a power of 2.
    lines: Buffer
    taps: Buffer
    response: tuple[float, float, float]  # The exposure, and the variances of shot and read noise.
    keys: tuple[int, int]
    pixels: Image


def load_film(sensor: Sensor, height: int, width: int, noise_seed: int, rows_at_once: int) -> Film:
    """The film holds only the rows being drawn and those that blur into them, to stay in cache."""
    taps = _blur_taps(sensor.blur_px)
    rows, columns = 1 << (rows_at_once + len(taps) - 2).bit_length(), width + -width % LANES
    # Each row's last lanes spill into the next row, so the last row needs some to spare.
    pixels = np.empty((height * width + LANES, 3), np.uint8)[: height * width]
    return Film(
        scratch("radiance", (3, rows, columns)),
        scratch("lines", (3, columns + len(taps))),
        taps,
        (float(sensor.exposure), float(sensor.shot_noise**2), float(sensor.read_noise**2)),
        struct.unpack("<ii", blake2s(b"%d" % noise_seed, digest_size=8).digest()),
        pixels.reshape(height, width, 3),
    )


def develop(sensor: Sensor, light: Buffer, noise_seed: int) -> Image:
    """The picture of a whole frame of linear light, of shape (height, width, 3)."""
    height, width, _ = light.shape
    film = load_film(sensor, height, width, noise_seed, height)
    film.radiance[:, :height, :width] = np.moveaxis(light, -1, 0)
    _develop_all(film)
    return film.pixels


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
def _gaussian(counter: Lanes, keys: tuple[int, int]) -> Lanes:
    """A sum of four random bytes, bent to a normal distribution's variance and kurtosis."""
    word = _scramble(_scramble(counter + keys[0]) ^ keys[1])
    halves = (word & 0x00FF00FF) + ((word >> 8) & 0x00FF00FF)
    z = ((halves & 0xFFFF) + (halves >> 16) - 510) * (1 / 147.8005)
    return z * fma(z * z, 0.0188, 0.9486)


@inlined
def _noisy(light: Lanes, counter: Lanes, keys: tuple[int, int], shot: float, read: float) -> Lanes:
    return fma(_gaussian(counter, keys), sqrt(fma(most(light, 0.0), shot, read)), light)


@inlined
def _encode(light: Lanes) -> Lanes:
    light = clamp(light, 0.0, 1.0)
    root, curve = sqrt(light), spread(_CURVE[0])
    for coefficient in _CURVE[1:]:
        curve = fma(curve, root, coefficient)
    return truncate(where(light < _KNEE, light * (12.92 * 255), curve) + 0.5)


@inlined
def _row_light(film: Film, y: int, x: int) -> Vector:
    radiance = film.radiance
    row = min(max(y, 0), len(film.pixels) - 1) & (radiance.shape[1] - 1)
    return load(radiance, 0, row, x), load(radiance, 1, row, x), load(radiance, 2, row, x)


@inlined
def _blur_down(film: Film, y: int) -> None:
    """Fills the lines, and repeats their ends for the blur across."""
    lines, taps, width = film.lines, film.taps, film.pixels.shape[1]
    reach = len(taps) // 2
    for x in range(0, width, LANES):
        total = times(_row_light(film, y, x), taps[reach])
        for n in range(1, reach + 1):
            both = plus(_row_light(film, y - n, x), _row_light(film, y + n, x))
            total = plus_times(total, both, taps[reach + n])
        store(total[0], lines, 0, reach + x)
        store(total[1], lines, 1, reach + x)
        store(total[2], lines, 2, reach + x)
    for channel in range(3):
        for n in range(reach):
            lines[channel, n] = lines[channel, reach]
            lines[channel, reach + width + n] = lines[channel, reach + width - 1]


@inlined
def _blurred_across(film: Film, x: int) -> Vector:
    lines, total = film.lines, (spread(0.0), spread(0.0), spread(0.0))
    for n in range(len(film.taps)):
        light = load(lines, 0, x + n), load(lines, 1, x + n), load(lines, 2, x + n)
        total = plus_times(total, light, film.taps[n])
    return total


@inlined
def develop_rows(film: Film, done: int, drawn: int) -> int:
    """Develops the rows past `done` that the `drawn` rows allow. Returns the new `done`."""
    (height, width, _), reach = film.pixels.shape, len(film.taps) // 2
    exposure, shot, read = film.response
    ready = height if drawn >= height else max(drawn - reach, 0)
    for y in range(done, ready):
        if reach:
            _blur_down(film, y)
        for x in range(0, width, LANES):
            prefetch(film.pixels, y + 4, x)
            light = _blurred_across(film, x) if reach else _row_light(film, y, x)
            red, green, blue = times(light, exposure)
            if shot + read > 0:
                counter = lane_numbers() + (y * width + x)
                red = _noisy(red, counter, film.keys, shot, read)
                green = _noisy(green, counter + height * width, film.keys, shot, read)
                blue = _noisy(blue, counter + 2 * height * width, film.keys, shot, read)
            store_rgb(_encode(red) | _encode(green) << 8 | _encode(blue) << 16, film.pixels, y, x)
    return ready


@kernel
def _develop_all(film: Film) -> None:
    develop_rows(film, 0, len(film.pixels))
