import math
import queue
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinyard.core.messages import (
    GUARD,
    Frame,
    GripperCommand,
    GripperState,
    JointState,
    JointTarget,
)
from twinyard.hw_bridge.safety.guard import GuardedRig
from twinyard.hw_bridge.safety.limiter import GuardedDevice
from twinyard.hw_bridge.safety.limits import Limits
from twinyard.hw_bridge.safety.process import Supervisor
from twinyard.hw_bridge.safety.protocol import Answer, Setup, Stop

DT, PERIOD_NS, ACCELERATION = 0.02, 20_000_000, 12.0


class FakeRig:
    """An arm that is wherever it was last sent, on a clock that the test moves."""

    def __init__(self):
        self.now_ns = self.wall_ns = 0
        self.fault = None
        self.path, self.jaws = [np.zeros(2)], []
        self.silent, self.gripped, self._cameras = set(), False, set()

    def start_clock(self):
        pass

    def watch(self, cameras):
        self._cameras = cameras

    def read(self):
        stamps = {"captured_ns": self.now_ns, "delivered_ns": self.now_ns}
        inbox = {
            "arm": [JointState(position_rad=self.path[-1], **stamps)],
            "gripper": [GripperState(gripped=self.gripped, overloaded=False, **stamps)],
            **{name: [Frame(rgb=None, **stamps)] for name in self._cameras},
        }
        return {name: readings for name, readings in inbox.items() if name not in self.silent}

    def write(self, commands):
        self.written = commands
        self.path.append(commands["arm"].position_rad if "arm" in commands else self.path[-1])
        self.jaws += [commands["gripper"].close] if "gripper" in commands else []

    def advance(self, until_ns):
        self.now_ns, self.wall_ns = until_ns, max(until_ns, self.wall_ns)

    @property
    def velocities(self):
        return np.diff([self.path[0], *self.path], axis=0) / DT

    def assert_smooth(self, top_speed=2.0):
        assert np.abs(self.velocities).max() <= top_speed + 1e-9
        assert np.abs(np.diff(self.velocities, axis=0)).max() / DT <= ACCELERATION + 1e-6


def devices(arm, **limits):
    timing = {"rate_hz": 40.0, "latency_s": 0.004}
    return {
        "arm": GuardedDevice(kind="arm", arm=arm, limits=Limits(**limits), **timing),
        "gripper": GuardedDevice(kind="gripper", limits=Limits(), **timing),
        "camera": GuardedDevice(
            kind="camera", rate_hz=10.0, latency_s=0.06, on_demand=True, limits=Limits()
        ),
    }


class Loop:
    def __init__(self, arm, **limits):
        self.rig = FakeRig()
        self.guard = GuardedRig(self.rig, devices(arm, **limits), PERIOD_NS)
        self.statuses = []

    def step(self, position=None, velocity=None, **commands):
        self.statuses += self.guard.read().get(GUARD, [])
        if position is not None:
            position = np.array(position, float)
            velocity = (position - self.rig.path[-1]) / DT if velocity is None else velocity
            commands["arm"] = target(position, velocity)
        self.guard.write(commands)
        self.guard.advance(self.guard.now_ns + PERIOD_NS)
        return commands.get("arm")

    def cruise(self, periods, speed=(0.5, 0.25)):
        """As a controller that ignores the guard would."""
        for _ in range(periods):
            self.step(np.multiply(speed, DT * len(self.rig.path)), np.array(speed))

    @property
    def modes(self):
        return [status.mode for status in self.statuses]


def target(position, velocity, expires_ns=10**12):
    return JointTarget(position_rad=position, velocity_rad_s=velocity, expires_ns=expires_ns)


def jaws(close):
    return GripperCommand(close=close, expires_ns=10**12)


def test_a_stream_within_the_limits_passes_untouched(planar_arm):
    loop = Loop(planar_arm, workspace_min_m=(-2, -2, -2), workspace_max_m=(2, 2, 2))
    for k in range(300):
        command = loop.step(np.array([0.5, -0.3]) * (1 - math.cos(3 * k * DT)))
        assert loop.rig.written["arm"] is command
    assert loop.modes == ["running"]


