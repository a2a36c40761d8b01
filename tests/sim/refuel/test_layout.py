from itertools import product

import numpy as np
import pytest

from twinyard.assets.refuel.gripper import ARM
from twinyard.core.pose import inverse
from twinyard.sim.placement import Placement
from twinyard.sim.refuel.layout import ADAPTER_AT, NOZZLE_AT, waypoint_joints


@pytest.mark.parametrize(
    ("X_WP", "roll", "waypoints"),
    [
        (NOZZLE_AT, 30, ("nozzle_view", "nozzle_grasped", "nozzle_lifted")),
        (ADAPTER_AT, 62, ("adapter_view", "adapter_seated", "adapter_locked")),
    ],
)
def test_every_corner_of_the_nominal_ranges_is_in_reach_and_clear_of_singularities(
    X_WP, roll, waypoints
):
    joints = waypoint_joints()
    for x, y, z, a, b, c in product((-1, 1), repeat=6):
        corner = Placement(
            sideways_mm=(100 * x, 100 * y),
            along_mm=60 * z,
            tilt_deg=(10 * a, 10 * b),
            roll_deg=roll * c,
        )
        carried = corner.applied_to(X_WP) @ inverse(X_WP)
        for name in waypoints:
            q = ARM.inverse(carried @ ARM.forward(joints[name]), joints[name])
            assert np.linalg.svd(ARM.forward_with_jacobian(q)[1])[1].min() > 0.05
            assert np.minimum(q - ARM.lower_rad, ARM.upper_rad - q).min() > 0.05
