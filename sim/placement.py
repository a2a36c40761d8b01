"""How a part stands, against how it stood at teaching. Light to import."""

import math
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ..core.settings import Number, Section

if TYPE_CHECKING:
    from ..core.arrays import Pose

Offset = Annotated[Number, Field(ge=-300, le=300)]
Tilt = Annotated[Number, Field(ge=-30, le=30)]


class Placement(Section):
    """A part's mating frame, from where it was at teaching. Its z axis is the line of approach."""

    sideways_mm: tuple[Offset, Offset] = (0.0, 0.0)
    """Along its x and y axes."""
    along_mm: Offset = 0.0
    """Along its z axis, away from the robot."""
    tilt_deg: tuple[Tilt, Tilt] = (0.0, 0.0)
    """About its x and y axes."""
    roll_deg: Number = 0.0
    """About its z axis."""
    hidden_share: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The share of its face that a strip of tape covers."""
    hidden_side_deg: Number = 0.0
    """The side that the tape is on."""

    def applied_to(self, X_WP: Pose) -> Pose:
        from ..core.pose import from_rotvec, pose, turn_z

        shift = [each * 1e-3 for each in (*self.sideways_mm, self.along_mm)]
        tilt = from_rotvec([*map(math.radians, self.tilt_deg), 0.0])
        return X_WP @ pose(shift, tilt) @ turn_z(math.radians(self.roll_deg))
