"""The energy of one inference on a systolic array, as modelled by Yang, Zhu and Liu (2018).

The unit is one access to a register. It ranks networks; it is not joules, nor this CPU's cost.
"""

import math
from typing import Any

import torch
from torch import nn

REGISTER, CACHE, DRAM, MULTIPLY_ADD = 1, 6, 200, 3
ARRAY_ROWS, ARRAY_COLUMNS = 12, 14
CACHED_INPUTS, CACHED_WEIGHTS = 51_200, 4_096


def layer_energies(network: nn.Module, *inputs: torch.Tensor) -> dict[nn.Module, int]:
    """Per `Conv2d` and `Linear` layer, for one item of a batch shaped like `inputs`."""
    energies: dict[nn.Module, int] = {}

    def count(layer: nn.Module, given: tuple[torch.Tensor, ...], _: Any) -> None:
        if isinstance(layer, nn.Conv2d):
            energies[layer] = energies.get(layer, 0) + _convolution(layer, *given[0].shape[-2:])
        elif isinstance(layer, nn.Linear):
            energies[layer] = energies.get(layer, 0) + _linear(layer)

    hooks = [layer.register_forward_hook(count) for layer in network.modules()]
    was_training = network.training
    try:
        with torch.no_grad():
            network.eval()(*inputs)
    finally:
        network.train(was_training)
        for hook in hooks:
            hook.remove()
    return energies


def modelled_energy(network: nn.Module, *inputs: torch.Tensor) -> int:
    return sum(layer_energies(network, *inputs).values())


def _convolution(layer: nn.Conv2d, height: int, width: int) -> int:
    """Every weight and input counts, zero or not: only removing them saves anything."""
    down, across = _windows(layer, 0, height), _windows(layer, 1, width)
    pixels, weights = len(down) * len(across), layer.weight.numel()
    passes = math.ceil(pixels / ARRAY_ROWS)
    fetched = min(weights, CACHED_WEIGHTS) + passes * max(0, weights - CACHED_WEIGHTS)
    for_weights = DRAM * fetched + (CACHE * passes + REGISTER * pixels) * weights

    row = layer.in_channels * width
    moved = row * _rows_loaded(down, CACHED_INPUTS // row, height) + layer.out_channels * pixels
    unfolded = layer.in_channels * sum(map(len, down)) * sum(map(len, across))
    filters = layer.out_channels // layer.groups
    per_input = CACHE * math.ceil(filters / ARRAY_COLUMNS) + REGISTER * filters
    return MULTIPLY_ADD * pixels * weights + for_weights + DRAM * moved + per_input * unfolded


def _windows(layer: nn.Conv2d, axis: int, size: int) -> list[list[int]]:
    """Along one axis, the inputs that each output reads. Padding is not read."""
    padding, gap = int(layer.padding[axis]), layer.dilation[axis]
    span = gap * (layer.kernel_size[axis] - 1) + 1
    starts = range(-padding, size + padding - span + 1, layer.stride[axis])
    return [[at for at in range(start, start + span, gap) if 0 <= at < size] for start in starts]


def _rows_loaded(windows: list[list[int]], cached_rows: int, height: int) -> int:
    """Every row once, and again those that a window shares with the cache's last filling."""
    loaded, end = height, cached_rows
    for window in windows:
        if window and window[-1] >= end:
            loaded += max(0, end - window[0])
            end = max(window[0] + cached_rows, window[-1] + 1)
    return loaded


def _linear(layer: nn.Linear) -> int:
    inputs, outputs = layer.in_features, layer.out_features
    passes = math.ceil(outputs / ARRAY_COLUMNS)
    moved = min(inputs, CACHED_INPUTS) + passes * max(0, inputs - CACHED_INPUTS) + outputs
    per_weight = MULTIPLY_ADD + DRAM + CACHE + 2 * REGISTER  # One register is for its input.
    return per_weight * inputs * outputs + DRAM * moved + CACHE * passes * inputs
