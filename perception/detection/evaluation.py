"""Scores a marker's detector on labelled frames."""

import io
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ...core.arrays import Array, Image
from ..crops import Points, to_points
from ..dataset import BoxedExample, to_coco
from .detector import cut_by_edge

Detections = tuple[Array, Array]  # Boxes and scores.


def evaluate(
    find: Callable[[Image], tuple[Detections, float]], examples: Iterable[BoxedExample]
) -> dict[str, float | None]:
    """`find` also gives its threshold, which holds for all but mAP. Errors leave out cut boxes."""
    labelled, detections, found, errors_px, times_s, false = [], [], [], [], [], 0
    for example in examples:
        rgb = example.read()
        start = time.process_time()
        (boxes, scores), threshold = find(rgb)
        times_s.append(time.process_time() - start)
        labelled.append(example)
        detections.append((boxes, scores))
        truth = example.boxes_px
        misses = abs(_centers(boxes[scores >= threshold])[:, None] - _centers(truth))
        hits = misses < (truth[:, 2:] - truth[:, :2]).mean(axis=1) / 4
        false += int((~hits.any(axis=1)).sum())
        found += hits.any(axis=0)[example.seen].tolist()
        whole = example.seen & ~cut_by_edge(truth, rgb.shape[1], rgb.shape[0])
        errors_px += misses[hits & whole].tolist()
    return {
        "frames": len(labelled),
        "map": mean_average_precision(labelled, detections) if found else None,
        "found_rate": float(np.mean(found)) if found else None,
        "false_detections_per_frame": false / len(labelled),
        "center_error_px_p50": float(np.median(errors_px)) if errors_px else None,
        "center_error_px_p95": float(np.percentile(errors_px, 95)) if errors_px else None,
        "ms_per_frame": 1e3 * float(np.median(times_s)),
    }


def mean_average_precision(
    examples: Sequence[BoxedExample], detections: Sequence[Detections]
) -> float:
    """COCO's: the mean over IoU thresholds from 0.5 to 0.95."""
    with redirect_stdout(io.StringIO()):
        truth = _coco([(example.boxes_px, ~example.seen) for example in examples], "iscrowd")
        judge = COCOeval(truth, _coco(detections, "score"), "bbox")
        judge.params.areaRng, judge.params.areaRngLbl = [[0, np.inf]], ["all"]
        judge.evaluate()
        judge.accumulate()
    return float(judge.eval["precision"][..., -1].mean())


def _coco(frames: Sequence[tuple[Array, Iterable[float]]], key: str) -> COCO:
    """Each box is given one more value, under `key`."""
    rows = [
        {"image_id": image, "category_id": 1, "bbox": bbox, "area": bbox[2] * bbox[3], key: value}
        for image, (boxes, values) in enumerate(frames)
        for bbox, value in zip(to_coco(boxes).tolist(), values, strict=True)
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(frames))],
        "categories": [{"id": 1}],
        "annotations": [{"id": index, **row} for index, row in enumerate(rows, start=1)],
    }
    coco.createIndex()
    return coco


def _centers(boxes: Array) -> Points:
    return to_points(boxes[:, :2] + boxes[:, 2:]) / 2
