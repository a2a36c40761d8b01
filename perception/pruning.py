"""Channel pruning under a sparsity penalty and an energy-aware one, for any convolutional network.

The loss is L + λ Σ ‖γᵢ‖₁ + α Σ ‖γᵢ‖₁ Eᵢ / mean(E), where γᵢ are the scales of the batch norm
after layer i and Eᵢ is that layer's modelled energy. Channels whose scales fall below a
threshold are removed, and the rest is fine-tuned.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import torch
import torch_pruning
from torch import nn

from .energy import layer_energies, modelled_energy

THRESHOLD = 0.01
# ONNX Runtime has fast kernels only for multiples of four channels. Without them a pruned
# network can be as slow as the whole one.
CHANNEL_STEP = 4

_PENALISED_SHARE = 0.6  # Of the steps, at most.
_ROUNDS = 30

Penalty = Callable[[], torch.Tensor]


class Trainer(Protocol):
    def __call__(self, steps: int, penalty: Penalty | None) -> None:
        """Trains the network with a fresh optimiser.

        A penalty is added to the loss, at a steady learning rate. With none, the rate anneals.
        """


def prune(
    network: nn.Module,
    inputs: tuple[torch.Tensor, ...],
    train: Trainer,
    *,
    steps: int,
    sparsity: float,
    energy: float,
    saving: float,
) -> dict[str, float]:
    """Prunes in place, in `steps` steps of training whatever the penalties. Reports the sizes.

    λ and α grow in rounds to `sparsity` and `energy`, and channels are removed after each round.
    Fine-tuning starts once the share `saving` of modelled energy is gone, or the rounds are over.
    Each batch norm must be registered straight after its layer, as in `networks.convolution`.
    """
    whole, parameters = modelled_energy(network, *inputs), count_parameters(network)
    round_steps, done = int(steps * _PENALISED_SHARE / _ROUNDS), 0
    while done < _ROUNDS and modelled_energy(network, *inputs) > (1 - saving) * whole:
        done += 1
        grown = done / _ROUNDS
        train(round_steps, scale_penalty(network, inputs, grown * sparsity, grown * energy))
        remove_weak_channels(network, inputs)
    _revive_weak_channels(network)
    train(steps - done * round_steps, None)
    left = modelled_energy(network, *inputs)
    return {
        "parameters_before": parameters,
        "parameters": count_parameters(network),
        "modelled_energy_before": whole,
        "modelled_energy": left,
        "energy_saved": 1 - left / whole,
        "penalised_steps": done * round_steps,
    }


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def scale_penalty(
    network: nn.Module, inputs: tuple[torch.Tensor, ...], sparsity: float, energy: float
) -> Penalty:
    """Both penalties, with the energies that the layers have now."""
    energies = layer_energies(network, *inputs)
    costs = {
        norm: energies[layer]
        for layer, norm in pairwise(network.modules())
        if isinstance(norm, nn.BatchNorm2d)
    }
    mean = sum(costs.values()) / len(costs)
    weights = torch.cat(
        [torch.full_like(norm.weight, sparsity + energy * e / mean) for norm, e in costs.items()]
    )
    return lambda: torch.cat([norm.weight for norm in costs]).abs() @ weights


def remove_weak_channels(network: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    """Takes them out of every layer that makes, carries or reads them."""
    graph = torch_pruning.DependencyGraph().build_dependency(network, example_inputs=inputs)
    for group in graph.get_all_groups():
        if (strengths := _strengths(group)) is None:
            continue
        strong = max(1, int((strengths >= THRESHOLD).sum()))
        if (spare := len(strengths) - (strong + -strong % CHANNEL_STEP)) > 0:
            group.prune(strengths.argsort()[:spare].tolist())


def _strengths(group: Any) -> torch.Tensor | None:
    """Per channel, its largest scale in any batch norm that it passes through."""
    norms = [item for item in group if isinstance(item.dep.target.module, nn.BatchNorm2d)]
    if not norms:
        return None  # The network's outputs.
    strengths = torch.zeros(len(group[0].idxs))
    for item in norms:
        scales = item.dep.target.module.weight.detach().abs()[item.idxs]
        strengths.scatter_reduce_(0, torch.tensor(item.root_idxs), scales, "amax")
    return strengths


@torch.no_grad()
def _revive_weak_channels(network: nn.Module) -> None:
    """Those kept to make up a multiple cost energy anyway, so let fine-tuning use them."""
    for norm in network.modules():
        if isinstance(norm, nn.BatchNorm2d):
            weak = norm.weight.abs() < THRESHOLD
            norm.weight[weak], norm.bias[weak] = THRESHOLD, THRESHOLD
