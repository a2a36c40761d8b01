"""What the landmark stage is asked, and what it answers.

Corners are (4, 2), clockwise from the top left. `ideal` ones are x/z and y/z in the camera's axes.
"""

from dataclasses import dataclass

from ...core.arrays import Array
from ...core.messages import Message, Request

RECOGNISER = "landmarks"


@dataclass(frozen=True, kw_only=True)
class Expectation(Request):
    """Look for this landmark alone."""

    name: str
    ideal: Array | None = None  # Where it should be; None if that is out of sight.


@dataclass(frozen=True, kw_only=True)
class Recognition(Message):
    """Sent for every frame."""

    name: str | None = None  # None is the class "unknown".
    score: float = 0.0  # 0 to 1.
    ideal: Array | None = None
    sigma: float = 0.0  # Of each number in `ideal`.
    corners_px: Array | None = None
    goal_px: Array | None = None  # The corners in the taught view.
    unknown_px: Array | None = None  # (n, 4, 2): regions that were not recognised.
