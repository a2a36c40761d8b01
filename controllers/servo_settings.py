"""Parameters of the visual servo laws. Light to import."""

from typing import Annotated

from pydantic import Field

from ..core.settings import Integer, Number, Section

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
