"""Textures, shadows and lights the patches, and sums them in linear light.

colour = albedo (ambient + sun n.l lit) + specular sun lit (n.h)^shininess, with the ambient
light blended from ground to sky by the normal's height.

Each step is a short loop over a strip's patches, so that the processor overlaps its passes. One
loop through all the steps would wait on its own results.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Pose
from .compiling import Buffer, inlined, kernel, unsigned
from .lanes import Lanes, bits, least, load, prefetch, spread, store, store_block, where
from .patches import (
    AMBIENT,
    FLAT_NORMAL,
    LIT,
    POINT,
    SHARE,
    SMOOTH_NORMAL,
    STRIP,
    SUNLIGHT,
    TEXEL,
    TEXTURE_PLACE,
    Patches,
    interpolate,
)
from .rays import BLOCK
from .scene import NORMAL, SHININESS, SPECULAR, TEXTURE, Surfaces
from .sensor import Film, develop_rows
from .shadows import ShadowMap, locate_in_map, sunlit
from .textures import bilinear, locate, mip_level
from .triangles import PLANE, SOURCE
from .vectors import (
    Vector,
    clamp,
    dot,
    length,
    load_vector,
    plus_times,
    power,
    rotated,
    store_vector,
    times,
    tinted,
    unit,
    vector_at,
)
from .visibility import Fragments

_SCOUTS = 0, 3, 5, 10, 12, 15  # Pixels whose texels lie beside nearly all of the others'.


class Lights(NamedTuple):
    """Directions are in the camera's frame."""

    to_sun: Vector
    up: Vector
    sun: Vector
    sideways: Vector  # The ambient light on a wall.
    upwards: Vector  # What a floor gets more.
    sky: Vector


@inlined
def _seen_from(X_WC: Pose, table: Buffer, row: int) -> Vector:
    x, y, z = vector_at(table[row], 0)
    return (
        np.float32(x * X_WC[0, 0] + y * X_WC[1, 0] + z * X_WC[2, 0]),
        np.float32(x * X_WC[0, 1] + y * X_WC[1, 1] + z * X_WC[2, 1]),
        np.float32(x * X_WC[0, 2] + y * X_WC[1, 2] + z * X_WC[2, 2]),
    )


@inlined
def _lights(table: Buffer, X_WC: Pose) -> Lights:
    return Lights(
        _seen_from(X_WC, table, 0),
        _seen_from(X_WC, table, 1),
        vector_at(table[2], 0),
        vector_at(table[3], 0),
        vector_at(table[4], 0),
        vector_at(table[5], 0),
    )


@inlined
def _look_up(patches: Patches, count: int, patch: int, offsets: Lanes, lanes: Vector) -> int:
    patches.lookup_patches[unsigned(count)] = patch
    store(offsets, patches.lookup_offsets, count)
    store_vector(lanes, patches.lookup_lanes, count, 0)
    return count + 1


@inlined
def _find_texels(patches: Patches, count: int, surfaces: Surfaces) -> int:
    """For trilinear filtering: a bilinear look-up in each of two mip levels. Counts them."""
    lanes, levels, lookups = patches.lanes, surfaces.mip_levels, 0
    for n in range(count):
        first = surfaces.materials[patches.items[n], TEXTURE]
        if first >= 0:
            coarsest = levels[unsigned(first), 3]
            patches.mips[n] = mip_level(load(lanes, n, TEXTURE_PLACE + 2), coarsest)
    for n in range(count):
        first = surfaces.materials[patches.items[n], TEXTURE]
        if first >= 0:
            u, v, _ = load_vector(lanes, n, TEXTURE_PLACE)
            detail = patches.mips[n]
            level, coarse = unsigned(first) + unsigned(detail), detail - np.floor(detail)
            offsets, right, down = locate(levels[level], u, v)
            lookups = _look_up(patches, lookups, n, offsets, (right, down, 1.0 - spread(coarse)))
            if coarse > 0:
                offsets, right, down = locate(levels[level + unsigned(1)], u, v)
                lookups = _look_up(patches, lookups, n, offsets, (right, down, spread(coarse)))
            store_vector((0.0, 0.0, 0.0), lanes, n, TEXEL)
    for k in range(lookups):
        for lane in _SCOUTS:
            prefetch(surfaces.texels, patches.lookup_offsets[k, lane])
    return lookups


@inlined
def _read_texels(patches: Patches, lookups: int, texels: Buffer) -> None:
    lanes = patches.lanes
    for k in range(lookups):
        n, (right, down, weight) = (
            patches.lookup_patches[k],
            load_vector(patches.lookup_lanes, k, 0),
        )
        color = bilinear(texels, patches.lookup_offsets[k], right, down)
        store_vector(plus_times(load_vector(lanes, n, TEXEL), color, weight), lanes, n, TEXEL)


