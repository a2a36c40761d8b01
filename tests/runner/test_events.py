import json
import math

import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.pose import difference
from twinyard.runner.replay import replay
from twinyard.runner.run import Run, run
from twinyard.scenarios.loader import load

LAMP = "world.bearing_deg=20"


def with_events(scenario, *events, sets=()):
    return load(scenario, [*sets, f"events={json.dumps(events)}"])


def ticks_of(template):
    ticks = []
    with Run(template) as started:
        return ticks, started.drive([ticks.append])


def stream(ticks):
    sent = [(t.now_ns / 1e9, t.decision.commands["arm"]) for t in ticks if t.decision.commands]
    return np.array([s for s, _ in sent]), np.array([c.position_rad for _, c in sent])


def test_a_parameter_changes_in_the_first_period_at_or_after_its_time(turntable):
    change = {"at_s": 0.31, "kind": "set", "key": "controller.gain_per_s", "value": 1}
    ticks, _ = ticks_of(with_events(turntable, change, sets=[LAMP]))
    for tick in (t for t in ticks if t.decision.signals and t.now_ns < 0.6e9):
        signals = tick.decision.signals
        gain = signals["velocity_rad_s"][0] / math.radians(signals["error_deg"])
        assert gain == pytest.approx(1 if tick.now_ns >= 0.31e9 else 3)


def test_a_take_over_drives_as_told_and_the_controller_carries_on_from_there(turntable, tmp_path):
    template = with_events(
        turntable,
        {"at_s": 3, "kind": "hand_back"},  # The order in the file does not matter.
        {"at_s": 2, "kind": "drive", "device": "arm", "turn_deg_s": [0, 0, -20], "for_s": 0.8},
        sets=[LAMP, "controller.hold_s=1.5"],
    )
    ticks = []
    summary = run(template, out=tmp_path / "run", observers=[ticks.append])
    times, q = stream(ticks)
    rates = np.degrees(np.diff(q[:, 0]) / 0.02)
    assert rates[(times[1:] > 2.3) & (times[1:] < 2.8)] == pytest.approx(-20, abs=0.01)
    assert np.abs(rates[times[1:] > 2]).max() < 60  # Its old setpoint is 15 degrees away.
    assert summary.passed and summary.sim_time_s > 4
    assert replay(tmp_path / "run").passed


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("{at_s: 1, kind: set, key: controller.sped_m_s, value: 1}", "controller.speed_m_s"),
        ("{at_s: 1, kind: set, key: controller.method, value: paper}", "cannot change in a run"),
        ("{at_s: 1, kind: set, key: world.light_level, value: 1}", "cannot change in a run"),
        ("{at_s: 1, kind: set, key: controller.speed_m_s, value: 9}", "less than or equal to 1"),
        ("{at_s: 1, kind: set, key: controller.best.frames, value: true}", "valid integer"),
        ("{at_s: 1, kind: move, body: nozzle}", "is no movable body"),
        ("{at_s: 1, kind: drive, device: up_camera}", "is no device to drive"),
        ("{at_s: 1, kind: grip, device: arm, close: true}", "is no gripper"),
        ("{at_s: -1, kind: hand_back}", "at_s"),
        ("{at_s: 1, kind: handback}", "hand_back"),
        ("{kind: hand_back}", "at_s: is required"),
    ],
)
def test_a_bad_event_is_refused_with_its_line(tmp_path, event, cause):
    path = tmp_path / "bad.yaml"
    path.write_text(f"extends: refuel\nevents:\n  - {{at_s: 0, kind: hand_back}}\n  - {event}\n")
    with pytest.raises(InputError, match=r"bad\.yaml:4") as refusal:
        load(path)
    assert cause in str(refusal.value)


def test_an_order_given_just_before_a_hand_back_is_not_lost():
    grip = {"at_s": 0.2, "kind": "grip", "device": "gripper", "close": True}
    hand_back = {"at_s": 0.2, "kind": "hand_back"}
    ticks, _ = ticks_of(with_events("refuel", grip, hand_back, sets=["timeout_s=0.3"]))
    [tick] = (each for each in ticks if each.now_ns == 200_000_000)
    assert tick.decision.commands["gripper"].close


def test_a_pull_on_no_link_is_refused_before_the_run(turntable):
    pull = {"at_s": 9, "kind": "pull", "link": "tabel", "toward_m": [0, 0, 0]}
    with pytest.raises(InputError, match=r"events\[0\].*table"):
        Run(with_events(turntable, pull))


def test_a_target_is_carried_at_its_speed_limit_and_takes_its_load_along():
    moves = [
        {"at_s": 0, "kind": "drive", "device": "arm"},  # No camera work, and the arm stands still.
        {"at_s": 0, "kind": "move", "body": "holder", "by_mm": [0, 60, 0], "turn_deg": [0, 0, 5]},
        {"at_s": 0.2, "kind": "move", "body": "holder", "by_mm": [0, 20, 0]},
    ]
    with Run(with_events("refuel", *moves, sets=["timeout_s=2.5"])) as started:
        world = started.episode.parts.truth.world
        nozzle, holder = world.pose_of("nozzle"), [world.pose_of("holder")]
        world.after_step.append(lambda: holder.append(world.pose_of("holder")))
        while started.episode.ending is None:
            started.episode.step()
        carried = difference(nozzle, world.pose_of("nozzle"))
    speeds = np.linalg.norm(np.diff(np.array(holder)[:, :3, 3], axis=0), axis=1) / world.step_s
    assert speeds.max() == pytest.approx(0.1, rel=0.03)
    moved = difference(holder[0], holder[-1])
    assert moved == pytest.approx([0, 0.08, 0, 0, 0, math.radians(5)], abs=3e-4)
    assert carried[:3] == pytest.approx([0, 0.08, 0], abs=0.01)


@pytest.mark.slow
def test_refuel_locks_after_being_driven_off_and_having_its_target_moved():
    ticks, summary = ticks_of(
        with_events(
            "refuel",
            {
                "at_s": 1,
                "kind": "drive",
                "device": "arm",
                "velocity_mm_s": [-50, 0, 40],
                "for_s": 1,
            },
            {"at_s": 1.5, "kind": "move", "body": "holder", "by_mm": [0, 25, 0]},
            {"at_s": 4, "kind": "hand_back"},
        )
    )
    assert summary.metrics["locked"] and summary.metrics["collisions"] == 0
    assert np.abs(np.diff(stream(ticks)[1], 2, axis=0)).max() / 0.02**2 < 5.01  # rad/s^2
