from xml.etree import ElementTree

import numpy as np
import pytest

from twinyard.assets.gp25 import GP25
from twinyard.core.errors import UnreachableError
from twinyard.core.kinematics import ArmJoint, SerialArm
from twinyard.core.pose import difference, from_quaternion, from_rpy, pose, separation
from twinyard.sim.bullet import bullet, silenced


def random_joints(arm, count, seed=0):
    return np.random.default_rng(seed).uniform(
        arm.lower_rad, arm.upper_rad, (count, len(arm.joints))
    )


@pytest.mark.parametrize(
    ("degrees", "position"),
    [((0,) * 6, (1.045, 0, 1.465)), ((30, 20, -10, 40, -50, 60), (1.0853, 0.5697, 0.9119))],
)
def test_gp25_reaches_its_published_positions(degrees, position):
    np.testing.assert_allclose(GP25.forward(np.radians(degrees))[:3, 3], position, atol=1e-4)


def test_gp25_matches_the_vendors_urdf_as_pybullet_reads_it(shared_data):
    client = bullet.connect(bullet.DIRECT)
    with silenced():
        robot = bullet.loadURDF(str(shared_data / "urdf/gp25.urdf"), physicsClientId=client)
    infos = [
        bullet.getJointInfo(robot, i, client) for i in range(bullet.getNumJoints(robot, client))
    ]
    moving = [info for info in infos if info[2] == bullet.JOINT_REVOLUTE]
    tool = next(info[0] for info in infos if info[12] == b"tool0")
    ours = [(j.lower_rad, j.upper_rad, j.effort_nm, j.speed_rad_s) for j in GP25.joints]
    np.testing.assert_allclose([info[8:12] for info in moving], ours, rtol=1e-6)
    for q in random_joints(GP25, 50):
        for info, angle in zip(moving, q, strict=True):
            bullet.resetJointState(robot, info[0], angle, physicsClientId=client)
        position, xyzw = bullet.getLinkState(robot, tool, 0, 1, client)[:2]
        assert max(separation(GP25.forward(q), pose(position, from_quaternion(xyzw)))) < 1e-6
    bullet.disconnect(client)


def test_another_arm_needs_no_new_code(shared_data):
    def numbers(element, key):
        return tuple(map(float, element.get(key).split()))

    joints = [
        ArmJoint(
            name=joint.get("name"),
            X_PJ=pose(numbers(origin, "xyz"), from_rpy(*numbers(origin, "rpy"))),
            axis=numbers(joint.find("axis"), "xyz"),
            lower_rad=-6.28,
            upper_rad=6.28,
            speed_rad_s=3.14,
            effort_nm=150,
        )
        for joint in ElementTree.parse(shared_data / "urdf/ur5.urdf").findall("joint")
        if joint.get("type") == "revolute"
        for origin in [joint.find("origin")]
    ]
    reached = SerialArm(joints, np.eye(4)).forward(np.radians((30, 20, -10, 40, -50, 60)))
    np.testing.assert_allclose(reached[:3, 3], (-0.5015, -0.4767, -0.1369), atol=1e-4)


def test_jacobian_matches_finite_differences():
    for q in random_joints(GP25, 20):
        X, jacobian = GP25.forward_with_jacobian(q)
        columns = [difference(X, GP25.forward(q + nudge)) / 1e-7 for nudge in 1e-7 * np.eye(6)]
        np.testing.assert_allclose(jacobian, np.transpose(columns), atol=1e-5)


def test_inverse_lands_on_reachable_poses_within_the_limits():
    rng = np.random.default_rng(3)
    for q in 0.8 * random_joints(GP25, 50):
        if (
            abs(q[4]) > 0.3 and abs(q[2] - 1.32) > 0.3
        ):  # Clear of the wrist and elbow singularities.
            solved = GP25.inverse(GP25.forward(q), q + rng.normal(0, 0.05, 6))
            assert max(separation(GP25.forward(solved), GP25.forward(q))) < 1e-6
            assert ((solved >= GP25.lower_rad) & (solved <= GP25.upper_rad)).all()


def test_an_unreachable_pose_raises():
    with pytest.raises(UnreachableError, match="cannot reach"):
        GP25.inverse(pose((2.5, 0, 1)), np.zeros(6))
