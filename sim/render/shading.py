"""Textures, shadows and lights the patches, and sums them in linear light.

colour = albedo (ambient + sun n.l lit) + specular sun lit (n.h)^shininess, with the ambient
light blended from ground to sky by the normal's height.

Each step is a short loop over a strip's patches, so that the processor overlaps its passes. One
loop through all the steps would wait on its own results.
"""

from typing import NamedTuple

import numpy as np

from .compiling import Buffer, inlined, kernel
from .lanes import Lanes, bits, least, load, prefetch, spread, store, store_block, where
from .patches import (
    FLAT_NORMAL,
    LIT,
    POINT,
    SHARE,
    SMOOTH_NORMAL,
    STRIP,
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
    unit,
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
def _look_up(patches: Patches, count: int, patch: int, offsets: Lanes, lanes: Vector) -> int:
    patches.lookup_patches[np.uint32(count)] = patch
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
            coarsest = levels[np.uint32(first), 3]
            patches.mips[n] = mip_level(load(lanes, n, TEXTURE_PLACE + 2), coarsest)
    for n in range(count):
        first = surfaces.materials[patches.items[n], TEXTURE]
        if first >= 0:
            u, v, _ = load_vector(lanes, n, TEXTURE_PLACE)
            detail = patches.mips[n]
            level, coarse = np.uint32(first) + np.uint32(detail), detail - np.floor(detail)
            offsets, right, down = locate(levels[level], u, v)
            lookups = _look_up(patches, lookups, n, offsets, (right, down, 1.0 - spread(coarse)))
            if coarse > 0:
                offsets, right, down = locate(levels[level + np.uint32(1)], u, v)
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
def _orient(patches: Patches, count: int, X_CI: Buffer, to_sun: Vector) -> None:
    lanes = patches.lanes
    for n in range(count):
        normal = unit(rotated(X_CI[patches.items[n]], load_vector(lanes, n, SMOOTH_NORMAL)))
        store_vector(normal, lanes, n, SMOOTH_NORMAL)
        faces_sun = (load(lanes, n, SHARE) > 0.0) & (dot(normal, to_sun) > 0.0)
        store(where(faces_sun, 1.0, 0.0), lanes, n, LIT)


@inlined
def _shadow(patches: Patches, count: int, shadows: ShadowMap) -> None:
    lanes, lookups = patches.lanes, 0
    for n in range(count):
        if bits(load(lanes, n, LIT) > 0.0):
            point, plane = load_vector(lanes, n, POINT), load_vector(lanes, n, FLAT_NORMAL)
            offsets, probe = locate_in_map(shadows, point, plane)
            lookups = _look_up(patches, lookups, n, offsets, probe)
    for k in range(lookups):
        n, probe = patches.lookup_patches[k], load_vector(patches.lookup_lanes, k, 0)
        lit = sunlit(shadows, patches.lookup_offsets[k], probe)
        store(lit * load(lanes, n, LIT), lanes, n, LIT)


@inlined
def _color(lanes: Buffer, n: int, material: Buffer, lights: Lights) -> Vector:
    normal, lit = load_vector(lanes, n, SMOOTH_NORMAL), load(lanes, n, LIT)
    facing = dot(normal, lights.to_sun)
    ambient = plus_times(lights.sideways, lights.upwards, dot(normal, lights.up))
    r, g, b = plus_times(ambient, lights.sun, facing * lit)
    r, g, b = r * material[0], g * material[1], b * material[2]
    if material[TEXTURE] >= 0:
        texel = load_vector(lanes, n, TEXEL)
        r, g, b = r * texel[0], g * texel[1], b * texel[2]
    if material[SPECULAR] > 0 and bits(lit > 0.0):
        point = load_vector(lanes, n, POINT)
        away = plus_times(point, lights.to_sun, 0.0 - length(point))  # Against the halfway vector.
        alignment = dot(normal, away) / (0.0 - length(away))
        gloss = power(clamp(alignment, 1e-6, 1.0), material[SHININESS])
        gloss *= lit * least(facing * 8.0, 1.0)  # Fades out towards the dark side.
        r, g, b = plus_times((r, g, b), lights.sun, gloss * material[SPECULAR])
    return r, g, b


@inlined
def _fetch_ahead(
    fragments: Fragments,
    row: int,
    left: int,
    triangles: Buffer,
    origins: Buffer,
    surfaces: Surfaces,
) -> None:
    """Prefetches what a strip will read. The fragments of each four blocks are consecutive."""
    spans = fragments.spans[row][left : left + STRIP]
    for first in range(0, len(spans), 4):
        for n in range(spans[first, 0], spans[min(first + 3, len(spans) - 1), 1]):
            index = np.uint32(fragments.triangles[np.uint32(n)])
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
    lights: Lights,
    shadows: ShadowMap,
    patches: Patches,
    film: Film,
) -> None:
    """Fills the film's pixels."""
    shadowed, radiance, developed = shadows.heights.size > 0, film.radiance, 0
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
            _orient(patches, count, X_CI, lights.to_sun)  # While the texels are on their way.
            _read_texels(patches, lookups, surfaces.texels)
            if shadowed:
                _shadow(patches, count, shadows)
            start = np.uint32(0)
            for column in range(len(strip)):
                color, open_sky = (spread(0.0), spread(0.0), spread(0.0)), spread(1.0)
                for n in range(start, patches.ends[column]):
                    material, share = (
                        surfaces.materials[patches.items[n]],
                        load(patches.lanes, n, SHARE),
                    )
                    color = plus_times(color, _color(patches.lanes, n, material, lights), share)
                    open_sky -= share
                start = patches.ends[column]
                red, green, blue = plus_times(color, lights.sky, open_sky)
                y, x = row * BLOCK & (radiance.shape[1] - 1), (left + column) * BLOCK
                store_block(red, radiance, 0, y, x)
                store_block(green, radiance, 1, y, x)
                store_block(blue, radiance, 2, y, x)
        developed = develop_rows(film, developed, (row + 1) * BLOCK)
