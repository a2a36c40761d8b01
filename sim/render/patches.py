"""Interpolates fragments into patches: what one item shows in one block, ready to be lit."""

from typing import NamedTuple

import numpy as np

from .compiling import Buffer, inlined, scratch, unsigned
from .lanes import LANES, Lanes, bits, fma, load, most, spread, store, swapped, swapped_rows, where
from .rays import block_rays
from .scene import NORMAL, TEXTURE, UV, Surfaces
from .triangles import EDGE_1, EDGE_2, ITEM, PLANE, SOURCE, WEIGHT_1, WEIGHT_2
from .vectors import Vector, clamp, dot, plus_times, store_vector, times, vector_at
from .visibility import EIGHT_ROOKS, WHOLE, Fragments

STRIP = 16  # Blocks that are shaded together; their patches stay in the fastest cache.

# Rows of a patch. Vectors take three.
SHARE = 0  # Of each pixel.
POINT = 1  # In the camera's frame.
SMOOTH_NORMAL = 4  # In the item's frame, of any length; shading turns it into the camera's.
FLAT_NORMAL = 7  # The triangle's plane, in the camera's frame.
TEXTURE_PLACE = 10  # u, v, and the square of the texels that a pixel spans.
TEXEL = 13
LIT = 16
AMBIENT, SUNLIGHT = 17, 20  # What the material returns of each, before texture and shadow.
_ROWS = 23
_NO_ITEM = 2**32 - 1


class Patches(NamedTuple):
    lanes: Buffer  # (n, row, 16)
    items: Buffer
    leaders: Buffer  # The patch that holds its normals: itself, or one before it on the same plane.
    mips: Buffer  # The fractional mip level of each textured patch.
    ends: Buffer  # For each block of the strip, the patch past its last.
    # Look-ups in textures or the shadow map, which one loop addresses and the next reads.
    lookup_patches: Buffer
    lookup_offsets: Buffer  # (n, 16)
    lookup_lanes: Buffer  # (n, 3, 16)


def empty_patches() -> Patches:
    limit = STRIP * LANES * len(EIGHT_ROOKS)  # A different triangle at every sample.
    return Patches(
        scratch("patches", (limit, _ROWS, LANES)),
        scratch("patch items", (limit,), np.uint32),
        scratch("patch leaders", (limit,), np.uint32),
        scratch("patch mips", (limit,)),
        scratch("patch ends", (STRIP,), np.uint32),
        scratch("lookup patches", (2 * limit,), np.uint32),
        scratch("lookup offsets", (2 * limit, LANES), np.int32),
        scratch("lookup lanes", (2 * limit, 3, LANES)),
    )


@inlined
def _covered(coverage: Lanes, antialias: bool) -> tuple[Lanes, Lanes, Lanes]:
    """The covered share of each pixel and its centroid, which always lies on the triangle."""
    count = du = dv = spread(0.0)
    if not antialias or not bits(coverage < 255):
        return where(coverage > 0, 1.0, 0.0), du, dv
    for s in range(len(EIGHT_ROOKS)):
        hit = where((coverage & (1 << s)) > 0, 1.0, 0.0)
        du, dv = fma(hit, EIGHT_ROOKS[s, 0], du), fma(hit, EIGHT_ROOKS[s, 1], dv)
        count += hit
    each = 1.0 / most(count, 1.0)
    return count * (1 / len(EIGHT_ROOKS)), du * each, dv * each


@inlined
def _blend(corners: Buffer, column: int, weights: Vector) -> Lanes:
    return dot((corners[0, column], corners[1, column], corners[2, column]), weights)


@inlined
def _texture_step(
    triangle: Buffer, corners: Buffer, level: Buffer, step: Vector, weights: Vector
) -> Lanes:
    """The squared texels crossed, at unit range, when the ray changes by `step`."""
    closing = 0.0 - dot(vector_at(triangle, PLANE), step)
    d1 = fma(weights[1], closing, dot(vector_at(triangle, EDGE_1), step) * triangle[WEIGHT_1])
    d2 = fma(weights[2], closing, dot(vector_at(triangle, EDGE_2), step) * triangle[WEIGHT_2])
    changes = 0.0 - d1 - d2, d1, d2
    du, dv = _blend(corners, UV, changes) * level[1], _blend(corners, UV + 1, changes) * level[2]
    return fma(du, du, dv * dv)


@inlined
def _put(vector: Vector, patch: Buffer, row: int, kept: Lanes) -> None:
    store(where(kept, load(patch, row), vector[0]), patch, row)
    store(where(kept, load(patch, row + 1), vector[1]), patch, row + 1)
    store(where(kept, load(patch, row + 2), vector[2]), patch, row + 2)


@inlined
def _is_flat(corners: Buffer) -> bool:
    first = vector_at(corners[0], NORMAL)
    return vector_at(corners[1], NORMAL) == first and vector_at(corners[2], NORMAL) == first


@inlined
def _gradient(triangle: Buffer, corners: Buffer, column: int) -> Vector:
    """Times a point of the triangle, how far that column's value is from its first corner's."""
    second = spread((corners[1, column] - corners[0, column]) * triangle[WEIGHT_1])
    third = spread((corners[2, column] - corners[0, column]) * triangle[WEIGHT_2])
    along_second = times(vector_at(triangle, EDGE_1), second)
    return plus_times(along_second, vector_at(triangle, EDGE_2), third)


@inlined
def _texels_apart(x: Lanes, y: Lanes, other_x: Lanes, other_y: Lanes) -> Lanes:
    return fma(other_x - x, other_x - x, (other_y - y) * (other_y - y))


