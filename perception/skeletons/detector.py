"""Finds every figure in a frame, and then places its keypoints to a fraction of a pixel."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import cv2
import numpy as np
from scipy.special import expit

from ...assets.skeleton import Skeleton
from ...core.arrays import Array, Image
from ...core.errors import InputError
from ..crops import Crop, Grey, Points, Tensor, to_grey, to_points, to_xy
from ..model_source import ModelSource, open_networks
from ..onnx_model import Network
from .fields import STRIDE, assemble, first_keypoints

NETWORKS = ("pose", "refiner", "judge")
SKELETONS_KEY = "skeletons"
FRAME_PX = 640  # The networks know things at the size that they have in frames this wide.
SHRINK = 2  # Image pixels to each of the pose network's, along a side.
PATCH_PX = 32
_PASSES = 2
_LEAST_SCORE = 0.1
_DOUBTFUL_PX = 4.0  # An expected error that halves a figure's score.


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


def portrait(points: Points) -> Crop:
    """The whole figure, upright and with a margin."""
    center = complex(points.mean())
    reach = max(float(abs(points - center).max()), 4.0)
    return Crop(center, rightward(points) * reach / (0.4 * PATCH_PX), PATCH_PX, PATCH_PX)


class SkeletonDetector:
    """The pose network works at half size, where a look-alike can pass. The judge looks closer."""

    def __init__(self, source: ModelSource, skeletons: Sequence[Skeleton]) -> None:
        pose, refiner, self._judge = networks = open_networks(source, *NETWORKS)
        self._names = [skeleton.name for skeleton in skeletons]
        for network in networks:
            if network.metadata.get(SKELETONS_KEY) != describe(skeletons)[SKELETONS_KEY]:
                names = " and ".join(self._names)
                raise InputError(f"{source}: this model does not find the {names}")
        self._proposer = Proposer(pose, refiner, skeletons)

    def detect(self, rgb: Image) -> list[Found]:
        """Best first."""
        grey = to_grey(rgb)
        scale = max(grey.shape) / FRAME_PX
        if min(grey.shape) < STRIDE * scale:
            return []
        if scale != 1:
            how = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
            grey = np.asarray(cv2.resize(grey, None, None, 1 / scale, 1 / scale, how), np.uint8)
        if not (proposals := self._proposer.propose(grey)):
            return []
        crops = [portrait(to_points(each.points_px)).cut(grey) for each in proposals]
        beliefs = expit(self._judge(np.stack(crops)[:, None]).astype(float))
        found = [
            Found(
                each.kind,
                (each.points_px + 0.5) * scale - 0.5,
                each.spreads_px * scale,
                each.score * float(belief[self._names.index(each.kind)]),
            )
            for each, belief in zip(proposals, beliefs, strict=True)
        ]
        return sorted((f for f in found if f.score > _LEAST_SCORE), key=lambda f: -f.score)


class Proposer:
    def __init__(self, pose: Network, refiner: Network, skeletons: Sequence[Skeleton]) -> None:
        self._pose, self._refiner, self._skeletons = pose, refiner, skeletons
        self._first_keypoint = first_keypoints(skeletons)

    def propose(self, grey: Grey) -> list[Found]:
        return self._refine(grey, self._sketch(grey))

    def _sketch(self, grey: Grey) -> list[tuple[str, Points, float]]:
        """The pose network's own answer: each figure's kind, keypoints and score."""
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

    def _refine(self, grey: Grey, figures: Sequence[tuple[str, Points, float]]) -> list[Found]:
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
        return [
            Found(kind, xy, spreads, score / (1 + float(spreads.mean()) / _DOUBTFUL_PX))
            for kind, xy, spreads, score in zip(kinds, *rows, scores, strict=True)
        ]
