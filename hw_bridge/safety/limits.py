"""The limits that a scenario or a rig file sets on one device. Light to import."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...core.errors import InputError
from ...core.settings import NonNegative, Number, Positive, Section, Triple

Age = Annotated[Positive, Field(le=60)]

# By device kind, for the keys that are not simply off when left out.
DEFAULTS: dict[str, dict[str, float]] = {
    "arm": {"acceleration_rad_s2": 12.0},
    "base": {
        "speed_m_s": 1.5,
        "turn_deg_s": 180.0,
        "acceleration_m_s2": 1.0,
        "turn_acceleration_deg_s2": 180.0,
    },
    "autopilot": {"tilt_deg": 30.0, "speed_m_s": 3.0},
    "drone": {
        "tilt_deg": 12.0,
        "climb_m_s": 0.7,
        "turn_deg_s": 100.0,
        "ceiling_m": 3.0,
        "speed_m_s": 3.0,
    },
}


class Limits(Section):
    """What the guard enforces on one device. A key that is left out takes its default."""

    hold_after_s: Age | None = None
    """Readings older than this hold the robot. Default: the latency, two periods and 0.1 s."""
    stop_after_s: Age | None = None
    """Readings older than this stop it for good. Default: 1.5 s more than `hold_after_s`."""
    speed_scale: Annotated[Positive, Field(le=1)] | None = None
    """The share of top speed. Default: 1; 0.1 for a real arm, 0.25 for a real base."""
    acceleration_rad_s2: Annotated[Positive, Field(le=1000)] | None = None
    """Of any joint, braking included. Default: 12."""
    joint_min_deg: tuple[Number, ...] | None = None
    """Narrows the data sheet's joint ranges."""
    joint_max_deg: tuple[Number, ...] | None = None
    """Their other ends."""
    tilt_deg: Annotated[Positive, Field(le=60)] | None = None
    """The most that an aircraft is told to tilt. Default: 30, but 12 for a `drone`."""
    speed_m_s: Positive | None = None
    """A base's top speed; default 1.5. An aircraft that flies faster is stopped; default 3."""
    sideways_m_s: NonNegative | None = None
    """Of a base. With 0, as for a differential one, a sideways command stops the run."""
    turn_deg_s: Positive | None = None
    """The fastest turn. Default: 180 for a base, 100 for a `drone`."""
    acceleration_m_s2: Annotated[Number, Field(ge=0.1, le=100)] | None = None
    """Of a base, braking included. Default: 1."""
    turn_acceleration_deg_s2: Annotated[Number, Field(ge=10, le=10_000)] | None = None
    """Of a base, braking included. Default: 180."""
    climb_m_s: Positive | None = None
    """The fastest that a `drone` is told to rise or sink. Default: 0.7."""
    ceiling_m: Annotated[Number, Field(ge=1, le=100)] | None = None
    """A `drone` levels off at this height, and is stopped 0.5 m above it. Default: 3; real, 2."""
    workspace_min_m: Triple | None = None
    """A corner of the box that an arm's tool point, in its base frame, or an aircraft stays in."""
    workspace_max_m: Triple | None = None
    """The opposite corner."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.hold_after_s and self.stop_after_s and self.stop_after_s < self.hold_after_s:
            raise ValueError("stop_after_s must not be less than hold_after_s")
        for low, high in ("joint_min_deg", "joint_max_deg"), ("workspace_min_m", "workspace_max_m"):
            pairs = zip(getattr(self, low) or (), getattr(self, high) or (), strict=False)
            if any(least >= most for least, most in pairs):
                raise ValueError(f"each value of {low} must be less than that of {high}")
        return self

    def tightened(self, other: Limits) -> Limits:
        """Both sets at once: wherever both give a key, the stricter value."""
        values = self.model_dump(exclude_none=True)
        for key, theirs in other.model_dump(exclude_none=True).items():
            ours = values.get(key, theirs)
            pick: Callable[[Any, Any], Any] = max if "_min_" in key else min
            is_list = isinstance(ours, tuple)
            if is_list and len(ours) != len(theirs):
                raise InputError(
                    f"{key}: the rig gives {len(ours)} values, the scenario {len(theirs)}"
                )
            values[key] = (
                tuple(map(pick, ours, theirs, strict=True)) if is_list else pick(ours, theirs)
            )
        return self.model_copy(update=values)

    def for_kind(self, kind: str) -> dict[str, Any]:
        """The keys that are set, over the defaults of this kind of device."""
        return DEFAULTS.get(kind, {}) | self.model_dump(exclude_none=True)

    @property
    def joint_acceleration_rad_s2(self) -> float:
        return self.acceleration_rad_s2 or DEFAULTS["arm"]["acceleration_rad_s2"]

    def in_workspace(self, position_m: Sequence[float]) -> bool:
        low = self.workspace_min_m or (-math.inf,) * 3
        high = self.workspace_max_m or (math.inf,) * 3
        x, y, z = position_m
        return low[0] <= x <= high[0] and low[1] <= y <= high[1] and low[2] <= z <= high[2]

    def ages_s(self, rate_hz: float, latency_s: float) -> tuple[float, float]:
        """The ages at which a sensor with this timing causes a hold, and a stop."""
        hold_s = self.hold_after_s or latency_s + 2 / rate_hz + 0.1
        stop_s = self.stop_after_s or hold_s + 1.5
        return min(hold_s, stop_s), stop_s
