import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from twinyard.core.errors import InputError
from twinyard.runner.campaign.folder import Campaign, claimed
from twinyard.runner.campaign.results import summarize
from twinyard.runner.campaign.run import run_campaign
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load

WIDE = "world.bearing_deg={uniform: [-55, 55]}"  # Past 41 degrees, the lamp is out of view.

# The turntable, with a controller that does what a file beside it says for its seed.
FLAKY = """
import os, signal, time
from dataclasses import replace
from pathlib import Path
from turntable.task import TASK as TURNTABLE
from turntable.wiring import TurntableWiring

TASK = replace(TURNTABLE, name="flaky", wiring_class="flaky:Wiring")

class Wiring(TurntableWiring):
    def controller(self, taught):
        print("chatter on standard output")
        for path in Path(__file__).parent.glob(f"{self._scenario.seed}.*"):
            _, act, often = path.name.split(".")
            if often == "once":
                path.unlink()
            if act == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if act in ("kill_host", "freeze_host"):
                os.kill(os.getppid(), signal.SIGKILL if act == "kill_host" else signal.SIGSTOP)
            if act == "raise":
                raise ValueError("=a bug")
            time.sleep(600)
        return super().controller(taught)
"""


@pytest.fixture
def flaky(tmp_path, monkeypatch):
    """Installs that task for child processes, and returns what sets its mishaps."""
    plugin = tmp_path / "plugin"
    (info := plugin / "flaky-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: flaky\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[twinyard.tasks]\nflaky = flaky:TASK\n")
    (plugin / "flaky.py").write_text(FLAKY)
    (tmp_path / "flaky.yaml").write_text("version: 1\ntask: flaky\n")
    monkeypatch.setenv("PYTHONPATH", f"{plugin}{os.pathsep}{os.environ['PYTHONPATH']}")
    return lambda *names: [(plugin / name).touch() for name in names]


