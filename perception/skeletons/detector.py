"""Finds every figure in a frame, and then places its keypoints to a fraction of a pixel."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from ...assets.skeleton import Skeleton
from ...core.arrays import Array, Image
from ...core.errors import InputError
from ..crops import Crop, Grey, Points, Tensor, to_xy
from ..model_source import ModelSource, open_networks
from .fields import STRIDE, assemble

NETWORKS = ("pose", "refiner")
SKELETONS_KEY = "skeletons"
SHRINK = 2  # Image pixels to each of the pose network's, along a side.
PATCH_PX = 32
_PASSES = 2


@dataclass(frozen=True)
class Found:
    kind: str
    points_px: Array  # (keypoints, 2)
    spreads_px: Array  # Each point's expected error; large where it is hidden.
    score: float


def describe(skeletons: Sequence[Skeleton]) -> dict[str, str]:
    """A model's metadata."""
    return {SKELETONS_KEY: json.dumps([asdict(skeleton) for skeleton in skeletons])}


def shrunk(grey: Grey) -> Tensor:
    """The pose network's input: zero mean and unit spread, which make it blind to the light."""
    height, width = (side // SHRINK for side in grey.shape)
    whole = grey[: height * SHRINK, : width * SHRINK]
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(small))
    return ((small.astype(np.float32) - mean) / (spread + 1.0)).astype(np.float32, copy=False)


def to_shrunk(points: Points) -> Points:
    return (points + 0.5 + 0.5j) / SHRINK - 0.5 - 0.5j


def from_shrunk(points: Points) -> Points:
    return (points + 0.5 + 0.5j) * SHRINK - 0.5 - 0.5j


def rightward(points: Points) -> complex:
    """The unit direction from a figure's left keypoints to its right ones."""
    return complex(np.exp(1j * np.angle((points[1::2] - points[::2]).sum())))


def patch(grey: Grey, center: complex, step: complex, right: bool) -> Tensor:
    """Upright, and mirrored for a right keypoint, so that both of a pair look alike."""
    pixels = Crop(center, step, PATCH_PX, PATCH_PX).cut(grey)
    return pixels[:, ::-1] if right else pixels


class SkeletonDetector:
    def __init__(self, source: ModelSource, skeletons: Sequence[Skeleton]) -> None:
        self._pose, self._refiner = open_networks(source, *NETWORKS)
        self._skeletons = skeletons
        for network in (self._pose, self._refiner):
            if network.metadata.get(SKELETONS_KEY) != describe(skeletons)[SKELETONS_KEY]:
                names = " and ".join(skeleton.name for skeleton in skeletons)
                raise InputError(f"{source}: this model does not find the {names}")
        sizes = np.cumsum([0, *(len(skeleton.keypoints) for skeleton in skeletons)])
        self._first_keypoint = dict(zip((s.name for s in skeletons), sizes, strict=False))

    def detect(self, rgb: Image) -> list[Found]:
        grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
        return self.refine(grey, self.sketch(grey))

    def sketch(self, grey: Grey) -> list[tuple[str, Points, float]]:
        """The pose network's own answer: each figure's kind, keypoints and score."""
        if min(grey.shape) < SHRINK:
            return []
        image = shrunk(grey)
        image = np.pad(image, [(0, -side % (2 * STRIDE)) for side in image.shape])
        maps, fields = (out[0] for out in self._pose.run({"images": image[None, None]}).values())
        maps, fields = maps.reshape(-1, 3, *maps.shape[1:]), fields.reshape(-1, 2, *maps.shape[1:])
        figures = []
        for skeleton in self._skeletons:
            own_maps, maps = np.split(maps, [len(skeleton.keypoints)])
            own_fields, fields = np.split(fields, [len(skeleton.limbs)])
            for points, score in zip(*assemble(skeleton, own_maps, own_fields), strict=True):
                figures.append((skeleton.name, from_shrunk(points), float(score)))
        return figures

    def refine(self, grey: Grey, figures: Sequence[tuple[str, Points, float]]) -> list[Found]:
        if not figures:
            return []
        kinds, sketched, scores = zip(*figures, strict=True)
        ends = np.cumsum([len(points) for points in sketched])[:-1]
        numbers = np.concatenate(
            [self._first_keypoint[k] + np.arange(len(p)) for k, p, _ in figures]
        )
        points, right = np.concatenate(sketched), numbers % 2 == 1
        for _ in range(_PASSES):
            steps = np.concatenate([[rightward(own)] * len(own) for own in np.split(points, ends)])
            patches = np.stack([patch(grey, *at) for at in zip(points, steps, right, strict=True)])
            answers = self._refiner(patches[:, None]).reshape(len(points), -1, 3)
            x, y, log_spread = answers[np.arange(len(points)), numbers // 2].astype(float).T
            points = points + steps * (np.where(right, -x, x) + 1j * y)
        rows = np.split(to_xy(points), ends), np.split(np.exp(log_spread.clip(max=5)), ends)
        return [Found(*found) for found in zip(kinds, *rows, scores, strict=True)]
