"""A whole arm: its kinematics, and its links from the base to the flange."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.constants import GRAVITY
from ..core.kinematics import SerialArm
from ..core.pose import transform
from .body import Link


@dataclass(frozen=True)
class ArmModel:
    arm: SerialArm  # Its tool frame is on the flange, with z pointing out.
    links: Sequence[Link]  # The base, then one for each joint.
    payload_kg: float | None = None

    def holding_torques_nm(self, q: Array, load_kg: float, load_T: Array) -> Array:
        """What each joint bears at rest, with a load at a point of the tool frame."""
        X_BL = self.arm.link_poses(q)
        centers = [
            transform(X, each.center_of_mass) for X, each in zip(X_BL, self.links[1:], strict=True)
        ]
        centers.append(transform(self.arm.forward(q), load_T))
        masses = np.array([*(each.mass for each in self.links[1:]), load_kg])
        torques = []
        for index, (X, joint) in enumerate(zip(X_BL, self.arm.joints, strict=True)):
            moment = masses[index:] @ (np.array(centers[index:]) - X[:3, 3])
            torques.append(np.cross(moment, (0, 0, GRAVITY)) @ X[:3, :3] @ joint.axis)
        return np.abs(torques)
