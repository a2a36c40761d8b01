"""Two-stage keypoint detection.

Stage one, the finder, places the part in the whole frame. Stage two finds its keypoints in that
crop with heatmaps, then refines each one in a patch of its own.
"""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from ...assets.part import Part
from ...core.arrays import Array, Image
from ...core.errors import InputError
from ...core.messages import SEEN
from ..crops import Crop, Grey, Points, to_grey, to_points, to_xy
from ..heatmaps import peaks
from ..model_source import ModelSource, open_networks

NETWORKS = ("finder", "points", "refiner")
FINDER_SIZE, FINDER_STRIDE = (160, 128), 8
POINTS_SIZE, POINTS_STRIDE = 96, 4
PATCH_SIZE = 32
# The sides of the crop and of a patch, in mean distances from the part's centre to a keypoint.
POINTS_SPAN, PATCH_SPAN = 3.2, 0.52


def model_files(folder: Path) -> list[Path]:
    return [folder / f"{name}.onnx" for name in NETWORKS]


def whole_frame(grey: Grey) -> Crop:
    height, width = grey.shape
    step = max(width / FINDER_SIZE[0], height / FINDER_SIZE[1])
    return Crop(complex(width - 1, height - 1) / 2, step, *FINDER_SIZE)


def part_crop(center: complex, radius: complex) -> Crop:
    return Crop(center, radius * POINTS_SPAN / POINTS_SIZE, POINTS_SIZE, POINTS_SIZE)


def patch_crops(points: Points) -> list[Crop]:
    """A patch on each keypoint, turned so that away from the part's centre is to the right."""
    outward = points - points.mean()
    steps = np.exp(1j * np.angle(outward)) * abs(outward).mean() * PATCH_SPAN / PATCH_SIZE
    return [
        Crop(*pair, PATCH_SIZE, PATCH_SIZE)
        for pair in zip(points.tolist(), steps.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class Detection:
    points: Points  # In the part's order, up to its symmetry. Hidden ones are inferred.
    scores: Array
    box_px: Array


class PartDetector:
    def __init__(self, source: ModelSource, part: Part) -> None:
        networks = open_networks(source, *NETWORKS)
        for network in networks:
            if (trained_on := network.metadata.get("part")) != part.name:
                raise InputError(
                    f"{source}: this model finds the {trained_on}, not the {part.name}"
                )
        self._finder, self._points, self._refiner = networks
        self._layout = to_points(part.keypoints)
        self._symmetry = part.symmetry
        # Keypoints that the symmetry maps onto each other look alike, so they share a heatmap.
        self._kinds = len(self._layout) // part.symmetry
        self._box_ratio = part.face_radius / abs(self._layout).mean()

    def detect(self, rgb: Image) -> Detection | None:
        grey = to_grey(rgb)
        crop = whole_frame(grey)
        maps = self._finder(crop.cut(grey)[None, None])[0]
        centers, scores, extras = peaks(maps[0], maps[1:], FINDER_STRIDE, most=2)
        for center, score, size in zip(crop.to_image(centers), scores, extras[0], strict=True):
            radius = float(np.exp(size.clip(-1, 3))) * FINDER_STRIDE * abs(crop.step)
            if score > 0.1 and (rough := self._locate(grey, part_crop(center, radius))) is not None:
                points, point_scores = self._refine(grey, rough)
                if (point_scores >= SEEN).sum() >= 4:
                    half = abs(points - points.mean()).mean() * self._box_ratio * (1 + 1j)
                    low, high = points.mean() - half, points.mean() + half
                    box = np.array([low.real, low.imag, high.real, high.imag])
                    return Detection(points, point_scores, box)
        return None

    def predict(self, rgb: Image) -> dict[str, Array]:
        """`detect` as a server gives it: a row for the part, or none."""
        found = [each for each in [self.detect(rgb)] if each is not None]
        count = len(self._layout)
        return {
            "keypoints": np.reshape([to_xy(each.points) for each in found], (-1, count, 2)),
            "scores": np.reshape([each.scores for each in found], (-1, count)),
            "boxes": np.reshape([each.box_px for each in found], (-1, 4)),
        }

    def _locate(self, grey: Grey, crop: Crop) -> Points | None:
        """The arrangement of heatmap peaks that best fits the part's layout."""
        maps = self._points(crop.cut(grey)[None, None])[0]
        kinds, each = self._kinds, self._symmetry + 1
        found = [peaks(plane, maps[kinds:], POINTS_STRIDE, each) for plane in maps[:kinds]]
        at = np.concatenate([columns[0] for columns in found])
        score = np.concatenate([columns[1] for columns in found])
        kind = np.repeat(np.arange(kinds), [len(columns[0]) for columns in found])
        layout = self._layout
        # Any two peaks, taken for two keypoints of their kinds, fix a similarity.
        pairs = [
            (a, b, kind[a], other)
            for a, b in combinations(np.argsort(-score, kind="stable")[:5], 2)
            for other in range(kind[b], len(layout), kinds)
            if other != kind[a]
        ]
        if not pairs:
            return None
        a, b, first, second = np.array(pairs).T
        turn = (at[b] - at[a]) / (layout[second] - layout[first])
        guesses = at[a, None] + turn[:, None] * (layout - layout[first, None])
        misfit = abs(guesses[..., None] - at) / (0.3 * POINTS_SIZE / POINTS_SPAN)
        alike = np.arange(len(layout))[:, None] % kinds == kind
        support = score * alike * np.maximum(1 - misfit**2, 0)
        best = support[support.max(axis=2).sum(axis=1).argmax()]
        matched = best.max(axis=1) > 0.15
        chosen = best.argmax(axis=1)
        if len(set(chosen[matched])) < 4:
            return None
        return crop.to_image(self._completed(at[chosen], matched))

    def _refine(self, grey: Grey, points: Points) -> tuple[Points, Array]:
        # Twice, since the refiner is at its best when the point is already central.
        for _ in range(2):
            crops = patch_crops(points)
            x, y, seen = self._refiner(np.stack([crop.cut(grey) for crop in crops])[:, None]).T
            points = points + np.array([crop.step for crop in crops]) * (x + 1j * y)
            scores = 1 / (1 + np.exp(-seen.astype(float).clip(-30)))
            if (scores >= SEEN).sum() >= 4:
                points = self._completed(points, scores >= SEEN)
        return points, scores

    def _completed(self, points: Points, seen: np.ndarray) -> Points:
        """Puts hidden points where an affine view of the seen ones says they are."""
        if seen.all():
            return points
        basis = np.stack([self._layout, self._layout.conj(), np.ones_like(self._layout)], axis=1)
        view = np.linalg.lstsq(basis[seen], points[seen])[0]
        return np.where(seen, points, basis @ view)


def relabelling(points: Points, reference: Points, symmetry: int) -> np.ndarray:
    """The order, of those that the symmetry allows, with the least roll from the reference."""
    count = len(points)
    orders = [np.roll(np.arange(count), shift) for shift in range(0, count, count // symmetry)]
    spokes = (reference - reference.mean()).conj()
    return min(orders, key=lambda order: abs(np.angle(points[order] @ spokes)))
