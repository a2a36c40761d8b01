"""The scenario's numbers that a fit may move."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ...core.errors import InputError
from ...core.typed_file import suggestion
from ...scenarios.schema import Scenario

MAX_FITTED = 12


@dataclass(frozen=True)
class Parameter:
    key: str
    start: float
    low: float
    high: float

    def scale(self, value: float) -> float:
        """The size against which a change in it is small or large."""
        reach = self.high - self.low
        return max(abs(value), abs(self.start)) or (reach / 100 if math.isfinite(reach) else 1.0)


def fittable(scenario: Scenario, keys: list[str]) -> list[Parameter]:
    offered = {
        each.key: each
        for name in ("world", "devices")
        for each in _numbers(getattr(scenario, name), name)
    }
    if not 0 < len(keys) <= MAX_FITTED:
        raise InputError(f"name 1 to {MAX_FITTED} keys to fit, such as --fit world.payload_kg")
    for key in keys:
        if key not in offered:
            hint = suggestion(key, offered)
            raise InputError(f"--fit {key}: is no real number under `world` or `devices` {hint}")
    return [offered[key] for key in dict.fromkeys(keys)]


def with_values[Model: BaseModel](model: Model, values: Mapping[str, float]) -> Model:
    """Unchecked, since a fit passes through values on its way that no run could start from."""
    for key, value in values.items():
        name, _, rest = key.partition(".")
        changed = with_values(getattr(model, name), {rest: value}) if rest else float(value)
        model = model.model_copy(update={name: changed})
    return model


def _numbers(section: BaseModel, prefix: str) -> Iterator[Parameter]:
    for name, field in type(section).model_fields.items():
        key, value = f"{prefix}.{name}", getattr(section, name)
        if isinstance(value, BaseModel):
            yield from _numbers(value, key)
        elif isinstance(value, float):
            low, high = (
                max([-math.inf, *_bounds(field, "g")]),
                min([math.inf, *_bounds(field, "l")]),
            )
            yield Parameter(key, value, low, high)


def _bounds(field: FieldInfo, side: str) -> list[float]:
    names = f"{side}e", f"{side}t"
    return [getattr(rule, name) for rule in field.metadata for name in names if hasattr(rule, name)]
