"""What a box network should give for an image, and its loss."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ...core.arrays import Array
from ..crops import Points, Tensor, to_points
from .detector import STRIDE


def encode(boxes: Array, seen: NDArray[np.bool_], cells: Points) -> Tensor:
    """Planes of closeness to a centre, the four numbers of its box, and whether the cell counts.

    Closeness is 1 within a cell's width and 0 past two, so several cells vote on each box.
    """
    target = np.zeros((6, *cells.shape), np.float32)
    target[5] = 1
    if len(boxes):
        offsets = (to_points(boxes[:, :2] + boxes[:, 2:])[:, None, None] / 2 - cells) / STRIDE
        nearest = abs(offsets).argmin(axis=0)
        offset = np.take_along_axis(offsets, nearest[None], 0)[0]
        closeness = np.clip(2 - abs(offset), 0, 1)
        target[:3] = closeness * seen[nearest], offset.real, offset.imag
        target[3:5] = np.log((boxes[:, 2:] - boxes[:, :2]) / STRIDE).T[:, nearest]
        target[5] = seen[nearest] | (closeness == 0)
    return target


def box_loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    closeness, counts = target[:, 0], target[:, 5]
    misses = (output[:, 1:] - target[:, 1:5]).abs()
    # Both as shares of the box's sides, whose sum is about 1 - IoU.
    shift, stretch = (misses[:, :2] / target[:, 3:5].exp()).sum(dim=1), misses[:, 2:].sum(dim=1)
    # A score also says how good its box is, which ranks the best boxes first.
    wanted = closeness / (1 + (shift + stretch / 2).detach())
    logits = output[:, 0]
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    focal = (counts * entropy * (logits.sigmoid() - wanted).square()).sum()
    regression = (closeness.square() * (4 * shift + 2 * stretch)).sum()
    return (6 * focal + regression) / closeness.sum().clamp(min=len(output))
