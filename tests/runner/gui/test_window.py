"""PyBullet's own window, under Xvfb."""

import os
import subprocess
import sys
import time

import pytest

from twinyard.runner.recording.reader import Recording
from twinyard.runner.run import run


@pytest.fixture
def display(needs):
    """The environment of a program on a virtual screen."""
    needs("Xvfb", "xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            yield os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
        finally:
            screen.terminate()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_with_no_display_it_says_so_and_writes_nothing(twinyard, turntable, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    result = twinyard("run", turntable, "--gui-window", env=environment)
    assert result.returncode == 2 and not list(tmp_path.iterdir())
    [message] = (result.stdout + result.stderr).splitlines()
    assert "needs a display" in message and "headless" in message


def test_it_shows_the_same_run(twinyard, turntable, display, tmp_path, recorded):
    result = twinyard("run", turntable, "--gui-window", "--once", "--out", "shown", env=display)
    assert result.returncode == 0, result.stderr
    run(turntable, out=tmp_path / "headless")
    assert recorded(tmp_path / "shown") == recorded(tmp_path / "headless")


@pytest.mark.slow
def test_the_mouse_moves_the_runs_own_target_and_closing_loses_nothing(display, tmp_path):
    def xdotool(*arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=display, check=True)
        time.sleep(1.5)

    waits = "events=[{at_s: 0, kind: drive, device: arm}]"
    command = [sys.executable, "-m", "twinyard.runner", "run", "refuel", "--gui-window"]
    with subprocess.Popen(
        [*command, "--set", waits, "--out", "run"],
        cwd=tmp_path,
        env=display,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert "Drag a body" in process.stderr.readline()
            xdotool("mousemove", 512, 10)  # On the wing.
            xdotool("mousedown", 1)
            xdotool("mousemove", 540, 10)
            xdotool("mouseup", 1)
            xdotool("search", "--name", "Bullet", "windowkill")
            assert process.wait(60) == 1
        finally:
            process.kill()
    recording = Recording(tmp_path / "run")
    assert recording.summary().ending == "interrupted" and recording.finished
    moves = recording.template().draw().events[1:]
    assert moves and {(each.kind, each.body) for each in moves} == {("move", "wing")}
    adapter_x = recording.truth()["adapter"].values[:, 0]
    asked_m = sum(each.by_mm[0] for each in moves) / 1000
    assert asked_m > 0.02 and adapter_x[-1] - adapter_x[0] == pytest.approx(asked_m, abs=0.005)
