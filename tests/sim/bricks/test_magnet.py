import math

import numpy as np
import pytest

from twinyard.assets.body import Box, Link
from twinyard.assets.bricks.brick import KINDS
from twinyard.assets.bricks.brick_body import brick
from twinyard.assets.bricks.kinematics import ARM, posture
from twinyard.assets.bricks.robot import robot_links
from twinyard.core.clock import to_ns
from twinyard.core.messages import JointTarget, MagnetCommand
from twinyard.core.pose import placed, pose
from twinyard.sim.bricks.arm import ForceArm
from twinyard.sim.bricks.magnet import FoamMagnet
from twinyard.sim.bricks.settings import ForceArmSettings, MagnetSettings
from twinyard.sim.joints import Joints
from twinyard.sim.render.scene import Lighting
from twinyard.sim.rig import SimRig
from twinyard.sim.sleeping import Sleepers
from twinyard.sim.world import World


class Bench:
    """A parked robot, with its magnet 4 cm over a plate whose centre is 0.3 m up."""

    def __init__(self, color="green", tilt_deg=0.0, aside_m=0.0, holding_force_n=70.0):
        world = self.world = World(Lighting(), rate_hz=125)
        X_WP = placed((0.75, 0.1, 0.3), (0, tilt_deg, 90))
        table = Link(name="table", mass=0, inertia=(0, 0, 0), colliders=[Box((1.3, 0.3, 0.1))])
        world.add([table], X_WP @ pose((0, 0, -0.25)), fixed=True)
        world.add(brick("brick", color), X_WP @ pose((0, 0, -0.1)))
        world.add(robot_links(), np.eye(4), fixed=True)
        self.y, self.z = 0.1 + aside_m, 0.34
        Joints(world, [joint.name for joint in ARM.joints]).start_at(posture(0.75, self.y, self.z))
        settings = MagnetSettings(holding_force_n=holding_force_n)
        self.magnet = FoamMagnet(
            world, settings, {"brick": KINDS[color]}, Sleepers(world, ["brick"])
        )
        exact = ForceArmSettings(force_noise_n=0, force_error_n=0, friction_error_n=0)
        self.rig = SimRig(
            world, {"arm": ForceArm(world, exact, self.magnet, 0), "magnet": self.magnet}
        )
        self.switch(True)

    def switch(self, on):
        self.rig.write({"magnet": MagnetCommand(expires_ns=0, on=on)})

    def move(self, z):
        """Returns the upward force on the tool at the end."""
        for height in [*np.linspace(self.z, z, 30), *[z] * 25]:
            q = posture(0.75, self.y, height)
            target = JointTarget(expires_ns=2**62, position_rad=q, velocity_rad_s=np.zeros(6))
            self.rig.write({"arm": target})
            self.rig.advance(self.rig.now_ns + to_ns(0.04))
        self.z = z
        return self.rig.read()["arm"][-1].force_n[2]

    @property
    def plate(self):
        return self.world.pose_of("brick") @ pose((0, 0, 0.1))


@pytest.fixture
def bench():
    made = []
    yield lambda **options: made.append(Bench(**options)) or made[-1]
    for each in made:
        each.rig.close()


@pytest.mark.parametrize("color", KINDS)
def test_a_tilted_brick_is_picked_up_without_a_jump_and_hangs_level(bench, color):
    cell = bench(color=color, tilt_deg=5)
    before = cell.plate
    assert cell.move(0.29) == pytest.approx(30, rel=0.15)
    assert cell.magnet.held == "brick"
    assert np.abs(cell.plate - before)[:3, 3].max() < 1e-3
    assert cell.move(0.5) == pytest.approx(-9.81 * KINDS[color].mass_kg, abs=0.3)
    assert cell.plate[:3, 3] == pytest.approx((0.75, 0.1, 0.496), abs=2e-3)
    assert math.degrees(math.acos(cell.plate[2, 2])) < 0.3


@pytest.mark.parametrize(
    ("options", "lowest_m"),
    [
        ({}, 0.301),  # A gap.
        ({"tilt_deg": 5}, 0.299),  # Touching at one side only.
        ({"tilt_deg": 13}, 0.286),  # More than the foam takes up.
        ({"aside_m": 0.2}, 0.29),  # Beside the plate.
        ({"holding_force_n": 8}, 0.29),  # Too heavy.
    ],
)
def test_otherwise_it_stays_where_it_is(bench, options, lowest_m):
    cell = bench(**options)
    cell.move(lowest_m)
    cell.move(0.45)
    assert cell.magnet.held is None
    assert cell.plate[2, 3] == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize("cause", ["switch", "power", "pull"])
def test_a_held_brick_falls(bench, cause):
    cell = bench()
    cell.move(0.29)
    cell.move(0.4)
    cell.world.before_step.append(lambda: cell.world.push("brick", (0, 0, -25)))
    cell.move(0.4)
    assert cell.magnet.held == "brick"
    cell.switch(cause != "switch")
    cell.magnet.powered = cause != "power"
    cell.world.before_step.append(lambda: cell.world.push("brick", (0, 0, -40 * (cause == "pull"))))
    cell.move(0.4)
    assert cell.plate[2, 3] == pytest.approx(0.3, abs=0.005)


def test_a_sleeping_brick_can_be_pushed_over(bench):
    cell = bench(color="red")
    cell.move(0.6)
    cell.move(0.6)
    cell.world.before_step.append(lambda: cell.world.push("brick", (8, 0, 0), cell.plate[:3, 3]))
    cell.rig.advance(cell.rig.now_ns + to_ns(0.8))
    assert cell.plate[2, 3] < 0.2
