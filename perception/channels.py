"""The channels of a network, in the bundles that can be removed only together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch_pruning
from torch import nn

from .energy import layer_energies

# ONNX Runtime has fast kernels only for multiples of four channels. Without them a pruned
# network can be as slow as the whole one.
CHANNEL_STEP = 4

Inputs = tuple[torch.Tensor, ...]


@dataclass(frozen=True)
class Gate:
    """A batch norm whose scales say how much of each channel gets through."""

    norm: nn.BatchNorm2d
    own: list[int]  # Its channels that belong to the bundle.
    shared: list[int]  # Their places in the bundle.


@dataclass(frozen=True)
class Bundle:
    """One layer's outputs, through every layer that carries, adds to or reads them."""

    source: nn.Module
    width: int
    gates: list[Gate]
    energy: float  # One channel's share of the energy of all those layers.
    remove: Callable[[list[int]], None]

    def gather(self, values: Callable[[nn.BatchNorm2d], torch.Tensor]) -> torch.Tensor:
        """Per channel, the largest of the values that its gates have for it."""
        largest = torch.zeros(self.width)
        for gate in self.gates:
            own = values(gate.norm).detach()[gate.own]
            largest.scatter_reduce_(0, torch.tensor(gate.shared), own, "amax")
        return largest


def bundles(network: nn.Module, inputs: Inputs) -> Iterator[Bundle]:
    """Those that have gates, so not the outputs. Remove from one before asking for the next."""
    energies = layer_energies(network, *inputs)
    graph = torch_pruning.DependencyGraph().build_dependency(network, example_inputs=inputs)
    for group in graph.get_all_groups():
        gates, energy = [], 0.0
        for item in group:
            layer = item.dep.target.module
            if isinstance(layer, nn.BatchNorm2d) and _is_mixed(item.dep.target):
                gates.append(Gate(layer, item.idxs, item.root_idxs))
            elif layer in energies:
                makes = graph.is_out_channel_pruning_fn(item.dep.handler)
                energy += energies[layer] / layer.weight.shape[0 if makes else 1]
        if gates:
            yield Bundle(group[0].dep.target.module, len(group[0].idxs), gates, energy, group.prune)


def _is_mixed(node: Any) -> bool:
    """Whether its channels meet others before the next batch norm, which would undo their scales.

    They do not where only a depthwise convolution follows.
    """
    for after in node.outputs:
        layer = after.module
        mixes = isinstance(layer, nn.Linear) or (isinstance(layer, nn.Conv2d) and layer.groups == 1)
        if mixes or (not isinstance(layer, nn.BatchNorm2d) and _is_mixed(after)):
            return True
    return False