@pytest.mark.parametrize("scale", [1.0, 0.1])
def test_a_step_is_reached_in_a_straight_line_with_no_overshoot(planar_arm, scale):
    loop = Loop(planar_arm, speed_scale=scale)
    for _ in range(300):
        command = loop.step((1.0, -0.5), np.zeros(2))
    path = np.array(loop.rig.path)
    loop.rig.assert_smooth(2.0 * scale)
    assert np.abs(loop.rig.velocities).max() == pytest.approx(2.0 * scale)
    assert path[:, 0].max() <= 1.0 + 1e-12
    assert path[:, 1] == pytest.approx(-0.5 * path[:, 0])
    assert loop.rig.written["arm"] is command
    assert loop.statuses[0].speed_scale == scale


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.none() | st.tuples(st.floats(-3, 3), st.floats()), st.integers(1, 40)),
        max_size=12,
    )
)
def test_no_commands_break_a_limit(planar_arm, script):
    loop = Loop(planar_arm, joint_max_deg=(45, 100), workspace_min_m=(0.4, -0.6, -1))
    for position, periods in [*script, (None, 30)]:
        for _ in range(periods):
            loop.step(position, np.zeros(2))
    loop.rig.assert_smooth()
    for q in loop.rig.path:
        x, y, _ = planar_arm.forward(q)[:3, 3]
        assert -2 <= q[0] <= math.radians(45) and -2 <= q[1] <= math.radians(100)
        assert x >= 0.4 and y >= -0.6
    assert not loop.rig.velocities[-1].any()


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"joint_max_deg": (30, 90)}, "arm: joint shoulder would pass its limit of 30.0°"),
        ({"workspace_max_m": (2, 0.5, 2)}, "arm: the tool would leave the workspace"),
    ],
)
def test_the_arm_stops_just_short_of_a_boundary(planar_arm, limits, reason):
    loop = Loop(planar_arm, **limits)
    loop.cruise(100, speed=(1.0, 0.0))
    assert loop.modes == ["running", "stopping", "stopped"]
    assert loop.statuses[-1].reason.startswith(reason)
    assert math.radians(28) < loop.rig.path[-1][0] <= math.radians(30)  # sin 30° = 0.5


@pytest.mark.parametrize(
    "bad",
    [
        {"arm": target(np.array([math.nan, 0]), np.zeros(2))},
        {"arm": target(np.zeros(2), np.array([0, math.inf]))},
        {"arm": target(np.zeros(3), np.zeros(3))},
        {"arm": jaws(True)},
        {"camera": jaws(True)},
        {"arm": target(np.array(["up", "down"]), np.zeros(2))},
        {"arm": target(np.ones(2), np.ones(2)), "gripper": True},
    ],
)
def test_a_bad_command_stops_for_good_with_a_ramp(planar_arm, bad):
    loop = Loop(planar_arm)
    loop.cruise(30)
    loop.step(**bad)
    loop.cruise(60)
    loop.rig.assert_smooth()
    assert loop.modes == ["running", "stopping", "stopped"]
    assert not loop.rig.velocities[36:].any()


def test_an_expired_command_counts_as_none(planar_arm):
    loop = Loop(planar_arm)
    loop.cruise(30)
    for _ in range(5):
        loop.step(arm=target(np.ones(2), np.ones(2), expires_ns=0))
    loop.rig.assert_smooth()
    assert not loop.rig.velocities[-1].any()


def test_a_stated_velocity_that_belies_the_positions_is_replaced(planar_arm):
    loop = Loop(planar_arm)
    loop.step((0.0, 0.0), np.array([1.5, 0.0]))
    assert not loop.rig.written["arm"].velocity_rad_s.any()


def test_half_a_second_without_frames_holds_and_then_resumes(planar_arm):
    loop = Loop(planar_arm)
    loop.cruise(50)  # A camera that nobody watches does not age.
    loop.guard.watch({"camera"})
    loop.cruise(10)
    loop.rig.silent = {"camera"}
    loop.cruise(25)
    loop.rig.silent = set()
    loop.cruise(40)
    assert loop.modes == ["running", "holding", "running"]
    assert np.abs(loop.rig.velocities[60:90, 0]).min() < 0.45
    assert loop.rig.velocities[-1] == pytest.approx([0.5, 0.25])
    loop.rig.assert_smooth()


def test_a_controller_may_brake_along_its_own_path_in_a_hold(planar_arm):
    loop = Loop(planar_arm)
    loop.cruise(40)
    loop.guard.hold_reason = "a test"
    for share in [1.0, *np.linspace(1, 0, 15)]:
        command = loop.step(loop.rig.path[-1] + DT * np.array([0.499 * share, 0.25 * share**2]))
        assert loop.rig.written["arm"] is command


