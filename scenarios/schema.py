"""The sections that every scenario has. Each task subclasses `Scenario` with its own."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..controllers.settings import ControllerSection
from ..core.settings import Flag, Integer, NonNegative, Number, Positive, Section
from ..core.typed_file import suggestion
from ..hw_bridge.safety.limits import Limits
from ..sim.fault_settings import MAX_FAULTS, Fault
from .events import Events
from .regress import RegressSection


class Requirement(Section):
    """A bound on one metric."""

    min: Number | None = None
    """The least value that passes."""
    max: Number | None = None
    """The greatest value that passes."""
    equals: Flag | Number | None = None
    """The only value that passes."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        bounded = self.min is not None or self.max is not None
        if self.equals is None and not bounded:
            raise ValueError("needs min, max or equals; null drops a requirement")
        if self.equals is not None and bounded:
            raise ValueError("has equals beside min or max; null drops an inherited one")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        return self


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
    """What the controller is told."""
    perception: Section = Section()
    """The models and settings of the perception stages."""
    taught: TaughtSection = TaughtSection()
    """Where the goal images and joint readings come from."""
    limits: dict[str, Limits] = Field(default_factory=dict)
    """What the safety guard enforces, by device. On hardware these can only tighten the rig's."""
    faults: Annotated[tuple[Fault, ...], Field(max_length=MAX_FAULTS)] = ()
    """What goes wrong in simulation, and when."""
    events: Events = ()
    """What an operator does in simulation, and when. The GUI's "Save as scenario" writes these."""
    require: dict[str, Requirement] = Field(default_factory=dict)
    """Bounds on metrics, all of which a passing run meets."""
    record: RecordSection = RecordSection()
    """What the run's recording keeps."""
    regress: RegressSection = RegressSection()
    """How `twinyard regress` holds the run against its reference."""

    @field_validator("limits")
    @classmethod
    def _name_devices(cls, limits: dict[str, Limits], info: ValidationInfo) -> dict[str, Limits]:
        if not (limits and info.context):
            return limits
        from ..hw_bridge.safety.guard import idle_limits

        devices = info.context["task"].devices
        if unknown := sorted(limits.keys() - devices.keys()):
            raise ValueError(f"no device {unknown[0]!r} {suggestion(unknown[0], devices)}")
        for name, asked in limits.items():
            for key, cause in idle_limits(devices[name], asked).items():
                raise ValueError(f"{name}.{key} {cause}")
        return limits
