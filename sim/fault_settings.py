"""The entries of a scenario's `faults`. Light to import."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import (
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..core.errors import InputError
from ..core.settings import Fraction, NonNegative, Number, Positive, Section, Triple
from ..core.typed_file import suggestion

MAX_FAULTS = 1000

Time = Annotated[NonNegative, Field(le=86_400)]
Size = Annotated[Number, Field(ge=-1e6, le=1e6)]
Spread = Annotated[NonNegative, Field(le=1e6)]


@dataclass(frozen=True, kw_only=True)
class Exposure:
    """What faults can do to one kind of device."""

    sigma: Mapping[str, float]  # The default noise, for each field of its readings.
    offset: Mapping[str, float]  # The default bias.
    traits: tuple[Literal["commands", "pictures"], ...] = ()


# By device kind.
EXPOSURES = {
    "arm": Exposure(
        sigma={"position_rad": 0.001}, offset={"position_rad": 0.005}, traits=("commands",)
    ),
    "gripper": Exposure(
        sigma={"gripped": 0.25, "overloaded": 0.25}, offset={"gripped": -1.0}, traits=("commands",)
    ),
    "autopilot": Exposure(
        sigma={"position_m": 0.02, "velocity_m_s": 0.05, "attitude_rad": 0.005},
        offset={"position_m": 0.1},
        traits=("commands",),
    ),
    "swing_sensor": Exposure(sigma={"angles_rad": 0.01}, offset={"angles_rad": 0.02}),
    "drone": Exposure(
        sigma={"velocity_m_s": 0.05, "attitude_rad": 0.005, "height_m": 0.02},
        offset={"velocity_m_s": 0.05},
        traits=("commands",),
    ),
    "base": Exposure(
        sigma={"position_m": 0.005, "yaw_rad": 0.005},
        offset={"position_m": 0.05},
        traits=("commands",),
    ),
    "imu": Exposure(
        sigma={"turn_rad_s": 0.02, "acceleration_m_s2": 0.2}, offset={"turn_rad_s": 0.01}
    ),
    "magnet": Exposure(sigma={"on": 0.25}, offset={"on": -1.0}, traits=("commands",)),
    "battery": Exposure(sigma={"charge": 0.02, "charging": 0.25}, offset={"charging": -1.0}),
    "camera": Exposure(sigma={"rgb": 20.0}, offset={"rgb": 40.0}, traits=("pictures",)),
}


class Names(Protocol):
    """The part of a task that faults refer to."""

    @property
    def devices(self) -> Mapping[str, str]: ...

    @property
    def bodies(self) -> tuple[str, ...]: ...

    @property
    def states(self) -> tuple[str, ...]: ...


def _task(info: ValidationInfo) -> Names | None:
    return info.context.get("task") if info.context else None


def _check_name(name: str, what: str, valid: Iterable[str]) -> None:
    if name not in valid:
        raise ValueError(f"unknown {what} {name[:60]!r} {suggestion(name, valid)}")


def _check_trait(task: Names, device: str, trait: str) -> None:
    able = [name for name, kind in task.devices.items() if trait in EXPOSURES[kind].traits]
    if device not in able:
        verb = "takes" if trait == "commands" else "gives"
        others = f"choose from {', '.join(able)}" if able else "no device of this task does"
        raise ValueError(f"this fault needs a device that {verb} {trait}, not {device} ({others})")


class Timing(Section):
    at_s: Time | None = None
    """It starts at this time of the run."""
    in_state: str | None = None
    """Or it starts each time the mission enters this state."""
    after_s: Time = 0.0
    """With `in_state`: it starts this much later, if the state still lasts."""
    for_s: Annotated[Positive, Field(le=86_400)] | None = None
    """How long it lasts. Left out, until the run ends or, with `in_state`, until the state does."""
    every_s: Annotated[Number, Field(ge=0.01, le=86_400)] | None = None
    """From one start to the next, until the run ends or, with `in_state`, until the state does."""

    @field_validator("in_state")
    @classmethod
    def _is_a_state(cls, state: str | None, info: ValidationInfo) -> str | None:
        if state is not None and (task := _task(info)):
            _check_name(state, "state", task.states)
        return state

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if (self.at_s is None) == (self.in_state is None):
            raise ValueError("needs either at_s or in_state, to say when it starts")
        if self.after_s and self.in_state is None:
            raise ValueError("after_s counts from the start of in_state; add it to at_s instead")
        if self.every_s is not None and (self.for_s is None or self.for_s > self.every_s):
            raise ValueError("every_s needs a for_s that is no longer than it")
        return self


class DeviceFault(Timing):
    needs: ClassVar[str | None] = None  # A trait of the device.

    device: str
    """The name of the device."""

    @field_validator("device")
    @classmethod
    def _is_a_device(cls, device: str, info: ValidationInfo) -> str:
        if task := _task(info):
            _check_name(device, "device", task.devices)
            if cls.needs:
                _check_trait(task, device, cls.needs)
        return device


class LinkFault(DeviceFault):
    affects: Literal["readings", "commands", "both"] = "readings"
    """The direction of the link."""

    @field_validator("affects")
    @classmethod
    def _exists(cls, affects: str, info: ValidationInfo) -> str:
        if affects != "readings" and (task := _task(info)) and "device" in info.data:
            _check_trait(task, info.data["device"], "commands")
        return affects


class Dropout(LinkFault):
    kind: Literal["dropout"]
    share: Fraction = 1.0
    """The chance that each message is lost."""


class Delay(LinkFault):
    kind: Literal["delay"]
    delay_s: Annotated[NonNegative, Field(le=10)] = 0.2
    """Added to each message's usual latency."""
    jitter_s: Annotated[NonNegative, Field(le=10)] = 0.0
    """A further delay, drawn evenly up to this for each message."""


