"""Part affinity fields (Cao et al. 2017): their training target, and the matching that reads them.

A limb's field is its unit direction in the cells along it, and zero elsewhere.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...assets.skeleton import Skeleton
from ...core.arrays import Array
from ..crops import Points, Tensor
from ..heatmaps import peaks

STRIDE = 8
_LIMB_RADIUS = 1.0  # In cells.
_ALONG = np.linspace(0, 1, 7)
_MOST_PEAKS, _LEAST_PEAK, _LEAST_AFFINITY = 8, 0.1, 0.2


def encode_fields(starts: Points, ends: Points, cells: Points) -> Tensor:
    """From (figures, limbs) ends, to (limbs, 2, rows, columns). Overlaps are averaged."""
    limb = (ends - starts)[..., None, None]
    length = np.maximum(abs(limb), 1e-6)
    local = (cells - starts[..., None, None]) * limb.conj() / length
    on_limb = abs(local - local.real.clip(0, length)) < _LIMB_RADIUS * STRIDE
    field = (on_limb * limb / length).sum(axis=0) / np.maximum(on_limb.sum(axis=0), 1)
    return np.stack([field.real, field.imag], axis=1).astype(np.float32)


def affinities(field: Tensor, starts: Points, ends: Points) -> Array:
    """For each start and end, how well the field follows the line between them, up to 1.

    Half is the mean, and half the least: a line between two figures in a row has a gap in it.
    """
    limb = (ends - starts[:, None])[..., None]
    at = (starts[:, None, None] + _ALONG * limb + 0.5 + 0.5j) / STRIDE
    rows = at.imag.astype(int).clip(0, field.shape[1] - 1)
    columns = at.real.astype(int).clip(0, field.shape[2] - 1)
    x, y = field[:, rows, columns]
    along = (x * limb.real + y * limb.imag) / np.maximum(abs(limb), 1e-6)
    affinity: Array = (along.mean(axis=-1) + along[..., 1:-1].min(axis=-1)).clip(max=2) / 2
    return affinity


def assemble(skeleton: Skeleton, maps: Tensor, fields: Tensor) -> tuple[Points, Array]:
    """Whole figures as (n, keypoints), and their scores, best first.

    `maps` is (keypoints, 3, rows, columns): a logit and two offsets. Each limb pairs the peaks of
    its two maps by a maximum-weight bipartite matching.
    """
    candidates = [_candidates(planes) for planes in maps]
    root = skeleton.limbs[0][0]
    chosen = np.full((len(candidates[root][0]), len(candidates)), -1)
    chosen[:, root] = np.arange(len(chosen))
    scores = candidates[root][1].astype(float)
    for field, (a, b) in zip(fields, skeleton.limbs, strict=True):
        ends, confidence = candidates[b]
        weights = affinities(field, candidates[a][0][chosen[:, a]], ends)
        # Squared, so that two doubtful pairs do not outweigh one sure pair.
        worth = np.where(weights > _LEAST_AFFINITY, weights * confidence * scores[:, None], 0) ** 2
        figures, partners = linear_sum_assignment(worth, maximize=True)
        kept = worth[figures, partners] > 0
        figures, partners = figures[kept], partners[kept]
        scores = scores[figures] + confidence[partners] * weights[figures, partners]
        chosen = chosen[figures]
        chosen[:, b] = partners
    order = np.argsort(-scores, kind="stable")
    points = np.stack([at[chosen[order, k]] for k, (at, _) in enumerate(candidates)], axis=1)
    return points, scores[order] / len(candidates)


def plane_counts(skeletons: Sequence[Skeleton]) -> tuple[int, int]:
    """How many keypoints and limbs there are in all."""
    return sum(len(s.keypoints) for s in skeletons), sum(len(s.limbs) for s in skeletons)


def first_keypoints(skeletons: Sequence[Skeleton]) -> dict[str, int]:
    """Where each kind's keypoints start, among those of all."""
    return {kind.name: plane_counts(skeletons[:index])[0] for index, kind in enumerate(skeletons)}


def _candidates(planes: Tensor) -> tuple[Points, Tensor]:
    points, scores, _ = peaks(planes[0], planes[1:], STRIDE, _MOST_PEAKS)
    return points[scores > _LEAST_PEAK], scores[scores > _LEAST_PEAK]
