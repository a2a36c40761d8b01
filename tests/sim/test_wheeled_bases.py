from contextlib import closing

import numpy as np
import pytest

from twinyard.core.messages import Odometry
from twinyard.core.pose import inverse, pose, turn_z
from twinyard.scenarios.loader import load


@pytest.mark.parametrize(
    ("name", "chassis", "carried"),
    [("dock", "ohmni", "head"), ("bricks/one", "chassis", "wrist_3")],
)
def test_a_mirrored_base_stands_where_its_odometry_says(name, chassis, carried):
    template = load(name)
    with closing(template.task.wire(template.draw()).simulation()) as rig:
        base, X_WO = rig.devices["base"], rig.world.pose_of(chassis)
        stamps, still = (
            {"captured_ns": 0, "delivered_ns": 0},
            {"velocity_m_s": np.zeros(2), "turn_rad_s": 0.0},
        )
        base.mirror(Odometry(position_m=np.array([0.5, -0.2]), yaw_rad=1.0, **stamps, **still))
        X_OB = inverse(X_WO) @ rig.world.pose_of(chassis)
        # The frame of its odometry dates from before the robot settled on its wheels.
        assert pytest.approx(pose((0.5, -0.2, 0)) @ turn_z(1.0), abs=5e-3) == X_OB
        assert {chassis, carried} <= set(base.measures)
