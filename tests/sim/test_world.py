import math
from contextlib import closing

import numpy as np
import pytest

from twinyard.assets.body import Box, Joint, Link
from twinyard.assets.gp25 import GP25, gp25_links
from twinyard.core.clock import to_ns
from twinyard.core.constants import GRAVITY
from twinyard.core.messages import JointTarget
from twinyard.core.pose import placed, pose, separation, to_rotvec, transform
from twinyard.sim.bullet import bullet
from twinyard.sim.devices.arm import SimArm
from twinyard.sim.joints import Joints
from twinyard.sim.render.scene import Lighting
from twinyard.sim.rig import SimRig
from twinyard.sim.settings import ArmSettings
from twinyard.sim.world import World


@pytest.fixture
def world():
    with closing(World(Lighting())) as world:
        yield world


def block(name="block", **more):
    return Link(name=name, mass=2.0, inertia=(0.01, 0.02, 0.025), **more)


def run(world, seconds):
    for _ in range(round(seconds / world.step_s)):
        world.step()


def test_free_fall_has_no_hidden_drag(world):
    world.add([block()], np.eye(4))
    run(world, 2)
    assert world.now_ns == to_ns(2)
    assert world.pose_of("block")[2, 3] == pytest.approx(-GRAVITY * 2, rel=3e-3)


def test_a_pendulum_keeps_its_period_and_amplitude(world):
    hinge = Joint(parent="block", kind="revolute", axis=(0, 1, 0), limits=(-3, 3))
    bob = Link(name="bob", mass=1, inertia=(0.1,) * 3, center_of_mass=(0, 0, -1), joint=hinge)
    world.add([block(), bob], np.eye(4), fixed=True)
    joints, angles = Joints(world, ["bob"]), []
    joints.start_at([0.1])
    world.after_step.append(lambda: angles.extend(joints.positions()))
    run(world, 20)
    crossings = np.flatnonzero(np.diff(np.sign(angles)))
    period = 2 * np.diff(crossings).mean() * world.step_s
    assert period == pytest.approx(math.tau * math.sqrt(1.1 / GRAVITY), rel=3e-3)
    assert max(angles[-600:]) == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("pitch", [35, 90, -90])
def test_poses_are_of_link_frames_not_centres_of_mass(world, pitch):
    X_WA, X_AB = placed((1, 2, 3), (10, 20, 30)), placed((0.1, 0.2, 0.3), (25, pitch, 70))
    child = block("child", center_of_mass=(0.3, 0.1, 0), joint=Joint(parent="block", X_PJ=X_AB))
    world.add([block(center_of_mass=(0.1, -0.2, 0.3)), child], X_WA)
    np.testing.assert_allclose(world.pose_of("block"), X_WA, atol=1e-9)
    np.testing.assert_allclose(world.pose_of("child"), X_WA @ X_AB, atol=1e-9)


def test_a_push_at_the_centre_of_mass_hovers_without_spin_far_from_the_origin(world):
    start = placed((5, 0, 1), (0, 0, 90))
    world.add([block(center_of_mass=(0.1, 0, 0))], start)
    world.before_step.append(lambda: world.push("block", (0, 0, 2 * GRAVITY)))
    run(world, 1)
    assert max(separation(world.pose_of("block"), start)) < 1e-9


def test_contacts_and_holds_report_the_weight_on_the_first_link(world):
    world.add([block("table", colliders=[Box((1, 1, 0.1))])], np.eye(4), fixed=True)
    world.add([block("resting", colliders=[Box((0.1, 0.1, 0.1))])], pose((0, 0, 0.1)))
    world.add([block("hanging")], pose((0, 0, -0.3)))
    world.hold("table", "hanging", force_n=25)
    run(world, 0.5)
    on_table = [
        force if first == "table" else -force for (first, _), force in world.contacts().items()
    ]
    np.testing.assert_allclose(on_table, [(0, 0, -2 * GRAVITY)] * 2, atol=0.05)
    world.before_step.append(lambda: world.push("hanging", (0, 0, -10)))
    run(world, 0.5)
    assert world.pose_of("hanging")[2, 3] < -0.5  # 30 N is more than the hold can take.


def test_mass_and_inertia_are_as_stated_whatever_the_shape(world):
    shape = {"colliders": [Box((1, 2, 3))]}
    world.add([block(**shape), block("child", joint=Joint(parent="block"), **shape)], np.eye(4))
    for handle in world.handles.values():
        mass, _, inertia, *_ = bullet.getDynamicsInfo(handle.body, handle.index, world.client)
        assert (mass, *inertia) == pytest.approx((2.0, 0.01, 0.02, 0.025))


