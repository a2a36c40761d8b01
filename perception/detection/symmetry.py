"""Places the centre of a marker that looks the same after half a turn."""

import cv2
import numpy as np

from ...core.arrays import Array
from ..crops import Crop, Grey

_SIDE, _REACH = 56, 6  # In the patch's pixels.
_PATCH_BOXES = 1.25


def centered(grey: Grey, box: Array) -> Array:
    """The box, moved to where the edges around it best mirror each other through its middle.

    An edge whose partner is hidden casts no vote, so what covers the marker does not pull.
    """
    left, top, right, bottom = box.tolist()
    step = _PATCH_BOXES * max(right - left, bottom - top) / _SIDE
    patch = Crop(complex(left + right, top + bottom) / 2, step, _SIDE, _SIDE).cut(grey)
    slopes = np.dstack([cv2.Sobel(patch, -1, 1, 0), cv2.Sobel(patch, -1, 0, 1)])
    padded = cv2.copyMakeBorder(slopes, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_CONSTANT)
    votes = cv2.matchTemplate(padded, -slopes[::-1, ::-1], cv2.TM_CCORR)
    x, y = cv2.minMaxLoc(votes)[3]
    if min(x, y) == 0 or max(x, y) == 2 * _REACH:
        return box
    peak = x + _vertex(*votes[y, x - 1 : x + 2]), y + _vertex(*votes[y - 1 : y + 2, x])
    # A pattern that moves by one pixel moves by two against its mirror image.
    moved: Array = box + np.tile(np.subtract(peak, _REACH) * step / 2, 2)
    return moved


def _vertex(before: float, top: float, after: float) -> float:
    """Of the parabola through three values, of which the first is lower than the second."""
    return (after - before) / (2 * (2 * top - before - after))
