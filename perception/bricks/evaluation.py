"""Scores the brick network on masked frames."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ...assets.bricks.brick import COLORS
from ...assets.bricks.labels import COLOR, NUMBER, PLATE, MaskedFrame
from ...core.arrays import Array
from .decoding import Numbers
from .segmenter import BrickSegmenter, Segmentation
from .tracking import Track, View, thumbnail

COUNTED_PX = 100
TRACK_FRAMES = 25  # After which another brick is picked.


@dataclass
class _Target:
    number: int
    track: Track | None  # None if the network missed the brick when it was picked.
    frames: int = 0


def evaluate(model: Path, frames: Iterable[MaskedFrame]) -> dict[str, float | None]:
    """Mean IoUs in percent, over the bricks, or the plates, of at least `COUNTED_PX`.

    Each true brick is paired with at most one found brick of its colour, and scores 0 without.
    Tracking picks a brick at random and follows it on the network's own masks, until it leaves
    the view or for `TRACK_FRAMES`. It is never corrected, so a lost track scores 0 from then on.
    """
    segmenter, rng = BrickSegmenter(model), np.random.default_rng(0)
    scores: dict[str, list[float]] = defaultdict(list)
    target: _Target | None = None
    times_s, false = [], 0
    for frame in frames:
        truth = np.ascontiguousarray(frame.labels[..., NUMBER])
        areas = np.bincount(truth.ravel(), minlength=256)
        if target and not (frame.follows and areas[target.number] >= COUNTED_PX):
            target = None
        start = time.process_time()
        small = thumbnail(frame.rgb)
        if target and target.track:
            found = target.track.follow(segmenter, frame.rgb, small)
        else:
            found = segmenter.segment(frame.rgb)
        times_s.append(time.process_time() - start)
        ious = _ious(truth, found.numbers, found)
        pairs = _score_bricks(frame, truth, found, ious, scores)
        sizes = np.array([each.area_px for each in found.instances])
        false += int(((ious[1:].max(axis=0) < 0.25) & (sizes >= COUNTED_PX)).sum())
        if target:
            lost = found.tracked is None
            scores["tracking"].append(0.0 if lost else float(ious[target.number, found.tracked]))
            target.frames += 1
        if pairs and (target is None or target.frames >= TRACK_FRAMES):
            number = int(rng.choice(list(pairs)))
            index = pairs[number]
            target = _Target(number, None if index is None else Track(View(small, found), index))
    metadata = segmenter.network.metadata
    return {
        "frames": len(times_s),
        "bricks": len(scores["mask"]),
        **{
            f"{name}_miou": 100 * float(np.mean(scores[name])) if scores[name] else None
            for name in ("box", "mask", "plate", "tracking")
        },
        "false_detections_per_frame": false / len(times_s),
        "parameters": int(metadata["parameters"]),
        "modelled_energy": int(metadata["modelled_energy"]),
        "ms_per_frame": 1e3 * float(np.median(times_s)),
    }


def _score_bricks(
    frame: MaskedFrame,
    truth: Numbers,
    found: Segmentation,
    ious: Array,
    scores: dict[str, list[float]],
) -> dict[int, int | None]:
    """Adds this frame's scores. Returns the instance paired with each brick that counts."""
    colors = np.zeros(256, int)
    colors[truth] = frame.labels[..., COLOR]
    alike = colors[:, None] == np.array([COLORS.index(each.color) + 1 for each in found.instances])
    paired = dict(zip(*linear_sum_assignment(ious * alike, maximize=True), strict=True))
    true_plates = truth * frame.labels[..., PLATE]
    plate_ious = _ious(true_plates, found.numbers * found.plates, found)
    plate_areas = np.bincount(true_plates.ravel(), minlength=256)
    pairs: dict[int, int | None] = {}
    for number in np.flatnonzero(np.bincount(truth.ravel())[1:] >= COUNTED_PX) + 1:
        index, box_score, mask_score, plate_score = paired.get(number), 0.0, 0.0, 0.0
        pairs[int(number)] = None
        if index is not None and ious[number, index] * alike[number, index] > 0:
            left, top, width, height = cv2.boundingRect((truth == number).view(np.uint8))
            box = np.array((left, top, left + width, top + height)) - 0.5
            pairs[int(number)], box_score = index, box_iou(box, found.instances[index].box_px)
            mask_score, plate_score = float(ious[number, index]), float(plate_ious[number, index])
        scores["box"].append(box_score)
        scores["mask"].append(mask_score)
        if plate_areas[number] >= COUNTED_PX:
            scores["plate"].append(plate_score)
    return pairs


def _ious(truth: NDArray[np.uint8], numbers: NDArray[np.uint8], found: Segmentation) -> Array:
    """A row for each true number, and a column for each instance."""
    codes = truth.astype(np.intp) << 8 | numbers
    shared = np.bincount(codes.ravel(), minlength=256**2).reshape(256, 256)
    own = shared[:, [each.number for each in found.instances]]
    ious: Array = own / np.maximum(shared.sum(axis=1)[:, None] + own.sum(axis=0) - own, 1)
    return ious


def box_iou(first: Array, second: Array) -> float:
    shared = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0).prod()
    areas = (first[2:] - first[:2]).prod() + (second[2:] - second[:2]).prod()
    return float(shared / (areas - shared))
