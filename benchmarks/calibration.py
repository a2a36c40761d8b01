"""The figures of docs/calibration.md, from third-party data in the folder given."""

import argparse
import itertools
import tempfile
from pathlib import Path

from twinyard.core.lens_file import read_lens
from twinyard.perception.calibration.boards import Chessboard
from twinyard.perception.calibration.camera import calibrate_camera
from twinyard.perception.calibration.hand_eye import calibrate_hand_eye
from twinyard.perception.calibration.pose_log import read_pose_log
from twinyard.runner.calibration.twin import calibrate_twin
from twinyard.runner.run import run
from twinyard.scenarios.loader import load

HIDDEN = {
    "world.payload_kg": "{uniform: [0.2, 0.45]}",
    "world.cable_m": "{uniform: [0.8, 1.25]}",
    "devices.autopilot.latency_s": "{uniform: [0.02, 0.05]}",
}


def camera(data):
    folder = data / "calibration/chessboard"
    found = calibrate_camera([folder], Chessboard(9, 6, 0.025))
    published = read_lens(folder / "left_intrinsics.yml")
    print(
        f"focal length {found.lens.fx:.1f} px, published {published.fx:.1f}; {found.rms_px:.2f} px"
    )


def hand_eye(data):
    for name in ("arm", "primesense1"):
        logs = (read_pose_log(data / f"hand_eye/{name}_{end}.csv") for end in ("hand", "eye"))
        found = calibrate_hand_eye(*logs)
        print(name, found.halves_apart, *(half.residual_on_other for half in found.halves))


def slung_load(data):
    flights = sorted((data / "slung_load").glob("flight_*.csv"))
    for fitted, tested in itertools.pairwise([*flights, flights[0]]):
        result = calibrate_twin(
            "payload/step",
            [fitted],
            ["world.cable_m", "world.drag"],
            tests=[tested],
            overrides=["world.payload_kg=0.462", "world.pivot_m=0"],
            columns=["autopilot.position_m=0,1,2", "payload.position_m=14,15,16"],
            rate_hz=30,
        )
        length, miss = (
            result.parameters["world.cable_m"].after,
            result.prediction_error["swing_deg"],
        )
        print(f"{fitted.stem}: {length} m; on {tested.stem} {miss}")


def simulated(data):
    template = load("payload/step", [f"{key}={value}" for key, value in HIDDEN.items()])
    for seed in range(5):
        with tempfile.TemporaryDirectory() as folder:
            drawn = run(template, seed=seed, out=folder).drawn
            fitted = calibrate_twin("payload/step", [Path(folder)], list(HIDDEN)).parameters
        print(seed, *(f"{key} {fitted[key].after / drawn[key] - 1:+.2%}" for key in HIDDEN))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for check in (camera, hand_eye, slung_load, simulated):
        check(data)
