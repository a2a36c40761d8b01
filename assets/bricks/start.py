"""Where a run starts, as the world has it and as the controller is told. Light to import."""

import math
from typing import Annotated

from pydantic import Field

from ...core.settings import Number, Section

Metres = Annotated[Number, Field(ge=-10, le=10)]


class Start(Section):
    """In the wall's frame: x along the wall from its first end, and y to its left."""

    x_m: Metres = 0.3
    y_m: Metres = -1.6
    heading_deg: Number = 90.0

    @property
    def pose(self) -> tuple[float, float, float]:
        return self.x_m, self.y_m, math.radians(self.heading_deg)
