"""Parameters of the visual servo laws. Light to import."""

from typing import Annotated, Literal

from pydantic import Field

from ..core.settings import Integer, Number, Section
from .settings import ControllerSection

Frames = Annotated[Integer, Field(ge=1, le=50)]
Tolerance = Annotated[Number, Field(gt=0, le=5)]


class PaperServoSettings(Section):
    gain_per_s: Annotated[Number, Field(gt=0, le=10)] = 1.3
    """The proportional gain K. Much more would ring against the loop's quarter second of delay."""
    frames: Frames = 5
    """The error is averaged over this many frames to declare convergence."""
    tolerance_mm: Tolerance = 0.15
    """The distance from the goal that counts as converged."""
    tolerance_deg: Tolerance = 0.5
    """The angle from the goal that counts as converged."""


class PoseServoSettings(Section):
    gain_per_s: Annotated[Number, Field(gt=0, le=25)] = 12.0
    """How fast the last millimetres to the estimated goal are closed."""
    frames: Frames = 6
    """How many frames from near the goal are averaged before convergence is declared."""
    tolerance_mm: Tolerance = 0.04
    """The distance from the goal that counts as converged."""
    tolerance_deg: Tolerance = 0.02
    """The angle from the goal that counts as converged."""


class ServoMissionSettings(ControllerSection):
    method: Literal["best", "paper"] = "best"
    """`paper` is a proportional servo on keypoints; `best` aligns edges and estimates the goal."""
    speed_m_s: Annotated[Number, Field(ge=0.01, le=1)] = 0.3
    """The top speed of the tool in free space."""
    turn_speed_deg_s: Annotated[Number, Field(ge=1, le=120)] = 45.0
    """The top speed at which the tool turns, and of any joint between waypoints."""
    contact_speed_mm_s: Annotated[Number, Field(ge=1, le=100)] = 25.0
    """The speed of insertion."""
    lost_after_s: Annotated[Number, Field(ge=0.2, le=30)] = 2.0
    """The mission stops when its target has been out of sight for this long."""
    servo_timeout_s: Annotated[Number, Field(ge=1, le=120)] = 25.0
    """The mission stops when one servo has run this long, at full speed, without converging."""
    best: PoseServoSettings = PoseServoSettings()
    paper: PaperServoSettings = PaperServoSettings()
