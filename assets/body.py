"""A body as the simulator loads it: a tree of links with mass, collision shapes and looks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core.arrays import Pose
from .visual import Visual

Vector = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Box:
    size: Vector
    X_LS: Pose = field(default_factory=lambda: np.eye(4))  # The shape's centre in its link.


@dataclass(frozen=True, eq=False)
class Cylinder:
    """Along the shape's z axis."""

    radius: float
    length: float
    X_LS: Pose = field(default_factory=lambda: np.eye(4))


@dataclass(frozen=True, kw_only=True, eq=False)
class Joint:
    parent: str
    kind: Literal["fixed", "revolute", "prismatic"] = "fixed"
    X_PJ: Pose = field(default_factory=lambda: np.eye(4))
    axis: Vector = (0.0, 0.0, 1.0)
    limits: tuple[float, float] = (0.0, 0.0)
    damping: float = 0.0  # Viscous, in N s/m or N m s/rad.


@dataclass(frozen=True, kw_only=True, eq=False)
class Link:
    """Names are unique in a world. A joint goes by the name of the link that it moves."""

    name: str
    mass: float
    inertia: Vector  # About the centre of mass, in the link's axes.
    center_of_mass: Vector = (0.0, 0.0, 0.0)
    joint: Joint | None = None  # None for the root, which comes first.
    colliders: Sequence[Box | Cylinder] = ()
    visuals: Sequence[Visual] = ()
    friction: float = 0.5  # A contact's coefficient is the product of its two links' values.


def fixture(
    name: str, colliders: Sequence[Box], visuals: Sequence[Visual], friction: float = Link.friction
) -> Link:
    """A link with no mass, for what never moves."""
    return Link(
        name=name,
        mass=0.0,
        inertia=(0.0, 0.0, 0.0),
        colliders=colliders,
        visuals=visuals,
        friction=friction,
    )


def box_inertia(mass: float, size: Vector) -> Vector:
    x, y, z = (mass * side**2 / 12 for side in size)
    return (y + z, x + z, x + y)
