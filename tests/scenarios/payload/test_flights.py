from contextlib import ExitStack

import numpy as np
import pytest

from twinyard.core.messages import HoldPosition
from twinyard.runner.gui.puppet import Puppet
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load
from twinyard.scenarios.payload.scoring import StepResponse

SHORT = "controller.mission.hold_s=8"


def fly(name, *overrides, seed=4):
    ticks = []
    with Run(load(name, overrides), seed) as run:
        return run.drive([ticks.append]), ticks


def test_best_meets_the_step_requirements_and_hands_back():
    summary, ticks = fly("payload/step", SHORT)
    assert summary.passed, summary.failure
    assert summary.metrics["step_time_s"] == pytest.approx(6, abs=0.02)
    assert isinstance(ticks[-1].decision.commands["autopilot"], HoldPosition)


@pytest.mark.parametrize(("cable_m", "delay_s"), [(0.86, 0.0), (1.16, 0.0), (1.0, 0.08)])
def test_best_learns_a_cable_or_a_delay_that_it_was_not_told(cable_m, delay_s):
    fault = f"device: autopilot, kind: delay, affects: commands, at_s: 0, delay_s: {delay_s}"
    late = f"faults=[{{{fault}}}]"
    summary, ticks = fly("payload/step", SHORT, late, f"world.cable_m={cable_m}")
    believed = [t.decision.signals["believed_cable_m"] for t in ticks if t.decision.signals]
    assert believed[-1] == pytest.approx(cable_m, rel=0.06)
    assert summary.metrics["settling_time_s"] < 4
    assert summary.metrics["peak_swing_deg"] < 15


def test_the_papers_method_settles_in_about_seven_seconds_without_overshoot():
    metrics = fly("payload/step", "controller.method=paper")[0].metrics
    assert 5 < metrics["settling_time_s"] < 8.5
    assert metrics["overshoot_pct"] < 2


def test_best_halves_the_papers_error_under_the_sinusoidal_force():
    best, paper = (
        fly("payload/disturbance", f"controller.method={m}")[0] for m in ("best", "paper")
    )
    assert best.metrics["rms_error_mm"] < paper.metrics["rms_error_mm"] / 2


@pytest.mark.parametrize("method", ["best", "paper", "pid"])
def test_each_method_recovers_from_a_shove_and_from_lost_telemetry(method):
    faults = (
        "faults=[{kind: push, body: payload, force_n: [2, 0, 0], at_s: 2, for_s: 0.2},"
        " {device: autopilot, kind: dropout, at_s: 8, for_s: 0.5}]"
    )
    summary, ticks = fly("payload/step", f"controller.method={method}", faults)
    errors = [t.decision.signals["setpoint_error_mm"] for t in ticks if t.decision.signals]
    assert summary.ending == "finished"
    assert not summary.metrics["slack"]
    assert np.linalg.norm(errors[-1]) < 30


def test_it_passes_the_distractors_and_holds_the_load_over_the_h():
    summary, _ = fly("payload")
    assert summary.passed, summary.failure
    assert [entry.state for entry in summary.states][-3:] == ["approach", "hover", "done"]


def test_with_no_h_on_its_way_it_gives_up_and_names_the_reason():
    summary, _ = fly("payload", "world.target_m=[4, 20]", "controller.mission.search_m=2")
    assert (summary.ending, summary.reason) == ("gave_up", "target_not_found")
    assert not summary.metrics["false_lock"]


def test_slack_and_a_crash_fail_the_run():
    summary, _ = fly(
        "payload/step",
        "faults=[{kind: push, body: payload, force_n: [0, 0, 9], at_s: 1, for_s: 0.1}]",
        SHORT,
    )
    assert summary.metrics["slack"]
    assert not summary.passed
    summary, _ = fly("payload/step", "world.height_m=1.5", "world.battery_wh=0.1", SHORT)
    assert summary.metrics["collisions"] >= 1


