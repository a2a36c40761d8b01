"""Trains and prunes a marker's detector."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ...assets.marker import Marker
from ...core.errors import InputError
from .. import pruning
from ..crops import Tensor, to_points, to_xy
from ..dataset import BoxedExample
from ..energy import modelled_energy
from ..heatmaps import cell_centers
from ..pruning_goal import PruningGoal
from ..stored_weights import load_weights, save_weights
from ..training import export, fit
from .detector import MODEL_FILE, STRIDE, to_grey, whole_frame
from .network import BoxNet
from .targets import box_loss, encode

WEIGHTS_FILE = "detector.npz"
TRAINING_STEPS, PRUNING_STEPS = 8000, 9000
SPARSITY, ENERGY = 1e-4, 3e-4  # λ and α, for this loss.

_BATCH = 16  # PyTorch takes a slow path for 1 x 1 convolutions on fewer.
_RATE, _STEADY_RATE = 8e-3, 4e-3


class DetectorTraining:
    """One network and its data. It starts untrained, or as the model in the folder `start`."""

    def __init__(
        self,
        marker: Marker,
        examples: Sequence[BoxedExample],
        shrink: float,
        seed: int,
        start: Path | None = None,
    ) -> None:
        if not any(example.seen.any() for example in examples):
            raise InputError(f"no frame of the data set shows the {marker.name}")
        torch.manual_seed(seed)
        self.network = BoxNet()
        if start is not None:
            load_weights(self.network, start / WEIGHTS_FILE)
        self._metadata = {
            "marker": marker.name,
            "symmetric": str(marker.symmetric),
            "shrink": str(shrink),
        }
        self._rng = np.random.default_rng([seed, start is not None])
        self._examples = examples
        self._greys = [to_grey(example.read()) for example in examples]
        for example, grey in zip(examples, self._greys, strict=True):
            if grey.shape != self._greys[0].shape:
                raise InputError(f"{example.path}: not the same size as {examples[0].path}")
        self._crop = crop = whole_frame(self._greys[0], shrink)
        self._cells = cell_centers(crop.height // STRIDE, crop.width // STRIDE, STRIDE)
        self._blank = torch.zeros(1, 1, crop.height, crop.width)

    def train(
        self, steps: int, on_step: Callable[[], None], penalty: pruning.Penalty | None = None
    ) -> None:
        def loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
            return box_loss(output, target) + (penalty() if penalty else 0)

        fit(
            self.network,
            self._sample,
            loss,
            steps=steps,
            batch=_BATCH,
            on_step=on_step,
            rate=_STEADY_RATE if penalty else _RATE,
            anneal=penalty is None,
        )

    def prune(self, goal: PruningGoal, steps: int, on_step: Callable[[], None]) -> dict[str, float]:
        return pruning.prune(
            self.network,
            (self._blank,),
            lambda steps, penalty: self.train(steps, on_step, penalty),
            steps=steps,
            sparsity=SPARSITY * goal.sparsity,
            energy=ENERGY * goal.energy,
            saving=goal.saving,
        )

    def save(self, folder: Path) -> None:
        metadata = self._metadata | {
            "parameters": str(pruning.count_parameters(self.network)),
            "modelled_energy": str(modelled_energy(self.network, self._blank)),
        }
        export(
            self.network, self._blank[0, 0].numpy(), folder / MODEL_FILE, metadata, any_size=True
        )
        save_weights(self.network, folder / WEIGHTS_FILE)

    def _sample(self) -> tuple[Tensor, Tensor]:
        """A frame, shifted, zoomed and perhaps upside down. A mirror would change the marker."""
        rng, crop = self._rng, self._crop
        index = int(rng.integers(len(self._examples)))
        x, y, zoom, gain, offset = rng.normal(size=5).tolist()
        turn = 1 if rng.random() < 0.5 else -1
        crop = replace(
            crop,
            center=crop.center + 2 * crop.step * complex(x, y),
            step=turn * crop.step * math.exp(0.05 * zoom),
        )
        example = self._examples[index]
        corners = to_xy(crop.from_image(to_points(example.boxes_px.reshape(-1, 2, 2))))
        centers = corners.mean(axis=1)
        inside = ((centers > 0) & (centers < (crop.width - 1, crop.height - 1))).all(axis=1)
        boxes = np.sort(corners, axis=1).reshape(-1, 4)
        # A frame with one marker has less spread than these crowded ones, so more contrast.
        image = crop.cut(self._greys[index]) * math.exp(0.1 + 0.2 * gain) + 0.2 * offset
        return image, encode(boxes, example.seen & inside, self._cells)
