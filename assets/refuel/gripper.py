"""The end effector: a compliant wrist, two pin jaws and two cameras. The design is ours.

The frame G is on the flange, with z out of it and x toward the nozzle.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from ...core.pose import inverse, placed, pose
from ..body import Box, Joint, Link, Vector, box_inertia
from ..gp25 import GP25
from ..materials import ALUMINIUM, ANODISED, GLASS, ORANGE, RUBBER, STEEL
from ..meshes import box, cylinder, moved, painted
from .nozzle import POCKET_FRAMES, POCKET_SIDE, X_NM, X_NP

ARM = GP25.with_tool(placed(rpy_deg=(0, 0, 180)))  # Its tool frame is G.
X_GN = pose((0.2465, 0, 0.11))  # The nozzle, held.
X_GM = X_GN @ X_NM
# The cameras' mounts as drawn, in OpenCV axes.
MOUNTS = {
    "forward_camera": pose((0.13, 0, 0.185), X_NP[:3, :3]),
    "up_camera": placed((0.03, 0, 0.19), (0, 0, -90)),
}

PIN_SIDE, PIN_LENGTH, PALM_GAP = 0.020, 0.028, 0.0015
JAWS = ("left_jaw", "right_jaw")
JAW_SEAT = (POCKET_SIDE - PIN_SIDE) / math.sqrt(2)  # The travel that seats a pin in its vee.
JAW_STROKE = 0.006


@dataclass(frozen=True)
class WristAxis:
    """A preloaded spring: rigid below `preload`, then yielding at `stiffness` up to its stop."""

    name: str
    kind: Literal["revolute", "prismatic"]
    axis: Vector
    preload: float  # N or N m; enough to carry the nozzle and hose at any working tilt.
    stiffness: float
    travel: float
    switch: float  # The deflection that trips the overload switch.


COUNTERBALANCE_N = 80.0  # Lifts the gripper, so that its axial spring needs little preload.

# The axes meet at the held nozzle's seat, so a side force there shifts it without tilting it.
WRIST = (
    WristAxis("wrist_x", "prismatic", (1, 0, 0), 50.0, 4e3, 0.025, 0.008),
    WristAxis("wrist_y", "prismatic", (0, 1, 0), 50.0, 8e3, 0.012, 0.008),
    WristAxis("wrist_z", "prismatic", (0, 0, 1), 75.0, 4e3, 0.025, 0.008),
    WristAxis("wrist_rx", "revolute", (1, 0, 0), 12.0, 60.0, math.radians(2), math.inf),
    WristAxis("wrist_ry", "revolute", (0, 1, 0), 12.0, 60.0, math.radians(2), math.inf),
    WristAxis("wrist_rz", "revolute", (0, 0, 1), 4.0, 20.0, math.radians(10), math.radians(4)),
)


@cache
def gripper_links() -> tuple[Link, ...]:
    """The links that hang on the arm's last one."""
    links = []
    parent, X_PJ = ARM.joints[-1].name, ARM.X_LT @ X_GM
    for spring in WRIST:
        joint = Joint(
            parent=parent,
            kind=spring.kind,
            X_PJ=X_PJ,
            axis=spring.axis,
            limits=(-spring.travel, spring.travel),
            damping=0.015 * spring.stiffness,
        )
        links.append(Link(name=spring.name, mass=0.05, inertia=(1e-3, 1e-3, 1e-3), joint=joint))
        parent, X_PJ = spring.name, np.eye(4)

    X_GP = X_GN @ X_NP
    palm = Box((0.04, 0.11, 0.07), pose((X_GP[0, 3] - PALM_GAP - 0.02, 0, X_GP[2, 3])))
    frame = Box((0.18, 0.08, 0.1), pose((0.04, 0, 0.105)))
    cameras = [moved(box((0.06, 0.034, 0.034), (0, 0, -0.03)), X) for X in MOUNTS.values()]
    barrels = [moved(cylinder(0.011, 0.01, (0, 0, -0.009)), X) for X in MOUNTS.values()]
    links.append(
        Link(
            name="gripper",
            mass=2.2,
            inertia=box_inertia(2.2, (0.22, 0.11, 0.18)),
            center_of_mass=(0.07, 0, 0.1),
            joint=Joint(parent=parent, X_PJ=inverse(X_GM)),
            colliders=[palm, frame],
            visuals=[
                painted(ALUMINIUM, moved(box(frame.size), frame.X_LS), cylinder(0.056, 0.012)),
                painted(ORANGE, cylinder(0.052, 0.046, (0, 0, 0.03), bevel=0.006)),
                painted(ANODISED, moved(box(palm.size), palm.X_LS)),
                painted(RUBBER, *cameras, box((0.03, 0.04, 0.02), (0.1, 0, 0.16))),
                painted(GLASS, *barrels),
            ],
        )
    )
    pin = Box((PIN_SIDE, PIN_SIDE, PIN_LENGTH + 0.01), pose((0, 0, (PIN_LENGTH - 0.01) / 2)))
    for name, X_PK in zip(JAWS, POCKET_FRAMES, strict=True):
        x, y, z = X_PK[:3, :3].T @ -X_PK[:3, 3] / np.linalg.norm(X_PK[:3, 3])  # Inward.
        links.append(
            Link(
                name=name,
                mass=0.4,
                inertia=(4e-4, 4e-4, 4e-4),
                joint=Joint(
                    parent="gripper",
                    kind="prismatic",
                    X_PJ=X_GP @ X_PK,
                    axis=(x, y, z),
                    limits=(-0.001, JAW_STROKE),
                ),
                colliders=[pin],
                visuals=[painted(STEEL, moved(box(pin.size), pin.X_LS))],
                friction=0.4,  # Low, so that a pin slides down into its vee.
            )
        )
    return tuple(links)
