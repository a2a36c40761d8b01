"""The `controller` section of a docking scenario. Light to import."""

from typing import Annotated, Literal

from pydantic import Field

from ...core.settings import Integer, Number, Positive
from ..settings import ControllerSection

Pixel = tuple[Number, Number]


class DockSettings(ControllerSection):
    method: Literal["best", "paper", "fixed"] = "best"
    """A homography from stored keypoints (`fixed`) or detected ones (`paper`), or a filter."""
    rate_hz: Annotated[Number, Field(ge=10, le=100)] = 20.0
    """How often the controller runs."""
    cruise_m_s: Annotated[Number, Field(ge=0.05, le=0.9)] = 0.4
    """The top speed on the way to the dock."""
    turn_deg_s: Annotated[Number, Field(ge=10, le=120)] = 60.0
    """The top rate of turn, at which it also searches."""
    contact_m_s: Annotated[Number, Field(ge=0.005, le=0.1)] = 0.04
    """The most speed at which it meets the pins, as it believes them to be."""
    line_up_m: Annotated[Number, Field(ge=0.35, le=1.5)] = 0.45
    """The gap to the pins at which it joins the dock's axis, and to which it backs off."""
    confirm_s: Annotated[Positive, Field(le=30)] = 1.2
    """How long it waits for the battery to report charging, before it calls a miss."""
    attempts: Annotated[Integer, Field(ge=1, le=20)] = 3
    """How many misses end the mission."""
    stored_keypoints_px: tuple[Pixel, Pixel, Pixel, Pixel] | None = None
    """For `fixed`: front left and right, then rear. Left out, those of the factory's camera."""
