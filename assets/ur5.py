"""The Universal Robots UR5 (CB3).

Joint frames, limits, masses and inertias are those of Universal Robots' ROS 2 description. The
shapes are ours, at its published radii.
"""

import math
from dataclasses import replace

from ..core.arrays import Pose
from ..core.kinematics import ArmJoint, SerialArm
from ..core.pose import placed, pose
from .body import Cylinder, Joint, Link, Vector
from .materials import ALUMINIUM, STEEL
from .meshes import ALONG_X, ALONG_Y, ORIGIN, cylinder, painted
from .visual import Material

SHOULDER_M, UPPER_ARM_M, FOREARM_M = 0.089159, 0.425, 0.39225
WRIST_1_M, WRIST_2_M, WRIST_3_M = 0.10915, 0.09465, 0.0823
_CAP = Material(color=(0.3, 0.42, 0.52), specular=0.15)

# Name, origin, rpy (degrees), range each way (degrees), effort (N m).
_JOINTS: tuple[tuple[str, Vector, Vector, int, int], ...] = (
    ("shoulder", (0, 0, SHOULDER_M), (0, 0, 180), 360, 150),
    ("upper_arm", ORIGIN, (90, 0, 0), 360, 150),
    ("forearm", (-UPPER_ARM_M, 0, 0), ORIGIN, 180, 150),
    ("wrist_1", (-FOREARM_M, 0, WRIST_1_M), ORIGIN, 360, 28),
    ("wrist_2", (0, -WRIST_2_M, 0), (90, 0, 0), 360, 28),
    ("wrist_3", (0, WRIST_3_M, 0), (90, 180, 180), 360, 28),
)

# From the URDF's `base_link` to its `tool0`. The controller's own `base` is half a turn from that.
UR5 = SerialArm(
    [
        ArmJoint(
            name=name,
            X_PJ=placed(origin, rpy),
            axis=(0, 0, 1),
            lower_rad=-math.radians(limit),
            upper_rad=math.radians(limit),
            speed_rad_s=math.pi,
            effort_nm=effort,
        )
        for name, origin, rpy, limit, effort in _JOINTS
    ],
    X_LT=pose(),
)

# Each link's mass, centre of mass and inertia.
_MASSES: dict[str, tuple[float, Vector, Vector]] = {
    "shoulder": (3.7, (0, -0.00193, -0.02561), (0.014972, 0.014972, 0.010406)),
    "upper_arm": (8.393, (-0.2125, 0, 0.11336), (0.015107, 0.133886, 0.133886)),
    "forearm": (2.33, (-0.24225, 0, 0.0265), (0.004095, 0.031217, 0.031217)),
    "wrist_1": (1.219, (0, -0.01634, -0.0018), (0.002014, 0.002014, 0.002194)),
    "wrist_2": (1.219, (0, 0.01634, -0.0018), (0.001831, 0.001831, 0.002194)),
    "wrist_3": (0.1879, (0, 0, -0.001159), (8.06e-5, 8.06e-5, 1.321e-4)),
}

# Each link's cylinders: finish, radius, length, centre and direction. The first is its collider.
_SHAPES: dict[str, list[tuple[Material, float, float, Vector, Vector]]] = {
    "shoulder": [
        (ALUMINIUM, 0.06, 0.14, (0, 0, -0.005), ORIGIN),
        (ALUMINIUM, 0.058, 0.07, (0, -0.035, 0), ALONG_Y),
        (_CAP, 0.056, 0.016, (0, 0, 0.073), ORIGIN),
    ],
    "upper_arm": [
        (STEEL, 0.048, 0.425, (-0.2125, 0, 0.13585), ALONG_X),
        *((ALUMINIUM, 0.06, 0.13, (x, 0, 0.135), ORIGIN) for x in (0, -UPPER_ARM_M)),
        *((_CAP, 0.056, 0.016, (x, 0, 0.208), ORIGIN) for x in (0, -UPPER_ARM_M)),
    ],
    "forearm": [
        (STEEL, 0.04, 0.39, (-0.196, 0, 0.0165), ALONG_X),
        (ALUMINIUM, 0.056, 0.1, (0, 0, 0.02), ORIGIN),
        (ALUMINIUM, 0.042, 0.1, (-FOREARM_M, 0, 0.012), ORIGIN),
        (_CAP, 0.039, 0.014, (-FOREARM_M, 0, -0.045), ORIGIN),
    ],
    "wrist_1": [
        (ALUMINIUM, 0.042, 0.1, ORIGIN, ALONG_Y),
        (ALUMINIUM, 0.04, 0.048, (0, 0, -0.024), ORIGIN),
        (_CAP, 0.039, 0.014, (0, 0.057, 0), ALONG_Y),
    ],
    "wrist_2": [
        (ALUMINIUM, 0.042, 0.1, ORIGIN, ALONG_Y),
        (ALUMINIUM, 0.04, 0.045, (0, 0, -0.023), ORIGIN),
        (_CAP, 0.039, 0.014, (0, -0.057, 0), ALONG_Y),
    ],
    "wrist_3": [(STEEL, 0.036, 0.033, (0, 0, -0.0165), ORIGIN)],
}


def mounted_ur5(X_BA: Pose) -> SerialArm:
    """The arm with its `base_link` A fixed in a frame B, which becomes its base frame."""
    first, *rest = UR5.joints
    return SerialArm([replace(first, X_PJ=X_BA @ first.X_PJ), *rest], UR5.X_LT)


def ur5_links(parent: str, arm: SerialArm) -> list[Link]:
    """The moving links of a mounted arm, on the link whose frame is that arm's base frame."""
    links = []
    for joint in arm.joints:
        mass, center, inertia = _MASSES[joint.name]
        _, radius, length, at, rpy = _SHAPES[joint.name][0]
        limits = (joint.lower_rad, joint.upper_rad)
        links.append(
            Link(
                name=joint.name,
                mass=mass,
                inertia=inertia,
                center_of_mass=center,
                joint=Joint(parent=parent, kind="revolute", X_PJ=joint.X_PJ, limits=limits),
                colliders=[Cylinder(radius, length, placed(at, rpy))],
                visuals=[
                    painted(finish, cylinder(radius, length, at, rpy, sections=14))
                    for finish, radius, length, at, rpy in _SHAPES[joint.name]
                ],
            )
        )
        parent = joint.name
    return links
