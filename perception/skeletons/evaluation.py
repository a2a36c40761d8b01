"""COCO's keypoint mAP, by pycocotools."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ...core.arrays import Array
from .detector import Found

OKS_SIGMA = 0.025  # What COCO gives an eye, its most exact keypoint.

Truth = tuple[Array, bool]  # A figure's keypoints, and whether missing it counts.


def keypoint_map(
    truths: Sequence[Sequence[Truth]], found: Sequence[Sequence[Found]]
) -> float | None:
    """The mean over OKS thresholds from 0.5 to 0.95. A figure's area is its keypoints' box."""
    wanted = [
        _row(image, points) | {"iscrowd": int(not counts)}
        for image, figures in enumerate(truths)
        for points, counts in figures
    ]
    if all(row["iscrowd"] for row in wanted):
        return None
    given = [
        _row(image, each.points_px) | {"score": each.score}
        for image, figures in enumerate(found)
        for each in figures
    ]
    with redirect_stdout(io.StringIO()):
        judge = COCOeval(_coco(len(truths), wanted), _coco(len(truths), given), "keypoints")
        judge.params.kpt_oks_sigmas = np.full(wanted[0]["num_keypoints"], OKS_SIGMA)
        judge.params.areaRng, judge.params.areaRngLbl = [[0, np.inf]], ["all"]
        judge.evaluate()
        judge.accumulate()
    return float(judge.eval["precision"].mean())


def _row(image: int, points: Array) -> dict[str, Any]:
    size = np.ptp(points, axis=0)
    return {
        "image_id": image,
        "category_id": 1,
        "keypoints": np.column_stack([points, np.full(len(points), 2)]).ravel().tolist(),
        "num_keypoints": len(points),
        "bbox": [*points.min(axis=0), *size],
        "area": size.prod(),
    }


def _coco(images: int, rows: Sequence[dict[str, Any]]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": 1}],
        "annotations": [{"id": index, **row} for index, row in enumerate(rows, start=1)],
    }
    coco.createIndex()
    return coco
