"""Lights each fragment once per pixel and sums the fragments, in linear light.

colour = albedo (ambient + sun n.l lit) + specular sun lit (n.h)^shininess, with the ambient
light blended from ground to sky by the normal's height.
"""

from typing import NamedTuple

import numpy as np

from .compiling import Buffer, inlined, kernel
from .lanes import Lanes, bits, fma, largest, least, load, most, spread, store_block, where
from .rays import BLOCK, block_rays
from .scene import NORMAL, SHININESS, SPECULAR, TEXTURE, UV, Surfaces
from .shadows import ShadowMap, sunlit
from .textures import sample
from .triangles import EDGE_1, EDGE_2, ITEM, PLANE, SOURCE, WEIGHT_1, WEIGHT_2
from .vectors import Vector, clamp, dot, minus, plus_times, power, rotated, times, unit, vector_at
from .visibility import Fragments


class Lights(NamedTuple):
    """Directions are in the camera's frame."""

    to_sun: Vector
    up: Vector
    sun: Vector
    sideways: Vector  # The ambient light on a wall.
    upwards: Vector  # What a floor gets more.
    sky: Vector


@inlined
def _covered(coverage: Lanes, samples: Buffer) -> tuple[Lanes, Lanes, Lanes]:
    """The covered share of each pixel and its centroid, which always lies on the triangle."""
    count = du = dv = spread(0.0)
    if len(samples) == 1 or not bits(coverage < (1 << len(samples)) - 1):
        return where(coverage > 0, 1.0, 0.0), du, dv
    for s in range(len(samples)):
        hit = where((coverage & (1 << s)) > 0, 1.0, 0.0)
        count, du, dv = count + hit, fma(hit, samples[s, 0], du), fma(hit, samples[s, 1], dv)
    each = 1.0 / most(count, 1.0)
    return count * (np.float32(1) / np.float32(len(samples))), du * each, dv * each


@inlined
def _blend(corners: Buffer, column: int, second: Lanes, third: Lanes) -> Lanes:
    first = corners[0, column]
    return fma(corners[1, column] - first, second, fma(corners[2, column] - first, third, first))


@inlined
def _scalar_dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _texture_step(
    triangle: Buffer, corners: Buffer, level: Buffer, step: Vector, second: Lanes, third: Lanes
) -> Lanes:
    """The squared texels crossed, at unit range, when the ray changes by `step`."""
    closing = _scalar_dot(vector_at(triangle, PLANE), step)
    d2 = fma(second, -closing, _scalar_dot(vector_at(triangle, EDGE_1), step) * triangle[WEIGHT_1])
    d3 = fma(third, -closing, _scalar_dot(vector_at(triangle, EDGE_2), step) * triangle[WEIGHT_2])
    u, v = corners[0, UV], corners[0, UV + 1]
    du = fma(d2, corners[1, UV] - u, d3 * (corners[2, UV] - u)) * level[1]
    dv = fma(d2, corners[1, UV + 1] - v, d3 * (corners[2, UV + 1] - v)) * level[2]
    return fma(du, du, dv * dv)


@kernel
def shade(
    blocks: Buffer,
    samples: Buffer,
    triangles: Buffer,
    origins: Buffer,
    fragments: Fragments,
    surfaces: Surfaces,
    X_CI: Buffer,
    lights: Lights,
    shadows: ShadowMap,
    radiance: Buffer,
) -> None:
    """Fills `radiance`, of shape (3, height, width) padded to whole blocks."""
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            block, open_sky = blocks[row, column], spread(1.0)
            red = green = blue = spread(0.0)
            for n in range(fragments.spans[row, column, 0], fragments.spans[row, column, 1]):
                index = np.uint32(fragments.triangles[n])
                triangle, item = triangles[index], np.uint32(origins[index, ITEM])
                corners = surfaces.vertices[np.uint32(origins[index, SOURCE])]
                material = surfaces.materials[item]

                share, du, dv = _covered(load(fragments.coverage, n), samples)
                seen, ray = share > 0.0, block_rays(block, du, dv)
                distance = where(seen, 1.0 / dot(vector_at(triangle, PLANE), ray), 0.0)
                second = dot(vector_at(triangle, EDGE_1), ray) * triangle[WEIGHT_1] * distance
                third = dot(vector_at(triangle, EDGE_2), ray) * triangle[WEIGHT_2] * distance
                second, third = clamp(second, 0.0, 1.0), clamp(third, 0.0, 1.0)
                normal_I = (
                    _blend(corners, NORMAL, second, third),
                    _blend(corners, NORMAL + 1, second, third),
                    _blend(corners, NORMAL + 2, second, third),
                )
                normal = unit(rotated(X_CI[item], normal_I))

                facing = dot(normal, lights.to_sun)
                lit = where(seen & (facing > 0.0), 1.0, 0.0)
                if shadows.heights.size and bits(lit > 0.0):
                    lit *= sunlit(shadows, times(ray, distance), vector_at(triangle, PLANE))
                light = plus_times(lights.sideways, lights.upwards, dot(normal, lights.up))
                r, g, b = plus_times(light, lights.sun, facing * lit)
                r, g, b = r * material[0], g * material[1], b * material[2]

                first = int(material[TEXTURE])
                if first >= 0:
                    level = surfaces.mip_levels[first]
                    across = _texture_step(
                        triangle, corners, level, vector_at(block, 3), second, third
                    )
                    down = _texture_step(
                        triangle, corners, level, vector_at(block, 6), second, third
                    )
                    footprint = largest(most(across, down) * distance * distance)
                    u, v = (
                        _blend(corners, UV, second, third),
                        _blend(corners, UV + 1, second, third),
                    )
                    texel = sample(surfaces.texels, surfaces.mip_levels, first, u, v, footprint)
                    r, g, b = r * texel[0], g * texel[1], b * texel[2]

                if material[SPECULAR] > 0 and bits(lit > 0.0):
                    halfway = unit(minus(lights.to_sun, unit(ray)))
                    gloss = power(clamp(dot(normal, halfway), 1e-6, 1.0), material[SHININESS])
                    gloss *= lit * least(facing * 8.0, 1.0)  # Fades out towards the dark side.
                    r, g, b = plus_times((r, g, b), lights.sun, gloss * material[SPECULAR])

                red, green, blue = plus_times((red, green, blue), (r, g, b), share)
                open_sky -= share
            red, green, blue = plus_times((red, green, blue), lights.sky, open_sky)
            store_block(red, radiance, 0, row * BLOCK, column * BLOCK)
            store_block(green, radiance, 1, row * BLOCK, column * BLOCK)
            store_block(blue, radiance, 2, row * BLOCK, column * BLOCK)
