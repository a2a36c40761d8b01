"""The sun's shadow map, fitted to what the camera sees.

Frame S has z towards the sun and its origin among the nearest visible surfaces. Texels are
finest there and double in size with each doubling of distance along x or y, as pixels do with
range, so one map serves a part at arm's length and the apron behind it.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.pose import pose
from .compiling import Buffer, inlined, kernel, scratch
from .lanes import (
    LANES,
    Lanes,
    bits,
    floor,
    fma,
    gather_pairs,
    lane_numbers,
    least,
    load,
    lowest_bit,
    magnitude,
    most,
    reinterpret,
    spread,
    store,
    truncate,
    where,
    with_sign,
)
from .rays import RayGrid, block_rays
from .scene import Scene
from .triangles import PLANE
from .vectors import (
    OCTAVE_BITS,
    ONE_BITS,
    Vector,
    clamp,
    cross,
    dot,
    load_vector,
    minus,
    mix,
    plus_times,
    rotated,
    times,
    transformed,
    vector_at,
)
from .visibility import Fragments

# The finest texels are between these sizes, in pixels at the range of the origin.
_FINE_TEXEL_PX, _COARSE_TEXEL_PX = 0.5, 1.5
# In focal lengths: the side of map that is worth drawing, and the most that is allowed.
_USUAL_SIDE, _LARGEST_SIDE = 1.2, 3.0
_MAX_SIDE = 4096
_MAX_SLOPE = 12.0
_FAR = 1e30


class ShadowMap(NamedTuple):
    heights: Buffer  # The greatest z of any caster. Empty when nothing casts a shadow.
    X_SC: Buffer  # S is scaled so that the finest texels reach to x, y = 1.
    warp: Buffer  # The column and row of the origin, and the texels in each doubling.


NO_SHADOWS = ShadowMap(*(np.zeros(shape, np.float32) for shape in ((0, 0), (4, 4), 3)))


def cast_shadows(
    scene: Scene,
    X_CI: Array,
    R_SC: Array,
    grid: RayGrid,
    focal_px: float,
    triangles: Buffer,
    fragments: Fragments,
) -> ShadowMap:
    survey = scratch("survey", (11, LANES))
    _survey(grid.blocks, grid.samples[0], triangles, fragments, R_SC.astype(np.float32), survey)
    weight, *weighted = survey[6:].sum(axis=1, dtype=float)
    if not (weight > 0 and scene.casts_shadow.any()):
        return NO_SHADOWS
    origin, scale = np.array(weighted[:3]) / weight, 2 * weight / weighted[3]
    X_SC = pose(-scale * origin, scale * R_SC)
    low, high = ((ends - origin) * scale for ends in (survey[:3].min(1), survey[3:6].max(1)))
    border = 0.05 + 0.03 * np.maximum(np.abs(low), np.abs(high))  # For samples past the first.
    low, high = low - border, high + border

    X_SI = X_SC @ X_CI
    centres, radii = scene.bounds(X_SI)
    starts, ends = centres - scale * radii[:, None], centres + scale * radii[:, None]
    overlaps = (ends > low).all(axis=1) & (starts < high)[:, :2].all(axis=1)
    casters = np.flatnonzero(scene.casts_shadow & overlaps)
    if not casters.size:
        return NO_SHADOWS
    box = np.array(
        [np.maximum(low, starts[casters].min(0)), np.minimum(high, ends[casters].max(0))]
    )
    mantissa, exponent = np.frexp(1 + np.abs(box[:, :2]))
    first, last = np.copysign(exponent + 2 * mantissa - 2, box[:, :2])  # As `_to_texels` does.
    usual = _USUAL_SIDE / np.sqrt((last - first).prod() + 1e-12)
    wanted = focal_px * np.clip(usual, 0.5 / _COARSE_TEXEL_PX, 0.5 / _FINE_TEXEL_PX)
    density = min(wanted, min(_LARGEST_SIDE * focal_px, _MAX_SIDE) * usual / _USUAL_SIDE)
    width, height = ((last - first) * density).astype(int) + 3
    heights = scratch("heights", (height, -(-width // LANES) * LANES))
    heights.fill(-_FAR)
    warp = np.array((*(0.5 - first * density), density), np.float32)
    shadows = ShadowMap(heights, X_SC.astype(np.float32), warp)
    work = (
        scratch("casters", (13, LANES)),
        scratch("caster spans", (4, LANES), np.int32),
        scratch("column places", heights.shape[1:]),
    )
    _draw(casters, scene.first_chunks, scene.corners, X_SI.astype(np.float32), shadows, *work)
    return shadows


@kernel
def _survey(
    blocks: Buffer,
    sample: Buffer,
    triangles: Buffer,
    fragments: Fragments,
    R_SC: Buffer,
    survey: Buffer,
) -> None:
    """The bounds of the visible points, then sums of 1, position and range that favour the near."""
    low = (spread(_FAR), spread(_FAR), spread(_FAR))
    high, moment = times(low, -1.0), times(low, 0.0)
    weights = ranges = spread(0.0)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            ray = block_rays(blocks[row, column], sample[0], sample[1])
            ray_S = rotated(R_SC, ray)
            for n in range(fragments.spans[row, column, 0], fragments.spans[row, column, 1]):
                nearness = dot(vector_at(triangles[fragments.triangles[n]], PLANE), ray)
                seen = (load(fragments.coverage, n) & 1 > 0) & (nearness > 1e-4)
                x, y, z = times(ray_S, where(seen, 1.0 / nearness, np.nan))
                low = least(x, low[0]), least(y, low[1]), least(z, low[2])
                high = most(x, high[0]), most(y, high[1]), most(z, high[2])
                weighted_range = where(seen, nearness * nearness, 0.0)
                weights = fma(weighted_range, nearness, weights)
                moment, ranges = plus_times(moment, ray_S, weighted_range), ranges + weighted_range
    for n, lanes in enumerate((*low, *high, weights, *moment, ranges)):
        store(lanes, survey, n)


@inlined
def _to_texels(position: Lanes, origin: float, density: float) -> Lanes:
    """A float's bits are a logarithm that is linear within each doubling."""
    octaves = reinterpret(magnitude(position) + 1.0) - ONE_BITS
    return fma(with_sign(octaves, position), density * np.float32(1 / OCTAVE_BITS), origin)


