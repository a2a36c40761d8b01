"""Where things stand in the cell. The world frame W is the robot's foot."""

import math

import numpy as np

from ...assets.refuel.gripper import ARM, MOUNTS, X_GM, X_GN
from ...assets.refuel.nozzle import LOCK_TURN_RAD, X_NP
from ...core.arrays import Array, Pose
from ...core.pose import inverse, placed, pose, turn_z

# The mating frames at teaching.
NOZZLE_AT = turn_z(math.radians(-35)) @ pose((1.6, 0, 1.25)) @ X_NP
ADAPTER_AT = placed((0.88, 0.24, 1.92), (0, 0, 15))

_VIEW_RANGE = 0.25  # From camera to part in the goal images: the part fills the longest lens.
_SEARCH_RANGE = 0.62  # Far enough to see the part wherever it is drawn.


def waypoint_joints() -> dict[str, Array]:
    """Where an operator would jog the arm for each step of the teaching plan."""

    def looking(X_WP: Pose, camera: str, distance: float) -> Pose:
        return (
            X_WP
            @ pose((0, 0, -distance))
            @ pose(rotation=rotations[camera])
            @ inverse(MOUNTS[camera])
        )

    X_GP = X_GN @ X_NP
    rotations = {
        "forward_camera": (inverse(X_GP) @ MOUNTS["forward_camera"])[:3, :3],
        "up_camera": (inverse(X_GM) @ MOUNTS["up_camera"])[:3, :3],
    }
    grasped = NOZZLE_AT @ inverse(X_GP)
    poses = {
        "home": looking(NOZZLE_AT, "forward_camera", _SEARCH_RANGE),
        "nozzle_view": looking(NOZZLE_AT, "forward_camera", _VIEW_RANGE),
        "nozzle_grasped": grasped,
        "nozzle_lifted": grasped @ pose((0, 0, 0.07)),
        "adapter_search": looking(ADAPTER_AT, "up_camera", _SEARCH_RANGE),
        "adapter_view": looking(ADAPTER_AT, "up_camera", _VIEW_RANGE),
        "adapter_seated": ADAPTER_AT @ inverse(X_GM),
        "adapter_locked": ADAPTER_AT @ turn_z(LOCK_TURN_RAD) @ inverse(X_GM),
    }
    # Elbow up and flange up: the last joint then makes every turn about the nozzle's axis.
    flange_up = np.radians([0.0, 0.0, 0.0, 0.0, 90.0, 0.0])
    return {name: ARM.inverse(X_WG, flange_up) for name, X_WG in poses.items()}
