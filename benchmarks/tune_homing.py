"""Tunes each feedback law, alone, for the least image error in `homing/approach`.

python benchmarks/tune_homing.py [--law pd|gradient] [--steps FACTOR...]

The plants are those of seeds that no result is quoted on. It starts from the best gains so
far, which benchmarks/anticipation.py holds as the baseline to beat.
"""

import argparse
import itertools

import cv2
import numpy as np
from anticipation import TUNED

from twinyard.runner.run import Run
from twinyard.scenarios.loader import load

SEEDS = (100, 101, 102)
FAILED_PX = 50.0


def error_px(law: str, gains: dict[str, float]) -> float:
    settings = ["anticipate=false", "practice={approaches: 0, trials: 2}", f"feedback.law={law}"]
    settings += [f"feedback.{name}={gain:.3f}" for name, gain in gains.items()]
    template = load("homing/approach", [f"controller.{each}" for each in settings])
    errors = []
    for seed in SEEDS:
        with Run(template, seed) as run:
            errors.append(run.drive().metrics["trial_error_px"] or FAILED_PX)
    return float(np.sqrt(np.mean(np.square(errors))))


def tune(law: str, steps: list[float]) -> None:
    """A pattern search, which the noise of a closed loop misleads less than a simplex."""
    gains, least = TUNED[law], error_px(law, TUNED[law])
    for step, name in itertools.product(steps, TUNED[law]):
        for factor in (step, 1 / step):
            before = least
            while (error := error_px(law, trial := gains | {name: gains[name] * factor})) < least:
                gains, least = trial, error
            if least < before:
                break
        print(
            law, {key: round(gain, 2) for key, gain in gains.items()}, f"{least:.2f} px", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--law", choices=("pd", "gradient"), action="append")
    parser.add_argument("--steps", type=float, nargs="+", default=[1.12])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for each in arguments.law or ("pd", "gradient"):
        tune(each, arguments.steps)
