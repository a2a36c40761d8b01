"""Finds which triangle each sample sees, by passing triangles down the tree of rays."""

from typing import NamedTuple

import numpy as np

from .compiling import Buffer, inlined, kernel, scratch
from .lanes import (
    LANES,
    Lanes,
    bits,
    fma,
    gather_pairs,
    least,
    load,
    lowest_bit,
    most,
    spread,
    store,
    store_block,
    where,
)
from .rays import BLOCK, RayGrid, block_rays
from .triangles import BALL, EDGE_0, EDGE_1, EDGE_2, INSTANCE, PLANE, RADIUS, STEEPNESS
from .vectors import Vector, dot, load_vector, minus, vector_at

NEAR_M = 0.005  # Nothing closer to the camera is drawn.
CENTRE = np.zeros((1, 2), np.float32)
# One sample in each eighth of the pixel across and down, with their mean at its centre.
EIGHT_ROOKS = (
    np.array([(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)], np.float32)
    / 16
)


class Fragments(NamedTuple):
    """A fragment is what shows of one triangle in one block."""

    spans: Buffer  # (rows, columns, 2): each block's first fragment, and the one past its last.
    triangles: Buffer
    coverage: Buffer  # (fragments, 16): per pixel, a bit for each sample.


class _Workspace(NamedTuple):
    candidates: Buffer  # (level, child, n): the triangles that may show in a child.
    counts: Buffer  # (level, child)
    filled: Buffer  # (level,): a bit for each child that some triangle covers whole.
    touched: Buffer  # Per candidate of the node being split, a bit for each child.
    pending: Buffer  # (n, 3): the level, column and row of nodes yet to visit.
    winners: Buffer  # (sample, 16)


def find_fragments(
    grid: RayGrid, triangles: Buffer, origins: Buffer, samples: Buffer, geometry: bool
) -> tuple[Fragments, Buffer, Buffer]:
    """Also, if `geometry`, the depth and instance at pixel centres, padded to whole blocks."""
    rows, columns, _ = grid.blocks.shape
    shape = (rows * BLOCK, columns * BLOCK) if geometry else (0, 0)
    depth, mask = scratch("depth", shape), scratch("mask", shape, np.int32)
    levels = len(grid.levels) + 1
    work = _Workspace(
        scratch("candidates", (levels, LANES, len(triangles)), np.int32),
        scratch("counts", (levels, LANES), np.int32),
        scratch("filled", (levels,), np.int32),
        scratch("touched", (len(triangles),), np.int32),
        scratch("pending", (levels * LANES, 3), np.int32),
        scratch("winners", (len(samples), LANES), np.int32),
    )
    capacity = 4 * (rows * columns + len(triangles))
    while True:
        fragments = Fragments(
            scratch("spans", (rows, columns, 2), np.int32),
            scratch("fragment triangles", (capacity,), np.int32),
            scratch("coverage", (capacity, LANES), np.uint8),
        )
        rays = grid.blocks, grid.tree, grid.levels, samples
        count = _descend(*rays, triangles, origins, work, fragments, depth, mask)
        if count < capacity:
            return fragments, depth, mask
        capacity = count + 1


@inlined
def _inside(triangle: Buffer, ray: Vector) -> Lanes:
    """The distance within the nearest of the three edge planes."""
    first, second = dot(vector_at(triangle, EDGE_0), ray), dot(vector_at(triangle, EDGE_1), ray)
    return least(least(first, second), dot(vector_at(triangle, EDGE_2), ray))


