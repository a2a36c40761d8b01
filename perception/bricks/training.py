"""Trains and prunes the brick network."""

from collections.abc import Callable
from pathlib import Path

import torch

from .. import pruning
from ..pruning_goal import PruningGoal
from ..stored_weights import load_weights, save_weights
from ..training import export, fit
from .layout import FEATURES, INPUTS, NETWORK, OUTPUTS, SUPPORT_STRIDE
from .loss import brick_loss
from .network import BrickNet
from .samples import Samples

TRAINING_STEPS, PRUNING_STEPS = 11_000, 2400
SPARSITY, ENERGY = 1e-4, 3e-4  # λ and α, for this loss.

_FRAME_PX = (320, 240)
# Width, height and batch. Small crops teach most for their cost, and larger ones add near bricks.
_TRAINING_CROPS, _PRUNING_CROPS = (112, 96, 16), (208, 160, 9)
_CHANNEL_STEP = 16  # ONNX Runtime pads dense convolutions to this on AVX-512.
_RATE, _PRUNING_RATE = 5e-3, 1.5e-3


class BrickTraining:
    """One network and its data. It starts untrained, or as the model in the folder `start`."""

    def __init__(
        self, samples: Samples, seed: int, start: Path | None = None, width: float = 1.0
    ) -> None:
        torch.manual_seed(seed)
        self.network = BrickNet(width)
        if start is not None:
            load_weights(self.network, start / f"{NETWORK}.npz")
        self._samples = samples
        columns, rows = _FRAME_PX
        self.blank = (
            torch.zeros(1, FEATURES, rows, columns),
            torch.zeros(1, 1, rows // SUPPORT_STRIDE, columns // SUPPORT_STRIDE),
        )

    def train(self, steps: int, on_step: Callable[[], None]) -> None:
        self._fit(steps, on_step, _TRAINING_CROPS, _RATE, None)

    def prune(self, goal: PruningGoal, steps: int, on_step: Callable[[], None]) -> dict[str, float]:
        return pruning.prune(
            self.network,
            self.blank,
            lambda steps, penalty: self._fit(
                steps, on_step, _PRUNING_CROPS, _PRUNING_RATE, penalty
            ),
            steps=steps,
            sparsity=SPARSITY * goal.sparsity,
            energy=ENERGY * goal.energy,
            saving=goal.saving,
            channel_step=_CHANNEL_STEP,
        )

    def save(self, folder: Path) -> None:
        metadata = pruning.size_metadata(self.network, self.blank)
        example = tuple(blank[0].numpy() for blank in self.blank)
        path = folder / f"{NETWORK}.onnx"
        export(self.network, example, path, metadata, any_size=True, inputs=INPUTS, outputs=OUTPUTS)
        save_weights(self.network, path.with_suffix(".npz"))

    def _fit(
        self,
        steps: int,
        on_step: Callable[[], None],
        crops: tuple[int, int, int],
        rate: float,
        penalty: pruning.Penalty | None,
    ) -> None:
        fit(
            self.network,
            lambda: self._samples.draw(*crops[:2]),
            brick_loss,
            steps=steps,
            batch=crops[2],
            on_step=on_step,
            rate=rate,
            penalty=penalty,
            decay=0.03,
            muon=True,
            bfloat16=True,
        )
