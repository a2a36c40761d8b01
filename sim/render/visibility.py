"""Finds which triangle each sample sees, by passing triangles down the tree of rays."""

from typing import NamedTuple

import numpy as np

from .compiling import Buffer, inlined, kernel, scratch, unsigned
from .lanes import (
    LANES,
    Lanes,
    bits,
    fma,
    least,
    load,
    lowest_bit,
    most,
    prefetch,
    spread,
    store,
    store_block,
    where,
)
from .rays import BLOCK, RayGrid, block_rays
from .triangles import BALL, EDGE_0, EDGE_1, EDGE_2, INSTANCE, PLANE, RADIUS, STEEPNESS
from .vectors import Vector, dot, load_vector, minus, vector_at

NEAR_M = 0.005  # Nothing closer to the camera is drawn.
WHOLE = 2  # The triangle that alone covers a block, or -1.
_WORD = 32
CENTRE = np.zeros((1, 2), np.float32)
# One sample in each eighth of the pixel across and down, with their mean at its centre.
EIGHT_ROOKS = (
    np.array([(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)], np.float32)
    / 16
)


class Fragments(NamedTuple):
    """A fragment is what shows of one triangle in one block. Whole blocks may share one."""

    # (rows, columns, 3): each block's first fragment, the one past its last, and its `WHOLE`.
    spans: Buffer
    triangles: Buffer
    coverage: Buffer  # (fragments, 16): per pixel, a bit for each sample.


class _Workspace(NamedTuple):
    candidates: Buffer  # (level, n): the triangles that may show in the level's current node.
    counts: Buffer  # (level,): how many they are.
    members: Buffer  # (level, n / 32, child): a bit for each candidate that may show in the child.
    pending: Buffer  # (n, 3): the level, column and row of nodes yet to visit.
    winners: Buffer  # (sample, 16)


