"""The training loop and the export that every network shares."""

import logging
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn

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
) -> None:
    """AdamW on a one-cycle schedule, with fresh samples at every step."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=4e-3, total_steps=steps, pct_start=0.12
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


def export(network: nn.Module, example: Tensor, path: Path, metadata: Mapping[str, str]) -> None:
    """Writes ONNX that takes any batch of inputs shaped like the example."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.to(memory_format=torch.contiguous_format),  # type: ignore[call-overload]
            (torch.from_numpy(np.stack([example, example])[:, None]),),
            input_names=["images"],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the machine that trained it.
    program.model.metadata_props.update({FORMAT_KEY: str(FORMAT_VERSION), **metadata})
    program.save(path, external_data=False)
