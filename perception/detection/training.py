"""Trains, fine-tunes and prunes a marker's detector."""

from collections.abc import Callable
from pathlib import Path

import torch

from ...assets.marker import Marker
from .. import pruning
from ..pruning_goal import PruningGoal
from ..stored_weights import save_weights
from ..training import Sampler, export, fit
from .detector import MODEL_FILE, WEIGHTS_FILE
from .network import BoxNet
from .targets import box_loss

SPARSITY, ENERGY = 1e-4, 3e-4  # λ and α, for this loss.
RATE, STEADY_RATE, TUNING_RATE = 6e-3, 4e-3, 1.5e-3

_BATCH, _DECAY = 32, 0.05


class DetectorTraining:
    """One network, and the source of its examples."""

    def __init__(self, network: BoxNet, sample: Sampler, input_px: tuple[int, int]) -> None:
        self.network, self._sample = network, sample
        self._blank = torch.zeros(1, 1, *input_px[::-1])

    def train(
        self,
        steps: int,
        on_step: Callable[[], None],
        penalty: pruning.Penalty | None = None,
        rate: float = RATE,
    ) -> None:
        fit(
            self.network,
            self._sample,
            box_loss,
            steps=steps,
            batch=_BATCH,
            on_step=on_step,
            rate=rate,
            penalty=penalty,
            decay=_DECAY,
            muon=True,
            bfloat16=True,
        )

    def prune(self, goal: PruningGoal, steps: int, on_step: Callable[[], None]) -> dict[str, float]:
        return pruning.prune(
            self.network,
            (self._blank,),
            lambda steps, penalty: self.train(steps, on_step, penalty, STEADY_RATE),
            steps=steps,
            sparsity=SPARSITY * goal.sparsity,
            energy=ENERGY * goal.energy,
            saving=goal.saving,
        )

    def save(self, folder: Path, marker: Marker, shrink: float) -> None:
        metadata = {
            "marker": marker.name,
            "symmetric": str(marker.symmetric),
            "shrink": str(shrink),
            **pruning.size_metadata(self.network, (self._blank,)),
        }
        example = self._blank[0, 0].numpy()
        export(self.network, example, folder / MODEL_FILE, metadata, any_size=True)
        save_weights(self.network, folder / WEIGHTS_FILE)
