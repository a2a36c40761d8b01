"""Scores the `cross` model on photographs from real drones, which it never trained on. Prints JSON.

A target is found if a detection's centre is within a tenth of its ring's longer diameter.
Every other detection is false, as is any on the backgrounds.
"""

import argparse
import csv
import json
import math
import tempfile
import time
from pathlib import Path

from twinyard.scenarios.photographs import detect_in_photographs


def measure(data: Path, model: Path | None = None) -> dict[str, object]:
    with (data / "landing_target" / "ground_truth.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    paths = [data / "landing_target" / row["Filename"] for row in rows]
    paths += sorted((data / "backgrounds").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        results = detect_in_photographs("cross", paths, Path(folder), model)
        spent_s = time.process_time() - start
    misses = []  # In diameters, one for each target.
    for row, result in zip(rows, results, strict=False):
        if row["HasTarget"] == "1":
            center = float(row["TargetCenterX"]), float(row["TargetCenterY"])
            diameter = max(float(row["TargetWidth"]), float(row["TargetHeight"]))
            distances = (math.dist(each["center_px"], center) for each in result["detections"])
            misses.append(min(distances, default=math.inf) / diameter)
    found = [miss for miss in misses if miss <= 0.1]
    return {
        "images": len(paths),
        "targets": len(misses),
        "found": len(found),
        "false_detections": sum(len(result["detections"]) for result in results) - len(found),
        "worst_miss_diameters": max(found, default=None),
        "ms_per_image": 1e3 * spent_s / len(paths),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds landing_target and backgrounds")
    parser.add_argument("--weights", type=Path, help="in place of the shipped model")
    options = parser.parse_args()
    print(json.dumps(measure(options.data, options.weights)))
