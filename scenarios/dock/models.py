"""The recipe of the network that finds Ohmni bases and docks."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from ...assets.dock.datasheet import BASE, SKELETONS
from ...core.arrays import Image
from ...perception.dataset import read_skeleton_dataset, write_skeleton_dataset
from ...perception.onnx_model import Tensors
from ...perception.skeletons.detector import SkeletonDetector
from ..models import Progress, reported


class OhmniRecipe:
    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None:
        from ...sim.dock.frames import ohmni_frames

        rendered = reported(ohmni_frames(frames, seed), "rendering", frames, progress)
        write_skeleton_dataset(folder, SKELETONS, rendered)

    def train(self, data: Path, out: Path, effort: float, seed: int, progress: Progress) -> None:
        from ...perception.skeletons.training import train

        examples = read_skeleton_dataset(data, SKELETONS)
        train(SKELETONS, examples, out, effort=effort, seed=seed, report=progress)

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]:
        from ...perception.dock.evaluation import evaluate

        examples = read_skeleton_dataset(data, SKELETONS)
        return evaluate(model, reported(examples, "evaluating", len(examples), progress))

    def predictor(self, model: Path) -> Callable[[Image], Tensors]:
        detector = SkeletonDetector(model, SKELETONS)

        def predict(rgb: Image) -> Tensors:
            found = detector.detect(rgb)
            return {
                "classes": np.array([each.kind != BASE.name for each in found], np.int64),
                "keypoints": np.reshape([each.points_px for each in found], (-1, 4, 2)),
                "spreads": np.reshape([each.spreads_px for each in found], (-1, 4)),
                "scores": np.array([each.score for each in found]),
            }

        return predict

    def score(self, metrics: Mapping[str, float]) -> float:
        return (metrics["map"] + metrics["dock_map"]) / 2


OHMNI = OhmniRecipe()
