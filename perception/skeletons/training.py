"""Trains the pose network, its refiner and its judge from labelled frames."""

import cmath
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from ...assets.skeleton import Skeleton
from ...core.errors import InputError
from ..crops import Grey, Points, Tensor, to_grey, to_points
from ..dataset import SkeletonExample
from ..heatmap_loss import heatmap_loss
from ..heatmaps import cell_centers, encode
from ..networks import patch_regressor
from ..onnx_model import Network, OnnxModel
from ..training import Loss, Sampler, export, fit
from . import detector
from .fields import STRIDE, encode_fields, first_keypoints, plane_counts
from .judge_samples import JudgeSamples, Report
from .network import PoseNet

_CROP_PX = 96
_SCHEDULES = {"pose": (6000, 32), "refiner": (8000, 96), "judge": (2000, 96)}  # Steps, batch.
_PATCH_WIDTHS = (16, 32, 48)
_PATCH_SHIFTS_PX = (0.5, 0.5, 0.5, 1.5, 3.0, 4.0)  # The second pass starts close.
_FIELD_WEIGHT = 0.6
_LEAST_SPREAD_PX = 0.03


class _Samples:
    """Augmented inputs and targets, drawn afresh from frames held in memory."""

    def __init__(
        self,
        examples: Sequence[SkeletonExample],
        greys: Sequence[Grey],
        skeletons: Sequence[Skeleton],
        seed: int,
    ) -> None:
        self._rng = np.random.default_rng(seed)
        self._skeletons = skeletons
        self._greys = greys
        self._layouts = [[self._layout(e, kind) for kind in skeletons] for e in examples]
        first = first_keypoints(skeletons)
        self._figures = [
            (index, first[figure.kind], to_points(figure.points_px), figure.seen)
            for index, example in enumerate(examples)
            for figure in example.figures
        ]
        if not self._figures:
            raise InputError(f"no frame of the data set shows a {skeletons[0].name}")
        self._cells = cell_centers(_CROP_PX // STRIDE, _CROP_PX // STRIDE, STRIDE)

    @staticmethod
    def _layout(example: SkeletonExample, kind: Skeleton) -> Points:
        own = [figure.points_px for figure in example.figures if figure.kind == kind.name]
        return detector.to_shrunk(to_points(np.reshape(own, (-1, len(kind.keypoints), 2))))

    def pose(self) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        rng = self._rng
        index, _, around, _ = self._figures[rng.integers(len(self._figures))]
        image = detector.shrunk(self._greys[index])
        center = complex(detector.to_shrunk(np.asarray(around.mean()))) + complex(
            *rng.uniform(-30, 30, 2)
        )
        if rng.random() < 0.3:
            center = complex(*rng.uniform(0.1, 0.9, 2) * image.shape[::-1])
        zoom, turn, gain, offset = rng.normal(size=4).tolist()
        step = cmath.exp(complex(0.08 * zoom, 0.15 * turn))
        middle = (_CROP_PX - 1) / 2 * (1 + 1j)
        origin = center - step * middle
        pixels = cv2.warpAffine(
            image,
            np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]]),
            (_CROP_PX, _CROP_PX),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        mirrored = rng.random() < 0.5
        maps, fields = [], []
        for kind, layout in zip(self._skeletons, self._layouts[index], strict=True):
            points = (layout - origin) / step
            points = points[(abs(points - middle) < _CROP_PX * 0.75).any(axis=1)]
            if mirrored:
                points = _CROP_PX - 1 - points[:, np.arange(points.shape[1]) ^ 1].conj()
            classes = np.zeros(len(points), np.intp)
            maps += [encode(own, classes, 1, self._cells, STRIDE) for own in points.T]
            starts, ends = np.transpose(kind.limbs)
            fields.append(encode_fields(points[:, starts], points[:, ends], self._cells))
        pixels = (pixels[:, ::-1] if mirrored else pixels) * math.exp(0.1 + 0.35 * gain)
        return np.asarray(pixels + 0.3 * offset, "f4"), (np.stack(maps), np.concatenate(fields))

    def refiner(self) -> tuple[Tensor, Tensor]:
        rng = self._rng
        index, first, points, seen = self._figures[rng.integers(len(self._figures))]
        which = int(rng.integers(len(points)))
        shift = _PATCH_SHIFTS_PX[rng.integers(len(_PATCH_SHIFTS_PX))] if seen[which] else 4.0
        x, y, zoom, turn, gain = rng.normal(size=5).tolist()
        step = detector.rightward(points) * cmath.exp(
            complex(0.05 * zoom, 0.04 * (1 + shift) * turn)
        )
        offset, right = shift * complex(x, y), which % 2 == 1
        pixels = detector.patch(self._greys[index], points[which] - step * offset, step, right)
        target = [-offset.real if right else offset.real, offset.imag, (first + which) // 2]
        return pixels * math.exp(0.1 * gain), np.array(target, np.float32)


def _pose_loss(outputs: Sequence[torch.Tensor], targets: Sequence[torch.Tensor]) -> torch.Tensor:
    """Every stage is supervised."""
    maps, fields = targets[0].flatten(0, 1), targets[1].flatten(1, 2)
    on_limbs = fields.square().sum().clamp(min=1)
    losses = [
        heatmap_loss(1)(found_maps.reshape(len(maps), 3, *maps.shape[2:]), maps)
        + _FIELD_WEIGHT * (found_fields - fields).square().sum() / on_limbs
        for found_maps, found_fields in zip(outputs[::2], outputs[1::2], strict=True)
    ]
    return torch.stack(losses).mean()


def _refiner_loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """A Laplace likelihood, whose best spread is the mean distance from the true point."""
    answers = output.reshape(len(output), -1, 3)[torch.arange(len(output)), target[:, 2].long()]
    miss = (answers[:, :2] - target[:, :2]).norm(dim=1)
    log_spread = answers[:, 2].clamp(math.log(_LEAST_SPREAD_PX) - 1, 4)
    # The offsets learn from a loss of their own, so that doubt excuses nothing.
    doubt = (miss.detach() + _LEAST_SPREAD_PX) * torch.exp(-log_spread) + log_spread
    loss: torch.Tensor = (torch.log1p(miss / 0.2) + 0.1 * doubt).mean()
    return loss


def train(
    skeletons: Sequence[Skeleton],
    examples: Sequence[SkeletonExample],
    folder: Path,
    *,
    effort: float,
    seed: int,
    report: Report,
) -> None:
    """Writes the three networks into `folder`. `effort` multiplies the number of steps."""
    torch.manual_seed(seed)
    greys = [to_grey(example.read()) for example in examples]
    for example, grey in zip(examples, greys, strict=True):
        if max(grey.shape) != detector.FRAME_PX:
            raise InputError(f"{example.path}: its longer side must be {detector.FRAME_PX} pixels")
    samples = _Samples(examples, greys, skeletons, seed)
    keypoints, limbs = plane_counts(skeletons)
    pose = PoseNet(keypoints, limbs)
    refiner = patch_regressor(detector.PATCH_PX, _PATCH_WIDTHS, outputs=3 * keypoints // 2)

    def make(name: str, network: nn.Module, sample: Sampler, loss: Loss, *outputs: str) -> Network:
        steps, batch = _SCHEDULES[name]
        steps = max(20, round(steps * effort))
        fit(
            network,
            sample,
            loss,
            steps=steps,
            batch=batch,
            on_step=partial(report, name, steps),
            rate=6e-3,
            decay=0.05,
            muon=True,
            bfloat16=True,
        )
        path, metadata = folder / f"{name}.onnx", detector.describe(skeletons)
        export(network, sample()[0], path, metadata, any_size=network is pose, outputs=outputs)
        return OnnxModel(path)

    proposer = detector.Proposer(
        make("pose", pose, samples.pose, _pose_loss, "maps", "fields"),
        make("refiner", refiner, samples.refiner, _refiner_loss, "offsets"),
        skeletons,
    )
    torch.manual_seed(seed)
    judge = patch_regressor(detector.PATCH_PX, _PATCH_WIDTHS, outputs=len(skeletons))
    trials = JudgeSamples(examples, greys, skeletons, proposer, seed, report)
    make("judge", judge, trials.sample, nn.functional.binary_cross_entropy_with_logits, "logits")