def test_a_couple_turns_a_yawed_body_about_its_own_axis(world):
    start = placed((5, 0, 1), (0, 0, 90))
    world.add([block()], start)

    def roll():  # 0.001 N m about the body's x.
        X_WB = world.pose_of("block")
        for side in (1, -1):
            world.push("block", side * 0.001 * X_WB[:3, 2], transform(X_WB, (0, side / 2, 0)))

    world.before_step.append(roll)
    run(world, 1)
    turned = to_rotvec(start[:3, :3].T @ world.pose_of("block")[:3, :3])
    assert turned == pytest.approx([0.001 / 0.01 / 2, 0, 0], abs=5e-4)


def dropped(size_m):
    world = World(Lighting())
    world.add([block("table", colliders=[Box((9, 9, 0.1))])], pose((0, 0, -0.05)), fixed=True)
    world.add([block(colliders=[Box((size_m,) * 3)])], placed((0, 0, 0.4), (20, 10, 0)))
    return world


def test_each_new_world_has_the_same_engine_settings_and_its_own_shapes():
    settings = []
    for size_m in (0.2, 0.3, 0.2):
        with closing(dropped(size_m)) as world:
            settings.append(bullet.getPhysicsEngineParameters(world.client))
            run(world, 2)
            assert world.pose_of("block")[2, 3] == pytest.approx(size_m / 2, abs=1e-3)
    assert settings[0] == settings[1] == settings[2]


def test_two_worlds_stepped_in_turn_match_each_alone():
    alone = []
    for size_m in (0.2, 0.3):
        with closing(dropped(size_m)) as world:
            run(world, 0.5)
            alone.append(world.pose_of("block"))
    with closing(dropped(0.2)) as first, closing(dropped(0.3)) as second:
        for _ in range(120):
            first.step()
            second.step()
        assert np.array_equal([first.pose_of("block"), second.pose_of("block")], alone)


def test_closing_one_world_twice_spares_the_next():
    first = World(Lighting())
    first.close()
    with closing(World(Lighting())) as second:
        first.close()
        second.add([block()], np.eye(4))
        run(second, 0.1)
        assert second.pose_of("block")[2, 3] < 0


@pytest.mark.parametrize("lag_s", [0.1, 0.25])
def test_the_arm_follows_its_stream_that_much_late_and_holds_the_last_point(world, lag_s):
    world.add(gp25_links(), np.eye(4), fixed=True)
    rig = SimRig(world, {"arm": SimArm(world, GP25, ArmSettings(command_lag_s=lag_s))})
    speed = np.array([0.2, -0.1, 0.1, 0.3, -0.2, 0.4])
    for tick in range(51):
        point = JointTarget(
            expires_ns=to_ns(9), position_rad=speed * tick * 0.02, velocity_rad_s=speed
        )
        rig.write({"arm": point})
        rig.advance(to_ns((tick + 1) * 0.02))
    rig.advance(to_ns(2))
    readings = rig.read()["arm"]
    assert len(readings) == 80
    for reading in readings:
        expected = speed * np.clip(reading.captured_ns * 1e-9 - lag_s, 0, 1)
        np.testing.assert_allclose(reading.position_rad, expected, atol=0.4 * 0.01)
    np.testing.assert_allclose(readings[-1].position_rad, speed, atol=5e-5)
    reached = world.pose_of("link_t") @ GP25.X_LT
    assert max(separation(reached, GP25.forward(speed))) < 5e-5


def test_a_long_description_loads_unchanged(world):
    rng = np.random.default_rng(0)
    places = {
        f"link_{i}": placed(rng.normal(size=3), rng.uniform(-180, 180, 3)) for i in range(100)
    }
    links = [block(name, joint=Joint(parent="block", X_PJ=X)) for name, X in places.items()]
    world.add([block(), *links], np.eye(4))
    for name, X in places.items():
        np.testing.assert_allclose(world.pose_of(name), X, atol=1e-9)


def test_friction_is_the_product_of_the_two_links_own_values(world):
    top = block("top", joint=Joint(parent="table"), colliders=[Box((9, 9, 0.1))], friction=0.3)
    world.add([block("table", friction=0.9), top], np.eye(4), fixed=True)
    world.add([block(colliders=[Box((0.4, 0.4, 0.1))], friction=0.8)], pose((0, 0, 0.1)))
    world.before_step.append(lambda: world.push("block", (8, 0, 0)))
    run(world, 1)
    assert world.pose_of("block")[0, 3] == pytest.approx((4 - 0.24 * GRAVITY) / 2, rel=0.03)