@inlined
def _fill_plane(
    blocks: Buffer,
    first: int,
    triangle: Buffer,
    corners: Buffer,
    item: int,
    surfaces: Surfaces,
    patches: Patches,
) -> None:
    """Fills the patches of blocks that one flat triangle covers, as floors and walls mostly do.

    They share their normals, and each pixel's footprint is the way to its neighbours.
    """
    lanes, plane, texture = (
        patches.lanes,
        vector_at(triangle, PLANE),
        surfaces.materials[item, TEXTURE],
    )
    store_vector(vector_at(corners[0], NORMAL), lanes, first, SMOOTH_NORMAL)
    store_vector(plane, lanes, first, FLAT_NORMAL)
    per_u, per_v = _gradient(triangle, corners, UV), _gradient(triangle, corners, UV + 1)
    for column in range(len(blocks)):
        n = unsigned(first + column)
        patches.items[n], patches.leaders[n] = item, first
        ray = block_rays(blocks[column], np.float32(0), np.float32(0))
        point = times(ray, 1.0 / dot(plane, ray))
        store(1.0, lanes, n, SHARE)
        store_vector(point, lanes, n, POINT)
        if texture >= 0:
            level, u, v = (
                surfaces.mip_levels[unsigned(texture)],
                dot(per_u, point),
                dot(per_v, point),
            )
            x, y = u * level[1], v * level[2]
            across = _texels_apart(x, y, swapped(x), swapped(y))
            down = _texels_apart(x, y, swapped_rows(x), swapped_rows(y))
            place = u + corners[0, UV], v + corners[0, UV + 1], most(across, down)
            store_vector(place, lanes, n, TEXTURE_PLACE)


@inlined
def _fill_block(
    block: Buffer,
    span: Buffer,
    count: int,
    antialias: bool,
    shadowed: bool,
    triangles: Buffer,
    origins: Buffer,
    fragments: Fragments,
    surfaces: Surfaces,
    patches: Patches,
) -> int:
    """Adds the patches of any block to the `count` that there are."""
    previous, taken = unsigned(_NO_ITEM), spread(0.0)
    for n in range(unsigned(span[0]), unsigned(span[1])):
        index = unsigned(fragments.triangles[n])
        triangle, item = triangles[index], unsigned(origins[index, ITEM])
        corners = surfaces.vertices[unsigned(origins[index, SOURCE])]
        share, du, dv = _covered(load(fragments.coverage, n), antialias)

        # Fragments of one item that share no pixel are lit together.
        joins = (item == previous) & (bits(taken * share > 0.0) == 0)
        taken = where(spread(np.int32(joins)) > 0, taken, 0.0)
        kept, taken = taken > 0.0, taken + share
        count, previous = count + 1 - joins, item
        last = unsigned(count - 1)
        patch, patches.items[last], patches.leaders[last] = patches.lanes[last], item, last
        store(taken, patch, SHARE)

        ray, plane = block_rays(block, du, dv), vector_at(triangle, PLANE)
        distance = where(share > 0.0, 1.0 / dot(plane, ray), 0.0)
        second = dot(vector_at(triangle, EDGE_1), ray) * triangle[WEIGHT_1] * distance
        third = dot(vector_at(triangle, EDGE_2), ray) * triangle[WEIGHT_2] * distance
        second, third = clamp(second, 0.0, 1.0), clamp(third, 0.0, 1.0)
        weights = 1.0 - second - third, second, third
        normal = (
            _blend(corners, NORMAL, weights),
            _blend(corners, NORMAL + 1, weights),
            _blend(corners, NORMAL + 2, weights),
        )
        _put(times(ray, distance), patch, POINT, kept)
        _put(normal, patch, SMOOTH_NORMAL, kept)
        if shadowed:
            _put(plane, patch, FLAT_NORMAL, kept)
        if surfaces.materials[item, TEXTURE] >= 0:
            level = surfaces.mip_levels[unsigned(surfaces.materials[item, TEXTURE])]
            across = _texture_step(triangle, corners, level, vector_at(block, 3), weights)
            down = _texture_step(triangle, corners, level, vector_at(block, 6), weights)
            u, v = _blend(corners, UV, weights), _blend(corners, UV + 1, weights)
            _put((u, v, most(across, down) * distance * distance), patch, TEXTURE_PLACE, kept)
    return count


@inlined
def interpolate(
    blocks: Buffer,
    spans: Buffer,
    antialias: bool,
    shadowed: bool,
    triangles: Buffer,
    origins: Buffer,
    fragments: Fragments,
    surfaces: Surfaces,
    patches: Patches,
) -> int:
    """Fills the patches of a strip of blocks, and counts them."""
    count = column = 0
    while column < len(blocks):
        end, index = column, spans[column, WHOLE]
        if index >= 0:
            corners = surfaces.vertices[unsigned(origins[unsigned(index), SOURCE])]
            if _is_flat(corners):
                while end < len(blocks) and spans[end, WHOLE] == index:
                    patches.ends[end] = count + end + 1 - column
                    end += 1
                triangle, item = (
                    triangles[unsigned(index)],
                    unsigned(origins[unsigned(index), ITEM]),
                )
                _fill_plane(blocks[column:end], count, triangle, corners, item, surfaces, patches)
                count, column = count + end - column, end
                continue
        count = _fill_block(
            blocks[column],
            spans[column],
            count,
            antialias,
            shadowed,
            triangles,
            origins,
            fragments,
            surfaces,
            patches,
        )
        patches.ends[column] = count
        column += 1
    return count
