import math
from dataclasses import replace

import numpy as np
import pytest

from twinyard.assets.refuel.gripper import ARM
from twinyard.core.clock import to_ns, to_s
from twinyard.core.pose import inverse, placed, pose
from twinyard.core.taught_folder import save_taught
from twinyard.runner.assembly import simulated
from twinyard.runner.episode import Episode
from twinyard.scenarios.loader import load
from twinyard.scenarios.refuel.scoring import ServoErrorScorer
from twinyard.sim.devices.camera import SimCamera
from twinyard.sim.refuel import layout
from twinyard.sim.refuel.cell import build_cell
from twinyard.sim.refuel.layout import NOZZLE_AT, waypoint_joints
from twinyard.sim.refuel.settings import RefuelDevices, RefuelWorld


def episode(*overrides, name="refuel", seed=3, assemble=simulated):
    template = load(name, overrides)
    return Episode(template.task, template.draw(seed), assemble)


def finish(running):
    with running:
        ticks = []
        while running.ending is None:
            ticks.append(running.step())
        return ticks, running.metrics()


def stream(ticks):
    return np.array([t.decision.commands["arm"].position_rad for t in ticks if t.decision.commands])


def test_the_nozzle_is_picked_up_and_locked_and_only_frames_in_use_are_drawn(monkeypatch):
    drawn, sample = [], SimCamera.sample
    monkeypatch.setattr(SimCamera, "sample", lambda *given: drawn.append(1) or sample(*given))
    ticks, metrics = finish(running := episode())
    assert running.ending.kind == "finished"
    assert metrics["locked"]
    assert metrics["collisions"] == 0
    assert 80 < metrics["peak_force_n"] < 200
    assert max(metrics["nozzle_error_mm"], metrics["adapter_error_mm"]) < 0.2
    assert max(metrics["nozzle_error_deg"], metrics["adapter_error_deg"]) < 0.15
    servo_s = 0.02 * sum(bool(tick.decision.stages) for tick in ticks)
    assert len(drawn) == pytest.approx(10 * servo_s, abs=2)


def test_a_covered_camera_brakes_the_arm_and_ends_with_target_lost():
    running = episode("faults=[{device: forward_camera, kind: occlusion, at_s: 0.7, share: 1}]")
    covered_ns = to_ns(0.7)
    ticks, metrics = finish(running)
    assert (running.ending.kind, running.ending.reason) == ("gave_up", "target_lost")
    moving = [t.now_ns for t in ticks if t.decision.signals.get("velocity_m_s", np.zeros(3)).any()]
    assert 0.4 < to_s(moving[-1] - covered_ns) < 1.0
    assert metrics["nozzle_error_mm"] is None
    assert metrics["collisions"] == 0


def test_an_arm_away_from_home_is_not_moved():
    def elsewhere(scenario, wiring):
        parts = simulated(scenario, wiring)
        joints = {**parts.taught.joints_rad, "home": parts.taught.joints_rad["adapter_search"]}
        return replace(parts, taught=replace(parts.taught, joints_rad=joints))

    ticks, _ = finish(running := episode(assemble=elsewhere))
    assert running.ending.reason == "not_at_home"
    assert not np.ptp(stream(ticks), axis=0).any()
    assert not any("gripper" in tick.decision.commands for tick in ticks)


def test_teaching_sees_the_lens_but_not_the_drawn_world():
    def goal_image(*overrides):
        template = load("refuel", overrides)
        return template.task.wire(template.draw(5)).teach_in_simulation().images["adapter_view"]

    usual = goal_image()
    assert (usual == goal_image("world.light_level=0.1", "world.adapter.roll_deg=17")).all()
    assert (usual != goal_image("devices.up_camera.focal_scale=1.3")).mean() > 0.3


def test_an_error_is_measured_at_the_mating_frame():
    """A tilt about the camera, 0.25 m away, shows as that much arc."""
    X_WC = NOZZLE_AT @ pose((0, 0, -0.25))
    q = waypoint_joints()["nozzle_view"]
    q = ARM.inverse(X_WC @ placed(rpy_deg=(0.5, 0, 0)) @ inverse(X_WC) @ ARM.forward(q), q)
    rig = build_cell(RefuelWorld(), RefuelDevices(), 0, q, teaching=True)
    angle = math.radians(0.5)
    assert ServoErrorScorer(rig.world, waypoint_joints()).error("nozzle") == pytest.approx(
        (0.25 * angle, angle), rel=1e-3
    )
    rig.close()


def test_errors_count_from_the_view_that_a_stored_teaching_used(tmp_path, monkeypatch):
    template = load("refuel")
    with monkeypatch.context() as farther:
        farther.setattr(layout, "_VIEW_RANGE", 0.28)
        save_taught(template.task.wire(template.draw(3)).teach_in_simulation(), tmp_path)
    _, metrics = finish(episode(f"taught.folder={tmp_path}"))
    assert metrics["locked"]
    assert max(metrics["nozzle_error_mm"], metrics["adapter_error_mm"]) < 0.2


@pytest.mark.slow
def test_a_run_repeats_bit_for_bit_after_another():
    first, _, again = (stream(finish(episode(seed=seed))[0]) for seed in (1, 2, 1))
    assert np.array_equal(first, again)


@pytest.mark.slow
@pytest.mark.parametrize("roll", [59, 61, 179])
def test_the_adapter_servo_turns_at_most_sixty_degrees(roll):
    ticks, metrics = finish(
        episode(f"world.adapter.roll_deg={roll}", "world.adapter.tilt_deg=[0, 0]")
    )
    rates = [
        t.decision.signals["turn_rate_deg_s"][2]
        for t in ticks
        if t.decision.state == "servo_adapter"
    ]
    assert metrics["locked"]
    assert 56 < np.abs(rates).sum() * 0.02 < 63


@pytest.mark.slow
@pytest.mark.parametrize("picture", ["brick.png", "coffee.png"])
def test_it_locks_against_real_photographs(shared_data, picture):
    assert finish(episode(f"world.backdrop_image={shared_data / 'backgrounds' / picture}"))[1][
        "locked"
    ]
