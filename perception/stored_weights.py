"""A network's weights as plain arrays, so that training can go on without unpickling anything."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from torch import nn

from ..core.errors import InputError
from .onnx_model import FORMAT_KEY, FORMAT_VERSION, OnnxModel


def save_weights(network: nn.Module, path: Path) -> None:
    arrays: dict[str, Any] = {name: value.numpy() for name, value in network.state_dict().items()}
    arrays[FORMAT_KEY] = FORMAT_VERSION
    np.savez(path, **arrays)


def read_weights(path: Path) -> dict[str, Any]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make it with `twinyard model train`") from None
    except ValueError, EOFError, BadZipFile:
        raise InputError(f"{path}: not a whole file of weights") from None
    if (found := str(arrays.pop(FORMAT_KEY, None))) != str(FORMAT_VERSION):
        raise InputError(f"{path}: format {found}, but this Twinyard reads format {FORMAT_VERSION}")
    return arrays


def load_weights(network: nn.Module, path: Path) -> None:
    """The network's layers narrow to fit weights that were pruned."""
    arrays = read_weights(path)
    tensors = network.state_dict(keep_vars=True)
    if arrays.keys() != tensors.keys():
        raise InputError(f"{path}: these weights are for another kind of network")
    for name, tensor in tensors.items():
        tensor.data = torch.from_numpy(arrays[name])
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            if layer.groups == layer.out_channels > 1:  # Depthwise.
                layer.groups = len(layer.weight)
            layer.out_channels = len(layer.weight)
            layer.in_channels = layer.weight.shape[1] * layer.groups
        elif isinstance(layer, nn.BatchNorm2d):
            layer.num_features = len(layer.weight)
    network.eval()


def load_exported(network: nn.Module, path: Path, *inputs: torch.Tensor) -> None:
    """Takes the weights of the network's own ONNX file, so that it gives the same outputs.

    That has each batch norm folded into its convolution. They are unfolded by the statistics
    of `inputs`, a batch of training examples, so that training goes on without a jolt.
    """
    import onnx

    OnnxModel(path)  # Refuses what is no model of ours.
    graph = onnx.load_model_from_string(path.read_bytes()).graph
    stored = {each.name: each for each in graph.initializer if not each.external_data}
    nodes = (node for node in graph.node if node.op_type in ("Conv", "Gemm"))
    bias = torch.zeros(0)

    def load(layer: nn.Module, given: tuple[torch.Tensor, ...]) -> None:
        nonlocal bias
        if isinstance(layer, nn.Conv2d | nn.Linear):
            names = getattr(next(nodes, None), "input", [])[1:]
            arrays = [onnx.numpy_helper.to_array(stored[n]) for n in names if n in stored]
            if not arrays or arrays[0].shape != layer.weight.shape:
                raise InputError(f"{path}: these weights are for another kind of network")
            layer.weight.copy_(torch.tensor(arrays[0]))
            bias = torch.tensor(arrays[1]) if arrays[1:] else torch.zeros(len(layer.weight))
            if layer.bias is not None:
                layer.bias.copy_(bias)
        elif isinstance(layer, nn.BatchNorm2d):
            layer.running_var, layer.running_mean = torch.var_mean(given[0], dim=(0, 2, 3))
            layer.weight.copy_((layer.running_var + layer.eps).sqrt())
            layer.bias.copy_(layer.running_mean + bias)

    with ExitStack() as hooks, torch.no_grad():
        for layer in network.modules():
            hooks.enter_context(layer.register_forward_pre_hook(load))
        network.eval()(*inputs)
