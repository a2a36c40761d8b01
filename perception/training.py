"""The training loop and the export that every network shares."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.optim.lr_scheduler import LambdaLR, LinearLR, LRScheduler, OneCycleLR

from .muon import Muon
from .onnx_model import FORMAT_KEY, FORMAT_VERSION

# One array or several, with no batch axis. An input is grey (height, width), an image
# (channels, height, width) or a vector. A target has any shape.
Arrays = NDArray[Any] | tuple[NDArray[Any], ...]
Sampler = Callable[[], tuple[Arrays, Arrays]]  # The inputs and the targets of one example.
# Of the network's output and the batch of targets: each a tensor, or a tuple of them.
Loss = Callable[[Any, Any], torch.Tensor]

_WARM_UP = 20


def fit(
    network: nn.Module,
    sample: Sampler,
    loss_of: Loss,
    *,
    steps: int,
    batch: int,
    on_step: Callable[[], None],
    rate: float = 4e-3,
    penalty: Callable[[], torch.Tensor] | None = None,
    decay: float = 0.02,
    muon: bool = False,
    bfloat16: bool = False,
) -> None:
    """AdamW with fresh samples at every step. The rate rises, then anneals.

    A `penalty` is added to the loss, and the rate then holds.
    With `muon`, that optimiser takes the hidden layers, and needs fewer steps. With `bfloat16`
    the layers compute in it, if the CPU can; weights and the loss stay in float32.
    """
    network.to(memory_format=torch.channels_last).train()
    hidden = _hidden_weights(network) if muon else {}
    others = [p for p in network.parameters() if p.requires_grad and p not in hidden]
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, rate, weight_decay=decay, fused=True),
        *([Muon(list(hidden), rate, decay)] if hidden else []),
    ]
    schedules = [_schedule(optimizer, steps, penalty is None, muon) for optimizer in optimizers]
    precision = torch.autocast("cpu", torch.bfloat16, enabled=bfloat16 and _has_bfloat16())
    for _ in range(steps):
        inputs, targets = zip(*(sample() for _ in range(batch)), strict=True)
        with precision:
            output = network(*map(_as_input, _batched(inputs)))
        wanted = _batched(targets)
        loss = loss_of(_full(output), wanted if isinstance(targets[0], tuple) else wanted[0])
        network.zero_grad()
        (loss if penalty is None else loss + penalty()).backward()
        nn.utils.clip_grad_norm_([*others, *hidden], 2.0)
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            with precision:
                optimizer.step()
            schedule.step()
        on_step()
    network.eval()


def export(
    network: nn.Module,
    example: Arrays,
    path: Path,
    metadata: Mapping[str, str],
    *,
    any_size: bool = False,
    inputs: Sequence[str] = ("images",),
    outputs: Sequence[str] | None = None,
) -> None:
    """Writes ONNX that takes any batch of inputs, shaped like the example unless `any_size`."""
    given = tuple(
        _as_input(tensor).clone(memory_format=torch.contiguous_format)
        for tensor in _batched([example, example])
    )
    sides = {2: "height", 3: "width"} if any_size else {}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            given,
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=tuple({0: "batch"} | (sides if x.ndim == 4 else {}) for x in given),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the machine that trained it.
    program.model.metadata_props.update({FORMAT_KEY: str(FORMAT_VERSION), **metadata})
    program.save(path, external_data=False)


def _has_bfloat16() -> bool:
    """Without the instructions for it, it is many times slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def _hidden_weights(network: nn.Module) -> dict[torch.Tensor, None]:
    """Of the layers that mix many channels into many: not the first, depthwise ones or heads."""
    layers = (layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear))
    return dict.fromkeys(
        layer.weight
        for layer in layers
        if layer.weight.requires_grad
        and layer.weight.shape[1] > 3
        and (layer.bias is None or len(layer.weight) > 16)
    )


def _schedule(optimizer: Any, steps: int, anneal: bool, straight: bool) -> LRScheduler:
    if not anneal:
        return LinearLR(optimizer, start_factor=0.05, total_iters=_WARM_UP)
    if straight:
        return LambdaLR(optimizer, lambda step: min((step + 1) / _WARM_UP, 1) * (1 - step / steps))
    return OneCycleLR(optimizer, optimizer.defaults["lr"], total_steps=steps, pct_start=0.12)


def _batched(examples: Sequence[Arrays]) -> tuple[torch.Tensor, ...]:
    rows = (example if isinstance(example, tuple) else (example,) for example in examples)
    return tuple(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))


def _as_input(batch: torch.Tensor) -> torch.Tensor:
    """Images get a channel axis if they are grey, and are stored channels last."""
    if batch.ndim == 3:
        return batch[..., None].permute(0, 3, 1, 2)
    return batch.contiguous(memory_format=torch.channels_last) if batch.ndim == 4 else batch


def _full(output: Any) -> Any:
    return output.float() if isinstance(output, torch.Tensor) else tuple(map(_full, output))
