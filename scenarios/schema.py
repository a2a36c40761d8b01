"""The sections that every scenario has. Each task subclasses `Scenario` with its own."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ..core.settings import Flag, Integer, NonNegative, Number, Positive, Section


class Requirement(Section):
    """A bound on one metric."""

    min: Number | None = None
    max: Number | None = None
    equals: Flag | Number | None = None


class ControllerSection(Section):
    method: str = "best"
    """`best`, `paper`, or your own class as `my_module:MyController`."""


class TaughtSection(Section):
    folder: Path | None = None
    """Stored goal images and joint readings. Left out, a simulated run teaches itself first."""


class RecordSection(Section):
    frame_rate_hz: NonNegative | Literal["all"] = 2.0
    """How many of each camera's frames are stored a second. `all` keeps every one, losslessly."""


class Scenario(Section):
    """One run, with every distribution drawn."""

    version: Literal[1]
    """The version of the file format."""
    task: str
    """The robot and its mission."""
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    """Decides every draw and all noise."""
    timeout_s: Annotated[Positive, Field(le=86_400)] = 120.0
    """The run ends at this time if the mission has not."""
    world: Section = Section()
    """The truth, hidden from the controller."""
    devices: Section = Section()
    """How the simulated devices really behave, hidden from the controller."""
    controller: ControllerSection = ControllerSection()
    perception: Section = Section()
    taught: TaughtSection = TaughtSection()
    require: dict[str, Requirement] = Field(default_factory=dict)
    """Bounds on metrics, all of which a passing run meets."""
    record: RecordSection = RecordSection()