@pytest.mark.parametrize(("sensor", "age_s"), [("camera", 1.86), ("arm", 1.654)])
def test_a_dead_sensor_holds_a_heedless_controller_and_then_stops(planar_arm, sensor, age_s):
    loop = Loop(planar_arm)
    loop.guard.watch({"camera"})
    loop.cruise(21)
    loop.rig.silent = {sensor}
    loop.cruise(130)
    assert loop.modes == ["running", "holding", "stopping", "stopped"]
    assert loop.statuses[2].captured_ns / 1e9 - 0.4 == pytest.approx(age_s, abs=0.021)
    assert not loop.rig.velocities[65:].any()
    loop.rig.assert_smooth()


def test_the_jaws_never_open_in_a_hold_or_a_stop(planar_arm):
    loop = Loop(planar_arm)
    loop.step(gripper=jaws(True))
    loop.guard.hold_reason = "a test"
    loop.step(gripper=jaws(False))
    loop.guard.hold_reason = None
    loop.guard.request_stop("the stop button")
    for _ in range(20):
        loop.step(gripper=jaws(False))
    assert loop.rig.jaws == [True]
    assert (loop.statuses[-1].mode, loop.statuses[-1].reason) == ("stopped", "the stop button")


def test_a_part_held_from_before_the_run_is_not_dropped(planar_arm):
    loop = Loop(planar_arm)
    loop.rig.gripped = True
    for _ in range(2):
        loop.step(gripper=jaws(False))
    assert loop.rig.jaws == []
    assert "opening would drop" in loop.statuses[-1].reason


def test_two_sets_of_limits_give_the_stricter_of_each():
    rig = Limits(speed_scale=0.1, workspace_min_m=(0, 0, 0), workspace_max_m=(1, 1, 1))
    scenario = Limits(speed_scale=1, workspace_min_m=(-1, 0.5, 0), stop_after_s=2)
    assert rig.tightened(scenario) == Limits(
        speed_scale=0.1, workspace_min_m=(0, 0.5, 0), workspace_max_m=(1, 1, 1), stop_after_s=2
    )


def supervise(arm, behave):
    """The guard process's loop. `behave(rig, k, answer)` gives what the runner sends, in a list."""
    rig, periods, pending = FakeRig(), [], []

    def send(period):
        periods.append(period)
        k = period.now_ns // PERIOD_NS
        command = target(np.array([0.5 * DT * k, 0.0]), np.array([0.5, 0.0]))
        pending.extend(behave(rig, k, Answer(period.now_ns, frozenset(), {"arm": command})))

    def receive(wait_s):
        if pending:
            return pending.pop(0)
        rig.wall_ns += round(wait_s * 1e9)
        raise queue.Empty

    setup = Setup(
        drivers={},
        devices=devices(arm),
        period_ns=PERIOD_NS,
        runner_timeout_ns=5 * 10**8,
        armed=True,
    )
    supervisor = Supervisor(rig, setup, send, receive)
    supervisor.run()
    rig.assert_smooth()
    return rig, [status for period in periods for status in period.inbox.get(GUARD, ())]


def link_fails(rig):
    rig.fault = "arm: garbage"
    return []


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (lambda rig: [], "the controller gave no command in time for 0.5 s"),
        (lambda rig: [None], "the runner has gone"),
        (lambda rig: [Stop("Ctrl-C")], "Ctrl-C"),
        (
            lambda rig: [Answer(rig.now_ns, frozenset(), {"arm": 7})],
            "arm: a command could not be used",
        ),
        (link_fails, "arm: garbage"),
    ],
)
def test_the_supervisor_brakes_in_the_first_period_of_any_trouble(planar_arm, trouble, reason):
    rig, statuses = supervise(planar_arm, lambda rig, k, ok: [ok] if k < 50 else trouble(rig))
    assert rig.velocities[50:54, 0] == pytest.approx([0.5, 0.26, 0.02, 0.0])
    assert not rig.velocities[53:].any()
    assert statuses[-1].mode == "stopped" and statuses[-1].reason.startswith(reason)


def test_a_runner_that_is_briefly_late_is_held_and_its_old_answers_are_dropped(planar_arm):
    backlog = []

    def behave(rig, k, answer):
        backlog.append(answer if k < 100 else Stop("over"))
        return [] if 50 <= k < 60 else [backlog.pop(0) for _ in list(backlog)]

    rig, statuses = supervise(planar_arm, behave)
    assert [s.mode for s in statuses] == ["running", "holding", "running", "stopping", "stopped"]
    assert rig.path[100][0] == pytest.approx(0.99)
    assert all(b[0] >= a[0] for a, b in pairwise(rig.path))
