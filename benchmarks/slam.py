"""SLAM's error and CPU time a frame, in closed-loop rounds of wall building. Prints JSON lines."""

import argparse
import json
import time

import cv2
import numpy as np

from twinyard.runner.run import Run
from twinyard.scenarios.loader import Template, load

METRICS = ("bricks_placed", "bricks_total", "lost_to_slam", "collisions", "slam_lost_pct", "ate_mm")


def measure(template: Template, seed: int) -> dict:
    times_ms, errors_mm, fixes = [], [], []
    with Run(template, seed) as run:
        stage = run.episode.parts.perception.stages["slam"]
        process = stage.process

        def timed(frame):
            started = time.thread_time()
            fixes.append(process(frame))
            times_ms.append(1e3 * (time.thread_time() - started))
            errors_mm.append(run.episode.true_signals()["true_slam_error_mm"])
            return fixes[-1]

        stage.process = timed
        metrics = run.drive().metrics
    return {
        "seed": seed,
        **{name: metrics[name] for name in METRICS},
        "worst_mm": round(max(errors_mm)),
        "frames": len(fixes),
        **{name: getattr(fixes[-1], name) for name in ("keyframes", "loops", "relocalisations")},
        "mean_ms": round(float(np.mean(np.sort(times_ms)[:-3])), 2),  # Less the loading of kernels.
        "p99_ms": round(float(np.percentile(times_ms, 99)), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default="bricks")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    cv2.setNumThreads(1)
    template = load(options.scenario, options.set)
    for seed in options.seeds:
        print(json.dumps(measure(template, seed)), flush=True)


if __name__ == "__main__":
    main()
