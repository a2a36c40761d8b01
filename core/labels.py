"""Training frames, as the simulator hands them to perception."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Image


@dataclass(frozen=True)
class LabelledFrame:
    rgb: Image
    points_px: Array  # (n, 2)
    seen: NDArray[np.bool_]  # Per point; all false where the part is absent.


@dataclass(frozen=True)
class BoxedFrame:
    rgb: Image
    boxes_px: Array  # (n, 4): left, top, right, bottom, hidden parts included.
    seen: NDArray[np.bool_]  # Per box; false where too little shows for a miss to count.


@dataclass(frozen=True)
class Figure:
    """One object among several, of a kind that has a skeleton."""

    kind: str
    points_px: Array  # (n, 2), hidden points included.
    seen: NDArray[np.bool_]


@dataclass(frozen=True)
class SkeletonFrame:
    rgb: Image
    figures: Sequence[Figure]
