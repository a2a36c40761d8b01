"""Scores a part's model on labelled frames."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...assets.part import Part
from ..crops import to_points
from ..dataset import Example
from .detector import PartDetector, relabelling


def evaluate(folder: Path, part: Part, examples: Iterable[Example]) -> dict[str, float | None]:
    """Rates count frames with at most a quarter of the points hidden, and frames with no part."""
    detector = PartDetector(folder, part)
    found, invented, errors_px, times_s = [], [], [], []
    for example in examples:
        rgb = example.read()
        start = time.process_time()
        detection = detector.detect(rgb)
        times_s.append(time.process_time() - start)
        if not example.seen.any():
            invented.append(detection is not None)
        elif example.seen.mean() >= 0.75:
            truth = to_points(example.points_px)
            misses = np.full(len(truth), np.inf)
            if detection is not None:
                points = detection.points
                misses = abs(points[relabelling(points, truth, part.symmetry)] - truth)
            found.append(np.median(misses) < 0.1 * abs(truth - truth.mean()).mean())
            if found[-1]:
                errors_px += misses[example.seen].tolist()
    return {
        "frames": len(times_s),
        "found_rate": float(np.mean(found)) if found else None,
        "false_detection_rate": float(np.mean(invented)) if invented else None,
        "error_px_p50": float(np.median(errors_px)) if errors_px else None,
        "error_px_p95": float(np.percentile(errors_px, 95)) if errors_px else None,
        "ms_per_frame": 1e3 * float(np.median(times_s)),
    }
