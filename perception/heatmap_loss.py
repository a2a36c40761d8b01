"""The loss that goes with `heatmaps.encode`."""

import torch
from torch.nn import functional

from .training import Loss


def heatmap_loss(count: int) -> Loss:
    """For an output of `count` planes of logits, and then the regressed planes."""

    def loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        logits, heat, weight = output[:, :count], target[:, :count], target[:, -1:]
        # Quality focal loss: cross-entropy that fades where the prediction is already right.
        entropy = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        focal = (entropy * (logits.sigmoid() - heat).square()).sum()
        regression = (weight * (output[:, count:] - target[:, count:-1]).abs()).sum()
        return (2 * focal + regression) / weight.sum().clamp(min=1)

    return loss
