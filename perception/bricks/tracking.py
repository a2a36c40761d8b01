"""Follows one brick from frame to frame, each time conditioned on its previous mask."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Image
from ...core.compiled import compiled, inlined
from .decoding import Flags
from .segmenter import BrickSegmenter, Segmentation

_SHRINK = 4  # Pixels to a thumbnail's cell. Margins and reaches are in cells.
_GRIDS = ((1, 7), (8, 9), (24, 10))  # The margins round a box that are sampled, and points a side.
# Across and down. 120 px is a turn of 1.9 rad/s at 5 Hz; the second is for a swing of the wrist.
_REACH, _FAR_REACH = (30, 14), (50, 50)
# The mismatch of a cell, summed over colours: at most, out of view, and past which to look further.
_WORST, _UNSEEN, _POOR = 120, 40, 30
_STEADY = 0.012  # The share by which a mismatch grows for each cell from the last shift.
_MOST_MISSES = 3  # Later, a brick in the same place may well be another.


@dataclass(frozen=True)
class View:
    """A frame, as far as tracking needs it."""

    thumbnail: Image
    found: Segmentation


def thumbnail(rgb: Image) -> Image:
    size = -(-rgb.shape[1] // _SHRINK), -(-rgb.shape[0] // _SHRINK)
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (3, 3), 0), np.uint8)


class Track:
    """Of the instance `index` of a view."""

    def __init__(self, view: View, index: int) -> None:
        self._view, self._index = view, index
        self._shift, self._misses = (0, 0), 0

    def follow(self, segmenter: BrickSegmenter, rgb: Image, small: Image) -> Segmentation:
        """Segments the next frame, whose thumbnail is `small`."""
        if self._misses > _MOST_MISSES or small.shape != self._view.thumbnail.shape:
            return segmenter.segment(rgb)
        color = self._view.found.instances[self._index].color
        found = segmenter.segment(rgb, self._carried(small), color)
        if found.tracked is None:
            self._misses += 1
        else:
            self._view, self._index, self._misses = View(small, found), found.tracked, 0
        return found

    def _carried(self, now: Image) -> Flags:
        """The mask, shifted to where it and its surroundings match the new frame best.

        At 5 Hz a turning camera moves a far brick by several times its size, so the mask alone
        could not tell it from the others in its pile.
        """
        found, before = self._view.found, self._view.thumbnail
        rows, columns = found.instances[self._index].window
        box = np.array((columns.start, rows.start, columns.stop - 1, rows.stop - 1)) // _SHRINK
        x, y = _best_shift(before, now, box, *self._shift)
        self._shift = round(x), round(y)
        mask = found.mask(self._index).view(np.uint8)
        warp = np.array(((1.0, 0, round(_SHRINK * x)), (0, 1, round(_SHRINK * y))))
        moved = cv2.warpAffine(mask, warp, mask.shape[::-1], flags=cv2.INTER_NEAREST)
        return np.asarray(moved, bool)


@inlined
def _mismatch(samples: NDArray[np.int64], now: Image, dx: int, dy: int) -> float:
    """A sample on a plain floor fits anywhere, so each counts by its weight."""
    total = weights = 0
    for index in range(len(samples)):
        x, y, gap = samples[index, 0] + dx, samples[index, 1] + dy, _UNSEEN
        if 0 <= x < now.shape[1] and 0 <= y < now.shape[0]:
            gap = 0
            for channel in range(3):
                gap += abs(samples[index, 2 + channel] - now[y, x, channel])
        total += min(gap, _WORST) * samples[index, 5]
        weights += samples[index, 5]
    return total / weights


@inlined
def _samples(before: Image, box: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rows of x, y, colour and weight, on grids over the box and its surroundings."""
    samples, count = np.zeros((sum([across**2 for _, across in _GRIDS]), 6), np.int64), 0
    for margin, across in _GRIDS:
        left, right = max(box[0] - margin, 0), min(box[2] + margin, before.shape[1] - 1)
        top, bottom = max(box[1] - margin, 0), min(box[3] + margin, before.shape[0] - 1)
        for row in range(across):
            for column in range(across):
                x = left + round((right - left) * column / (across - 1))
                y = top + round((bottom - top) * row / (across - 1))
                samples[count, 0], samples[count, 1] = x, y
                for channel in range(3):
                    samples[count, 2 + channel] = before[y, x, channel]
                samples[count, 5] = 20 + samples[count, 2:5].max() - samples[count, 2:5].min()
                count += 1
    return samples


@compiled
def _best_shift(
    before: Image, now: Image, box: NDArray[np.int64], last_x: int, last_y: int
) -> tuple[float, float]:
    """In cells."""
    used, least, best_x, best_y = _samples(before, box), math.inf, 0, 0
    for (reach_x, reach_y), step in ((_REACH, 2), ((2, 2), 1), (_FAR_REACH, 3), ((2, 2), 1)):
        if step == 3 and least < _POOR:
            break
        middle_x, middle_y = (best_x, best_y) if step == 1 else (0, 0)
        for dy in range(middle_y - reach_y, middle_y + reach_y + 1, step):
            for dx in range(middle_x - reach_x, middle_x + reach_x + 1, step):
                surprise = min(math.hypot(dx - last_x, dy - last_y), math.hypot(dx, dy))
                cost = _mismatch(used, now, dx, dy) * (1 + _STEADY * surprise)
                if cost < least:
                    least, best_x, best_y = cost, dx, dy
    # The bottom of a V through the best cell and its neighbours.
    here = _mismatch(used, now, best_x, best_y)
    finer = np.zeros(2)
    for axis, (dx, dy) in enumerate(((1, 0), (0, 1))):
        less = _mismatch(used, now, best_x - dx, best_y - dy)
        more = _mismatch(used, now, best_x + dx, best_y + dy)
        finer[axis] = (less - more) / (2 * max(abs(less - here), abs(more - here), 1e-6))
    return best_x + finer[0], best_y + finer[1]
