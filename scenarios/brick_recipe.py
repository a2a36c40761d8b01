"""The recipe of the bricks' network."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..assets.bricks.brick import COLORS
from ..assets.bricks.labels import MaskedFrame
from ..core.arrays import Image
from ..perception.bricks.dataset import read_masked_dataset, write_masked_dataset
from ..perception.bricks.evaluation import evaluate
from ..perception.bricks.samples import Augmentation, Samples
from ..perception.bricks.segmenter import BrickSegmenter
from ..perception.onnx_model import Tensors
from ..perception.pruning_goal import PruningGoal
from ..sim.bricks.training_frames import brick_frames
from .models import Progress, reported

if TYPE_CHECKING:
    from ..perception.bricks.training import BrickTraining

_FEWEST_STEPS = 100


class BrickRecipe:
    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None:
        rendered = brick_frames(frames, seed)
        write_masked_dataset(folder, reported(rendered, "rendering", frames, progress))

    def train(self, data: Path, out: Path, effort: float, seed: int, progress: Progress) -> None:
        from ..perception.bricks.training import TRAINING_STEPS

        steps = max(_FEWEST_STEPS, round(TRAINING_STEPS * effort))
        training = _training(data, seed, None, progress)
        training.train(steps, partial(progress, "training", steps))
        training.save(out)

    def prune(
        self,
        model: Path,
        data: Path,
        out: Path,
        goal: PruningGoal,
        effort: float,
        seed: int,
        progress: Progress,
    ) -> dict[str, float]:
        from ..perception.bricks.training import PRUNING_STEPS

        steps = max(_FEWEST_STEPS, round(PRUNING_STEPS * effort))
        training = _training(data, seed + 1, model, progress)
        sizes = training.prune(goal, steps, partial(progress, "pruning", steps))
        training.save(out)
        return sizes

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]:
        return evaluate(model, _frames(data, "evaluating", progress))

    def predictor(self, model: Path) -> Callable[[Image], Tensors]:
        return partial(_predict, BrickSegmenter(model))

    def score(self, metrics: Mapping[str, float]) -> float:
        return metrics["mask_miou"]


def _frames(data: Path, job: str, progress: Progress) -> Iterator[MaskedFrame]:
    examples = read_masked_dataset(data)
    return (example.read() for example in reported(examples, job, len(examples), progress))


def _training(data: Path, seed: int, start: Path | None, progress: Progress) -> BrickTraining:
    from ..perception.bricks.training import BrickTraining

    samples = Samples(_frames(data, "reading", progress), seed, Augmentation())
    return BrickTraining(samples, seed, start)


def _predict(segmenter: BrickSegmenter, rgb: Image) -> Tensors:
    """Classes count from 0 for red. A mask is 1 on its brick, and 2 on that brick's plate."""
    found = segmenter.segment(rgb)
    bricks, levels = found.instances, found.plates + np.uint8(1)
    masks = [found.mask(index) * levels for index in range(len(bricks))]
    return {
        "boxes": np.reshape([each.box_px for each in bricks], (-1, 4)),
        "scores": np.array([each.score for each in bricks]),
        "classes": np.array([COLORS.index(each.color) for each in bricks], np.int64),
        "masks": np.array(masks, np.uint8).reshape(-1, *levels.shape),
    }


BRICKS = BrickRecipe()
