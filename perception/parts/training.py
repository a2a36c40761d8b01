"""Trains a part's three networks from labelled frames."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from ...assets.part import Part
from ...core.errors import InputError
from ...core.images import read_image
from ..crops import Crop, Grey, Tensor, to_grey, to_points
from ..dataset import Example
from ..heatmap_loss import heatmap_loss
from ..heatmaps import cell_centers, encode
from ..networks import HeatmapNet, patch_regressor
from ..stored_weights import load_exported
from ..training import export, fit
from . import detector as shape
from .layout import describe

Report = Callable[[str, int], None]  # One more step of a network, and its total.

_RATE, _TUNING_RATE, _TUNING_SHARE = 4e-3, 3e-4, 0.15


def _grey_and_thumbnail(path: Path) -> tuple[Grey, Grey]:
    grey = to_grey(read_image(path))
    thumbnail = cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return grey, np.asarray(thumbnail, np.uint8)


class _Samples:
    """Augmented inputs and targets, drawn afresh from frames held in memory."""

    def __init__(self, examples: Sequence[Example], part: Part, rng: np.random.Generator) -> None:
        self._rng = rng
        self._examples = examples
        read = cache(_grey_and_thumbnail)  # An example may be listed many times, to weigh more.
        self._greys, self._thumbnails = zip(*(read(e.path) for e in examples), strict=True)
        self._points = [to_points(example.points_px) for example in examples]
        self._positives = [i for i, example in enumerate(examples) if example.seen.any()]
        if not self._positives:
            raise InputError(f"no frame of the data set shows the {part.name}")
        self.kinds = len(part.keypoints) // part.symmetry
        self._classes = np.arange(len(part.keypoints)) % self.kinds
        width, height = (side // shape.FINDER_STRIDE for side in shape.FINDER_SIZE)
        self._finder_cells = cell_centers(height, width, shape.FINDER_STRIDE)
        side = shape.POINTS_SIZE // shape.POINTS_STRIDE
        self._points_cells = cell_centers(side, side, shape.POINTS_STRIDE)

    def finder(self) -> tuple[Tensor, Tensor]:
        index = int(self._rng.integers(len(self._examples)))
        thumbnail = self._thumbnails[index]
        crop = self._jittered(shape.whole_frame(thumbnail), shift=8, scale=0.12, turn=0.15)
        points = crop.from_image((self._points[index] - (1.5 + 1.5j)) / 4)
        present = self._examples[index].seen.any()
        centers = points.mean(keepdims=True) if present else points[:0]
        target = encode(
            centers, np.zeros(len(centers), np.intp), 1, self._finder_cells, shape.FINDER_STRIDE
        )
        size = math.log(abs(points - centers).mean() / shape.FINDER_STRIDE) if present else 0.0
        return self._input(crop, thumbnail), np.insert(target, 3, size, axis=0)

    def points(self) -> tuple[Tensor, Tensor]:
        index = self._positives[self._rng.integers(len(self._positives))]
        points, seen = self._points[index], self._examples[index].seen
        crop = shape.part_crop(points.mean(), float(abs(points - points.mean()).mean()))
        astray = self._rng.random() < 0.08  # As when the finder is wrong.
        crop = self._jittered(crop, shift=70 if astray else 3.5, scale=0.1, turn=0.25)
        target = encode(
            crop.from_image(points[seen]),
            self._classes[seen],
            self.kinds,
            self._points_cells,
            shape.POINTS_STRIDE,
        )
        return self._input(crop, self._greys[index]), target

    def refiner(self) -> tuple[Tensor, Tensor]:
        index = self._positives[self._rng.integers(len(self._positives))]
        points = self._points[index]
        which = self._rng.integers(len(points))
        shift = (0.6, 0.6, 2.5, 2.5, 2.5, 30.0)[
            self._rng.integers(6) if self._rng.random() < 0.5 else 0
        ]
        crop = self._jittered(shape.patch_crops(points)[which], shift, scale=0.03, turn=0.04)
        offset = (points[which] - crop.center) / crop.step
        seen = self._examples[index].seen[which] and abs(offset) < 9
        target = np.array([offset.real, offset.imag, seen], np.float32)
        return self._input(crop, self._greys[index]), target

    def _jittered(self, crop: Crop, shift: float, scale: float, turn: float) -> Crop:
        x, y, zoom, angle = self._rng.normal(size=4).tolist()
        center = crop.center + crop.step * shift * complex(x, y)
        return replace(
            crop, center=center, step=crop.step * cmath.exp(complex(scale * zoom, turn * angle))
        )

    def _input(self, crop: Crop, grey: Grey) -> Tensor:
        return crop.cut(grey) * self._rng.uniform(0.85, 1.15)


def _refiner_loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    seen = target[:, 2]
    # The logarithm keeps small, blurred views from drowning out the precision of close ones.
    miss = torch.log1p((output[:, :2] - target[:, :2]).norm(dim=1) / 0.15)
    return (miss * seen).mean() + functional.binary_cross_entropy_with_logits(output[:, 2], seen)


def train(
    part: Part,
    examples: Sequence[Example],
    folder: Path,
    *,
    effort: float,
    seed: int,
    report: Report,
    start: Path | None = None,
) -> None:
    """Writes the part's networks into `folder`. `effort` multiplies the number of steps.

    With `start`, a model's folder, it fine-tunes that: briefly, and at a low rate.
    """
    torch.manual_seed(seed)
    samples = _Samples(examples, part, np.random.default_rng(seed))
    finder = HeatmapNet((8, 16, 32, 48, 64), shape.FINDER_STRIDE, heatmaps=1, extras=3)
    points = HeatmapNet((12, 24, 40, 64), shape.POINTS_STRIDE, heatmaps=samples.kinds, extras=2)
    refiner = patch_regressor(shape.PATCH_SIZE, (24, 32, 48), outputs=3)
    plans = (
        (finder, samples.finder, heatmap_loss(1), 3500, 32),
        (points, samples.points, heatmap_loss(samples.kinds), 3500, 32),
        (refiner, samples.refiner, _refiner_loss, 9000, 96),
    )
    for path, (network, sample, loss, steps, batch) in zip(
        shape.model_files(folder), plans, strict=True
    ):
        steps = max(20, round(steps * effort * (_TUNING_SHARE if start else 1)))
        if start is not None:
            images = np.stack([sample()[0] for _ in range(4 * batch)])[:, None]
            load_exported(network, start / path.name, torch.from_numpy(images))
        fit(
            network,
            sample,
            loss,
            steps=steps,
            batch=batch,
            on_step=partial(report, path.stem, steps),
            rate=_TUNING_RATE if start else _RATE,
        )
        export(network, sample()[0], path, describe(part))
