"""Muon (Jordan et al. 2024), for convolutions too: PyTorch's own takes only matrices."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch

_QUINTIC = 3.4445, -4.7750, 2.0315  # Steep at zero, so five rounds bring singular values near 1.
_ADAM_SIZE = 0.2  # The RMS of a typical update of Adam's, so that one rate suits both.


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, in which each layer's update is replaced by the nearest orthogonal one."""

    def __init__(self, weights: Iterable[torch.Tensor], rate: float, decay: float) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            alike = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                slopes = torch.stack([_rows(weight.grad) for weight in weights])
                mean = self.state[weights[0]].setdefault("mean", torch.zeros_like(slopes))
                mean.lerp_(slopes, 1 - group["momentum"])
                updates = orthogonalised(slopes.lerp_(mean, group["momentum"]))
                size = group["lr"] * _ADAM_SIZE * math.sqrt(max(slopes.shape[1:]))
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    own = weight.movedim(1, -1)
                    own.sub_(update.reshape(own.shape), alpha=size)


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """Of a stack, by Newton-Schulz: the same singular vectors, and values from 0.7 to 1.2."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    x: torch.Tensor = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    x = x.to(torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else x
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _rows(weight: Any) -> torch.Tensor:
    """One for each output, in the order in which channels-last weights are stored."""
    rows: torch.Tensor = weight.movedim(1, -1).flatten(1)
    return rows
