"""What the judge learns from: labelled figures, and the pose network's own mistakes."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...assets.skeleton import Skeleton
from ..crops import Grey, Points, Tensor, to_points
from ..dataset import SkeletonExample
from .detector import Proposer, portrait

Report = Callable[[str, int], None]  # One more step of a named job of that length.


class JudgeSamples:
    def __init__(
        self,
        examples: Sequence[SkeletonExample],
        greys: Sequence[Grey],
        skeletons: Sequence[Skeleton],
        proposer: Proposer,
        seed: int,
        report: Report,
    ) -> None:
        self._rng = np.random.default_rng([seed, 1])
        self._greys = greys
        self._names = [skeleton.name for skeleton in skeletons]
        self._real: list[tuple[int, Points, str]] = []
        self._false: list[tuple[int, Points, str]] = []
        for index, (example, grey) in enumerate(zip(examples, greys, strict=True)):
            labelled = [to_points(figure.points_px) for figure in example.figures]
            for figure, points in zip(example.figures, labelled, strict=True):
                if figure.seen.mean() >= 0.5:
                    self._real.append((index, points, figure.kind))
            for found in proposer.propose(grey):
                points = to_points(found.points_px)
                if not any(_overlap(points, other) for other in labelled):
                    self._false.append((index, points, ""))
            report("mistakes", len(examples))

    def sample(self) -> tuple[Tensor, Tensor]:
        rng = self._rng
        draw = rng.random()
        pool = self._false if (draw < 0.4 and self._false) or not self._real else self._real
        index, points, kind = pool[rng.integers(len(pool))]
        crop = portrait(points)
        x, y, zoom, turn, gain = rng.normal(size=5).tolist()
        center = crop.center + 0.7 * crop.step * complex(x, y)
        step = crop.step * cmath.exp(complex(0.06 * zoom, 0.06 * turn))
        if draw > 0.9:  # Anywhere else, since mistakes on known frames are few.
            center, kind = (
                center + cmath.rect(rng.uniform(20, 80), rng.uniform(0, math.tau)) * step,
                "",
            )
        elif not kind and rng.random() < 0.5:
            step = -step
        pixels = replace(crop, center=center, step=step).cut(self._greys[index])
        pixels = pixels[:, ::-1] if rng.random() < 0.5 else pixels
        return pixels * math.exp(0.1 * gain), np.array([kind == n for n in self._names], np.float32)


def _overlap(points: Points, labelled: Points) -> bool:
    return bool(abs(points.mean() - labelled.mean()) < 0.6 * abs(labelled - labelled.mean()).max())
