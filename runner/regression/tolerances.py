"""How far each signal may stray: the scenario's word, or else a default by source and unit.

A closed loop through a camera magnifies the last bit of a float into millimetres while the robot
moves, and then converges on the same place. So the defaults are wide in states where perception
runs. That hides a small change of gain, which the replay check catches, having no loop.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...scenarios.regress import RegressSection, Tolerance
from .trajectory import ROTATION

REPLAY = "replay/"  # Before a name, it addresses the replay check.
REPLAYED = Tolerance(abs=1e-5, rel=1e-5)

_SEEING_DURATION, _BLIND_DURATION = Tolerance(abs=0.5, rel=0.25), Tolerance(abs=0.1, rel=0.02)
_SEEING_TRAVEL, _BLIND_TRAVEL = 0.1, 0.01
_RATE_FACTOR = 5  # Noise that barely moves a position still shakes its velocity.
_ESTIMATE_FACTOR = 10  # One frame's estimate may be far off, and the motion hardly show it.
_OF_PEAK = 0.05  # For a unit that is not listed, as a share of the signal's largest size.
_PLACES = {"m": 0.002, "mm": 2.0, "rad": math.radians(0.5), "deg": 0.5, ROTATION: 0.5}
_RATES = {"m_s": 0.01, "mm_s": 10.0, "rad_s": math.radians(3), "deg_s": 3.0}
_METRICS = {"m": 0.0003, "mm": 0.3, "rad": math.radians(0.2), "deg": 0.2, "s": 0.4, "n": 10.0}
_METRIC_SHARE = 0.25


@dataclass(frozen=True)
class Tolerances:
    stated: Mapping[str, Tolerance]
    slack_s: float
    default: Tolerance | None = None  # For every signal, in place of those by unit.

    @classmethod
    def closed_loop(cls, section: RegressSection) -> "Tolerances":
        return cls(section.tolerances, section.slack_s)

    @classmethod
    def replayed(cls, section: RegressSection) -> "Tolerances":
        """Room given to the closed loop's noise does not blunt the replay check."""
        stated = {
            pattern.removeprefix(REPLAY): tolerance
            for pattern, tolerance in section.tolerances.items()
            if pattern.startswith(REPLAY) or tolerance.ignore
        }
        return cls(stated, 0.0, REPLAYED)

    def of(self, name: str, peak: float = 0.0, perceiving: bool = False) -> Tolerance:
        """`peak` is the largest size that the signal has in the reference."""
        for pattern, tolerance in reversed(list(self.stated.items())):
            if matches(name, pattern):
                return tolerance
        return self.default or _default(name, peak, perceiving)


def matches(name: str, pattern: str) -> bool:
    # Atomic groups, so that many stars cost no backtracking.
    first, *rest = map(re.escape, pattern.split("*"))
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.fullmatch(first + middle + (f".*{rest[-1]}" if rest else ""), name) is not None


def _default(name: str, peak: float, perceiving: bool) -> Tolerance:
    source = name.partition("/")[0]
    if source == "state":
        return _SEEING_DURATION if perceiving else _BLIND_DURATION
    if source == "metric":
        return Tolerance(abs=_METRICS.get(_unit(name, _METRICS), 0.0), rel=_METRIC_SHARE)
    travel = _SEEING_TRAVEL if perceiving else _BLIND_TRAVEL
    if source == "signal":
        return Tolerance(abs=_OF_PEAK * peak, travel=_ESTIMATE_FACTOR * travel)
    if unit := _unit(name, _RATES):
        return Tolerance(abs=_RATES[unit], travel=_RATE_FACTOR * travel)
    if unit := _unit(name, _PLACES):
        return Tolerance(abs=_PLACES[unit], travel=travel)
    return Tolerance(abs=_OF_PEAK * peak, travel=travel)


def _unit(name: str, units: Iterable[str]) -> str:
    return next((unit for unit in units if name.endswith((f"_{unit}", f"/{unit}"))), "")
