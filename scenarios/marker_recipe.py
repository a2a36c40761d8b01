"""The recipe for the detector of any flat marker."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..assets.marker import Marker
from ..core.arrays import Image
from ..core.errors import InputError
from ..perception.crops import to_grey
from ..perception.dataset import BoxedExample, read_boxed_dataset, write_boxed_dataset
from ..perception.detection.detector import THRESHOLD, WEIGHTS_FILE, MarkerDetector
from ..perception.detection.evaluation import Detections, evaluate
from ..perception.detection.search import FOUND, search
from ..perception.onnx_model import Tensors
from ..perception.pruning_goal import PruningGoal
from ..sim.marker_frames import AerialViews, marker_frames
from .models import Progress, reported

if TYPE_CHECKING:
    from ..perception.detection.training import DetectorTraining

_FEWEST_STEPS = 100
_TUNING_STEPS, _MOST_REHEARSED = 600, 1000


@dataclass(frozen=True)
class MarkerRecipe:
    marker: Marker
    views: AerialViews
    shrink: float  # Image pixels to each of the network's, along a side.
    neck: tuple[int, int, int] = (5, 5, 6)  # Convolutions at strides 32, 16 and 8: YOLOv3's.
    steps: int = 8000
    pruning_steps: int = 4000
    any_scale: bool = False  # It is served for photographs of any size, not for one camera.

    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None:
        rendered = marker_frames(self.marker, self.views, frames, seed)
        counted = reported(rendered, "rendering", frames, progress)
        write_boxed_dataset(folder, self.marker.name, counted)

    def train(self, data: Path, out: Path, effort: float, seed: int, progress: Progress) -> None:
        steps, training = _scaled(self.steps, effort), self.training([data], seed)
        training.train(steps, partial(progress, "training", steps))
        training.save(out, self.marker, self.shrink)

    def fine_tune(
        self, model: Path, data: Path, out: Path, effort: float, seed: int, progress: Progress
    ) -> None:
        """Half of each batch is rendered, so that a few photographs do not make it forget."""
        from ..perception.detection.training import TUNING_RATE

        self.detector(model)
        self._shown(data)
        steps = _scaled(_TUNING_STEPS, effort)
        with tempfile.TemporaryDirectory() as rehearsed:
            self.write_dataset(Path(rehearsed), min(steps, _MOST_REHEARSED), seed, progress)
            training = self.training([data, Path(rehearsed)], seed, model)
        training.train(steps, partial(progress, "fine-tuning", steps), rate=TUNING_RATE)
        training.save(out, self.marker, self.shrink)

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
        steps, training = _scaled(self.pruning_steps, effort), self.training([data], seed, model)
        sizes = training.prune(goal, steps, partial(progress, "pruning", steps))
        training.save(out, self.marker, self.shrink)
        return sizes

    def training(
        self, data: Sequence[Path], seed: int, start: Path | None = None
    ) -> DetectorTraining:
        """Of a new network, or of the model in the folder `start`. The data sets count equally."""
        import torch

        from ..perception.detection.network import BoxNet
        from ..perception.detection.samples import Samples
        from ..perception.detection.training import DetectorTraining

        torch.manual_seed(seed)
        network = BoxNet(self.neck) if start is None else BoxNet.stored(start / WEIGHTS_FILE)
        rng = np.random.default_rng([seed, start is not None])
        sources = [Samples(self._shown(each), self._frame_px, self.shrink, rng) for each in data]
        turns, crop = cycle(sources), sources[0].crop
        return DetectorTraining(network, lambda: next(turns)(), (crop.width, crop.height))

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]:
        """Of the network's own boxes in frames of the camera's size. Others are searched."""
        detector = self.detector(model, threshold=0.05, refine=False)  # mAP ranks doubtful boxes.

        def find(rgb: Image) -> tuple[Detections, float]:
            if rgb.shape[1::-1] == self._frame_px:
                return detector.detect(rgb), THRESHOLD
            return search(detector, to_grey(rgb), detector.threshold), FOUND

        examples = read_boxed_dataset(data, self.marker.name)
        scores = evaluate(find, reported(examples, "evaluating", len(examples), progress))
        sizes = {
            key: int(detector.model.metadata[key]) for key in ("parameters", "modelled_energy")
        }
        return {**scores, **sizes}

    def predictor(self, model: Path) -> Callable[[Image], Tensors]:
        return marker_predictor(MarkerDetector(model), any_scale=self.any_scale)

    def score(self, metrics: Mapping[str, float]) -> float:
        return metrics["map"]

    @property
    def _frame_px(self) -> tuple[int, int]:
        return self.views.width_px, self.views.height_px

    def detector(self, model: Path, **options: Any) -> MarkerDetector:
        detector = MarkerDetector(model, **options)
        if detector.marker != (name := self.marker.name):
            raise InputError(f"{model}: this model finds the {detector.marker}, not the {name}")
        return detector

    def _shown(self, data: Path) -> list[BoxedExample]:
        examples = read_boxed_dataset(data, self.marker.name)
        if not any(example.seen.any() for example in examples):
            raise InputError(f"{data}: no frame of the data set shows the {self.marker.name}")
        return examples


def marker_predictor(detector: MarkerDetector, *, any_scale: bool) -> Callable[[Image], Tensors]:
    def predict(rgb: Image) -> Tensors:
        boxes, scores = search(detector, to_grey(rgb)) if any_scale else detector.detect(rgb)
        return {"boxes": boxes, "scores": scores}

    return predict


def _scaled(steps: int, effort: float) -> int:
    return max(_FEWEST_STEPS, round(steps * effort))
