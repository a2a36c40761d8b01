"""A network's weights as plain arrays, so that training can go on without unpickling anything."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from torch import nn

from ..core.errors import InputError
from .onnx_model import FORMAT_KEY, FORMAT_VERSION


def save_weights(network: nn.Module, path: Path) -> None:
    arrays: dict[str, Any] = {name: value.numpy() for name, value in network.state_dict().items()}
    arrays[FORMAT_KEY] = FORMAT_VERSION
    np.savez(path, **arrays)


def load_weights(network: nn.Module, path: Path) -> None:
    """The network's layers narrow to fit weights that were pruned."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make it with `twinyard model train`") from None
    except (ValueError, EOFError, BadZipFile):
        raise InputError(f"{path}: not a whole file of weights") from None
    if (found := str(arrays.pop(FORMAT_KEY, None))) != str(FORMAT_VERSION):
        raise InputError(f"{path}: format {found}, but this Twinyard reads format {FORMAT_VERSION}")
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
