"""Times recorded runs of `homing/nominal`, in CPU time on one thread."""

import tempfile
import time
from pathlib import Path

import cv2

from twinyard.runner.run import Run
from twinyard.scenarios.loader import load

SEEDS = range(3)

if __name__ == "__main__":
    cv2.setNumThreads(1)
    Run(load("homing/approach")).close()  # Loads the compiled renderer.
    template, flown_s, teaching_s, flying_s = load("homing"), 0.0, 0.0, 0.0
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            started = time.process_time()
            with Run(template, seed, out=Path(folder)) as run:
                taught = time.process_time()
                flown_s += run.drive().sim_time_s
            teaching_s += taught - started
            flying_s += time.process_time() - taught
    print(f"teaching and set-up: {teaching_s / len(SEEDS):.1f} s a run")
    print(f"flight: {flown_s / flying_s:.0f} times real time")
    print(f"both: {flown_s / (flying_s + teaching_s):.0f} times real time")
