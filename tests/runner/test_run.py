import json
from dataclasses import replace

import pytest

from twinyard.core.errors import DeviceError, InputError
from twinyard.runner.assembly import simulated
from twinyard.runner.recording.reader import Recording
from twinyard.runner.run import Run, RunInterrupted, run
from twinyard.runner.verdict import Summary, judge
from twinyard.scenarios.loader import load
from twinyard.scenarios.schema import Requirement


def unrecorded(*overrides, **options):
    with Run(load("turntable", overrides), **options) as started:
        return started.drive()


def blind(scenario, wiring):
    return replace(simulated(scenario, wiring), truth=None)


def test_a_run_leaves_its_whole_folder(turntable, tmp_path):
    summary = run(turntable, seed=3, out=tmp_path)
    assert (summary.passed, summary.ending, summary.exit_status) == (True, "finished", 0)
    assert [entry.state for entry in summary.states] == ["look", "turn", "hold", "done"]
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"scenario.yaml", "summary.json", "run.mcap", "taught"}
    assert Summary.read(tmp_path / "summary.json") == summary
    assert json.loads((tmp_path / "summary.json").read_text())["metrics"]["aimed"] is True


def test_a_runs_scenario_file_repeats_it_bit_for_bit(turntable, tmp_path):
    run(turntable, seed=3, overrides=["controller.gain_per_s=2.5"], out=tmp_path / "a")
    run(turntable, seed=4, out=tmp_path / "other")
    run(tmp_path / "a" / "scenario.yaml", out=tmp_path / "b")
    a, b, other = (list(Recording(tmp_path / name).messages()) for name in ("a", "b", "other"))
    assert a == b != other


def test_stored_teaching_is_used_and_outlasts_its_source(turntable, tmp_path):
    run(turntable, seed=1, out=tmp_path / "source")
    override = f"taught.folder={tmp_path / 'source' / 'taught'}"
    first = run(turntable, seed=2, overrides=[override], out=tmp_path / "a")
    (tmp_path / "source").rename(tmp_path / "gone")
    again = run(tmp_path / "a" / "scenario.yaml", out=tmp_path / "b")
    assert first.metrics == again.metrics != unrecorded("seed=2").metrics


def test_incomplete_teaching_is_refused_and_frees_the_folder(turntable, tmp_path):
    (tmp_path / "taught.yaml").write_text("{version: 1, made_on: x, joints_rad: {}, images: {}}")
    with pytest.raises(InputError, match=r"joints_rad\.aimed: needs 1 joint angles"):
        run(turntable, overrides=[f"taught.folder={tmp_path}"], out=tmp_path / "out")
    assert run(turntable, out=tmp_path / "out").passed


def test_nothing_is_overwritten(turntable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(InputError, match="never overwrites"):
            run(turntable, out=out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert run(turntable).folder != run(turntable).folder


@pytest.mark.parametrize(
    ("override", "failure"),
    [
        ("world.bearing_deg=120", "gave_up: target_lost"),
        ("controller.hold_s=99", "timeout: still in state hold"),
        ("require.turn_time_s.max=0.1", "turn_time_s is 0.84167, needs <= 0.1"),
    ],
)
def test_a_failure_is_named(override, failure):
    summary = unrecorded(override)
    assert (summary.passed, summary.failure, summary.exit_status) == (False, failure, 1)


def test_a_metric_that_never_came_about_fails():
    verdict = unrecorded("timeout_s=0.2").requirements["turn_time_s"]
    assert (verdict.value, verdict.status) == (None, "failed")


def test_without_truth_a_run_is_not_judged_unless_it_fails():
    summary = unrecorded(assemble=blind)
    statuses = [each.status for each in summary.requirements.values()]
    assert statuses == ["not measurable", "not measurable", "passed"]
    assert (summary.passed, summary.exit_status) == (None, 0)
    assert unrecorded("timeout_s=0.2", assemble=blind).passed is False
    assert unrecorded("timeout_s=0.2", assemble=blind, shadow=True).passed is None


def failing_after_a_second(error):
    def observe(tick):
        if tick.now_ns >= 10**9:
            raise error

    return [observe]


def test_a_device_fault_is_a_safety_stop(turntable, tmp_path):
    summary = run(turntable, out=tmp_path, observers=failing_after_a_second(DeviceError("cut")))
    assert (summary.passed, summary.failure, summary.exit_status) == (False, "safety_stop: cut", 3)


def test_ctrl_c_completes_the_folder_and_still_stops_the_caller(turntable, tmp_path):
    with pytest.raises(RunInterrupted):
        run(turntable, out=tmp_path, observers=failing_after_a_second(KeyboardInterrupt()))
    summary = Recording(tmp_path).summary()
    assert (summary.passed, summary.ending) == (False, "interrupted")


def test_a_crash_leaves_a_finished_recording(turntable, tmp_path):
    with pytest.raises(ZeroDivisionError):
        run(turntable, out=tmp_path, observers=failing_after_a_second(ZeroDivisionError()))
    recording = Recording(tmp_path)
    assert recording.finished
    assert list(recording.ticks())[-1].now_ns == 10**9


@pytest.mark.parametrize(
    ("bounds", "value", "passed", "margin"),
    [
        ({"max": 2}, 2, True, 0),
        ({"min": 1, "max": 4}, 1.5, True, 0.5),
        ({"min": 1, "max": 4}, 5, False, -1),
        ({"equals": 0}, 2, False, -2),
        ({"equals": False}, False, True, None),
        ({"equals": True}, False, False, None),
        ({"max": 2}, float("nan"), False, None),
    ],
)
def test_margins(bounds, value, passed, margin):
    verdict = judge(Requirement(**bounds), value)
    assert (verdict.passed, verdict.margin) == (passed, margin)