class Freeze(DeviceFault):
    kind: Literal["freeze"]
    stamps: Literal["fresh", "stale"] = "fresh"
    """Whether each repeat is stamped as new, or keeps the capture time of its content."""


class _FieldFault(DeviceFault):
    @field_validator("sigma", "offset", check_fields=False)
    @classmethod
    def _names_fields(cls, sizes: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if not (task := _task(info)) or "device" not in info.data:
            return sizes
        exposure = EXPOSURES[task.devices[info.data["device"]]]
        for name in sizes:
            _check_name(name, f"field of {info.data['device']}'s readings", exposure.sigma)
        return sizes or dict(getattr(exposure, str(info.field_name)))


class Noise(_FieldFault):
    kind: Literal["noise"]
    sigma: dict[str, Spread | tuple[Spread, ...]] = Field({}, validate_default=True)
    """The standard deviation, by field of the reading: one number, or one for each element."""


class Bias(_FieldFault):
    kind: Literal["bias"]
    offset: dict[str, Size | tuple[Size, ...]] = Field({}, validate_default=True)
    """What is added, by field of the reading: one number, or one for each element."""


class Occlusion(DeviceFault):
    needs = "pictures"

    kind: Literal["occlusion"]
    share: Fraction = 0.5
    """The share of the picture that is covered."""
    side_deg: Number | None = None
    """Where the cover comes from: 0 is the right, 90 the top. Left out, drawn each time."""


class Glare(DeviceFault):
    needs = "pictures"

    kind: Literal["glare"]
    strength: Annotated[NonNegative, Field(le=100)] = 1.5
    """The light added at its centre, as a multiple of white."""
    radius_share: Annotated[Number, Field(ge=0.001, le=100)] = 0.2
    """The standard deviation of the patch, as a share of the picture's width."""
    center_share: tuple[Fraction, Fraction] | None = None
    """From the top left, as shares of the width and height. Left out, drawn each time."""


class PowerLoss(DeviceFault):
    needs = "commands"

    kind: Literal["power_loss"]


class Push(Timing):
    kind: Literal["push"]
    body: str
    """The name of the body."""
    force_n: tuple[Size, Size, Size] = (20.0, 0.0, 0.0)
    """In the world's axes, of which z is up."""
    point_m: Triple | None = None
    """Where it acts, in the body's frame. Left out, at the centre of mass."""

    @field_validator("body")
    @classmethod
    def _is_a_body(cls, body: str, info: ValidationInfo) -> str:
        if (task := _task(info)) and not any(fnmatchcase(body, each) for each in task.bodies):
            _check_name(body, "body", task.bodies)
        return body


Fault = Annotated[
    Dropout | Freeze | Delay | Noise | Bias | Occlusion | Glare | PowerLoss | Push,
    Field(discriminator="kind"),
]


def checked_fault(entry: Mapping[str, Any], task: Names) -> Fault:
    """One entry of `faults` that comes from a program, not from a file."""
    try:
        return TypeAdapter[Fault](Fault).validate_python(entry, context={"task": task})
    except ValidationError as error:
        first = error.errors()[0]
    where = "".join(f"{part}: " for part in first["loc"])
    raise InputError(f"fault: {where}{first['msg'].removeprefix('Value error, ')}")
