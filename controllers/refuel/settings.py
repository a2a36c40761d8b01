"""The `controller` section of a refuelling scenario. Light to import."""

from typing import Annotated, Literal

from pydantic import Field

from ...core.settings import Number
from ..servo_settings import PaperServoSettings, PoseServoSettings
from ..settings import ControllerSection


class RefuelSettings(ControllerSection):
    method: Literal["best", "paper"] = "best"
    """`paper` is a proportional servo on keypoints; `best` aligns edges and estimates the goal."""
    speed_m_s: Annotated[Number, Field(ge=0.01, le=1)] = 0.3
    """The top speed of the tool in free space."""
    turn_speed_deg_s: Annotated[Number, Field(ge=1, le=120)] = 45.0
    """The top speed at which the tool turns, and of any joint between the two parts."""
    contact_speed_mm_s: Annotated[Number, Field(ge=1, le=100)] = 25.0
    """The speed of insertion."""
    twist_speed_deg_s: Annotated[Number, Field(ge=1, le=90)] = 25.0
    """The speed of the turn that locks."""
    press_mm: Annotated[Number, Field(ge=0, le=5)] = 0.5
    """How far past its taught seat the nozzle is pushed, against the wrist's spring."""
    lost_after_s: Annotated[Number, Field(ge=0.2, le=30)] = 2.0
    """The mission stops when its target has been out of sight for this long."""
    servo_timeout_s: Annotated[Number, Field(ge=1, le=120)] = 25.0
    """The mission stops when one servo has run this long, at full speed, without converging."""
    best: PoseServoSettings = PoseServoSettings()
    paper: PaperServoSettings = PaperServoSettings()
