"""Mip-mapped textures in linear light: packing and trilinear sampling."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.arrays import Image
from .compiling import Buffer, inlined, kernel
from .lanes import Lanes, floor, fma, gather_pairs, truncate
from .sensor import LINEAR_FROM_SRGB
from .vectors import Vector, clamp, mix, plus_times, times

# A texel is one word: 11 bits of red, 11 of green and 10 of blue.
_WIDE, _NARROW = 2047, 1023
_TO_16_BITS = np.round(LINEAR_FROM_SRGB * 65535).astype(np.uint16)


def pack_textures(images: Sequence[Image]) -> tuple[Buffer, Buffer, list[int]]:
    """All texels; per mip level (start, width, height, coarser levels); each image's first."""
    pictures, levels, firsts, start = [], [], [], 0
    for image in images:
        firsts.append(len(levels))
        picture = cv2.LUT(np.ascontiguousarray(image), _TO_16_BITS)
        for coarser in reversed(range(max(image.shape[:2]).bit_length())):
            height, width = picture.shape[:2]
            pictures.append(picture)
            levels.append((start, width, height, coarser))
            start += (width + 1) * (height + 1)
            half = max(width // 2, 1), max(height // 2, 1)
            picture = cv2.resize(picture, half, interpolation=cv2.INTER_AREA)
    texels = np.empty(start, np.int32)
    for picture, level in zip(pictures, levels, strict=True):
        _pack(picture, texels[level[0] :])
    return texels, np.array(levels, np.int32).reshape(-1, 4), firsts


@kernel
def _pack(picture: Buffer, texels: Buffer) -> None:
    """Repeats the first row and column at the far sides, so that a filter never has to wrap."""
    height, width, _ = picture.shape
    for y in range(height + 1):
        source, row = picture[y % height], texels[y * (width + 1) :]
        for x in range(width):
            red = (np.int32(source[x, 0]) * _WIDE + 32768) >> 16
            green = (np.int32(source[x, 1]) * _WIDE + 32768) >> 16
            blue = (np.int32(source[x, 2]) * _NARROW + 32768) >> 16
            row[x] = red | green << 11 | blue << 22
        row[width] = row[0]


@inlined
def _unpacked(texel: Lanes) -> Vector:
    return (texel & _WIDE) * 1.0, ((texel >> 11) & _WIDE) * 1.0, (texel >> 22) * 1.0


@inlined
def _cell(coordinate: Lanes, size: int) -> tuple[Lanes, Lanes]:
    """The texel before a coordinate, and how far past its centre the coordinate lies."""
    shifted = coordinate - np.float32(0.5) / np.float32(size)
    position = (shifted - floor(shifted)) * size
    texel = clamp(floor(position), 0.0, size - 1.0)
    return truncate(texel), position - texel


@inlined
def _bilinear(texels: Buffer, level: Buffer, u: Lanes, v: Lanes) -> Vector:
    column, right = _cell(u, level[1])
    row, down = _cell(v, level[2])
    offsets = row * (level[1] + 1) + column + level[0]
    a, b = gather_pairs(texels, offsets)
    c, d = gather_pairs(texels, offsets + (level[1] + 1))
    both = right * down
    color = times(_unpacked(d), both)
    color = plus_times(color, _unpacked(c), down - both)
    color = plus_times(color, _unpacked(b), right - both)
    return plus_times(color, _unpacked(a), fma(right - 1.0, down, 1.0 - right))


@inlined
def sample(
    texels: Buffer, levels: Buffer, first: int, u: Lanes, v: Lanes, footprint_squared: float
) -> Vector:
    """Linear colour at (u, v), for pixels that span the footprint in full-size texels."""
    detail = np.float32(0.0)
    if footprint_squared > 1:
        detail = min(np.float32(0.5) * math.log2(footprint_squared), np.float32(levels[first, 3]))
    level = int(detail)
    red, green, blue = _bilinear(texels, levels[first + level], u, v)
    if detail > level:
        coarse, share = _bilinear(texels, levels[first + level + 1], u, v), detail - level
        red, green = mix(red, coarse[0], share), mix(green, coarse[1], share)
        blue = mix(blue, coarse[2], share)
    return red * (1 / _WIDE), green * (1 / _WIDE), blue * (1 / _NARROW)
