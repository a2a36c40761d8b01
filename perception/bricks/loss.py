"""The brick network's loss."""

from collections.abc import Sequence

import torch
from torch.nn import functional


def brick_loss(outputs: Sequence[torch.Tensor], targets: Sequence[torch.Tensor]) -> torch.Tensor:
    """Its gradient is that of cross-entropies and a Dice loss. Its value means nothing."""
    masks, colors, tracked = outputs[0].movedim(1, -1), outputs[1], outputs[2].movedim(1, -1)
    true_masks, weights, true_colors, true_tracked = targets
    # Written out, the gradient costs a fifth of what the cross-entropy itself does.
    slopes = masks.detach().sigmoid().sub_(true_masks).mul_(weights)
    color_loss = functional.cross_entropy(colors, true_colors, ignore_index=-1, reduction="sum")
    return (
        (slopes * masks).sum() / masks[..., 0].numel()
        + color_loss / true_colors.numel()
        + _tracking_loss(tracked, true_tracked)
    )


def _tracking_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """With a Dice term, which weighs a far brick as much as a near one."""
    logits, truth = logits.flatten(1), truth.flatten(1)
    shares = logits.sigmoid()
    dice = (shares - truth).square().sum(1) / ((shares.square() + truth.square()).sum(1) + 1)
    return 0.5 * functional.binary_cross_entropy_with_logits(logits, truth) + 0.3 * dice.mean()