@inlined
def _split(
    tree: Buffer, node: int, triangles: Buffer, given: Buffer, work: _Workspace, level: int
) -> int:
    """Shares triangles among a node's children, less those hidden. Returns the real children."""
    centre, radius = load_vector(tree, node, 0), load(tree, node, 3)
    hidden_below = spread(0.0)  # In nearness, which is 1 / range.
    for n in range(len(given)):
        triangle = triangles[given[n]]
        inside, apart = _inside(triangle, centre), minus(centre, vector_at(triangle, BALL))
        reach = radius + triangle[RADIUS]
        work.touched[n] = bits((inside + radius >= 0.0) & (dot(apart, apart) <= reach * reach))
        nearness, slack = dot(vector_at(triangle, PLANE), centre), radius * triangle[STEEPNESS]
        covers = (inside > radius) & (nearness + slack < 0.9 / NEAR_M)
        hidden_below = most(where(covers, nearness - slack, 0.0), hidden_below)
    work.filled[level] = bits(hidden_below > 0.0)
    store(0, work.counts, level)
    counts, candidates = work.counts[level], work.candidates[level]
    for n in range(len(given)):
        triangle = triangles[given[n]]
        nearest = fma(radius, triangle[STEEPNESS], dot(vector_at(triangle, PLANE), centre))
        children = work.touched[n] & bits(nearest >= hidden_below)
        while children:
            child = lowest_bit(children)
            children &= children - 1
            candidates[child, np.uint32(counts[child])] = given[n]
            counts[child] += 1
    real: int = bits(radius > 0.0)
    return real


@inlined
def _nearest(triangles: Buffer, given: Buffer, ray: Vector) -> tuple[Lanes, Lanes]:
    """The triangle that each ray meets first, or -1, and its nearness."""
    winner, best = spread(-1), spread(0.0)
    for n in range(len(given)):
        triangle = triangles[np.uint32(given[n])]
        nearness = dot(vector_at(triangle, PLANE), ray)
        wins = (_inside(triangle, ray) >= 0.0) & (nearness < 1 / NEAR_M) & (nearness > best)
        winner, best = where(wins, given[n], winner), where(wins, nearness, best)
    return winner, best


@inlined
def _add(fragments: Fragments, count: int, triangle: int, coverage: Lanes) -> int:
    """Keeps counting when full, so that the caller learns how much room it needs."""
    slot = min(count, len(fragments.triangles) - 1)
    fragments.triangles[slot] = triangle
    store(coverage, fragments.coverage, slot)
    return count + (1 if bits(coverage > 0) else 0)


@kernel
def _descend(
    blocks: Buffer,
    tree: Buffer,
    levels: Buffer,
    samples: Buffer,
    triangles: Buffer,
    origins: Buffer,
    work: _Workspace,
    fragments: Fragments,
    depth: Buffer,
    mask: Buffer,
) -> int:
    top, pending, winners = len(levels), work.pending, work.winners
    for n in range(len(triangles)):
        work.candidates[top, 0, n] = n
    work.counts[top, 0] = len(triangles)
    pending[0, 0], pending[0, 1], pending[0, 2] = top - 1, 0, 0
    waiting, count = 1, 0
    while waiting:
        waiting -= 1
        level, x, y = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        child = (y & 3) * 4 + (x & 3)
        given = work.candidates[level + 1, child][: work.counts[level + 1, child]]
        node = levels[level, 0] + y * levels[level, 1] + x
        children = _split(tree, node, triangles, given, work, level)
        while children:
            child = lowest_bit(children)
            children &= children - 1
            column, row = 4 * x + (child & 3), 4 * y + (child >> 2)
            if level:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = (
                    level - 1,
                    column,
                    row,
                )
                waiting += 1
                continue
            block, given = blocks[row, column], work.candidates[0, child][: work.counts[0, child]]
            fragments.spans[row, column, 0] = count
            if len(given) == 1 and work.filled[0] >> child & 1:
                count = _add(fragments, count, given[0], spread((1 << len(samples)) - 1))
            elif len(given):
                for s in range(len(samples)):
                    ray = block_rays(block, samples[s, 0], samples[s, 1])
                    store(_nearest(triangles, given, ray)[0], winners, s)
                for n in range(len(given)):
                    coverage = spread(0)
                    for s in range(len(samples)):
                        coverage |= where(load(winners, s) == given[n], 1 << s, 0)
                    count = _add(fragments, count, given[n], coverage)
            fragments.spans[row, column, 1] = count
            if depth.size:
                ray = block_rays(block, np.float32(0), np.float32(0))
                winner, nearness = _nearest(triangles, given, ray)
                instance = winner
                if len(given):
                    instance = gather_pairs(origins, most(winner, 0) * 3 + (INSTANCE - 1))[1]
                top_row, left = row * BLOCK, column * BLOCK
                store_block(where(winner < 0, 0.0, ray[2] / nearness), depth, top_row, left)
                store_block(where(winner < 0, -1, instance), mask, top_row, left)
    return count
