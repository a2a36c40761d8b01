"""Grasp, insertion and lock, with the arm driven blind to a chosen misalignment."""

import math

import numpy as np
import pytest

from twinyard.assets.refuel.gripper import ARM, X_GM, X_GN
from twinyard.assets.refuel.nozzle import LOCK_TURN_RAD, X_NP
from twinyard.core.clock import to_ns
from twinyard.core.messages import GripperCommand, JointTarget
from twinyard.core.pose import difference, displaced, inverse, placed, pose, separation, turn_z
from twinyard.scenarios.loader import load
from twinyard.scenarios.refuel.scoring import ContactScorer
from twinyard.sim.refuel.cell import build_cell
from twinyard.sim.refuel.coupling import is_locked, seat_on_adapter
from twinyard.sim.refuel.layout import ADAPTER_AT, NOZZLE_AT, waypoint_joints
from twinyard.sim.refuel.settings import RefuelDevices, RefuelWorld

X_GP = X_GN @ X_NP
BACK = pose((0, 0, -0.035))


class Operator:
    """Jogs a frame that is fixed in the gripper."""

    def __init__(self, X_WF, X_GF, near, **world):
        self.X_WF, self.X_FG = X_WF, inverse(X_GF)
        self.q = ARM.inverse(X_WF @ self.X_FG, waypoint_joints()[near])
        holding = near == "adapter_seated"
        self.rig = build_cell(RefuelWorld(**world), RefuelDevices(), 0, self.q, holding=holding)
        self.world = self.rig.world

    def move(self, X_WF, seconds=1.2):
        step = difference(self.X_WF, X_WF)
        for share in (1 - np.cos(np.linspace(0, math.pi, round(seconds / 0.02)))) / 2:
            self.q = ARM.inverse(displaced(self.X_WF, share * step) @ self.X_FG, self.q)
            self.send("arm", JointTarget, 0.02, position_rad=self.q, velocity_rad_s=np.zeros(6))
        self.X_WF = X_WF
        return self.wait(0.3)

    def jaws(self, close):
        self.send("gripper", GripperCommand, 1.2, close=close)
        return self.wait(0.1)

    def send(self, device, kind, then_s, **fields):
        self.rig.write({device: kind(expires_ns=self.rig.now_ns + 1, **fields)})
        self.rig.advance(self.rig.now_ns + to_ns(then_s))

    def wait(self, seconds):
        self.rig.advance(self.rig.now_ns + to_ns(seconds))
        return self.rig.read()["gripper"][-1]


@pytest.fixture
def operator():
    made = []

    def make(*arguments, **world):
        made.append(Operator(*arguments, **world))
        return made[-1]

    yield make
    for each in made:
        each.rig.close()


def couple(operator, shift_mm=(0, 0, 0), rpy_deg=(0, 0, 0), turn=LOCK_TURN_RAD):
    aim = ADAPTER_AT @ placed(np.multiply(shift_mm, 1e-3), rpy_deg)
    arm = operator(aim @ BACK, X_GM, "adapter_seated")
    inserted = arm.move(aim @ pose((0, 0, 0.0005)))
    arm.move(arm.X_WF @ turn_z(turn))
    return arm, inserted


@pytest.mark.parametrize(
    ("shift_mm", "rpy_deg"),
    [((0, 0, 0), (0, 0, 0)), ((0.7, -0.5, 0), (0.7, 0.4, 0.8)), ((0, 0, 0), (0, 0, -120))],
)
def test_an_aligned_nozzle_locks_and_then_hangs_on_the_lugs(operator, shift_mm, rpy_deg):
    arm, inserted = couple(operator, shift_mm, rpy_deg)
    assert not inserted.overloaded
    assert is_locked(arm.world)
    assert arm.move(arm.X_WF @ pose((0, 0, -0.015))).overloaded
    assert seat_on_adapter(arm.world)[2, 3] > -0.003


def test_an_unturned_nozzle_is_not_locked_and_pulls_straight_out(operator):
    arm, _ = couple(operator, turn=0.0)
    assert not is_locked(arm.world)
    assert not arm.move(arm.X_WF @ BACK).overloaded
    assert seat_on_adapter(arm.world)[2, 3] < -0.03


@pytest.mark.parametrize("bearing", np.radians(range(0, 360, 45)))
def test_a_nozzle_3_mm_off_jams(operator, bearing):
    arm, inserted = couple(operator, shift_mm=(3 * math.cos(bearing), 3 * math.sin(bearing), 0))
    assert inserted.overloaded
    assert not is_locked(arm.world)


