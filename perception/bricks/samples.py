"""Training examples for the brick network: augmented crops, and their targets."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...assets.bricks import labels
from ...core.arrays import Array, Image
from ...core.compiled import compiled
from ...core.errors import InputError
from ..crops import Tensor
from . import layout
from .layout import BRICK, COLOR_STRIDE, JOINT_BELOW, JOINT_RIGHT, MASK_CHANNELS, PLATE

Codes = NDArray[np.uint8]  # Twice the brick's number in its frame, plus 1 on its plate.
_MOST_IN_FRAME, _SMALLEST_PX = 127, 60
# The loss's weights: for a mask, and on its outline; between two pixels of bricks, for no
# joint, for one that their colours give away, and for one between bricks of one colour.
_MASK, _OUTLINE, _NO_JOINT, _PLAIN_JOINT, _FAINT_JOINT = 1, 4, 5, 10, 20


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """The share of crops that get each. Resampling blurs labels, so renders need little of it."""

    color: float = 0.7
    scale: float = 0.03
    mirror: float = 0.5
    blur: float = 0.03
    rotate: float = 0.03


@dataclass(frozen=True)
class _Stored:
    rgb: Image
    codes: Codes
    colors: NDArray[np.int64]  # By number, from 0 for red.
    spots: Array  # (n, 2): a pixel of each brick that is worth a look.


class Samples:
    """Holds every frame in memory, at 4 bytes a pixel."""

    def __init__(
        self, frames: Iterable[labels.MaskedFrame], seed: int, augmentation: Augmentation
    ) -> None:
        self._rng, self._shares = np.random.default_rng(seed), augmentation
        self._frames = [_stored(frame) for frame in frames]
        if not any(len(frame.spots) for frame in self._frames):
            raise InputError("no frame of the data set shows a brick")
        # Crowded frames teach more.
        weights = np.cumsum([(1 + len(frame.spots)) ** 0.7 for frame in self._frames])
        self._ladder = weights / weights[-1]

    def draw(self, width: int, height: int) -> tuple[tuple[Tensor, ...], tuple[NDArray[Any], ...]]:
        """The network's inputs, and what `brick_loss` needs."""
        rng, shares = self._rng, self._shares
        frame = self._frames[np.searchsorted(self._ladder, rng.random())]
        rgb, codes = self._crop(frame, width, height)
        if rng.random() < shares.blur:
            rgb = np.asarray(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 1.0)), np.uint8)
        if rng.random() < shares.color:
            fade = rng.uniform(-0.1, 0.3)
            gains = np.exp(rng.normal(-0.03, 0.15) + rng.normal(0, 0.04, (3, 1)))
            mixing = gains * ((1 - fade) * np.eye(3) + fade / 3)
            rgb = np.asarray(cv2.transform(rgb, mixing), np.uint8)
        masks, weights, colors, areas = _targets(codes, frame.colors)
        support, tracked = self._tracking(codes, areas)
        return (layout.features(rgb), support), (masks, weights, colors, tracked)

    def _crop(self, frame: _Stored, width: int, height: int) -> tuple[Image, Codes]:
        rng, shares = self._rng, self._shares
        size, whole = np.array((width, height)), np.array(frame.codes.shape[::-1])
        middle = rng.random(2) * whole
        if len(frame.spots) and rng.random() < 0.88:
            middle = (
                frame.spots[rng.integers(len(frame.spots))] + rng.uniform(-0.25, 0.25, 2) * size
            )
        corner = np.clip(middle - size / 2, 0, np.maximum(whole - size, 0)).round()
        zoom = math.exp(rng.uniform(-0.4, 0.4)) if rng.random() < shares.scale else 1.0
        turn_deg = rng.uniform(-30, 30) if rng.random() < shares.rotate else 0.0
        if zoom == 1 and turn_deg == 0 and (size <= whole).all():
            window = np.s_[
                int(corner[1]) : int(corner[1]) + height, int(corner[0]) : int(corner[0]) + width
            ]
            rgb, codes = frame.rgb[window], frame.codes[window]
        else:
            warp = cv2.getRotationMatrix2D((corner + size / 2).tolist(), turn_deg, zoom)
            warp[:, 2] -= corner
            rgb = np.asarray(cv2.warpAffine(frame.rgb, warp, (width, height)), np.uint8)
            nearest = cv2.warpAffine(frame.codes, warp, (width, height), flags=cv2.INTER_NEAREST)
            codes = np.asarray(nearest, np.uint8)
        if rng.random() < shares.mirror:
            rgb, codes = (np.asarray(cv2.flip(each, 1), np.uint8) for each in (rgb, codes))
        return rgb, np.ascontiguousarray(codes)

    def _tracking(self, codes: Codes, areas: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """One brick's mask, displaced as if from the frame before, and where it really is."""
        rng, large = self._rng, np.flatnonzero(areas >= _SMALLEST_PX)
        now = layout.support_of(
            codes >> 1 == (large[rng.integers(len(large))] if len(large) else 255)
        )
        moments = cv2.moments(now)
        x, y, across, down = np.divide(
            [moments[name] for name in ("m10", "m01", "mu20", "mu02")], max(moments["m00"], 1)
        )
        warp = np.array(
            cv2.getRotationMatrix2D((x, y), rng.normal(0, 4), rng.lognormal(0, 0.1)), float
        )
        warp[:, 2] += rng.normal(size=2) * (0.45 * np.sqrt(np.abs((across, down))) + 0.2)
        before = np.asarray(cv2.warpAffine(now, warp, now.shape[::-1]), np.float32)
        rows, columns = now.shape[0] // 2, now.shape[1] // 2
        return before, now.reshape(rows, 2, columns, 2).swapaxes(1, 2).reshape(rows, columns, 4)


def _stored(frame: labels.MaskedFrame) -> _Stored:
    return _Stored(frame.rgb, *_renumbered(frame.labels))


@compiled
def _renumbered(truth: labels.Labels) -> tuple[Codes, NDArray[np.int64], Array]:
    codes, colors = np.zeros(truth.shape[:2], np.uint8), np.full(_MOST_IN_FRAME + 1, -1)
    numbers, sums, count = np.zeros(256, np.int64), np.zeros((_MOST_IN_FRAME + 1, 3)), 0
    for y in range(truth.shape[0]):
        for x in range(truth.shape[1]):
            given = truth[y, x, labels.NUMBER]
            if given > 0:
                if not numbers[given]:
                    numbers[given] = count = min(count + 1, _MOST_IN_FRAME)
                    colors[count] = truth[y, x, labels.COLOR] - 1
                number = numbers[given]
                codes[y, x] = 2 * number + truth[y, x, labels.PLATE]
                sums[number, 0] += x
                sums[number, 1] += y
                sums[number, 2] += 1
    large = sums[sums[:, 2] >= _SMALLEST_PX]
    return codes, colors, large[:, :2] / large[:, 2:]


@compiled
def _targets(codes: Codes, colors: NDArray[np.int64]) -> tuple[NDArray[Any], ...]:
    """The planes of `masks` and their weights, channels last; the colours; each brick's area."""
    height, width = codes.shape
    masks = np.zeros((height // 2, width // 2, MASK_CHANNELS), np.uint8)
    weights, areas = np.zeros_like(masks), np.zeros(_MOST_IN_FRAME + 1, np.int64)
    cell_colors = np.full((height // COLOR_STRIDE, width // COLOR_STRIDE), -1)
    for y in range(height):
        for x in range(width):
            row, column, within, number = y >> 1, x >> 1, 2 * (y & 1) + (x & 1), codes[y, x] >> 1
            least = most = codes[y, x]
            for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if 0 <= v < height and 0 <= u < width:
                    least, most = min(least, codes[v, u]), max(most, codes[v, u])
            weights[row, column, BRICK + within] = _MASK if least == most else _OUTLINE
            weights[row, column, PLATE + within] = _MASK if least == most else _OUTLINE // 2
            if number == 0:
                continue
            areas[number] += 1
            masks[row, column, BRICK + within] = 1
            masks[row, column, PLATE + within] = codes[y, x] & 1
            if y % COLOR_STRIDE == x % COLOR_STRIDE == 1 + (y // COLOR_STRIDE & 1):
                cell_colors[y // COLOR_STRIDE, x // COLOR_STRIDE] = colors[number]
            for plane, v, u in ((JOINT_RIGHT, y, x + 1), (JOINT_BELOW, y + 1, x)):
                other = np.int64(codes[v, u] >> 1) if v < height and u < width else 0
                if other == number:
                    weights[row, column, plane + within] = _NO_JOINT
                elif other > 0:
                    masks[row, column, plane + within] = 1
                    faint = colors[other] == colors[number]
                    weights[row, column, plane + within] = _FAINT_JOINT if faint else _PLAIN_JOINT
    return masks, weights, cell_colors, areas
