"""The limits that a scenario or a rig file sets on one device. Light to import."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...core.errors import InputError
from ...core.settings import Number, Positive, Section, Triple

Age = Annotated[Positive, Field(le=60)]


class Limits(Section):
    """What the guard enforces on one device. A key that is left out takes its default."""

    hold_after_s: Age | None = None
    """Readings older than this hold the robot. Default: the latency, two periods and 0.1 s."""
    stop_after_s: Age | None = None
    """Readings older than this stop it for good. Default: 1.5 s more than `hold_after_s`."""
    speed_scale: Annotated[Positive, Field(le=1)] | None = None
    """The share of the data sheet's speeds. Default: 1, but 0.1 for a real arm."""
    acceleration_rad_s2: Annotated[Positive, Field(le=1000)] | None = None
    """Of any joint, braking included. Default: 12."""
    joint_min_deg: tuple[Number, ...] | None = None
    """Narrows the data sheet's joint ranges."""
    joint_max_deg: tuple[Number, ...] | None = None
    """Their other ends."""
    tilt_deg: Annotated[Positive, Field(le=60)] | None = None
    """The most that an aircraft is told to tilt. Default: 30."""
    speed_m_s: Positive | None = None
    """An aircraft that flies faster than this is stopped. Default: 3."""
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

    def tightened(self, other: "Limits") -> "Limits":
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
            values[key] = tuple(map(pick, ours, theirs)) if is_list else pick(ours, theirs)
        return self.model_copy(update=values)

    @property
    def joint_acceleration_rad_s2(self) -> float:
        return self.acceleration_rad_s2 or 12.0

    @property
    def most_tilt_deg(self) -> float:
        return self.tilt_deg or 30.0

    @property
    def top_speed_m_s(self) -> float:
        return self.speed_m_s or 3.0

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
