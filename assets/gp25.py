"""The Yaskawa GP25.

Joint frames, limits, speeds and efforts are those of Yaskawa's ROS 2 support package. Link masses
are estimates that add up to the robot's 250 kg. The shapes are ours, inside the published extents.
"""

import math
from functools import cache

from trimesh import Trimesh

from ..core.kinematics import ArmJoint, SerialArm
from ..core.pose import placed, pose
from .body import Box, Joint, Link, Vector, box_inertia
from .materials import ALUMINIUM, BLUE, RUBBER
from .meshes import ALONG_X, ALONG_Y, box, cylinder, hull, painted

# Name, origin, axis, limits (degrees), speed (degrees a second), effort (N m).
_JOINTS: tuple[tuple[str, Vector, Vector, int, int, int, float], ...] = (
    ("link_s", (0, 0, 0.505), (0, 0, 1), -180, 180, 210, 3087),
    ("link_l", (0.150, 0, 0), (0, 1, 0), -105, 155, 210, 3087),
    ("link_u", (0, 0, 0.760), (0, -1, 0), -86, 160, 265, 926.1),
    ("link_r", (0.795, 0, 0.200), (-1, 0, 0), -200, 200, 420, 88.2),
    ("link_b", (0, 0, 0), (0, -1, 0), -150, 150, 420, 70.56),
    ("link_t", (0, 0, 0), (-1, 0, 0), -455, 455, 885, 50.31),
)

GP25 = SerialArm(
    [
        ArmJoint(
            name=name,
            X_PJ=pose(origin),
            axis=axis,
            lower_rad=math.radians(lower),
            upper_rad=math.radians(upper),
            speed_rad_s=math.radians(speed),
            effort_nm=effort,
        )
        for name, origin, axis, lower, upper, speed, effort in _JOINTS
    ],
    X_LT=placed((0.100, 0, 0), (180, -90, 0)),  # `tool0`, with z out of the flange.
)

# Each link's mass, and the size and centre of the box that stands for it in contact and inertia.
_BULK: dict[str, tuple[float, Vector, Vector]] = {
    "base": (60, (0.5, 0.4, 0.21), (-0.05, 0, 0.105)),
    "link_s": (80, (0.46, 0.42, 0.42), (0.06, 0, -0.08)),
    "link_l": (45, (0.2, 0.16, 0.96), (0, -0.16, 0.38)),
    "link_u": (42, (0.36, 0.24, 0.38), (0.02, 0.02, 0.1)),
    "link_r": (18, (0.62, 0.16, 0.14), (-0.26, 0, 0)),
    "link_b": (4, (0.13, 0.1, 0.11), (0.01, 0, 0)),
    "link_t": (1, (0.026, 0.085, 0.085), (0.087, 0, 0)),
}


@cache
def gp25_links() -> tuple[Link, ...]:
    def hub(radius: float, width: float, at: Vector) -> Trimesh:
        return cylinder(radius, width, at, ALONG_Y, bevel=0.012)

    castings = {
        "base": [
            box((0.42, 0.4, 0.04), (0, 0, 0.02)),
            cylinder(0.185, 0.18, (0, 0, 0.12), sections=32, bevel=0.02),
            box((0.2, 0.24, 0.15), (-0.24, 0, 0.115)),
        ],
        "link_s": [
            cylinder(0.19, 0.08, (0, 0, -0.25), sections=32, bevel=0.015),
            hull(cylinder(0.14, 0.02, (0.02, 0.03, -0.22)), hub(0.135, 0.16, (0.15, 0.02, 0))),
        ],
        "link_l": [
            hull(hub(0.095, 0.11, (0, -0.19, 0)), hub(0.07, 0.09, (0, -0.19, 0.76))),
            hub(0.122, 0.18, (0, -0.155, 0)),
            hub(0.1, 0.17, (0, -0.15, 0.76)),
        ],
        "link_u": [
            hull(hub(0.11, 0.15, (0, 0.01, 0)), cylinder(0.09, 0.2, (0.05, 0, 0.2), ALONG_X)),
            cylinder(0.1, 0.16, (0.14, 0, 0.2), ALONG_X, bevel=0.015),
        ],
        "link_r": [
            hull(cylinder(0.085, 0.04, (-0.555, 0, 0), ALONG_X), hub(0.06, 0.15, (-0.17, 0, 0))),
            *(
                hull(hub(0.06, 0.032, (-0.2, y, 0)), hub(0.066, 0.032, (0, y, 0)))
                for y in (-0.072, 0.072)
            ),
        ],
        "link_b": [hull(hub(0.058, 0.1, (0, 0, 0)), cylinder(0.052, 0.02, (0.064, 0, 0), ALONG_X))],
    }
    motors = {
        "link_s": [hub(0.07, 0.17, (0.15, 0.18, 0)), cylinder(0.06, 0.2, (-0.13, 0, -0.11))],
        "link_u": [
            hub(0.055, 0.14, (0, 0.15, 0)),
            cylinder(0.045, 0.14, (-0.11, 0, 0.2), ALONG_X, bevel=0.008),
        ],
    }
    looks = {name: [painted(BLUE, *meshes)] for name, meshes in castings.items()}
    looks["link_t"] = [painted(ALUMINIUM, cylinder(0.06, 0.026, (0.087, 0, 0), ALONG_X))]
    for name, meshes in motors.items():
        looks[name].append(painted(RUBBER, *meshes))

    joints: dict[str, Joint] = {}
    for parent, joint in zip(_BULK, GP25.joints, strict=False):
        limits = (joint.lower_rad, joint.upper_rad)
        joints[joint.name] = Joint(
            parent=parent, kind="revolute", X_PJ=joint.X_PJ, axis=joint.axis, limits=limits
        )
    return tuple(
        Link(
            name=name,
            mass=mass,
            inertia=box_inertia(mass, size),
            center_of_mass=center,
            joint=joints.get(name),
            colliders=[Box(size, pose(center))],
            visuals=looks[name],
        )
        for name, (mass, size, center) in _BULK.items()
    )
