"""The recipe for the keypoint model of any part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..assets.part import Part
from ..assets.visual import Visual
from ..core.arrays import Image
from ..perception.dataset import Example, read_dataset, write_dataset
from ..perception.onnx_model import Tensors
from ..perception.parts.detector import PartDetector
from ..perception.parts.evaluation import evaluate
from ..sim.labelled_frames import labelled_frames
from .models import Progress, reported


@dataclass(frozen=True)
class PartRecipe:
    part: Part
    mounting: Sequence[Visual]  # What the part is fixed to, in its frame.
    roll_deg: float  # The most that a camera may be rolled about it.

    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None:
        rendered = labelled_frames(self.part, self.mounting, self.roll_deg, frames, seed)
        counted = reported(rendered, "rendering", frames, progress)
        write_dataset(folder, self.part.name, len(self.part.keypoints), counted)

    def train(self, data: Path, out: Path, effort: float, seed: int, progress: Progress) -> None:
        from ..perception.parts.training import train

        train(self.part, self._examples(data), out, effort=effort, seed=seed, report=progress)

    def fine_tune(
        self, model: Path, data: Path, out: Path, effort: float, seed: int, progress: Progress
    ) -> None:
        """About half of each batch is rendered, so that a few photographs do not make it forget."""
        from ..perception.parts.training import train

        PartDetector(model, self.part)  # Refuses another part's model.
        own, frames = self._examples(data), round(min(max(600 * effort, 50), 1000))
        with TemporaryDirectory() as rendered:
            self.write_dataset(Path(rendered), frames, seed, progress)
            examples = own * max(1, frames // len(own)) + self._examples(Path(rendered))
            train(self.part, examples, out, effort=effort, seed=seed, report=progress, start=model)

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]:
        examples = self._examples(data)
        return evaluate(model, self.part, reported(examples, "evaluating", len(examples), progress))

    def predictor(self, model: Path) -> Callable[[Image], Tensors]:
        return PartDetector(model, self.part).predict

    def score(self, metrics: Mapping[str, float]) -> float:
        """A tenth of a pixel counts as much as one part in a hundred missed or invented."""
        invented = metrics.get("false_detection_rate", 0.0)  # Needs frames without the part.
        return metrics["found_rate"] - invented - metrics["error_px_p50"] / 10

    def _examples(self, data: Path) -> list[Example]:
        return read_dataset(data, self.part.name, len(self.part.keypoints))
