"""Channel pruning under a sparsity penalty and an energy-aware one, for any convolutional network.

The loss is L + λ Σ ‖γᵢ‖₁ + α Σ ‖γᵢ‖₁ Eᵢ, where γᵢ are the scales of the batch norm after layer i
and Eᵢ is the modelled energy of one of its channels, over the mean for all channels. Channels
whose scales fall below a threshold are removed. If that saves too little, those that do least
for their energy go too. The rest is fine-tuned.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import torch
from torch import nn

from .channels import CHANNEL_STEP, Inputs, bundles
from .energy import modelled_energy

THRESHOLD = 0.01

_ROUNDS_IN_BUDGET, _THRESHOLD_ROUNDS, _MOST_ROUNDS = 100, 25, 75
_TRIM_SHARE = 0.1  # Of the energy that is left, in one round.

Penalty = Callable[[], torch.Tensor]
Importances = dict[nn.BatchNorm2d, torch.Tensor]


class Trainer(Protocol):
    def __call__(self, steps: int, penalty: Penalty | None) -> None:
        """Trains the network with a fresh optimiser.

        A penalty is added to the loss, at a steady learning rate. With none, the rate anneals.
        """


def prune(
    network: nn.Module,
    inputs: Inputs,
    train: Trainer,
    *,
    steps: int,
    sparsity: float,
    energy: float,
    saving: float,
    channel_step: int = CHANNEL_STEP,
) -> dict[str, float]:
    """Prunes in place until the share `saving` of modelled energy is gone. Reports the sizes.

    `sparsity` and `energy` are λ and α. It trains for `steps` steps, whatever they are.
    Widths stay multiples of `channel_step`.
    """
    whole, parameters = modelled_energy(network, *inputs), count_parameters(network)
    left, allowed, untrimmed = whole, (1 - saving) * whole, whole
    round_steps, rounds = max(1, steps // _ROUNDS_IN_BUDGET), 0
    while left > allowed and rounds < _MOST_ROUNDS:
        rounds += 1
        with _steady_scales(network), _measured_importances(network) as importances:
            train(round_steps, scale_penalty(network, inputs, sparsity, energy))
        if rounds <= _THRESHOLD_ROUNDS:
            remove_weak_channels(network, inputs, channel_step)
            left = untrimmed = modelled_energy(network, *inputs)
        else:
            _trim(
                network, inputs, importances, min(left - allowed, _TRIM_SHARE * left), channel_step
            )
            left = modelled_energy(network, *inputs)
    _revive_weak_channels(network)
    train(steps - rounds * round_steps, None)
    return {
        "parameters_before": parameters,
        "parameters": count_parameters(network),
        "modelled_energy_before": whole,
        "modelled_energy": left,
        "energy_saved_by_threshold": 1 - untrimmed / whole,
        "energy_saved": 1 - left / whole,
    }


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def size_metadata(network: nn.Module, inputs: Inputs) -> dict[str, str]:
    """For its ONNX file."""
    return {
        "parameters": str(count_parameters(network)),
        "modelled_energy": str(modelled_energy(network, *inputs)),
    }


def scale_penalty(network: nn.Module, inputs: Inputs, sparsity: float, energy: float) -> Penalty:
    """Both penalties, with the energies that the layers have now."""
    costs = {norm: torch.zeros(len(norm.weight)) for norm in _norms(network)}
    for bundle in bundles(network, inputs):
        for gate in bundle.gates:
            costs[gate.norm][gate.own] = bundle.energy / len(bundle.gates)
    cost = torch.cat(list(costs.values()))
    weights = (cost > 0) * sparsity + energy * cost / cost[cost > 0].mean()
    return lambda: torch.cat([norm.weight for norm in costs]).abs() @ weights


def remove_weak_channels(network: nn.Module, inputs: Inputs, step: int = CHANNEL_STEP) -> None:
    """Takes them out of every layer that makes, carries or reads them."""
    for bundle in bundles(network, inputs):
        scales = bundle.gather(lambda norm: norm.weight.abs())
        strong = max(1, int((scales >= THRESHOLD).sum()))
        if (spare := bundle.width - (strong + -strong % step)) > 0:
            bundle.remove(scales.argsort()[:spare].tolist())


def _trim(
    network: nn.Module, inputs: Inputs, importances: Importances, energy: float, step: int
) -> None:
    """Removes about that much energy where it costs the least loss."""
    blocks = []
    for bundle in bundles(network, inputs):
        values, order = bundle.gather(importances.__getitem__).sort()
        cost = step * bundle.energy
        # Each loss is estimated with all other channels present, so take at most a quarter.
        for start in range(0, min(bundle.width - step, bundle.width // 4), step):
            block = slice(start, start + step)
            blocks.append((float(values[block].sum()) / cost, cost, bundle.source, order[block]))
    chosen: dict[nn.Module, list[int]] = defaultdict(list)
    for _, cost, source, channels in sorted(blocks, key=lambda block: block[0]):
        if energy > 0:
            chosen[source] += channels.tolist()
            energy -= cost
    for bundle in bundles(network, inputs):
        if bundle.source in chosen:
            bundle.remove(chosen[bundle.source])


@contextmanager
def _steady_scales(network: nn.Module) -> Iterator[None]:
    """Holds the length of each batch norm's vector of scales, so that its channels compete.

    Otherwise they all shrink together, which the next batch norm undoes at no cost.
    """
    lengths = {norm: norm.weight.detach().norm() for norm in _norms(network)}

    @torch.no_grad()
    def restore(*_: object) -> None:
        for norm, length in lengths.items():
            norm.weight.mul_(length / norm.weight.norm().clamp(min=1e-12))

    with network.register_forward_pre_hook(restore):
        yield


@contextmanager
def _measured_importances(network: nn.Module) -> Iterator[Importances]:
    """Per channel, the squared first-order change in loss without it (Molchanov et al. 2019)."""
    totals = {norm: torch.zeros(len(norm.weight)) for norm in _norms(network)}

    @torch.no_grad()
    def add_last_step(*_: object) -> None:
        for norm, total in totals.items():
            if norm.weight.grad is not None and norm.bias.grad is not None:
                total += (norm.weight * norm.weight.grad + norm.bias * norm.bias.grad).square()

    network.zero_grad()
    with network.register_forward_pre_hook(add_last_step):
        yield totals
    add_last_step()
    network.zero_grad()


@torch.no_grad()
def _revive_weak_channels(network: nn.Module) -> None:
    """Those kept to make up a multiple cost energy anyway, so let fine-tuning use them."""
    for norm in _norms(network):
        weak = norm.weight.abs() < THRESHOLD
        norm.weight[weak], norm.bias[weak] = THRESHOLD, THRESHOLD


def _norms(network: nn.Module) -> list[nn.BatchNorm2d]:
    return [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
