"""The recipe for the detector of any marker on the ground."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..assets.marker import Marker
from ..core.arrays import Image
from ..perception.dataset import BoxedExample, read_boxed_dataset, write_boxed_dataset
from ..perception.detection.detector import MarkerDetector
from ..perception.detection.evaluation import evaluate
from ..perception.onnx_model import Tensors
from ..perception.pruning_goal import PruningGoal
from ..sim.marker_frames import AerialViews, marker_frames
from .models import Progress, reported

_FEWEST_STEPS = 100


@dataclass(frozen=True)
class MarkerRecipe:
    marker: Marker
    views: AerialViews
    shrink: float  # Image pixels to each of the network's, along a side.

    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None:
        rendered = marker_frames(self.marker, self.views, frames, seed)
        counted = reported(rendered, "rendering", frames, progress)
        write_boxed_dataset(folder, self.marker.name, counted)

    def train(self, data: Path, out: Path, effort: float, seed: int, progress: Progress) -> None:
        from ..perception.detection.training import TRAINING_STEPS, DetectorTraining

        steps = max(_FEWEST_STEPS, round(TRAINING_STEPS * effort))
        training = DetectorTraining(self.marker, self._examples(data), self.shrink, seed)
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
        from ..perception.detection.training import PRUNING_STEPS, DetectorTraining

        steps = max(_FEWEST_STEPS, round(PRUNING_STEPS * effort))
        training = DetectorTraining(self.marker, self._examples(data), self.shrink, seed, model)
        sizes = training.prune(goal, steps, partial(progress, "pruning", steps))
        training.save(out)
        return sizes

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]:
        examples = self._examples(data)
        counted = reported(examples, "evaluating", len(examples), progress)
        return evaluate(model, self.marker.name, counted)

    def predictor(self, model: Path) -> Callable[[Image], Tensors]:
        detector = MarkerDetector(model)
        return lambda rgb: dict(zip(("boxes", "scores"), detector.detect(rgb), strict=True))

    def score(self, metrics: Mapping[str, float]) -> float:
        return metrics["map"]

    def _examples(self, data: Path) -> list[BoxedExample]:
        return read_boxed_dataset(data, self.marker.name)