@pytest.mark.parametrize("roll", [5, -5, 60, -30])
def test_a_nozzle_at_the_wrong_roll_or_lug_phase_jams(operator, roll):
    arm, inserted = couple(operator, rpy_deg=(0, 0, roll))
    assert inserted.overloaded
    assert not is_locked(arm.world)


@pytest.mark.parametrize("tilt", [(5, 0, 0), (-5, 0, 0), (0, 5, 0), (0, -5, 0), (3.54, 3.54, 0)])
def test_a_nozzle_tilted_5_degrees_fails_to_lock(operator, tilt):
    assert not is_locked(couple(operator, rpy_deg=tilt)[0].world)


def test_the_stop_lets_the_nozzle_turn_one_way_only(operator):
    arm, _ = couple(operator, turn=math.radians(-9))
    assert arm.wait(0.1).overloaded


def reach_in(operator, shift_mm=(0, 0, 0), rpy_deg=(0, 0, 0), **world):
    arm = operator(NOZZLE_AT @ BACK @ BACK, X_GP, "nozzle_grasped", **world)
    aim = arm.world.pose_of("nozzle") @ X_NP @ placed(np.multiply(shift_mm, 1e-3), rpy_deg)
    arm.move(aim @ BACK)
    return arm, arm.move(aim, seconds=2)


def test_the_vees_centre_a_nozzle_that_is_slightly_off_and_it_slides_when_let_go(operator):
    arm, entered = reach_in(operator, (0.5, -0.4, 0), (0.5, -0.5, 0.5))
    assert not entered.overloaded
    assert arm.jaws(close=True).gripped
    arm.move(pose((0, 0, 0.1)) @ arm.X_WF @ pose((0, 0, -0.001)))
    arm.move(arm.X_WF @ pose((0, 0, -0.2)))
    error = difference(X_GN, inverse(arm.world.pose_of("gripper")) @ arm.world.pose_of("nozzle"))
    assert abs(error[0]) < 0.001  # Nothing centres it along the pins.
    assert np.abs(error[1:3]).max() < 0.00025
    assert np.degrees(error[3:]) == pytest.approx(0, abs=0.15)
    arm.jaws(close=False)
    arm.move(arm.X_WF @ placed((0, 0, -0.1), (-30, 0, 0)), seconds=0.8)
    assert separation(arm.world.pose_of("gripper") @ X_GN, arm.world.pose_of("nozzle"))[0] > 0.01


@pytest.mark.parametrize(
    "error", [{"shift_mm": (3, 0, 0)}, {"shift_mm": (0, 5, 0)}, {"rpy_deg": (0, 0, 5)}]
)
def test_pins_that_miss_their_pockets_jam_and_grip_nothing(operator, error):
    arm, entered = reach_in(operator, **error)
    assert entered.overloaded
    assert not arm.jaws(close=True).gripped


def test_nothing_is_picked_up_across_a_gap(operator):
    arm = operator(NOZZLE_AT @ BACK, X_GP, "nozzle_grasped")
    before = arm.world.pose_of("nozzle")
    assert not arm.jaws(close=True).gripped
    arm.move(arm.X_WF @ BACK)
    assert separation(before, arm.world.pose_of("nozzle"))[0] < 1e-4


@pytest.mark.parametrize(("force_n", "shift_mm"), [(40, 0.0), (90, 5.0)])
def test_the_wrist_is_rigid_below_its_preload_and_a_spring_above(operator, force_n, shift_mm):
    X_WG = ARM.forward(waypoint_joints()["home"])
    arm = operator(X_WG, np.eye(4), "home")
    centre = (X_WG @ X_GM)[:3, 3]
    arm.world.before_step.append(lambda: arm.world.push("gripper", force_n * X_WG[:3, 1], centre))
    arm.wait(4)
    assert (inverse(X_WG) @ arm.world.pose_of("gripper"))[1, 3] * 1e3 == pytest.approx(
        shift_mm, abs=0.3
    )


@pytest.mark.slow
def test_the_jaws_close_without_a_blow_however_the_nozzle_stands(operator):
    template = load("refuel")
    for seed in range(80):
        rng, placement = np.random.default_rng(seed), template.draw(1000 + seed).world.nozzle
        before = placement.applied_to(NOZZLE_AT) @ BACK
        arm = operator(before, X_GP, "nozzle_grasped", nozzle=placement)
        error = placed(rng.normal(0, 3e-5, 3), rng.normal(0, 0.015, 3))
        aim = arm.world.pose_of("nozzle") @ X_NP @ error
        arm.move(aim @ BACK, 0.1)
        arm.move(aim, 0.6)
        scorer = ContactScorer(arm.world)
        assert arm.jaws(True).gripped
        assert scorer.metrics()["peak_force_n"] < 200
        arm.rig.close()
