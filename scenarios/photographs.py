"""Models and users' photographs: `twinyard model detect`, `import` and `fine-tune`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import cv2
import numpy as np

from ..core.arrays import Image
from ..core.errors import InputError
from ..core.images import read_image, write_image
from ..perception.coco_import import import_coco
from ..perception.detection.detector import MODEL_FILE, MarkerDetector
from ..perception.onnx_model import Tensors
from .marker_recipe import MarkerRecipe, marker_predictor
from .models import (
    Progress,
    ServableRecipe,
    check_training,
    find_recipe,
    new_folder,
    quietly,
    recipe_names,
    reported,
    usual_weights,
)

_GREEN, _RED = (0, 230, 0), (255, 40, 40)


@runtime_checkable
class TunableRecipe(Protocol):
    def fine_tune(
        self, model: Path, data: Path, out: Path, effort: float, seed: int, progress: Progress
    ) -> None: ...


def detect_in_photographs(
    name: str,
    paths: Sequence[Path],
    out: Path,
    model: Path | None = None,
    *,
    progress: Progress = quietly,
) -> list[dict[str, Any]]:
    """What the model finds in each, which it also draws into the new folder `out`.

    `name` is a model's, or is the folder of a marker's detector.
    """
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: is not a file")
    predict, results = _predictor(name, model), []
    with new_folder(out) as folder:
        for number, path in enumerate(reported(paths, "detecting", len(paths), progress), 1):
            rgb = read_image(path)
            detections = _detections(predict(rgb))
            drawing = f"{number:03}-{path.stem[:50]}.jpg"
            write_image(folder / drawing, _drawn(rgb, detections))
            size = {"width_px": rgb.shape[1], "height_px": rgb.shape[0]}
            results.append(
                {"image": path, **size, "detections": detections, "drawing": out / drawing}
            )
    return results


def import_dataset(
    source: Path,
    out: Path,
    photographs: Path | None = None,
    renamed: Mapping[str, str] | None = None,
) -> dict[str, object]:
    """Copy a COCO file's photographs and labels into the new folder `out`, as a data set."""
    with new_folder(out) as folder:
        return import_coco(source, folder, photographs, renamed or {})


def fine_tune_model(
    name: str,
    data: Path,
    out: Path,
    model: Path | None = None,
    *,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = quietly,
) -> None:
    """Train on from the model in `model`, or else its usual one, into the new folder `out`."""
    if not isinstance(recipe := find_recipe(name), TunableRecipe):
        raise InputError(f"the model {name!r} has no recipe for fine-tuning")
    check_training(effort)
    with new_folder(out) as folder:
        recipe.fine_tune(model or usual_weights(name), data, folder, effort, seed, progress)


def _predictor(name: str, model: Path | None) -> Callable[[Image], Tensors]:
    if name not in recipe_names() and Path(name).is_dir():
        if model is not None or not Path(name, MODEL_FILE).is_file():
            raise InputError(f"{name}: give the model's name, and this folder as --weights")
        return marker_predictor(MarkerDetector(Path(name)), any_scale=True)
    recipe, model = find_recipe(name), model or usual_weights(name)
    if isinstance(recipe, MarkerRecipe):
        return marker_predictor(recipe.detector(model), any_scale=True)
    if not isinstance(recipe, ServableRecipe):
        raise InputError(f"the model {name!r} does not run on single photographs")
    return recipe.predictor(model)


def _detections(found: Tensors) -> list[dict[str, Any]]:
    """Best first. With keypoints, the centre is their mean; else it is the box's middle."""
    detections = []
    for row in zip(*found.values(), strict=True):
        values = dict(zip(found, map(np.asarray, row), strict=True))
        box, points = values.pop("boxes", None), values.pop("keypoints", None)
        outline = np.asarray(box if points is None else points, float).reshape(-1, 2)
        detection = {
            "center_px": outline.mean(axis=0),
            "box_px": np.r_[outline.min(axis=0), outline.max(axis=0)] if box is None else box,
            "score": values.pop("scores").mean(),
            **({} if points is None else {"keypoints_px": points}),
            **values,
        }
        detections.append({key: np.asarray(value).tolist() for key, value in detection.items()})
    return sorted(detections, key=lambda each: -each["score"])


def _drawn(rgb: Image, detections: Sequence[Mapping[str, Any]]) -> Image:
    image, pen = rgb.copy(), max(1, round(max(rgb.shape) / 640))
    for found in detections:
        left, top, right, bottom = map(round, found["box_px"])
        cv2.rectangle(image, (left, top), (right, bottom), _GREEN, pen)
        for x, y in (found["center_px"], *found.get("keypoints_px", ())):
            cv2.circle(image, (round(x), round(y)), 2 * pen, _RED, -1, cv2.LINE_AA)
        at = max(left, 0), max(top - 4 * pen, 14 * pen)
        text, font = f"{found['score']:.2f}", cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(image, text, at, font, 0.5 * pen, _GREEN, pen, cv2.LINE_AA)
    return image
