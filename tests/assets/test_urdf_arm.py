import shutil
from pathlib import Path

import numpy as np
import pybullet_data
import pytest

from twinyard.assets.gp25 import GP25
from twinyard.assets.ur5 import UR5
from twinyard.assets.urdf_arm import read_arm
from twinyard.core.errors import InputError
from twinyard.sim.bullet import bullet

IIWA = Path(pybullet_data.getDataPath(), "kuka_iiwa", "model.urdf")


@pytest.mark.parametrize(("name", "published"), [("ur5", UR5), ("gp25", GP25)])
def test_a_vendors_file_gives_the_published_kinematics(shared_data, name, published):
    arm = read_arm(shared_data / "urdf" / f"{name}.urdf").arm
    for q in np.random.default_rng(0).uniform(-1.4, 1.4, (10, 6)):
        assert arm.forward(q) == pytest.approx(published.forward(q), abs=1e-6)


def test_pose_and_holding_torques_match_pybullets_own_reading():
    model, client = read_arm(IIWA), bullet.connect(bullet.DIRECT)
    bullet.setGravity(0, 0, -9.81, physicsClientId=client)
    body = bullet.loadURDF(str(IIWA), useFixedBase=True, physicsClientId=client)
    for q in np.random.default_rng(0).uniform(-1.5, 1.5, (5, 7)):
        for index, angle in enumerate(q):
            bullet.resetJointState(body, index, angle, physicsClientId=client)
        origin = bullet.getLinkState(body, 6, 0, 1, client)[4]
        assert model.arm.link_poses(q)[-1][:3, 3] == pytest.approx(origin, abs=1e-5)
        torques = bullet.calculateInverseDynamics(
            body, list(q), [0] * 7, [0] * 7, physicsClientId=client
        )
        assert model.holding_torques_nm(q, 0, np.zeros(3)) == pytest.approx(
            np.abs(torques), abs=0.05
        )
    bullet.disconnect(client)
    assert (
        pytest.approx(np.array([(0, 0, 1), (0, 0, 1.306)]), abs=2e-3)
        == model.arm.forward(np.zeros(7))[:3, 2:].T
    )


def test_package_paths_are_found_by_the_manifest_or_as_told(tmp_path):
    clone = tmp_path / "iiwa-main"
    shutil.copytree(IIWA.parent / "meshes", clone / "meshes")
    (clone / "package.xml").write_text("<package><name>iiwa_description</name></package>")
    text = IIWA.read_text().replace('"meshes/', '"package://iiwa_description/meshes/')
    for path in (clone / "urdf" / "arm.urdf", tmp_path / "elsewhere" / "arm.urdf"):
        path.parent.mkdir()
        path.write_text(text, "utf-8-sig", newline="\r\n")
    assert all(link.visuals for link in read_arm(clone / "urdf" / "arm.urdf").links)
    with pytest.raises(InputError, match=r"arm.urdf:\d+: <mesh> package://.* is not found"):
        read_arm(path)
    assert len(read_arm(path, packages=[clone]).links) == 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('type="revolute"', 'type="prismatic"', r"arm.urdf:\d+: <joint> is prismatic"),
        ('<axis xyz="0 0 1"', '<axis xyz="0 ${a} 1"', r"arm.urdf:\d+: <axis> xyz should be 3"),
        ('parent link="lbr_iiwa_link_3"', 'parent link="link_3"', "no known parent link"),
        ('parent link="lbr_iiwa_link_3"', 'parent link="lbr_iiwa_link_5"', "one tree"),
        ("</robot>", "", "not valid XML"),
        ("</robot>", "<xacro:include/></robot>", "expand it first"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (path := tmp_path / "arm.urdf").write_text(IIWA.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_arm(path)


def test_a_gripper_beyond_the_flange_is_taken_off():
    folder = IIWA.parents[1] / "xarm"
    bare, gripping = (
        read_arm(folder / f"xarm6_{each}.urdf", "link6") for each in ("robot", "with_gripper")
    )
    assert len(gripping.links[-1].visuals) == len(bare.links[-1].visuals)
