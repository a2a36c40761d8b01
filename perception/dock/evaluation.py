"""Scores the Ohmni's keypoint model on labelled frames."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...assets.dock.datasheet import BASE, DOCK, SKELETONS
from ..dataset import SkeletonExample
from ..skeletons.detector import Found, SkeletonDetector
from ..skeletons.evaluation import Truth, keypoint_map
from .stage import own_base

_ANOTHER_PX = 20.0  # A base this far from the robot's own is another's.


def evaluate(folder: Path, examples: Iterable[SkeletonExample]) -> dict[str, float | None]:
    """`map` is of the robot's own base: the first labelled in a frame, hidden in part or not.

    Among all bases, and among docks, one with a keypoint out of sight counts neither way.
    """
    detector = SkeletonDetector(folder, SKELETONS)
    truths: dict[str, list[list[Truth]]] = {"own": [], BASE.name: [], DOCK.name: []}
    answers: dict[str, list[list[Found]]] = {key: [] for key in truths}
    times_s, errors_px, crowded = [], [], 0
    for example in examples:
        rgb = example.read()
        start = time.process_time()
        found = detector.detect(rgb)
        own = own_base(found, rgb.shape[1])
        times_s.append(time.process_time() - start)
        for kind in (BASE.name, DOCK.name):
            figures = (figure for figure in example.figures if figure.kind == kind)
            truths[kind].append([(each.points_px, bool(each.seen.all())) for each in figures])
            answers[kind].append([each for each in found if each.kind == kind])
        bases = truths[BASE.name][-1]
        crowded += len(bases) > 1
        truths["own"].append([(points, True) for points, _ in bases[:1]])
        answers["own"].append([own] if own else [])
        if own and bases:
            errors_px.append(np.linalg.norm(own.points_px - bases[0][0], axis=1).mean())
    return {
        "frames": len(times_s),
        "map": keypoint_map(truths["own"], answers["own"]),
        "mean_error_px": float(np.mean(errors_px)) if errors_px else None,
        "found_rate": len(errors_px) / len(times_s),
        "frames_with_another_base": crowded,
        "wrong_bases": sum(bool(error > _ANOTHER_PX) for error in errors_px),
        "all_bases_map": keypoint_map(truths[BASE.name], answers[BASE.name]),
        "dock_map": keypoint_map(truths[DOCK.name], answers[DOCK.name]),
        "ms_per_frame": 1e3 * float(np.median(times_s)),
    }
