"""Mip-mapped textures in linear light: packing and filtering."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.errors import InputError
from ...core.images import LINEAR_FROM_SRGB
from .compiling import Buffer, inlined, kernel
from .lanes import Lanes, floor, fma, gather_quads, largest, most, reinterpret, truncate, where
from .vectors import OCTAVE_BITS, ONE_BITS, Vector, clamp, plus_times, times

# A texel is one word: 11 bits of red, 11 of green and 10 of blue.
_WIDE, _NARROW = 2047, 1023
_MAX_TEXELS = 2**27  # With their mip levels, their offsets still fit in 31 bits.
_TO_16_BITS = np.round(LINEAR_FROM_SRGB * 65535).astype(np.uint16)


def pack_textures(images: Sequence[Image]) -> tuple[Buffer, Buffer, list[int]]:
    """All texels; per mip level (start, width, height, coarser levels); each image's first."""
    if sum(image.size // 3 for image in images) > _MAX_TEXELS:
        raise InputError(f"a scene's textures may hold {_MAX_TEXELS:,} pixels in all")
    levels: list[tuple[int, int, int, int]] = []
    pictures, firsts, start = [], [], 0
    for image in images:
        firsts.append(len(levels))
        picture = cv2.LUT(np.ascontiguousarray(image), _TO_16_BITS)
        for coarser in reversed(range(max(image.shape[:2]).bit_length())):
            height, width = picture.shape[:2]
            pictures.append(picture)
            levels.append((start, width, height, coarser))
            start += 2 * (width + 1) * height
            half = max(width // 2, 1), max(height // 2, 1)
            picture = cv2.resize(picture, half, interpolation=cv2.INTER_AREA)
    texels = np.empty(start, np.int32)
    for picture, level in zip(pictures, levels, strict=True):
        _pack(picture, texels[level[0] :])
    return texels, np.array(levels, np.int32).reshape(-1, 4), firsts


@kernel
def _pack(picture: Buffer, texels: Buffer) -> None:
    """Puts each texel beside the one below it, wrapping round, so one load reads 2 x 2."""
    height, width, _ = picture.shape
    stride = 2 * (width + 1)
    for y in range(height):
        source, row, above = picture[y], texels[y * stride :], texels[(y - 1) % height * stride :]
        for x in range(width):
            red = (np.int32(source[x, 0]) * _WIDE + 32768) >> 16
            green = (np.int32(source[x, 1]) * _WIDE + 32768) >> 16
            blue = (np.int32(source[x, 2]) * _NARROW + 32768) >> 16
            row[2 * x] = above[2 * x + 1] = red | green << 11 | blue << 22
        row[2 * width] = above[2 * width + 1] = row[0]


@inlined
def mip_level(footprint_squared: Lanes, coarsest: int) -> float:
    """The fractional level for the widest of some pixels, given the texels that they span.

    Levels blend over the middle half of each step only, which saves a quarter of the look-ups.
    """
    # A float's bits are within 0.09 of its logarithm.
    level = clamp((reinterpret(footprint_squared) - ONE_BITS) * (0.5 / OCTAVE_BITS), 0.0, coarsest)
    whole = floor(level)
    widest: float = largest(whole + clamp(fma(level - whole, 2.0, -0.5), 0.0, 1.0))
    return widest


@inlined
def _cell(coordinate: Lanes, size: int) -> tuple[Lanes, Lanes]:
    """The texel before a coordinate, and how far past its centre the coordinate lies."""
    position = fma(coordinate - floor(coordinate), size, -0.5)
    texel = floor(most(position, -1.0))
    index = truncate(texel)
    return where(index < 0, size - 1, index), position - texel


@inlined
def locate(level: Buffer, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The offsets of the 2 x 2 texels round (u, v), and the shares of the right and lower."""
    column, right = _cell(u, level[1])
    row, down = _cell(v, level[2])
    return ((row * (level[1] + 1) + column) << 1) + level[0], right, down


@inlined
def _unpacked(texel: Lanes) -> Vector:
    return (texel & _WIDE) * 1.0, (texel & (_WIDE << 11)) * 1.0, (texel >> 22) * 1.0


@inlined
def bilinear(texels: Buffer, offsets: Buffer, right: Lanes, down: Lanes) -> Vector:
    """The linear colour at places that `locate` found."""
    upper_left, lower_left, upper_right, lower_right = gather_quads(texels, offsets)
    both = right * down
    color = times(_unpacked(lower_right), both)
    color = plus_times(color, _unpacked(lower_left), down - both)
    color = plus_times(color, _unpacked(upper_right), right - both)
    red, green, blue = plus_times(color, _unpacked(upper_left), (1.0 - right) - (down - both))
    return red * (1 / _WIDE), green * (1 / (_WIDE << 11)), blue * (1 / _NARROW)
