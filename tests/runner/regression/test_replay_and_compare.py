import json
from dataclasses import replace

import pytest
from turntable import wiring

from twinyard.core.errors import InputError
from twinyard.runner.compare import compare
from twinyard.runner.replay import replay
from twinyard.runner.run import run


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    variants = {
        "plain": [],
        "frames": ["record.frame_rate_hz=all", "devices.camera.latency_s=0.07"],
        "every": ["record.frame_rate_hz=all"],
        "prompt": ["devices.arm.command_lag_s=0.05"],
        "late": ["devices.arm.command_lag_s=0.15"],
    }
    for name, overrides in variants.items():
        run("turntable", overrides=["world.bearing_deg=25", *overrides], out=folder / name)
    return folder


def test_a_run_replays_bit_for_bit(runs):
    plain, frames = (replay(runs / name, tolerance=0) for name in ("plain", "frames"))
    assert plain.passed and plain.periods > 50 and plain.frames == 0
    assert frames.passed and frames.frames > 20 and frames.perception_difference is None


def test_the_first_command_that_differs_is_reported(runs, twinyard):
    done = twinyard("replay", runs / "plain", "--set", "controller.gain_per_s=2.7", "--json")
    found = json.loads(done.stdout)["difference"]
    assert done.returncode == 1 and found["signal"].startswith("command/arm/")
    assert found["time_s"] < 0.2
    assert found["actual"] == pytest.approx([0.9 * found["expected"][0]], rel=0.01)


def test_a_difference_that_grows_from_rounding_is_told_from_a_change(runs, monkeypatch):
    assert replay(runs / "plain", overrides=["controller.gain_per_s=2.7"]).rounding_from_s is None
    step = wiring.Pointer.step

    def drifting(pointer, now_ns, inbox):
        decision = step(pointer, now_ns, inbox)
        drift = 1e-15 * 10 ** (now_ns / 1e8)
        commands = {
            name: replace(each, position_rad=each.position_rad + drift)
            for name, each in decision.commands.items()
        }
        return replace(decision, commands=commands)

    monkeypatch.setattr(wiring.Pointer, "step", drifting)
    result = replay(runs / "plain")
    assert result.rounding_from_s < 0.2 and result.difference.time_s == pytest.approx(0.9, abs=0.05)


def test_a_change_of_perception_shows_only_with_every_frame(runs, monkeypatch):
    process = wiring.LampStage.process

    def biased(stage, frame):
        sighting = process(stage, frame)
        sighting.points_px[:] += 0.1
        return sighting

    monkeypatch.setattr(wiring.LampStage, "process", biased)
    result = replay(runs / "frames")
    assert not result.passed and result.perception_difference.signal == "stage/lamp/points_px"
    assert replay(runs / "frames", perception=False).passed and replay(runs / "plain").passed


def test_a_killed_run_replays_as_far_as_it_goes_and_compares_as_cut_short(runs, tmp_path):
    cut = run("turntable", overrides=["world.bearing_deg=25"], out=tmp_path / "cut").folder
    (cut / "summary.json").unlink()
    data = (cut / "run.mcap").read_bytes()
    (cut / "run.mcap").write_bytes(data[: len(data) // 2])
    assert 0 < replay(cut).periods < replay(runs / "plain").periods
    assert replay(cut).cut_short and not replay(runs / "plain").cut_short
    assert "killed" in [each.actual for each in compare(runs / "plain", cut).differences]


def test_two_runs_of_one_scenario_are_the_same(runs, twinyard):
    done = twinyard("compare", runs / "plain", runs / "every")
    assert done.returncode == 0 and "SAME" in done.stdout


def test_compare_shows_where_the_twin_is_wrong(runs, tmp_path):
    result = compare(runs / "prompt", runs / "late", plot=tmp_path / "both.png")
    assert not result.passed and "timing/arm/lag_s" in [each.signal for each in result.differences]
    twin, real = result.timing["arm/lag_s"]
    assert real - twin == pytest.approx(0.1, abs=0.01)
    assert result.timing["camera/rate_hz"] == pytest.approx((20, 20))
    assert result.changes == ["devices.arm.command_lag_s: 0.05 -> 0.15"]
    with pytest.raises(InputError, match="new file"):
        compare(runs / "plain", runs / "late", plot=result.plot)


def test_compare_measures_how_late_an_aircraft_follows_its_commands(tmp_path):
    brief = ["controller.mission.step_time_s=1", "controller.mission.hold_s=4"]
    late = "faults=[{device: autopilot, kind: delay, affects: commands, delay_s: 0.05, at_s: 0}]"
    for name, more in (("twin", []), ("late", [late])):
        run("payload/step", overrides=[*brief, "controller.method=pid", *more], out=tmp_path / name)
    twin, real = compare(tmp_path / "twin", tmp_path / "late").timing["autopilot/lag_s"]
    # The attitude loop is no pure delay, so the figure also depends on how the flight goes.
    assert real - twin == pytest.approx(0.05, abs=0.02)