def test_step_metrics_match_a_second_order_systems_closed_form():
    zeta, times = 0.5, np.arange(0, 20, 0.002)
    ringing = np.sqrt(1 - zeta**2)
    shape = 1 - np.exp(-zeta * times) * np.sin(ringing * times + np.arccos(zeta)) / ringing
    response = StepResponse(0, 1 + 1j, 0.8j, energy_j=5.0)
    for time_s, share in zip(times, shape, strict=True):
        response.add(round(time_s * 1e9), 1 + 1j + 0.8j * share, 20 - time_s, 5 + 100 * time_s)
    metrics = response.metrics()
    assert metrics["overshoot_pct"] == pytest.approx(
        100 * np.exp(-np.pi * zeta / ringing), abs=0.01
    )
    assert metrics["settling_time_s"] == pytest.approx(8.08, abs=0.01)
    assert metrics["energy_j"] == pytest.approx(808, abs=1)
    assert metrics["residual_swing_deg"] == pytest.approx(20 - 9.08, abs=0.01)


def test_an_operator_can_fly_it_aside_and_hand_it_back():
    drive = "{at_s: 1, kind: drive, device: autopilot, velocity_mm_s: [0, 300, 100], for_s: 3}"
    summary, ticks = fly("payload/step", f"events=[{drive}, {{at_s: 5, kind: hand_back}}]", SHORT)
    places = [state.position_m for tick in ticks for state in tick.inbox.get("autopilot", ())]
    np.testing.assert_allclose(places[4 * 60], (0, 0.9, 3.3), atol=0.15)
    np.testing.assert_allclose(places[-1][:2], (0.8, 0), atol=0.03)
    assert summary.ending == "finished"


def test_readings_alone_pose_the_aircraft_and_its_load():
    with Run(load("payload/step", ["timeout_s=7.2"]), 4) as run, ExitStack() as stack:
        puppet = Puppet(run.episode.wiring)
        stack.callback(puppet.twin.close)
        while run.episode.ending is None:
            tick = run.episode.step()
        shown = puppet.poses({name: tick.inbox[name][-1] for name in puppet.devices})
        world = run.episode.parts.truth.world
        for name in ("quadrotor", "payload"):
            np.testing.assert_allclose(
                shown[world.node_names.index(name)], world.pose_of(name), atol=0.02
            )


def test_best_is_as_steady_on_telemetry_that_comes_late_and_in_bunches():
    late = "kind: delay, affects: readings, at_s: 0, delay_s: 0.02, jitter_s: 0.04"
    faults = f"faults=[{{device: autopilot, {late}}}, {{device: swing_sensor, {late}}}]"
    summary, _ = fly("payload/step", SHORT, faults)
    assert summary.metrics["settling_time_s"] < 3
    assert summary.metrics["peak_swing_deg"] < 7


@pytest.mark.parametrize(("control_hz", "telemetry_hz"), [(30, 60), (240, 60), (60, 50), (60, 120)])
def test_best_settles_at_other_rates(control_hz, telemetry_hz):
    rates = [f"devices.{name}.rate_hz={telemetry_hz}" for name in ("autopilot", "swing_sensor")]
    summary, _ = fly("payload/step", SHORT, f"controller.rate_hz={control_hz}", *rates)
    assert summary.metrics["settling_time_s"] < 3.5


def test_recording_a_flight_does_not_change_it(tmp_path):
    template = load("payload/disturbance", ["controller.mission.hold_s=3"])
    with Run(template, 1) as plain, Run(template, 1, out=tmp_path / "run") as recorded:
        assert plain.drive().metrics == recorded.drive().metrics


def test_a_t_that_the_load_half_hides_at_the_start_is_not_taken_for_the_h():
    assert fly("payload", seed=162)[0].passed


@pytest.mark.parametrize("width_px", [240, 1024])
def test_a_camera_of_another_size_finds_the_helipad(width_px):
    camera = f"devices.down_camera={{width_px: {width_px}, height_px: {width_px * 3 // 4}}}"
    near = "world.target_m=[1, 0]", "controller.mission.hold_s=4"
    with Run(load("payload", [camera, *near])) as run:
        summary = run.drive()
    assert summary.ending == "finished" and summary.metrics["hover_error_mm"] < 100
