"""Where a run starts, as the world has it and as the controller is told. Light to import."""

import math
from typing import Annotated

from pydantic import Field

from ...core.settings import Number, Section

Metres = Annotated[Number, Field(ge=-10, le=10)]


class Start(Section):
    x_m: Metres = 0.3
    """The start, along the wall from its first end."""
    y_m: Metres = -1.6
    """And to the left of the wall's line."""
    heading_deg: Number = 90.0
    """The robot's heading, anticlockwise from the wall's direction."""

    @property
    def pose(self) -> tuple[float, float, float]:
        return self.x_m, self.y_m, math.radians(self.heading_deg)
