import itertools

import gymnasium
import pytest

import twinyard.runner.envs  # noqa: F401
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load

NEAR = "world.start={distance_m: 0.7, bearing_deg: 10, heading_deg: 0}"
FACTORY = ("world.neck_tilt_deg=0", "devices.down_camera.field_deg=140")


def dock(*overrides, name="dock", seed=1):
    ticks = []
    with Run(load(name, overrides), seed) as run:
        return run.drive([ticks.append]), ticks


def states(ticks):
    return [state for state, _ in itertools.groupby(tick.decision.state for tick in ticks)]


def moved(ticks):
    commands = (tick.decision.commands.get("base") for tick in ticks)
    return any(each and (each.forward_m_s or each.turn_rad_s) for each in commands)


def test_best_docks_gently_and_learns_what_it_was_not_told():
    summary, ticks = dock(NEAR, "world.neck_tilt_deg=-9", "devices.down_camera.field_deg=160")
    assert summary.passed, summary.failure
    assert summary.metrics["lateral_error_mm"] < 3 and summary.metrics["heading_error_deg"] < 0.6
    assert summary.metrics["peak_contact_n"] < 5
    believed = ticks[-1].decision.signals
    assert believed["believed_neck_deg"] == pytest.approx(-9, abs=0.7)
    assert believed["believed_field_deg"] == pytest.approx(160, abs=4)


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("world.neck_tilt_deg=-28", "implausible_calibration"),
        ("faults=[{device: down_camera, kind: occlusion, share: 1, at_s: 0}]", "base_not_seen"),
    ],
)
def test_it_does_not_move_without_a_plausible_calibration(override, reason):
    summary, ticks = dock(override, "devices.down_camera.field_deg=120")
    assert ticks[-1].decision.failure == reason
    assert not moved(ticks) and not summary.metrics["docked"]


def test_stored_keypoints_that_no_camera_could_see_are_refused():
    in_a_line = "controller.stored_keypoints_px=[[1, 1], [2, 2], [3, 3], [4, 4]]"
    _, ticks = dock("controller.method=fixed", in_a_line)
    assert ticks[-1].decision.failure == "implausible_calibration" and not moved(ticks)


def test_a_battery_that_lies_does_not_count_as_docked():
    summary, ticks = dock("faults=[{device: battery, kind: bias, offset: {charging: 1}, at_s: 0}]")
    assert not moved(ticks) and not summary.metrics["docked"]


@pytest.mark.slow
def test_stored_keypoints_work_only_for_the_camera_that_they_were_stored_for():
    assert dock(NEAR, *FACTORY, "controller.method=fixed")[0].passed
    tilted = (NEAR, FACTORY[1], "world.neck_tilt_deg=-9")
    assert not dock(*tilted, "controller.method=fixed")[0].passed
    assert dock(*tilted, "controller.method=paper")[0].passed


@pytest.mark.slow
@pytest.mark.parametrize("bearing_deg", [-60, 0, 60])
def test_the_narrowest_view_finds_the_farthest_dock_behind_it(bearing_deg):
    away = 180 - bearing_deg
    start = f"world.start={{distance_m: 2, bearing_deg: {bearing_deg}, heading_deg: {away}}}"
    summary, ticks = dock(start, "world.neck_tilt_deg=-10", "devices.down_camera.field_deg=120")
    assert summary.passed and "search" in states(ticks)


@pytest.mark.slow
def test_a_dock_out_of_sight_ends_the_search():
    summary, ticks = dock("world.start.distance_m=8", "devices.down_camera.field_deg=120")
    assert ticks[-1].decision.failure == "dock_not_found" and summary.sim_time_s < 12


@pytest.mark.slow
def test_it_backs_off_from_a_dock_that_is_knocked_aside_and_tries_again():
    summary, ticks = dock(name="dock/bumped")
    assert summary.passed
    assert "back_off" in states(ticks) and states(ticks)[-3:] == ["dock", "confirm", "done"]


@pytest.mark.slow
def test_a_dead_charger_is_tried_as_often_as_allowed_and_never_rammed():
    summary, ticks = dock(NEAR, "world.dock_powered=false")
    assert ticks[-1].decision.failure == "missed" and states(ticks).count("confirm") == 3
    assert summary.metrics["collisions"] == 0


@pytest.mark.slow
def test_slow_links_and_a_slow_battery_do_not_bottom_the_pins():
    late = "faults=[{device: base, kind: delay, delay_s: 0.12, at_s: 0}]"
    summary, ticks = dock(NEAR, late, "devices.battery={rate_hz: 2, latency_s: 0.2}")
    assert summary.passed, summary.failure
    assert -13 < ticks[-1].decision.signals["believed_gap_mm"] < -3  # Of 15 mm of travel.


@pytest.mark.slow
def test_wheels_that_spin_against_the_dock_count_as_a_miss():
    overshooting = ("controller.method=fixed", "controller.attempts=1", "world.neck_tilt_deg=3")
    slippery = ("world.floor_friction=0.15", "world.dock_powered=false", "timeout_s=30")
    _, ticks = dock(NEAR, FACTORY[1], *overshooting, *slippery)
    assert ticks[-1].decision.failure == "missed" and "confirm" in states(ticks)


@pytest.mark.slow
def test_wheels_that_do_not_turn_end_the_mission():
    _, ticks = dock("faults=[{device: base, kind: power_loss, at_s: 1.5}]")
    assert ticks[-1].decision.failure == "blocked"


@pytest.mark.slow
@pytest.mark.parametrize(
    "trouble",
    [
        "faults=[{device: down_camera, kind: dropout, at_s: 2, for_s: 1.2}]",
        "faults=[{device: down_camera, kind: occlusion, share: 1, at_s: 2, for_s: 3}]",
        "faults=[{device: base, kind: delay, delay_s: 0.1, at_s: 0}]",
        "faults=[{kind: push, body: ohmni, force_n: [0, 60, 0], at_s: 2, for_s: 0.2}]",
        "events=[{kind: drive, device: base, turn_deg_s: [0, 0, 40], at_s: 1, for_s: 2},"
        " {kind: hand_back, at_s: 3.2}]",
        "world.renderer=bullet",
    ],
)
def test_it_docks_in_spite_of(trouble):
    summary, _ = dock(NEAR, trouble)
    assert summary.passed, summary.failure


@pytest.mark.slow
def test_the_builtin_controller_succeeds_in_gymnasium():
    with gymnasium.make("twinyard/Dock-v0") as env:
        env.reset(seed=5)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, info = env.step(env.unwrapped.builtin_action())
            assert observation in env.observation_space
    assert info["is_success"]
