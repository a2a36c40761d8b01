from contextlib import closing

import numpy as np

from twinyard.assets.payload.datasheet import ROTORS
from twinyard.assets.payload.f450 import ROTOR_HEIGHT_M
from twinyard.core.clock import to_ns
from twinyard.core.messages import AttitudeTarget
from twinyard.core.pose import pose, turn_z
from twinyard.sim.handling import Handling
from twinyard.sim.payload import dynamics
from twinyard.sim.payload.field import build_field
from twinyard.sim.payload.settings import PayloadDevices, PayloadWorld


def drawn(world, name):
    return world.node_poses()[world.node_names.index(name)]


def test_the_helipad_is_drawn_where_its_mount_has_been_moved():
    with closing(build_field(PayloadWorld(target_m=(2, 1)), PayloadDevices(), seed=0)) as rig:
        Handling(rig.world).move("helipad", np.array([0.1, 0, 0]), np.zeros(3), (1.0, 1.0))
        rig.advance(to_ns(3))
        np.testing.assert_allclose(drawn(rig.world, "helipad"), pose((2.1, 1, 0)), atol=1e-5)


def test_the_propellers_turn_on_their_hubs():
    with closing(build_field(PayloadWorld(), PayloadDevices(), seed=0)) as rig:
        lean = {"roll_rad": 0.2, "pitch_rad": -0.1, "yaw_rad": 0.5}
        rig.write({"autopilot": AttitudeTarget(expires_ns=to_ns(1), thrust=1.0, **lean)})
        rig.advance(to_ns(0.5))
        angles = rig.devices["autopilot"].airframe.drive[dynamics.ROTOR_ANGLE :]
        for index, (x, y, _) in enumerate(ROTORS):
            X_BR = pose((x, y, ROTOR_HEIGHT_M)) @ turn_z(angles[index])
            X_WR = rig.world.pose_of("quadrotor") @ X_BR
            np.testing.assert_allclose(drawn(rig.world, f"rotor_{index}"), X_WR, atol=1e-9)