@inlined
def _light(patches: Patches, count: int, X_CI: Buffer, materials: Buffer, lights: Lights) -> None:
    """All that follows from the normals alone."""
    lanes, lit = patches.lanes, spread(0.0)
    for n in range(count):
        if patches.leaders[n] == n:
            normal = unit(rotated(X_CI[patches.items[n]], load_vector(lanes, n, SMOOTH_NORMAL)))
            facing, albedo = dot(normal, lights.to_sun), vector_at(materials[patches.items[n]], 0)
            ambient = plus_times(lights.sideways, lights.upwards, dot(normal, lights.up))
            store_vector(normal, lanes, n, SMOOTH_NORMAL)
            store_vector(tinted(ambient, albedo), lanes, n, AMBIENT)
            store_vector(times(tinted(lights.sun, albedo), facing), lanes, n, SUNLIGHT)
            lit = where((load(lanes, n, SHARE) > 0.0) & (facing > 0.0), 1.0, 0.0)
        store(lit, lanes, n, LIT)


@inlined
def _shadow(patches: Patches, count: int, shadows: ShadowMap) -> None:
    lanes, lookups = patches.lanes, 0
    for n in range(count):
        if bits(load(lanes, n, LIT) > 0.0):
            plane = load_vector(lanes, patches.leaders[n], FLAT_NORMAL)
            offsets, probe = locate_in_map(shadows, load_vector(lanes, n, POINT), plane)
            lookups = _look_up(patches, lookups, n, offsets, probe)
    for k in range(lookups):
        n, probe = patches.lookup_patches[k], load_vector(patches.lookup_lanes, k, 0)
        lit = sunlit(shadows, patches.lookup_offsets[k], probe)
        store(lit * load(lanes, n, LIT), lanes, n, LIT)


@inlined
def _color(patches: Patches, n: int, material: Buffer, lights: Lights) -> Vector:
    lanes, leader = patches.lanes, patches.leaders[n]
    lit = load(lanes, n, LIT)
    color = plus_times(
        load_vector(lanes, leader, AMBIENT), load_vector(lanes, leader, SUNLIGHT), lit
    )
    if material[TEXTURE] >= 0:
        color = tinted(color, load_vector(lanes, n, TEXEL))
    if material[SPECULAR] > 0 and bits(lit > 0.0):
        point, normal = load_vector(lanes, n, POINT), load_vector(lanes, leader, SMOOTH_NORMAL)
        away = plus_times(point, lights.to_sun, 0.0 - length(point))  # Against the halfway vector.
        alignment = dot(normal, away) / (0.0 - length(away))
        gloss = power(clamp(alignment, 1e-6, 1.0), material[SHININESS])
        gloss *= lit * least(dot(normal, lights.to_sun) * 8.0, 1.0)  # Fades towards the dark side.
        color = plus_times(color, lights.sun, gloss * material[SPECULAR])
    return color


@inlined
def _fetch_ahead(
    fragments: Fragments,
    row: int,
    left: int,
    triangles: Buffer,
    origins: Buffer,
    surfaces: Surfaces,
) -> None:
    """Prefetches what a strip will read. The fragments of each four blocks are adjacent."""
    spans = fragments.spans[row][left : left + STRIP]
    for first in range(0, len(spans), 4):
        for n in range(spans[first, 0], spans[min(first + 3, len(spans) - 1), 1]):
            index = unsigned(fragments.triangles[unsigned(n)])
            prefetch(fragments.coverage, n)
            prefetch(triangles, index, PLANE)
            prefetch(surfaces.vertices, origins[index, SOURCE], 0, NORMAL)
            prefetch(surfaces.vertices, origins[index, SOURCE], 2, NORMAL)


@kernel
def shade(
    blocks: Buffer,
    antialias: bool,
    triangles: Buffer,
    origins: Buffer,
    fragments: Fragments,
    surfaces: Surfaces,
    X_CI: Buffer,
    X_WC: Pose,
    lighting: Buffer,
    shadows: ShadowMap,
    patches: Patches,
    film: Film,
) -> None:
    """Fills the film's pixels."""
    shadowed, radiance, developed = shadows.heights.size > 0, film.radiance, 0
    lights = _lights(lighting, X_WC)
    for row in range(blocks.shape[0]):
        for left in range(0, blocks.shape[1], STRIP):
            strip = blocks[row][left : left + STRIP]
            spans = fragments.spans[row][left : left + STRIP]
            _fetch_ahead(
                fragments, min(row + 1, len(blocks) - 1), left, triangles, origins, surfaces
            )
            count = interpolate(
                strip, spans, antialias, shadowed, triangles, origins, fragments, surfaces, patches
            )
            lookups = _find_texels(patches, count, surfaces)
            _light(patches, count, X_CI, surfaces.materials, lights)  # While the texels come.
            _read_texels(patches, lookups, surfaces.texels)
            if shadowed:
                _shadow(patches, count, shadows)
            start = unsigned(0)
            for column in range(len(strip)):
                color, open_sky = (spread(0.0), spread(0.0), spread(0.0)), spread(1.0)
                for n in range(start, patches.ends[column]):
                    material, share = (
                        surfaces.materials[patches.items[n]],
                        load(patches.lanes, n, SHARE),
                    )
                    color = plus_times(color, _color(patches, n, material, lights), share)
                    open_sky -= share
                start = patches.ends[column]
                red, green, blue = plus_times(color, lights.sky, open_sky)
                y, x = row * BLOCK & (radiance.shape[1] - 1), (left + column) * BLOCK
                store_block(red, radiance, 0, y, x)
                store_block(green, radiance, 1, y, x)
                store_block(blue, radiance, 2, y, x)
        developed = develop_rows(film, developed, (row + 1) * BLOCK)
