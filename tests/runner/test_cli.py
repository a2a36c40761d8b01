import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcap.exceptions import EndOfFile
from mcap.records import Message
from mcap.stream_reader import StreamReader

from twinyard.runner.recording.reader import Recording

ENDLESS = ("run", "turntable", "--set", "controller.hold_s=9999", "--set", "timeout_s=9999")


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_run_prints_its_summary_alone_whatever_else_prints(tmp_path):
    result = python(
        """
import ctypes, sys
from turntable.wiring import Pointer
from twinyard.runner.cli.main import main
step = Pointer.step
def noisy(*arguments):
    print("from Python")
    ctypes.CDLL(None).puts(b"from C")
    return step(*arguments)
Pointer.step = noisy
sys.argv[1:] = ["run", "turntable", "--json", "--seed", "3", "--out", "a"]
main()
""",
        tmp_path,
    )
    assert result.returncode == 0
    assert json.loads(result.stdout) == json.loads((tmp_path / "a" / "summary.json").read_text())
    assert "from C" in result.stderr


def test_a_failed_run_exits_1_with_its_cause(twinyard):
    result = twinyard("run", "turntable", "--set", "world.bearing_deg=120")
    assert result.returncode == 1
    assert "FAILED" in result.stdout
    assert "gave_up: target_lost" in result.stdout


@pytest.mark.parametrize("option", [("--set", "timeout=1"), ("--seed", "-1")])
def test_bad_input_exits_2_before_anything_is_written(twinyard, tmp_path, option):
    result = twinyard("run", "turntable", *option)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ")
    assert not list(tmp_path.iterdir())


def test_list_new_and_check(twinyard):
    listed = json.loads(twinyard("list", "--json").stdout)["scenarios"]
    assert {e["name"]: e["description"] for e in listed}["turntable/paper"].startswith("The same")
    assert twinyard("new", "turntable/paper", "mine.yaml").returncode == 0
    result = twinyard("check", "mine.yaml", "--json", "--seed", "5", "--set", "timeout_s=1e-3")
    scenario = json.loads(result.stdout)["scenario"]
    assert (scenario["seed"], scenario["timeout_s"]) == (5, 0.001)
    assert scenario["controller"]["method"] == "paper"
    result = twinyard("check", "absent.yaml", "mine.yaml", "--json")
    assert result.returncode == 2
    assert [each["ok"] for each in json.loads(result.stdout)["results"]] == [False, True]


def test_doctor_reports_libraries_and_tasks(twinyard):
    checks = json.loads(twinyard("doctor", "--json").stdout)["checks"]
    status = {check["name"]: check["status"] for check in checks}
    assert status["pybullet"] == status["task turntable"] == "ok"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (["list"], {"pybullet", "numba", "cv2", "trimesh"}),
        (["check", "refuel", "payload", "bricks", "dock", "homing"], {"numba", "cv2", "trimesh"}),
    ],
)
def test_quick_commands_import_nothing_heavy(tmp_path, arguments, unwanted):
    code = (
        "import sys; from twinyard.runner.cli.main import build_app;"
        f"build_app()({arguments}, standalone_mode=False); print(*sys.modules)"
    )
    modules = set(python(code, tmp_path).stdout.split())
    assert "typer" in modules
    assert not modules & unwanted


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_a_whole_folder(tmp_path, number):
    command = [sys.executable, "-m", "twinyard.runner", *ENDLESS, "--json", "--out", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        next(line for line in process.stderr if "hold" in line)
        process.send_signal(number)
        process.send_signal(number)
        summary = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, summary["ending"], summary["passed"]) == (1, "interrupted", False)
    recording = Recording(tmp_path)
    assert recording.finished
    assert summary["sim_time_s"] - list(recording.ticks())[-1].now_ns / 1e9 < 0.05


@pytest.mark.parametrize(("stall_s", "kept_s"), [(0, 2.1), (1, 3.1)])
def test_kill_9_loses_under_a_second_of_run_time_or_of_wall_time(tmp_path, stall_s, kept_s):
    result = python(
        f"""
import os, time
from twinyard.runner.run import run
def kill(tick):
    if tick.now_ns >= 3_100_000_000:
        time.sleep({stall_s})
        os.kill(os.getpid(), 9)
run("turntable", overrides=["controller.hold_s=9"], out=".", observers=[kill])
""",
        tmp_path,
    )
    assert result.returncode == -9
    recording = Recording(tmp_path)
    assert (recording.finished, recording.summary()) == (False, None)
    assert list(recording.ticks())[-1].now_ns / 1e9 >= kept_s
    times = []
    with recording.path.open("rb") as file, pytest.raises(EndOfFile):
        for record in StreamReader(file, validate_crcs=True).records:
            times += [record.log_time] if isinstance(record, Message) else []
    assert times[-1] / 1e9 >= kept_s


def test_a_disk_that_fills_gives_a_clear_error_and_keeps_what_fitted(twinyard, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = twinyard(*ENDLESS, "--out", "a", preexec_fn=limit, env=environment)
    assert result.returncode == 2
    assert "run.mcap: cannot be written" in result.stderr
    assert "Traceback" not in result.stderr
    assert len(list(Recording(tmp_path / "a").ticks())) > 20


def test_an_output_that_is_full_is_named(twinyard):
    with Path("/dev/full").open("w") as full:
        result = twinyard("list", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert result.stderr == "error: the output or a temporary file: No space left on device\n"


@pytest.mark.parametrize(
    ("path", "cause"), [("x" * 300, "File name too long"), (os.fsdecode(b"caf\xe9"), "not UTF-8")]
)
def test_a_path_that_cannot_be_used_is_named(twinyard, path, cause):
    result = twinyard("replay", path)
    assert result.returncode == 2 and cause in result.stderr and "Traceback" not in result.stderr
