"""The training loop and the export that every network shares."""

import logging
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim.lr_scheduler import LinearLR, OneCycleLR

from .crops import Tensor
from .onnx_model import FORMAT_KEY, FORMAT_VERSION

Sampler = Callable[[], tuple[Tensor, Tensor]]  # One grey input and its target.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def fit(
    network: nn.Module,
    sample: Sampler,
    loss_of: Loss,
    *,
    steps: int,
    batch: int,
    on_step: Callable[[], None],
    rate: float = 4e-3,
    anneal: bool = True,
) -> None:
    """AdamW with fresh samples at every step. The rate makes one cycle, or rises and then holds."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.02, fused=True)
    schedule = (
        OneCycleLR(optimizer, max_lr=rate, total_steps=steps, pct_start=0.12)
        if anneal
        else LinearLR(optimizer, start_factor=0.05, total_iters=20)
    )
    for _ in range(steps):
        inputs, targets = zip(*(sample() for _ in range(batch)), strict=True)
        images = torch.from_numpy(np.stack(inputs)[..., None]).permute(0, 3, 1, 2)
        loss = loss_of(network(images), torch.from_numpy(np.stack(targets)))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        schedule.step()
        on_step()
    network.eval()


def export(
    network: nn.Module,
    example: Tensor,
    path: Path,
    metadata: Mapping[str, str],
    *,
    any_size: bool = False,
) -> None:
    """Writes ONNX that takes any batch of inputs, shaped like the example unless `any_size`."""
    free = {0: "batch", 2: "height", 3: "width"} if any_size else {0: "batch"}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.to(memory_format=torch.contiguous_format),  # type: ignore[call-overload]
            (torch.from_numpy(np.stack([example, example])[:, None]),),
            input_names=["images"],
            dynamic_shapes=(free,),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the machine that trained it.
    program.model.metadata_props.update({FORMAT_KEY: str(FORMAT_VERSION), **metadata})
    program.save(path, external_data=False)
