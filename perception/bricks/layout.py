"""What goes into the brick network and what comes out. Training and decoding both rest on this.

Inputs: `images`, from `features`; and `support`, the share of each 4 x 4 cell that the tracked
brick's previous mask covers. The outputs are logits:

| Name | Stride | Channels |
|---|---|---|
| `masks` | 2 | For each of its four pixels: brick; plate; a joint to the right; one below |
| `colors` | 4 | Red, green and blue |
| `tracked` | 8 | The tracked brick's share of each of the cell's four 4 x 4 cells |

A joint is any border between two bricks, whether they touch or one hides the other.
"""

from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Image
from ...core.compiled import compiled
from ..crops import Tensor

NETWORK = "bricks"
INPUTS, OUTPUTS = ("images", "support"), ("masks", "colors", "tracked")
FEATURES = 4
BRICK, PLATE, JOINT_RIGHT, JOINT_BELOW, MASK_CHANNELS = range(0, 20, 4)  # Where each begins.
COARSEST_STRIDE = 16  # The image's sides are multiples of it.
COLOR_STRIDE = SUPPORT_STRIDE = 4


def features(rgb: Image) -> Tensor:
    """Two planes of hue, one of brightness and one of fine relief, each about -1 to 1.

    A joint is a faint line beside the colours' contrast. From plain RGB, a network of this size
    is very slow to notice it.
    """
    red, green, blue = cv2.split(rgb)
    value = cv2.max(cv2.max(red, green), blue)
    return _features(red, green, blue, value, cv2.boxFilter(value, cv2.CV_32F, (3, 3)))


@partial(compiled, error_model="numpy")
def _features(red: Any, green: Any, blue: Any, value: Any, around: Any) -> Tensor:
    single = np.float32  # So that the loop vectorises.
    planes = np.empty((FEATURES, *red.shape), single)
    for y in range(red.shape[0]):
        for x in range(red.shape[1]):
            r, g, b, v = (
                single(red[y, x]),
                single(green[y, x]),
                single(blue[y, x]),
                single(value[y, x]),
            )
            level = around[y, x] + single(12)
            relief = single(16) * (v - around[y, x]) / level
            planes[0, y, x] = single(1.5) * (r - g) / level
            planes[1, y, x] = (r + g - b - b) / level
            planes[2, y, x] = single(4) * (v - single(110)) / (v + single(110))
            planes[3, y, x] = single(3) * relief / (single(1) + abs(relief))
    return planes


def support_of(mask: NDArray[Any]) -> Tensor:
    """From a mask of zeros and ones."""
    scale = 1 / SUPPORT_STRIDE
    shares = cv2.resize(
        mask.view(np.uint8) * np.uint8(255), None, None, scale, scale, cv2.INTER_AREA
    )
    return np.divide(shares, 255, dtype=np.float32)
