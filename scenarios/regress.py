"""The `regress` section: how a run is held against its recorded reference."""

from typing import Annotated, Literal

from pydantic import Field

from ..core.settings import Flag, NonNegative, Section

type Check = Literal["replay", "trajectory", "metrics"]


class Tolerance(Section):
    """A difference may be as large as the sum of the three terms. One left out is 0."""

    abs: NonNegative = 0.0
    """In the signal's unit; for a rotation, in degrees."""
    rel: NonNegative = 0.0
    """A share of the reference's value. Rotations have none."""
    travel: NonNegative = 0.0
    """A share of how far the reference moves within the mission state."""
    ignore: Flag = False
    """Leaves the signal out, even if it is missing or NaN."""


class RegressSection(Section):
    checks: tuple[Check, ...] = ("replay", "trajectory", "metrics")
    """What is compared beside the order of states, the ending and the requirements."""
    ending: Literal["finished", "gave_up", "timeout", "safety_stop"] = "finished"
    """How the run must end. Change it for a scenario that provokes a stop."""
    slack_s: Annotated[NonNegative, Field(le=2)] = 0.06
    """How early or late a sample may be, counted from the start of its mission state."""
    tolerances: dict[str, Tolerance] = Field(default_factory=dict)
    """By signal name, in place of the default. `*` stands for any text; the last match holds."""