@inlined
def _from_texels(texel: Lanes, origin: float, density: float) -> Lanes:
    octaves = (texel - origin) * (np.float32(OCTAVE_BITS) / density)
    size = truncate(least(magnitude(octaves), 100.0 * OCTAVE_BITS))
    return with_sign(reinterpret(size + ONE_BITS) - 1.0, octaves)


@inlined
def _texel_range(
    low: Lanes, high: Lanes, origin: float, density: float, size: int
) -> tuple[Lanes, Lanes]:
    """The first texel between two positions, and the one past the last."""
    first = 0.0 - floor(1e-3 - _to_texels(low, origin, density))
    end = floor(_to_texels(high, origin, density) + 1.001)
    return truncate(clamp(first, 0.0, size * 1.0)), truncate(clamp(end, 0.0, size * 1.0))


@inlined
def _by_y(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    swap = b[1] < a[1]
    lower = where(swap, b[0], a[0]), where(swap, b[1], a[1]), where(swap, b[2], a[2])
    return lower, (where(swap, a[0], b[0]), where(swap, a[1], b[1]), where(swap, a[2], b[2]))


@inlined
def _slope(a: Vector, b: Vector) -> Lanes:
    return (b[0] - a[0]) / most(b[1] - a[1], 1e-12)


@kernel
def _draw(
    casters: Buffer,
    first_chunks: Buffer,
    corners: Buffer,
    X_SI: Buffer,
    shadows: ShadowMap,
    staged: Buffer,
    spans: Buffer,
    xs: Buffer,
) -> None:
    """Both sides of every triangle, since a sheet casts a shadow whichever way it faces."""
    (rows, columns), (column_0, row_0, density) = shadows.heights.shape, vector_at(shadows.warp, 0)
    for column in range(0, columns, LANES):
        store(_from_texels(lane_numbers() + column, column_0, density), xs, column)
    for item in casters:
        for chunk in range(first_chunks[item], first_chunks[item + 1]):
            a = transformed(X_SI[item], load_vector(corners, chunk, 0))
            b = transformed(X_SI[item], load_vector(corners, chunk, 3))
            c = transformed(X_SI[item], load_vector(corners, chunk, 6))
            a, b = _by_y(a, b)
            b, c = _by_y(b, c)
            a, b = _by_y(a, b)
            top, bottom = _texel_range(a[1], c[1], row_0, density, rows)
            x_low, x_high = least(least(a[0], b[0]), c[0]), most(most(a[0], b[0]), c[0])
            left, right = _texel_range(x_low, x_high, column_0, density, columns)
            nx, ny, nz = cross(minus(b, a), minus(c, a))
            kept = bits((top < bottom) & (left < right) & (magnitude(nz) > 0.0))
            if not kept:
                continue
            slopes = _slope(a, c), _slope(a, b), _slope(b, c), nx / nz, ny / nz
            for n, lanes in enumerate((*a, b[0], b[1], *slopes, most(most(a[2], b[2]), c[2]))):
                store(lanes, staged, n)
            store(top, spans, 0)
            store(bottom, spans, 1)
            while kept:
                _fill(shadows, staged, spans, xs, lowest_bit(kept))
                kept &= kept - 1


@inlined
def _fill(shadows: ShadowMap, staged: Buffer, spans: Buffer, xs: Buffer, lane: int) -> None:
    """One staged triangle, finding the spans of 16 rows at a time."""
    heights, (column_0, row_0, density) = shadows.heights, vector_at(shadows.warp, 0)
    ax, ay, az, bx, by = (
        staged[0, lane],
        staged[1, lane],
        staged[2, lane],
        staged[3, lane],
        staged[4, lane],
    )
    slope_ac, slope_ab, slope_bc = staged[5, lane], staged[6, lane], staged[7, lane]
    fall_x, fall_y, summit = staged[8, lane], staged[9, lane], staged[10, lane]
    bottom = spans[1, lane]
    for top in range(spans[0, lane], bottom, LANES):
        row_numbers = lane_numbers() + top
        y = most(_from_texels(row_numbers, row_0, density), ay)
        long = fma(y - ay, slope_ac, ax)
        short = where(y < by, fma(y - ay, slope_ab, ax), fma(y - by, slope_bc, bx))
        left, right = _texel_range(
            least(long, short), most(long, short), column_0, density, heights.shape[1]
        )
        store(left, spans, 2)
        store(right, spans, 3)
        store(fma(ay - y, fall_y, az), staged, 11)
        rows = bits((left < right) & (row_numbers < bottom))
        while rows:
            n = lowest_bit(rows)
            rows &= rows - 1
            start, end, at_ax = spans[2, n], spans[3, n], staged[11, n]
            for column in range(start & -LANES, end, LANES):
                numbers = lane_numbers() + column
                z = least(fma(ax - load(xs, column), fall_x, at_ax), summit)
                z = where((numbers >= start) & (numbers < end), z, -_FAR)
                store(most(z, load(heights, top + n, column)), heights, top + n, column)


@inlined
def locate_in_map(shadows: ShadowMap, p_C: Vector, plane: Vector) -> tuple[Lanes, Vector]:
    """For points on planes: the offsets of the 2 x 2 texels round them, and `sunlit`'s probe."""
    (rows, columns), (column_0, row_0, density) = shadows.heights.shape, vector_at(shadows.warp, 0)
    x, y, z = transformed(shadows.X_SC, p_C)
    u, v = _to_texels(x, column_0, density), _to_texels(y, row_0, density)
    column, row = clamp(floor(u), 0.0, columns - 2), clamp(floor(v), 0.0, rows - 2)
    right, down = u - column, v - row
    mapped = (least(right, down) >= 0.0) & (most(right, down) <= 1.0)
    # Lift the point by as much as its own plane can rise within a texel, and half a texel more.
    nx, ny, nz = rotated(shadows.X_SC, plane)
    run = 1.0 / magnitude(nz)
    lift_x = (least(magnitude(nx) * run, _MAX_SLOPE) + 0.5) * (magnitude(x) + 1.0)
    lift_y = (least(magnitude(ny) * run, _MAX_SLOPE) + 0.5) * (magnitude(y) + 1.0)
    z = where(mapped, fma(lift_x + lift_y, np.float32(1) / density, z), _FAR)
    return truncate(row) * columns + truncate(column), (right, down, z)


@inlined
def sunlit(shadows: ShadowMap, offsets: Buffer, probe: Vector) -> Lanes:
    """The share of the sun that reaches points, filtered over 2 x 2 texels."""
    right, down, z = probe
    a, b = gather_pairs(shadows.heights, offsets)
    c, d = gather_pairs(shadows.heights[1:], offsets)
    upper = where(a > z, 1.0 - right, 0.0) + where(b > z, right, 0.0)
    lower = where(c > z, 1.0 - right, 0.0) + where(d > z, right, 0.0)
    return 1.0 - mix(upper, lower, down)
