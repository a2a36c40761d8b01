"""What a mission needs of a visual servo law."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..core.arrays import Array, Pose
from ..core.clock import to_s
from ..core.messages import Sighting
from ..core.pose import pose
from .arm_motion import ArmMotion


@dataclass(frozen=True)
class Goal:
    """Where the tool must be for the part to look as it did at teaching."""

    X_WT: Pose
    time_ns: int
    drift: Array = field(default_factory=lambda: np.zeros(3))  # The part's velocity, m/s.

    def at(self, time_ns: int) -> Pose:
        return pose(self.drift * to_s(time_ns - self.time_ns)) @ self.X_WT


class VisualServo(Protocol):
    settings: Any  # Read at each use, so it may be replaced.

    @property
    def error(self) -> Array:
        """The shift and rotation vector still to go, as the last frame showed them; camera axes."""

    def see(self, sighting: Sighting, X_WT: Pose) -> bool:
        """Take a sighting made with the tool at X_WT. Returns whether it was of any use."""

    def drive(self, motion: ArmMotion, now_ns: int) -> None:
        """Move the arm for one period."""

    def converged(self, X_WT: Pose, now_ns: int) -> Goal | None:
        """The goal, once the tool is measured to be there."""
