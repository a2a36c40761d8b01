import numpy as np
import pytest

from twinyard.assets.refuel.gripper import ARM
from twinyard.controllers.arm_motion import ArmMotion
from twinyard.controllers.mission import GiveUp
from twinyard.core.pose import displaced, pose, separation, transform

START = np.radians([10, 10, 0, 5, 95, 0])
PIVOT = np.array([0.2, 0.0, 0.3])
STILL = np.zeros(3)


@pytest.mark.parametrize("seed", range(8))
def test_a_move_is_straight_within_its_limits_and_never_overshoots(seed):
    rng = np.random.default_rng(seed)
    motion = ArmMotion(ARM, START, 0.02)
    start = ARM.forward(START) @ pose(PIVOT)
    step = np.concatenate([rng.uniform(-0.15, 0.15, 3), rng.uniform(-0.3, 0.3, 3)])
    goal = displaced(start, step) @ pose(-PIVOT)
    joints = [START]
    for _ in range(200):
        motion.to_pose(goal, PIVOT, STILL)
        joints.append(motion.q)
    assert max(separation(ARM.forward(motion.q), goal)) < 1e-7
    path = np.array([transform(ARM.forward(q), PIVOT) for q in joints]) - start[:3, 3]
    share = path @ step[:3] / (step[:3] @ step[:3])
    assert np.linalg.norm(path - np.outer(share, step[:3]), axis=1).max() < 0.003
    assert share.max() < 1 + 1e-4
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() / 0.02 < 0.3 * 1.02
    assert np.abs(np.diff(joints, 2, axis=0)).max() / 0.02**2 < 5.001


def test_a_pure_turn_leaves_the_pivot_still():
    motion = ArmMotion(ARM, START, 0.02)
    for _ in range(100):
        motion.at_twist(np.array([0, 0, 0, 0.05, -0.1, 0.1]), PIVOT)
    moved, turned = separation(*(ARM.forward(q) @ pose(PIVOT) for q in (START, motion.q)))
    assert moved < 0.001
    assert turned == pytest.approx(0.3, rel=0.03)


@pytest.mark.parametrize(
    "move",
    [
        lambda motion: motion.to_pose(ARM.forward(START + 0.3), STILL, STILL),
        lambda motion: motion.to_joints(START + 0.6, 0.8),
        lambda motion: motion.at_twist(np.array([9.0, 0, 0, 0, 0, 0]), STILL),
    ],
)
def test_the_guards_speed_scale_slows_every_kind_of_move(move):
    speeds = []
    for scale in (1.0, 0.1):
        motion = ArmMotion(ARM, START, 0.02)
        motion.speed_scale = scale
        for _ in range(22):
            move(motion)
        speeds.append(np.abs(motion.velocity).max())
    assert speeds[1] < 0.13 * speeds[0]


def test_it_gives_up_in_time_to_stop_short_of_a_joint_limit():
    motion = ArmMotion(ARM, START, 0.02)
    with pytest.raises(GiveUp, match="joint_limit"):
        for _ in range(500):
            motion.to_joints(START + np.array([0, 0, 0, 0, 2.0, 0]), 1.0)
    while not motion.at_rest:
        motion.brake()
    assert 0 < ARM.upper_rad[4] - motion.q[4] < 0.05
