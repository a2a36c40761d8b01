from contextlib import closing

import numpy as np
import pytest

from twinyard.assets.body import Link
from twinyard.core.clock import to_ns
from twinyard.core.pose import pose
from twinyard.sim.handling import Handling
from twinyard.sim.render.scene import Lighting
from twinyard.sim.world import GRAVITY, World


@pytest.mark.parametrize("mass", [0.05, 200.0])
def test_a_pulled_body_hangs_as_on_a_spring_of_10_rad_s_then_falls(mass):
    with closing(World(Lighting())) as world:
        world.add([Link(name="ball", mass=mass, inertia=(0.004 * mass,) * 3)], pose())
        Handling(world).pull("ball", np.zeros(3), np.array([0.3, 0.0, 0.0]), to_ns(3))
        while world.now_ns < to_ns(3):
            world.step()
        hanging = world.pose_of("ball")[:3, 3]
        while world.now_ns < to_ns(4):
            world.step()
        assert hanging == pytest.approx([0.3, 0, -GRAVITY / 10**2], abs=1e-4)
        assert hanging[2] - world.pose_of("ball")[2, 3] == pytest.approx(GRAVITY / 2, rel=0.01)
