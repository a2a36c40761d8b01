"""Runs the commands of each how-to as written, outside the checkout, with training cut short."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pybullet_data
import pytest

CHECKOUT = Path(__file__).parents[1]
# What each page takes the reader to have. Relative paths are in the third-party data.
GIVEN = {
    "own-controller": {},
    "own-part": {
        "socket.stl": CHECKOUT / "assets/connect/socket.stl",
        "ur5.urdf": "urdf/ur5.urdf",
        "kuka_iiwa": Path(pybullet_data.getDataPath(), "kuka_iiwa"),
    },
    "own-marker": {
        "logo.png": CHECKOUT / "examples/own_marker/logo.png",
        "photo.jpg": CHECKOUT / "examples/own_marker/labelled/1.jpg",
    },
    "own-data": {"labelled": CHECKOUT / "examples/own_marker/labelled"},
    "calibration": {
        "photos": "calibration/chessboard",
        "hand.csv": "hand_eye/arm_hand.csv",
        "eye.csv": "hand_eye/arm_eye.csv",
        "flight_15.csv": "slung_load/flight_15.csv",
        "flight_16.csv": "slung_load/flight_16.csv",
    },
}
SHORTCUTS = {
    r"(model (train|prune|fine-tune) .*)": r"\1 --effort 0",
    r"(model dataset .*)": r"\1 --frames 60",
    r"pip install": "pip install --quiet --target site",
}


@pytest.mark.slow
@pytest.mark.parametrize("page", GIVEN)
def test_the_commands_of_a_how_to_run(page, tmp_path, request):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    for name, source in GIVEN[page].items():
        (tmp_path / name).symlink_to(request.getfixturevalue("shared_data") / source)
    text = (CHECKOUT / "docs" / f"{page}.md").read_text().replace("\\\n", " ")
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    assert commands
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTHONPATH": str(tmp_path / "site")}
    for command in (each.partition(" #")[0] for each in commands):
        for pattern, shorter in SHORTCUTS.items():
            command = re.sub(pattern, shorter, command)
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        # A run may miss its requirements, as a barely trained model will; nothing else may fail.
        allowed = (0, 1) if re.match(r"twinyard (run|campaign)", command) else (0,)
        assert done.returncode in allowed and "Traceback" not in done.stderr, (command, done.stderr)
