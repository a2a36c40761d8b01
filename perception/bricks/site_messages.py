"""What the wall builder's two stages without a network report. Light to import."""

from dataclasses import dataclass

from ...core.arrays import Array
from ...core.messages import Message


@dataclass(frozen=True, kw_only=True)
class MatEdges(Message):
    """Where the assembly area's mat meets the floor in one frame."""

    points_px: Array  # (n, 2)
    outward_px: Array  # (n, 2): unit normals, away from the mat.


@dataclass(frozen=True, kw_only=True)
class LoadCheck(Message):
    held: bool  # False only if depth reaches past where a brick would be. Holes prove nothing.