@pytest.fixture
def spawn(tmp_path):
    """Starts Python modules, and kills what is left of them after the test."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in reversed(started):
        if process.poll() is None:
            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                each.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def wide(turntable, tmp_path_factory):
    out = tmp_path_factory.mktemp("wide")
    return run_campaign(turntable, 16, overrides=[WIDE], jobs=1, out=out)


def test_any_number_of_jobs_gives_the_same_results(wide, twinyard, turntable, tmp_path):
    options = "--runs", 16, "--set", WIDE, "--jobs", 3, "--out", "c", "--json"
    result = twinyard("campaign", turntable, *options)
    assert result.returncode == 1, result.stderr
    assert (tmp_path / "c/runs.csv").read_bytes() == (wide.folder / "runs.csv").read_bytes()
    expected = wide.model_dump(mode="json", exclude={"wall_time_s", "run_wall_time_s", "folder"})
    assert json.loads(result.stdout).items() >= expected.items()
    lenient = twinyard("campaign", turntable, *options, "--min-pass-rate", wide.pass_rate)
    assert lenient.returncode == 0 and "16 of 16 runs were there" in lenient.stderr


def test_the_summary_agrees_with_the_table_and_the_draws(wide, turntable):
    template = load(turntable, [WIDE])
    bearings = [template.draw(seed).world.bearing_deg for seed in range(16)]
    with (wide.folder / "runs.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["world.bearing_deg"]) for row in rows] == bearings
    failed = [int(row["seed"]) for row in rows if row["passed"] == "false"]
    assert failed == [each.seed for each in wide.failures] == [7, 8, 12, 15]
    assert wide.metrics["error_deg"].max == max(float(row["error_deg"]) for row in rows)
    assert (wide.passed, wide.metrics["aimed"].sum, wide.metrics["turn_time_s"].count) == (12,) * 3
    assert wide.explanation[0].parameter == "world.bearing_deg"
    assert summarize(Campaign.read(wide.folder)).metrics == wide.metrics


def test_a_failure_is_repeated_by_its_command_and_by_the_stored_scenario(wide, twinyard):
    failure = wide.failures[0]
    stored = next(r for r in Campaign.read(wide.folder).runs() if r.number == failure.seed).summary
    again = json.loads(twinyard(*shlex.split(failure.command)[1:], "--json").stdout)
    assert (again["failure"], again["metrics"]) == (failure.reason, stored.metrics)
    with Run(load(wide.folder / "variant-0/scenario.yaml"), failure.seed) as run:
        assert run.drive().metrics == stored.metrics


def test_a_folder_is_never_shared(wide, turntable, tmp_path):
    table = (wide.folder / "runs.csv").read_bytes()
    with pytest.raises(InputError, match=r"another campaign, which differs in controller\.hold_s"):
        run_campaign(turntable, 1, overrides=[WIDE, "controller.hold_s=1"], out=wide.folder)
    plan = Campaign.read(wide.folder).plan
    edited = plan.model_copy(update={"provenance": plan.provenance | {"code": "0"}})
    with pytest.raises(InputError, match="differs in code"), claimed(wide.folder, edited):
        pass
    assert (wide.folder / "runs.csv").read_bytes() == table
    with claimed(tmp_path / "c", plan):  # noqa: SIM117
        with pytest.raises(InputError, match="is running"), claimed(tmp_path / "c", plan):
            pass
    with pytest.raises(InputError, match="neither empty nor"), claimed(tmp_path, plan):
        pass
    (tmp_path / "c/campaign.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="version 2 is newer"):
        Campaign.read(tmp_path / "c")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_resumes_after_a_kill(flaky, spawn, twinyard, tmp_path, number):
    flaky("3.hang.once")
    command = "campaign", "flaky.yaml", "--runs", 5, "--jobs", 1, "--json"
    campaign = spawn("twinyard.runner", *command)
    wait_for(lambda: not (tmp_path / "plugin/3.hang.once").exists())
    (worker,) = psutil.Process(campaign.pid).children()
    campaign.send_signal(number)
    campaign.wait(30)
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    (folder,) = (tmp_path / "runs").iterdir()
    partial = summarize(Campaign.read(folder))
    assert (partial.runs, partial.complete) == (3, False)
    flaky("0.raise.always")  # It would fail if it were run again.
    (folder / "variant-0/seed-1.json").write_text("")
    summary = json.loads(twinyard(*command).stdout)
    assert (summary["passed"], summary["complete"], summary["retries"]) == (5, True, 0)


def mishaps(flaky, twinyard, *options):
    flaky("0.die.once", "1.hang.once", "2.raise.always")
    options = "--runs", 5, "--run-timeout", 3, "--retries", 1, "--json", *options
    result = twinyard("campaign", "flaky.yaml", *options)
    assert result.returncode == 1, result.stderr
    summary = json.loads(result.stdout)
    assert (summary["endings"], summary["retries"]) == ({"finished": 4, "crashed": 1}, 3)
    assert summary["failures"][0]["reason"].startswith("crashed: ValueError: =a bug (flaky.py:")


def test_a_crash_or_a_hang_costs_one_retry(flaky, twinyard):
    mishaps(flaky, twinyard, "--jobs", 2)


def test_a_dask_cluster_does_the_same(wide, flaky, spawn, twinyard, turntable, tmp_path):
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    file = tmp_path / "scheduler.json"
    spawn("dask", "scheduler", *local, "--port", 0, "--scheduler-file", file)
    wait_for(lambda: file.exists() and file.read_text().endswith("}"))
    address = json.loads(file.read_text())["address"]
    for _ in range(2):
        spawn("dask", "worker", address, *local, "--nthreads", 1)
    cluster = "--scheduler", address
    result = twinyard("campaign", turntable, "--runs", 16, "--set", WIDE, "--out", "c", *cluster)
    assert result.returncode == 1, result.stderr
    assert (tmp_path / "c/runs.csv").read_bytes() == (wide.folder / "runs.csv").read_bytes()
    mishaps(flaky, twinyard, *cluster)
    flaky("4.kill_host.once", "6.freeze_host.once")
    options = "--seed", 3, "--runs", 4, "--run-timeout", 2
    result = twinyard("campaign", "flaky.yaml", *options, *cluster)
    assert result.returncode == 0, result.stderr
    assert not list((tmp_path / "plugin").glob("*.once"))


def test_a_sweep_pairs_its_variants_by_seed(turntable, tmp_path):
    tight = ["require.turn_time_s.max=1.5"]
    sweeps = ["controller.method=best,paper"]
    summary = run_campaign(turntable, 3, overrides=tight, sweeps=sweeps, jobs=1, out=tmp_path)
    best, paper = summary.variants
    assert (best.label, best.passed, paper.passed) == ("controller.method=best", 3, 0)
    assert (paper.against_first.lost, paper.against_first.p_value) == (3, pytest.approx(0.25))
    assert not summary.reaches(0.5)
    drawn = [[run.summary.drawn for run in Campaign.read(tmp_path).runs(i)] for i in (0, 1)]
    assert drawn[0] == drawn[1]


def test_a_hunt_finds_a_corner_that_plain_seeds_miss(turntable, tmp_path):
    # Only the slowest gains at the widest bearings take this long.
    overrides = ["controller.gain_per_s={uniform: [1, 3]}", "require.turn_time_s.max=4.2"]
    worst = run_campaign(turntable, 30, overrides=overrides, hunt=True, out=tmp_path).worst
    assert (worst.requirement, worst.margin < 0) == ("turn_time_s", True)
    assert worst.drawn["controller.gain_per_s"] < 1.1 and abs(worst.drawn["world.bearing_deg"]) > 20
    with Run(load(worst.file)) as run:
        assert run.drive().failure == worst.failure
    files = {path: path.stat().st_mtime_ns for path in tmp_path.glob("variant-0/trial-*")}
    again = run_campaign(turntable, 30, overrides=overrides, hunt=True, jobs=1, out=tmp_path)
    assert again.worst == worst and len(files) == 30
    assert files == {path: path.stat().st_mtime_ns for path in files}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 0}, "--runs should be from 1 to 1,000,000"),
        ({"jobs": 0}, "--jobs should be"),
        ({"run_timeout_s": float("nan")}, "--run-timeout should be"),
        ({"seed": 2**63 - 1}, "the seed should be"),
        ({"sweeps": ["controller.method"]}, "should be KEY=A,B,C"),
        ({"sweeps": ["controller.method=best,best"]}, "given twice"),
        ({"sweeps": ["controller.method=best,papr"]}, "did you mean paper"),
        ({"sweeps": ["seed=1,2"]}, "same seeds"),
        ({"sweeps": ["timeout_s=1,2"], "hunt": True}, "one variant"),
        ({"scheduler": "nonsense://127.0.0.1:1"}, "cannot connect"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(turntable, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_campaign(turntable, **{"runs": 2, "out": tmp_path / "c"} | options)
    assert not (tmp_path / "c").exists()
