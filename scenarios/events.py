"""The `events` section: what an operator does to a simulated run, and when. Light to import."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from ..core.settings import Flag, Integer, NonNegative, Number, Positive, Section
from ..core.typed_file import suggestion

MAX_EVENTS = 5000
# By device kind: the `Jog`, as `module:Class`. It takes the wiring, a name and the last command.
JOGS = {
    "arm": "twinyard.controllers.arm_jog:ArmJog",
    "autopilot": "twinyard.controllers.flight_jog:FlightJog",
    "base": "twinyard.controllers.base_jog:BaseJog",
    "drone": "twinyard.controllers.drone_jog:DroneJog",
}
GRIPPERS = ("gripper", "magnet")
_CONTROLLER = "controller."

Bounded = Annotated[Number, Field(ge=-100_000, le=100_000)]
Vector = tuple[Bounded, Bounded, Bounded]
Duration = Annotated[Positive, Field(le=86_400)]
_ZERO = (0.0, 0.0, 0.0)


def parameters(
    settings: BaseModel, prefix: str = _CONTROLLER
) -> Iterator[tuple[str, FieldInfo, Any]]:
    """The dotted key, field and value of all that can change while a controller runs."""
    for name, field in type(settings).model_fields.items():
        key, value = prefix + name, getattr(settings, name)
        if isinstance(value, BaseModel):
            yield from parameters(value, f"{key}.")
        elif isinstance(value, bool | int | float | str) and key != f"{_CONTROLLER}method":
            yield key, field, value


def with_parameter[Settings: BaseModel](settings: Settings, key: str, value: Any) -> Settings:
    """A checked copy. Raises ValueError with the cause."""
    holder = data = settings.model_dump()
    *parents, last = key.removeprefix(_CONTROLLER).split(".")
    for part in parents:
        holder = holder[part]
    holder[last] = value
    try:
        return type(settings).model_validate(data)
    except ValidationError as error:
        raise ValueError(f"{key} cannot be {value}: {error.errors()[0]['msg']}") from None


def _among(name: str, valid: Iterable[str], what: str) -> str:
    names = list(valid)
    if name not in names:
        raise ValueError(f"is no {what} {suggestion(name, names) if names else 'of this task'}")
    return name


def _devices(context: Mapping[str, Any], *kinds: str) -> list[str]:
    return [name for name, each in context["task"].devices.items() if each in kinds]


class Timed(Section):
    at_s: Annotated[NonNegative, Field(le=86_400)]
    """It takes effect in the first control period at or after this time."""


class SetEvent(Timed):
    """Changes one of the controller's parameters."""

    kind: Literal["set"] = "set"
    key: str
    """As for `--set`, such as `controller.speed_m_s`."""
    value: Flag | Integer | Number | str

    @model_validator(mode="after")
    def _fits_the_controller(self, info: ValidationInfo) -> Self:
        if info.context:
            settings = info.context["task"].scenario_type.model_fields["controller"].default
            keys = [key for key, _, _ in parameters(settings)]
            if self.key not in keys:
                raise ValueError(f"{self.key} cannot change in a run {suggestion(self.key, keys)}")
            with_parameter(settings, self.key, self.value)
        return self


class MoveEvent(Timed):
    """Carries a target's mount to a new place, at a limited speed. Moves add up."""

    kind: Literal["move"] = "move"
    body: str
    by_mm: Vector = _ZERO
    """Along the world's axes."""
    turn_deg: Vector = _ZERO
    """About its own origin, as a rotation vector in the world's axes."""
    speed_mm_s: Annotated[Positive, Field(le=2000)] = 100.0
    turn_speed_deg_s: Annotated[Positive, Field(le=180)] = 15.0

    @field_validator("body")
    @classmethod
    def _is_movable(cls, name: str, info: ValidationInfo) -> str:
        return _among(name, info.context["task"].movable, "movable body") if info.context else name


class PullEvent(Timed):
    """A damped spring from a point on any link, as the mouse makes. It replaces the last pull."""

    kind: Literal["pull"] = "pull"
    link: str
    point_m: Vector = _ZERO
    """In the link's frame."""
    toward_m: Vector
    """In the world."""
    for_s: Duration = 0.2


class DriveEvent(Timed):
    """Takes over from the controller, and moves a device at this velocity. Then it stands still."""

    kind: Literal["drive"] = "drive"
    device: str
    velocity_mm_s: Vector = _ZERO
    """Along the axes of the robot's base."""
    turn_deg_s: Vector = _ZERO
    """About those axes."""
    for_s: Duration = 0.5

    @field_validator("device")
    @classmethod
    def _can_be_driven(cls, name: str, info: ValidationInfo) -> str:
        if not info.context:
            return name
        return _among(name, _devices(info.context, *JOGS), "device to drive")


class GripEvent(Timed):
    """Takes over from the controller, and closes or opens a gripper, or switches a magnet."""

    kind: Literal["grip"] = "grip"
    device: str
    close: Flag

    @field_validator("device")
    @classmethod
    def _is_a_gripper(cls, name: str, info: ValidationInfo) -> str:
        return _among(name, _devices(info.context, *GRIPPERS), "gripper") if info.context else name


class HandBackEvent(Timed):
    """The robot comes to rest, and the controller carries on from there."""

    kind: Literal["hand_back"] = "hand_back"


Event = SetEvent | MoveEvent | PullEvent | DriveEvent | GripEvent | HandBackEvent
Events = Annotated[
    tuple[Annotated[Event, Field(discriminator="kind")], ...], Field(max_length=MAX_EVENTS)
]
