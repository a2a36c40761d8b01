"""Judges a run's metrics against its requirements, and holds the result."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ..core.errors import DeviceError, InputError
from ..scenarios.schema import Requirement
from ..scenarios.task import Metrics

VERSION = 1


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Verdict(_Result):
    """One requirement, judged."""

    min: float | None = None
    max: float | None = None
    equals: bool | float | None = None
    value: bool | int | float | None
    status: Literal["passed", "failed", "not measurable"]
    passed: bool | None
    margin: float | None = None  # To the nearer bound, in the metric's unit; negative outside.
    relative_margin: float | None = None  # The same, as a share of the larger bound's size.

    @property
    def wanted(self) -> str:
        bounds = (("=", self.equals), (">=", self.min), ("<=", self.max))
        return " and ".join(f"{sign} {shown(bound)}" for sign, bound in bounds if bound is not None)


class StateEntry(_Result):
    state: str
    at_s: float


class Summary(_Result):
    """What `summary.json` holds. A rig may add keys of its own."""

    model_config = ConfigDict(extra="allow")

    version: Literal[1] = 1
    scenario: str
    task: str
    seed: int
    passed: bool | None  # None if nothing failed but something could not be measured.
    ending: str  # The kind of the episode's `Ending`.
    reason: str  # Why it ended so; empty if it finished.
    failure: str | None  # Why it did not pass, in one line.
    metrics: Metrics
    requirements: dict[str, Verdict]
    states: list[StateEntry]
    sim_time_s: float
    wall_time_s: float
    overrides: list[str]
    drawn: dict[str, int | float]
    versions: dict[str, str]
    models: dict[str, str]  # SHA-256 by file name.
    folder: Path | None

    @property
    def exit_status(self) -> int:
        if self.ending == "safety_stop":
            return DeviceError.exit_status
        return 1 if self.passed is False else 0

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: is not UTF-8 text") from None
        except ValidationError as error:
            first = error.errors()[0]
        if first["loc"] == ("version",):
            cause = f"version {first['input']} is not the one that this Twinyard reads ({VERSION})"
            raise InputError(f"{path}: {cause}; upgrade Twinyard")
        where = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{path}: is not a run's summary: {where}{first['msg']}")


def plain_metrics(metrics: Mapping[str, Any]) -> Metrics:
    """As JSON holds them: NumPy scalars become Python's, and NaN or infinity becomes None."""
    values = {name: v.item() if hasattr(v, "item") else v for name, v in metrics.items()}
    return {name: v if v is not None and math.isfinite(v) else None for name, v in values.items()}


def judge(requirement: Requirement, value: float | None, *, measurable: bool = True) -> Verdict:
    """A value of None, which the mission never produced, fails."""
    bounds = requirement.model_dump()
    if not measurable:
        return Verdict(**bounds, value=None, status="not measurable", passed=None)
    if value is None or not math.isfinite(value):
        return Verdict(**bounds, value=None, status="failed", passed=False)
    low, high, equals = requirement.min, requirement.max, requirement.equals
    if equals is not None:
        low = high = equals
    margin = min(
        math.inf if low is None else value - low, math.inf if high is None else high - value
    )
    passed = margin >= 0
    if not isinstance(equals, bool):
        scale = max(abs(low or 0), abs(high or 0)) or 1.0
        bounds |= {"margin": margin, "relative_margin": margin / scale}
    return Verdict(**bounds, value=value, status="passed" if passed else "failed", passed=passed)


def failure_of(ending: str, reason: str, verdicts: Mapping[str, Verdict]) -> str | None:
    """Why a run failed: how it ended if it did not finish, or else the requirements it missed."""
    if ending != "finished":
        return f"{ending}: {reason}" if reason else ending
    missed = [
        f"{name} is {'missing' if each.value is None else shown(each.value)}, needs {each.wanted}"
        for name, each in verdicts.items()
        if each.passed is False
    ]
    return "; ".join(missed) or None


def shown(value: float | None) -> str:
    if value is None:
        return "-"
    return str(value).lower() if isinstance(value, int) else f"{value:.5g}"
