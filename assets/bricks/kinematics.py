"""Where the wall builder's tool and cameras are, in the frames that `datasheet` names."""

import math

import numpy as np

from ...core.arrays import Array, Pose
from ...core.errors import UnreachableError
from ...core.pose import placed, pose
from ..ur5 import FOREARM_M, SHOULDER_M, UPPER_ARM_M, WRIST_1_M, WRIST_2_M, WRIST_3_M, mounted_ur5
from .datasheet import ARM_FORWARD_M, CAMERA_OUT_M, CAMERA_TILT_RAD, CAMERA_UP_M, DECK_M, TOOL_M

X_BA = pose((ARM_FORWARD_M, 0, DECK_M))
ARM = mounted_ur5(X_BA).with_tool(pose((0, 0, TOOL_M)))
X_BF = placed((0.3585, 0, 0.3776), (-90, 0, -90))

# As in the paper, the camera rides on the first wrist link, so it does not turn with the tool.
CAMERA_LINK = "wrist_1"
_COS, _SIN = math.cos(CAMERA_TILT_RAD), math.sin(CAMERA_TILT_RAD)
X_LC = pose(
    (-CAMERA_UP_M, -WRIST_2_M - CAMERA_OUT_M, 0), ((0, _SIN, _COS), (0, _COS, -_SIN), (-1, 0, 0))
)
_STRAIGHTEST = 0.97  # The elbow's cosine, short of the singularity.


def wrist_camera_pose(q: Array) -> Pose:
    X_BC: Pose = ARM.link_poses(q)[3] @ X_LC
    return X_BC


def posture(x: float, y: float, z: float, yaw: float | None = None) -> Array:
    """The elbow-up joint angles that put the magnet at a point of B, facing down.

    `yaw` is the heading of the tool's x axis. Left out, that axis lies across the arm's plane.
    """
    radius = math.hypot(x - ARM_FORWARD_M, y)
    out = math.sqrt(max(0.0, radius**2 - WRIST_1_M**2)) - WRIST_2_M
    up = z + TOOL_M + WRIST_3_M - DECK_M - SHOULDER_M
    cosine = (out**2 + up**2 - UPPER_ARM_M**2 - FOREARM_M**2) / (2 * UPPER_ARM_M * FOREARM_M)
    if out <= 0 or abs(cosine) > _STRAIGHTEST:
        raise UnreachableError(f"the arm cannot reach ({x:.3f}, {y:.3f}, {z:.3f}) m facing down")
    pan = math.atan2(y, x - ARM_FORWARD_M) - math.asin(WRIST_1_M / radius)
    elbow = math.acos(cosine)
    bend = math.atan2(FOREARM_M * math.sin(elbow), UPPER_ARM_M + FOREARM_M * cosine)
    lift = -math.atan2(up, out) - bend
    spin = 0.0 if yaw is None else math.remainder(pan - math.pi / 2 - yaw, math.tau)
    return np.array([pan, lift, elbow, -math.pi / 2 - lift - elbow, -math.pi / 2, spin])


def looking(q: Array, below_horizon_rad: float) -> Array:
    """A posture with the first wrist raised, so that the camera looks this far down."""
    raised = math.pi / 2 - CAMERA_TILT_RAD - below_horizon_rad
    return q - np.array([0, 0, 0, raised, 0, 0], np.float64)


CARRY = posture(0.55, WRIST_1_M, 0.8)
SEARCH = looking(CARRY, math.radians(20))
