"""From the brick network's outputs to a map of numbered bricks.

Pixels are joined across their least likely joints first, which gives fragments. Those are then
joined by the mean over each whole border, so a gap in a faint joint does not fuse two bricks.

A brick that lies across the plate below it looks, along that edge, just like that plate's margin.
So plates are fragments of their own, whose borders count only where no other border says anything.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from ...core.compiled import compiled, inlined
from ..crops import Tensor
from .layout import BRICK, COLOR_STRIDE, JOINT_BELOW, JOINT_RIGHT, PLATE

type Numbers = NDArray[np.uint8]  # Per pixel: 0, or its brick's number from 1.
type Flags = NDArray[np.bool_]
type Integers = NDArray[np.int32]

SMALLEST_PX = 24
# The columns of a table of bricks. All but the box, whose ends are included, are sums over pixels.
AREA, PLATE_AREA, SUM_X, SUM_Y, SURE_AREA, COLOR, BOX, _COLUMNS = 0, 1, 2, 3, 4, 5, 8, 12

_NO_JOINT, _CORE, _SURE = -4.0, -2.0, 2.0  # Logits.
_CORE_PX, _MOST_FRAGMENTS, _MOST_BRICKS = 24, 300, 255
_JOINT = 0.22  # The mean likelihood along a border from which it parts two bricks.
_PLATE_BORDER = 0.01  # The weight of a plate's border.


def decode(masks: Tensor, colors: Tensor, height: int, width: int) -> tuple[Numbers, Flags, Array]:
    """Of an image of that size: the numbers, the plates, and a row for each number from 1."""
    patches, parents, sizes, plated, pairs, logits = _patches(masks, height, width, _NO_JOINT)
    order = np.argsort(logits, kind="stable")
    _grow_fragments(parents, sizes, pairs, logits, order, _CORE, _CORE_PX)
    _join_fragments(parents, sizes, plated, pairs, logits, _JOINT)
    return _numbered(masks, colors, patches, parents, sizes)


@inlined
def _at(masks: Tensor, plane: int, y: int, x: int) -> float:
    return float(masks[plane + 2 * (y & 1) + (x & 1), y >> 1, x >> 1])


@inlined
def _root(parents: Integers, patch: int) -> int:
    while parents[patch] != patch:
        parents[patch] = parents[parents[patch]]
        patch = parents[patch]
    return patch


@inlined
def _join(parents: Integers, sizes: Integers, first: int, second: int) -> None:
    """Of two roots."""
    if first != second:
        parents[second] = first
        sizes[first] += sizes[second]
        sizes[second] = 0


@compiled
def _patches(
    masks: Tensor, height: int, width: int, no_joint: float
) -> tuple[Integers, Integers, Integers, Integers, Integers, Tensor]:
    """Joins the pixels that surely belong together.

    Returns each pixel's patch, or 0; the patches' forest and its roots' sizes; by how many each
    patch's pixels on a plate outnumber the rest; and for each doubt, its two patches and its logit.
    """
    most = height * width + 1
    patches = np.zeros((height, width), np.int32)
    parents, sizes, plated = (
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
    )
    pairs, logits = np.empty((2 * most, 2), np.int32), np.empty(2 * most, np.float32)
    parents[0], sizes[0], plated[0], count, doubts = 0, 0, 0, 1, 0
    for y in range(height):
        for x in range(width):
            if _at(masks, BRICK, y, x) <= 0:
                continue
            left, up = patches[y, x - 1] if x > 0 else 0, patches[y - 1, x] if y > 0 else 0
            across = _at(masks, JOINT_RIGHT, y, x - 1) if left > 0 else math.inf
            down = _at(masks, JOINT_BELOW, y - 1, x) if up > 0 else math.inf
            plate = _at(masks, PLATE, y, x) > 0
            if left > 0 and plate != (_at(masks, PLATE, y, x - 1) > 0):
                across = max(across, no_joint)
            if up > 0 and plate != (_at(masks, PLATE, y - 1, x) > 0):
                down = max(down, no_joint)
            if max(across, down) < no_joint or (
                min(across, down) < no_joint and min(left, up) == 0
            ):
                own = _root(parents, max(left, up))
                if left != up and min(left, up) > 0:
                    _join(parents, sizes, own, _root(parents, min(left, up)))
            else:
                own, count = count, count + 1
                parents[own], sizes[own], plated[own] = own, 0, 0
                for other, logit in ((left, across), (up, down)):
                    if other > 0:
                        pairs[doubts, 0], pairs[doubts, 1], logits[doubts] = own, other, logit
                        doubts += 1
            patches[y, x] = own
            sizes[own] += 1
            plated[own] += 1 if plate else -1
    return patches, parents[:count], sizes[:count], plated[:count], pairs[:doubts], logits[:doubts]


@compiled
def _grow_fragments(
    parents: Integers,
    sizes: Integers,
    pairs: Integers,
    logits: Tensor,
    order: NDArray[np.intp],
    core_logit: float,
    core_px: int,
) -> None:
    """A watershed: each patch with no core joins the neighbour that it is least parted from."""
    cores = sizes.copy()
    for doubt in order:
        first, second = _root(parents, pairs[doubt, 0]), _root(parents, pairs[doubt, 1])
        if first != second and min(cores[first], cores[second]) < core_px:
            _join(parents, sizes, first, second)
            inside = logits[doubt] < core_logit
            cores[first] = (
                cores[first] + cores[second] if inside else max(cores[first], cores[second])
            )


@compiled
def _join_fragments(
    parents: Integers,
    sizes: Integers,
    plated: Integers,
    pairs: Integers,
    logits: Tensor,
    joint: float,
) -> None:
    """Average linkage, until every border that is left is a joint."""
    places, roots, count = np.full(len(parents), -1), np.zeros(_MOST_FRAGMENTS, np.int64), 0
    for patch in range(len(parents)):
        if sizes[patch] > 4 and count < _MOST_FRAGMENTS:
            places[patch], roots[count], count = count, patch, count + 1
    plates = np.zeros(count + 1)
    for patch in range(len(parents)):
        plates[places[_root(parents, patch)]] += plated[patch]
    lengths, sums = np.zeros((count, count)), np.zeros((count, count))
    for doubt in range(len(pairs)):
        a, b = places[_root(parents, pairs[doubt, 0])], places[_root(parents, pairs[doubt, 1])]
        if a != b and min(a, b) >= 0:
            weight = 1.0 if plates[a] * plates[b] > 0 else _PLATE_BORDER
            lengths[a, b] = lengths[b, a] = lengths[a, b] + weight
            sums[a, b] = sums[b, a] = sums[a, b] + weight / (1 + math.exp(-logits[doubt]))
    while True:
        least, kept, gone = joint, -1, -1
        for a in range(count):
            for b in range(a):
                # A short border says little, so it leans towards being a joint.
                if sums[a, b] + joint < least * (lengths[a, b] + 1):
                    least, kept, gone = (sums[a, b] + joint) / (lengths[a, b] + 1), b, a
        if kept < 0:
            return
        _join(parents, sizes, roots[kept], roots[gone])
        for table in (lengths, sums):
            for other in range(count):
                table[kept, other] = table[other, kept] = table[kept, other] + table[gone, other]
                table[gone, other] = table[other, gone] = 0


@compiled
def _numbered(
    masks: Tensor, colors: Tensor, patches: Integers, parents: Integers, sizes: Integers
) -> tuple[Numbers, Flags, Array]:
    given, count = np.zeros(len(parents), np.uint8), 0
    for patch in range(len(parents)):
        if sizes[patch] >= SMALLEST_PX and count < _MOST_BRICKS:
            given[patch] = count = count + 1
    for patch in range(len(parents)):
        given[patch] = given[_root(parents, patch)]
    numbers, plates = np.zeros(patches.shape, np.uint8), np.zeros(patches.shape, np.bool_)
    table = np.zeros((count + 1, _COLUMNS))
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            number = given[patches[y, x]]
            if number == 0:
                continue
            numbers[y, x], plates[y, x] = number, _at(masks, PLATE, y, x) > 0
            if table[number, AREA] == 0:
                table[number, BOX], table[number, BOX + 1] = x, y
            table[number, BOX] = min(table[number, BOX], x)
            table[number, BOX + 2], table[number, BOX + 3] = max(table[number, BOX + 2], x), y
            table[number, AREA] += 1
            table[number, PLATE_AREA] += plates[y, x]
            table[number, SUM_X] += x
            table[number, SUM_Y] += y
            table[number, SURE_AREA] += _at(masks, BRICK, y, x) > _SURE
            for hue in range(3):
                table[number, COLOR + hue] += colors[hue, y // COLOR_STRIDE, x // COLOR_STRIDE]
    return numbers, plates, table[1:]
