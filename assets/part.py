"""The data sheet of a part that a robot servos onto."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.arrays import Array
from .visual import Visual


@dataclass(frozen=True, kw_only=True, eq=False)
class Part:
    """Everything is in the mating frame P, whose z axis is the direction of approach."""

    name: str
    visuals: Sequence[Visual]  # The rigid faces that a camera may rely on.
    keypoints: Array  # (n, 3), in order of rising angle about z.
    symmetry: int  # How many turns about z leave it looking the same.
    face_radius: float  # Of the disc that holds all of the face.
