"""Each way that the mission stops, on an ideal arm, gripper and camera that a test then spoils."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from twinyard.assets.refuel.gripper import ARM
from twinyard.controllers.refuel.controller import RefuelController
from twinyard.controllers.refuel.settings import RefuelSettings
from twinyard.core.clock import to_ns
from twinyard.core.messages import GUARD, GripperState, GuardStatus, JointState, Sighting
from twinyard.core.pose import inverse, pose
from twinyard.core.taught import Taught
from twinyard.sim.refuel.layout import ADAPTER_AT, NOZZLE_AT, waypoint_joints

PERIOD_NS = to_ns(0.02)
JOINTS = waypoint_joints()
IMAGES = dict.fromkeys(("nozzle_view", "adapter_view"), np.zeros((480, 640, 3), np.uint8))


@dataclass
class Cell:
    q: np.ndarray = field(default_factory=lambda: JOINTS["home"])
    X_WN: np.ndarray = field(default_factory=lambda: NOZZLE_AT)
    following: bool = True
    gripped: bool | None = None  # None: as commanded.
    overloaded: bool = False
    found: bool = True
    precise: bool = True
    mode: str = "running"


def mission(spoil, joints=JOINTS, **settings):
    """Every decision. `spoil` is given the cell, the state and the seconds spent in that state."""
    taught = Taught(made_on="test", joints_rad=joints, images=IMAGES)
    controller = RefuelController(RefuelSettings(**settings), taught, PERIOD_NS)
    cell, closed, watched, state, since, decisions = Cell(), False, (), "start", 0, []
    for step in range(3000):
        spoil(cell, state, (step - since) * 0.02)
        stamp = dict.fromkeys(("captured_ns", "delivered_ns"), step * PERIOD_NS)
        gripped = closed if cell.gripped is None else cell.gripped
        inbox = {
            "arm": [JointState(**stamp, position_rad=cell.q)],
            "gripper": [GripperState(**stamp, gripped=gripped, overloaded=cell.overloaded)],
            GUARD: [GuardStatus(**stamp, mode=cell.mode)],
        }
        for part in watched if step % 5 == 0 else ():
            X_TP = inverse(ARM.forward(cell.q)) @ (cell.X_WN if part == "nozzle" else ADAPTER_AT)
            pixels = dict.fromkeys(("goal_px", "points_px"), np.zeros((6, 2)))
            inbox[part] = [
                Sighting(**stamp, **pixels, found=cell.found, X_TP=X_TP, precise=cell.precise)
            ]
        decisions.append(decision := controller.step(step * PERIOD_NS, inbox))
        if decision.finished:
            return decisions
        if cell.following:
            cell.q = decision.commands["arm"].position_rad
        closed = "gripper" in decision.commands and decision.commands["gripper"].close
        watched, since = decision.stages, since if decision.state == state else step
        state = decision.state
    raise AssertionError(f"still in {state}")


def once_in(when, **changes):
    return lambda cell, state, seconds: state == when and vars(cell).update(changes)


def test_an_unspoilt_mission_ends_coupled():
    last = mission(once_in("never"))[-1]
    assert (last.state, last.failure) == ("coupled", None)


@pytest.mark.parametrize(
    ("reason", "spoil", "closed"),
    [
        ("gripper_not_empty", once_in("start", gripped=True), None),
        ("target_not_found", once_in("carry", found=False), True),
        ("servo_timeout", once_in("start", precise=False), False),
        ("jammed", once_in("insert_adapter", overloaded=True), True),
        ("grasp_failed", once_in("start", gripped=False), True),
        ("nozzle_dropped", once_in("carry", gripped=False), True),
        ("arm_not_following", once_in("insert_nozzle", following=False), False),
    ],
)
def test_a_stop_is_named_and_leaves_the_arm_at_rest_and_the_jaws_alone(reason, spoil, closed):
    last = mission(spoil, servo_timeout_s=5)[-1]
    assert (last.state, last.failure) == ("stopped", reason)
    assert not last.commands["arm"].velocity_rad_s.any()
    assert getattr(last.commands.get("gripper"), "close", None) is closed


def test_a_move_out_of_reach_is_not_begun():
    """The taught lift ends at full stretch, and the nozzle now stands farther off."""
    stretched = np.radians([-35.0, 70, 76, 0, 0, 0])
    joints = {**JOINTS, "nozzle_lifted": stretched}
    decisions = mission(once_in("start", X_WN=NOZZLE_AT @ pose((0, 0, 0.1))), joints)
    assert decisions[-1].failure == "unreachable"
    assert "lift" not in {decision.state for decision in decisions}


def test_a_long_hold_does_not_use_up_the_wait_for_the_jaws():
    def held(cell, state, seconds):
        waiting = state == "grasp" and seconds < 5.5
        cell.mode = "holding" if waiting and 0.5 < seconds < 5 else "running"
        cell.gripped = False if waiting else None

    assert mission(held)[-1].state == "coupled"
