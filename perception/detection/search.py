"""Finds a marker at any size in a photograph of any size."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from ...core.arrays import Array
from ..crops import Crop, Grey
from .detector import MarkerDetector

BOX_SIDES = 22, 56  # In the network's pixels: those that every detector has been trained on.
FOUND = 0.5  # Lower than the threshold of one look, since a mean of several errs less.
LONGEST_SIDE_PX = 1920  # A larger photograph is shrunk to this first.

_WIDTH, _HEIGHT = 128, 96  # Of a tile. Each is standardised alone, as a training frame is.
_SCALE_STEP = 1.6
_HUNCH = 0.3  # The score from which a place gets a closer look.
_MOST_HUNCHES = 500
_LOOKS = (30, 1), (36, 1j), (42, -1), (48, -1j)  # The box's side in each closer look; its turn.


def search(detector: MarkerDetector, grey: Grey, threshold: float = FOUND) -> tuple[Array, Array]:
    """Boxes and scores, best first, as from `MarkerDetector.detect`.

    Overlapping tiles at every scale give hunches. Each is then looked at again, centred and at
    several sizes and turns. Its score is the mean of those, which an accident seldom survives.
    """
    small = working_copy(grey)
    hunches = [found for tile in _tiles(small) for found in _look(detector, small, tile)]
    checked = [_closer(detector, small, box) for _, box in _distinct(hunches)]
    kept = _distinct([(score, box) for score, box in checked if score >= threshold])
    boxes = np.reshape([box for _, box in kept], (-1, 4))
    boxes = detector.refined(small, boxes)
    return rescaled(boxes, small, grey), np.array([score for score, _ in kept])


def working_copy(grey: Grey) -> Grey:
    if (scale := LONGEST_SIDE_PX / max(grey.shape)) >= 1:
        return grey
    size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)


def rescaled(boxes: Array, source: Grey, target: Grey) -> Array:
    """From one copy of an image to another."""
    moved: Array = (boxes + 0.5) * np.tile(np.divide(target.shape, source.shape)[::-1], 2) - 0.5
    return moved


def _tiles(grey: Grey) -> Iterator[Crop]:
    """Neighbours overlap by half. At the last scale, a marker that fills the image fits."""
    height, width = grey.shape
    coarsest = max(1.0, min(width, height) / BOX_SIDES[1], max(width, height) / _WIDTH / 4)
    for level in range(math.ceil(math.log(coarsest, _SCALE_STEP)) + 1):
        step = _SCALE_STEP**level
        for y in _centres(height, _HEIGHT * step):
            for x in _centres(width, _WIDTH * step):
                yield Crop(complex(x, y), step, _WIDTH, _HEIGHT)


def _centres(side: int, tile: float) -> Array:
    spare = max(0.0, side - tile)
    return (side - 1) / 2 + np.linspace(-spare / 2, spare / 2, math.ceil(2 * spare / tile) + 1)


def _look(detector: MarkerDetector, grey: Grey, crop: Crop) -> list[tuple[float, Array]]:
    boxes, scores = detector.look(grey, crop, _HUNCH)
    return list(zip(scores.tolist(), boxes, strict=True))


def _closer(detector: MarkerDetector, grey: Grey, box: Array) -> tuple[float, Array]:
    """A box that is not found again counts as a score of zero."""
    scores, boxes = [], []
    for side, turn in _LOOKS:
        crop = _within(grey, Crop(_centre(box), turn * _side(box) / side, _WIDTH, _HEIGHT))
        again = (found for found in _look(detector, grey, crop) if _same(found[1], box))
        if (found := next(again, None)) is not None:
            scores.append(found[0])
            boxes.append(found[1])
            box = np.average(boxes, axis=0, weights=scores)
    return sum(scores) / len(_LOOKS), box


def _within(grey: Grey, crop: Crop) -> Crop:
    """Moved inside the image, past whose edge there are only streaks. Centred, if it is larger."""
    span, middle = (
        crop.step * complex(crop.width, crop.height),
        (np.array(grey.shape[::-1]) - 1) / 2,
    )
    room = np.maximum(middle - np.abs([span.real, span.imag]) / 2, 0)
    center = np.clip([crop.center.real, crop.center.imag], middle - room, middle + room)
    return replace(crop, center=complex(*center))


def _distinct(found: list[tuple[float, Array]]) -> list[tuple[float, Array]]:
    """The best at each place."""
    kept: list[tuple[float, Array]] = []
    for score, box in sorted(found, key=lambda each: -each[0]):
        if len(kept) < _MOST_HUNCHES and not any(_same(box, other) for _, other in kept):
            kept.append((score, box))
    return kept


def _same(a: Array, b: Array) -> bool:
    smaller, larger = sorted((_side(a), _side(b)))
    return abs(_centre(a) - _centre(b)) < smaller / 3 and larger < 2 * smaller


def _centre(box: Array) -> complex:
    left, top, right, bottom = box.tolist()
    return complex(left + right, top + bottom) / 2


def _side(box: Array) -> float:
    left, top, right, bottom = box.tolist()
    return float(max(right - left, bottom - top))
