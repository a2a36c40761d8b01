"""The `controller` section of a refuelling scenario. Light to import."""

from typing import Annotated

from pydantic import Field

from ...core.settings import Number
from ..servo_settings import ServoMissionSettings


class RefuelSettings(ServoMissionSettings):
    twist_speed_deg_s: Annotated[Number, Field(ge=1, le=90)] = 25.0
    """The speed of the turn that locks."""
    press_mm: Annotated[Number, Field(ge=0, le=5)] = 0.5
    """How far past its taught seat the nozzle is pushed, against the wrist's spring."""