def find_fragments(
    grid: RayGrid, triangles: Buffer, origins: Buffer, geometry: bool
) -> tuple[Fragments, Buffer, Buffer]:
    """Also, if `geometry`, the depth and instance at pixel centres, padded to whole blocks."""
    rows, columns, _ = grid.blocks.shape
    shape = (rows * BLOCK, columns * BLOCK) if geometry else (0, 0)
    depth, mask = np.empty(shape, np.float32), np.empty(shape, np.int32)
    # Rounded up, so that few frames need their memory shaped afresh.
    levels, most_triangles = len(grid.levels) + 1, 1 << len(triangles).bit_length()
    work = _Workspace(
        scratch("candidates", (levels, most_triangles), np.int32),
        scratch("counts", (levels,), np.int32),
        scratch("members", (levels, most_triangles // _WORD + 1, LANES), np.int32),
        scratch("pending", (levels * LANES, 3), np.int32),
        scratch("winners", (len(grid.samples), LANES), np.int32),
    )
    capacity = 4 * (rows * columns + most_triangles)
    while True:
        fragments = Fragments(
            scratch("spans", (rows, columns, 3), np.int32),
            scratch("fragment triangles", (capacity,), np.int32),
            scratch("coverage", (capacity, LANES), np.uint8),
        )
        rays = grid.blocks, grid.tree, grid.levels, grid.samples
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
def _split(tree: Buffer, node: int, triangles: Buffer, given: Buffer, members: Buffer) -> int:
    """Shares triangles among a node's children, less those that another hides.

    Returns a bit for each child that some triangle covers whole.
    """
    centre, radius = load_vector(tree, node, 0), load(tree, node, 3)
    hidden_below = spread(0.0)  # In nearness, which is 1 / range.
    for start in range(0, len(given), _WORD):
        word, bit = spread(0), spread(1)
        for index in given[start : start + _WORD]:
            triangle = triangles[unsigned(index)]
            inside, apart = _inside(triangle, centre), minus(centre, vector_at(triangle, BALL))
            reach = radius + triangle[RADIUS]
            touches = (inside >= 0.0 - radius) & (dot(apart, apart) <= reach * reach)
            word, bit = where(touches, word | bit, word), bit + bit
            if bits(inside > radius):
                nearness = dot(vector_at(triangle, PLANE), centre)
                slack = radius * triangle[STEEPNESS]
                covers = (inside > radius) & (nearness + slack < 0.9 / NEAR_M)
                hidden_below = most(where(covers, nearness - slack, 0.0), hidden_below)
        store(word, members, start // _WORD)
    covered: int = bits(hidden_below > 0.0)
    if covered:
        for start in range(0, len(given), _WORD):
            word, bit = load(members, start // _WORD), spread(1)
            for index in given[start : start + _WORD]:
                triangle = triangles[unsigned(index)]
                nearness = fma(radius, triangle[STEEPNESS], dot(vector_at(triangle, PLANE), centre))
                word, bit = where(nearness < hidden_below, word & (bit ^ -1), word), bit + bit
            store(word, members, start // _WORD)
    return covered


@inlined
def _inherit(work: _Workspace, level: int, child: int) -> int:
    """A child's share of its parent's candidates. Blocks are level 0."""
    source, own, count = work.candidates[level + 1], work.candidates[level], 0
    for start in range(0, work.counts[level + 1], _WORD):
        word = np.int64(unsigned(work.members[level + 1, start // _WORD, child]))
        while word:
            own[np.uint64(count)] = source[np.uint64(start + lowest_bit(word))]
            word &= word - 1
            count += 1
    work.counts[level] = count
    return count


@inlined
def _nearest(triangles: Buffer, given: Buffer, ray: Vector) -> tuple[Lanes, Lanes]:
    """The triangle that each ray meets first, or -1, and its nearness."""
    winner, best = spread(-1), spread(0.0)
    for index in given:
        triangle = triangles[unsigned(index)]
        nearness = dot(vector_at(triangle, PLANE), ray)
        meets = (_inside(triangle, ray) >= 0.0) & (nearness < 1 / NEAR_M)
        nearness = where(meets, nearness, 0.0)
        winner, best = where(nearness > best, index, winner), most(nearness, best)
    return winner, best


@inlined
def _add(fragments: Fragments, count: int, triangle: int, coverage: Lanes) -> int:
    """Keeps counting when full, so that the caller learns how much room it needs."""
    slot = np.uint64(min(count, len(fragments.triangles) - 1))
    fragments.triangles[slot] = triangle
    store(coverage, fragments.coverage, slot)
    return count + (1 if bits(coverage > 0) else 0)


@inlined
def _resolve(
    block: Buffer,
    samples: Buffer,
    triangles: Buffer,
    given: Buffer,
    winners: Buffer,
    fragments: Fragments,
    count: int,
) -> int:
    """Adds the fragments of a block that takes several samples a pixel."""
    for s in range(len(samples)):
        ray = block_rays(block, samples[s, 0], samples[s, 1])
        store(_nearest(triangles, given, ray)[0], winners, s)
    for index in given:
        coverage = spread(0)
        for s in range(len(EIGHT_ROOKS)):
            coverage |= where(load(winners, s) == index, 1 << s, 0)
        count = _add(fragments, count, index, coverage)
    return count


@inlined
def _fetch_ahead(
    blocks: Buffer, spans: Buffer, depth: Buffer, mask: Buffer, left: int, top: int
) -> None:
    """Prefetches what 4 x 4 blocks will read and write."""
    for row in range(top, top + 4):
        prefetch(spans, row, left)
        for column in range(left, left + 4):
            prefetch(blocks, row, column, 4)
    if depth.size:
        for y in range(top * BLOCK, (top + 4) * BLOCK):
            prefetch(depth, y, (left + 2) * BLOCK)
            prefetch(mask, y, (left + 2) * BLOCK)


@inlined
def _store_geometry(
    depth: Buffer, mask: Buffer, row: int, column: int, z: Lanes, instance: Lanes
) -> None:
    store_block(z, depth, row * BLOCK, column * BLOCK)
    store_block(instance, mask, row * BLOCK, column * BLOCK)


@inlined
def _cover(
    blocks: Buffer,
    row: int,
    column: int,
    index: int,
    shared: int,
    triangles: Buffer,
    origins: Buffer,
    fragments: Fragments,
    depth: Buffer,
    mask: Buffer,
) -> None:
    """Gives a whole block to one triangle, whose fragment is `shared`."""
    span = fragments.spans[row, column]
    span[0], span[1], span[WHOLE] = shared, shared + 1, index
    if depth.size:
        ray = block_rays(blocks[row, column], np.float32(0), np.float32(0))
        z = ray[2] / dot(vector_at(triangles[unsigned(index)], PLANE), ray)
        _store_geometry(depth, mask, row, column, z, spread(origins[unsigned(index), INSTANCE]))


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
    top, pending = len(levels), work.pending
    for n in range(len(triangles)):
        work.candidates[top, n] = n
    work.counts[top] = len(triangles)
    pending[0, 0], pending[0, 1], pending[0, 2] = top, 0, 0
    waiting, count, every_sample = 1, 0, spread((1 << len(samples)) - 1)
    while waiting:
        waiting -= 1
        level, x, y = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if level == 1:
            _fetch_ahead(blocks, fragments.spans, depth, mask, 4 * x, 4 * y)
        if level < top:
            _inherit(work, level, (y & 3) * 4 + (x & 3))
        given = work.candidates[level][: work.counts[level]]
        node = levels[level - 1, 0] + y * levels[level - 1, 1] + x
        covered = _split(tree, node, triangles, given, work.members[level])
        children = bits(load(tree, node, 3) > 0.0)
        if level == 1 and len(given) == 1 and covered == 2**LANES - 1:
            shared, count = count, _add(fragments, count, given[0], every_sample)
            for row in range(unsigned(4 * y), unsigned(4 * y + 4)):
                for column in range(unsigned(4 * x), unsigned(4 * x + 4)):
                    _cover(
                        blocks,
                        row,
                        column,
                        given[0],
                        shared,
                        triangles,
                        origins,
                        fragments,
                        depth,
                        mask,
                    )
            continue
        while children:
            child = lowest_bit(children)
            children &= children - 1
            column, row = unsigned(4 * x + (child & 3)), unsigned(4 * y + (child >> 2))
            if level > 1:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = (
                    level - 1,
                    column,
                    row,
                )
                waiting += 1
                for part in range(4):
                    prefetch(tree, levels[level - 2, 0] + row * levels[level - 2, 1] + column, part)
                continue
            block, given = blocks[row, column], work.candidates[0][: _inherit(work, 0, child)]
            if len(given) == 1 and covered >> child & 1:
                _cover(
                    blocks, row, column, given[0], count, triangles, origins, fragments, depth, mask
                )
                count = _add(fragments, count, given[0], every_sample)
                continue
            winner, nearness = spread(-1), spread(0.0)
            ray, span = (
                block_rays(block, np.float32(0), np.float32(0)),
                fragments.spans[row, column],
            )
            if depth.size or len(samples) == 1:
                winner, nearness = _nearest(triangles, given, ray)
            span[0], span[WHOLE] = count, -1
            if len(samples) == 1:
                for index in given:
                    count = _add(fragments, count, index, where(winner == index, 1, 0))
            elif len(given):
                count = _resolve(block, samples, triangles, given, work.winners, fragments, count)
            span[1] = count
            if depth.size:
                instance = spread(-1)
                for index in given:
                    instance = where(winner == index, origins[unsigned(index), INSTANCE], instance)
                z = where(winner < 0, 0.0, ray[2] / nearness)
                _store_geometry(depth, mask, row, column, z, instance)
    return count
