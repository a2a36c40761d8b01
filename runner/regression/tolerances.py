"""How far each signal may stray: the scenario's word, or else a default by source and unit.

A closed loop through a camera magnifies the last bit of a float into millimetres while the robot
moves, and then converges on the same place. So the defaults are wide in states where perception
runs. That hides a small change of gain, which the replay check catches, having no loop.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ...scenarios.regress import RegressSection, Tolerance
from .trajectory import ROTATION

REPLAY = "replay/"  # Before a name, it addresses the replay check.

# Far above rounding, since an iterative solver in a controller may stop a step earlier or later.
_REPLAYED_COMMAND_SPAN, _REPLAYED_SIGNAL_SPAN, _ROUNDING = 0.001, 0.01, 1e-5
_SPAN, _SIZE = 0.05, 0.01  # Where the unit says nothing: shares of the span and of the value.
_METRICS = {"m": 0.0003, "mm": 0.3, "rad": math.radians(0.2), "deg": 0.2, "s": 0.75, "n": 10.0}
_METRIC_SHARE = 0.25
_TIMING = Tolerance(abs=0.015, rel=0.1)


@dataclass(frozen=True, kw_only=True)
class _Room:
    """The defaults for one kind of state."""

    duration: Tolerance
    angle_deg: float
    turn_rate_deg_s: float
    place_travel: float
    rate_travel: float
    estimate_travel: float
    length_mm: float = 2.0
    speed_mm_s: float = 10.0


_BLIND = _Room(
    duration=Tolerance(abs=0.1, rel=0.02),
    angle_deg=0.5,
    turn_rate_deg_s=3.0,
    place_travel=0.01,
    rate_travel=0.05,
    estimate_travel=0.1,
)
_SEEING = _Room(
    duration=Tolerance(abs=0.75, rel=0.25),
    angle_deg=4.0,  # A camera sees tilt poorly from afar, and so steers it loosely.
    turn_rate_deg_s=15.0,
    place_travel=0.2,
    rate_travel=0.5,
    estimate_travel=1.0,  # One frame's estimate may be far off, and the motion hardly show it.
)


@dataclass(frozen=True)
class Tolerances:
    stated: Mapping[str, Tolerance]
    slack_s: float
    default: Callable[[str, float, bool], Tolerance]

    @classmethod
    def closed_loop(cls, section: RegressSection) -> Tolerances:
        return cls(section.tolerances, section.slack_s, _closed_loop)

    @classmethod
    def replayed(cls, section: RegressSection) -> Tolerances:
        """Room given to the closed loop's noise does not blunt the replay check."""
        stated = {
            pattern.removeprefix(REPLAY): tolerance
            for pattern, tolerance in section.tolerances.items()
            if pattern.startswith(REPLAY) or tolerance.ignore
        }
        return cls(stated, 0.0, _replayed)

    def of(self, name: str, span: float = 0.0, perceiving: bool = False) -> Tolerance:
        """`span` is how far the signal moves in the whole of the reference."""
        for pattern, tolerance in reversed(list(self.stated.items())):
            if matches(name, pattern):
                return tolerance
        return self.default(name, span, perceiving)


def matches(name: str, pattern: str) -> bool:
    # Atomic groups, so that many stars cost no backtracking.
    first, *rest = map(re.escape, pattern.split("*"))
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.fullmatch(first + middle + (f".*{rest[-1]}" if rest else ""), name) is not None


def _replayed(name: str, span: float, perceiving: bool) -> Tolerance:
    share = _REPLAYED_SIGNAL_SPAN if name.startswith("signal/") else _REPLAYED_COMMAND_SPAN
    return Tolerance(abs=_ROUNDING + share * span, rel=_ROUNDING)


def _closed_loop(name: str, span: float, perceiving: bool) -> Tolerance:
    source, room = name.partition("/")[0], _SEEING if perceiving else _BLIND
    if source == "state":
        return room.duration
    if source == "metric":
        return Tolerance(abs=_METRICS.get(_unit(name, _METRICS), 0.0), rel=_METRIC_SHARE)
    if source == "timing":
        return _TIMING
    if source == "signal":
        return Tolerance(abs=_ROUNDING + _SPAN * span, rel=_SIZE, travel=room.estimate_travel)
    places = _in_each_unit(room.length_mm, room.angle_deg, "") | {ROTATION: room.angle_deg}
    rates = _in_each_unit(room.speed_mm_s, room.turn_rate_deg_s, "_s")
    if unit := _unit(name, rates):
        return Tolerance(abs=rates[unit], travel=room.rate_travel)
    if unit := _unit(name, places):
        return Tolerance(abs=places[unit], travel=room.place_travel)
    return Tolerance(abs=_ROUNDING + _SPAN * span, rel=_SIZE, travel=room.place_travel)


def _in_each_unit(mm: float, deg: float, per: str) -> dict[str, float]:
    return {f"mm{per}": mm, f"m{per}": mm / 1e3, f"deg{per}": deg, f"rad{per}": math.radians(deg)}


def _unit(name: str, units: Iterable[str]) -> str:
    return next((unit for unit in units if name.endswith((f"_{unit}", f"/{unit}"))), "")
