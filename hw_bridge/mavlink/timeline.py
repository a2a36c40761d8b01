"""A sender's recent samples, read off at any instant."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from ...core.clock import to_ns
from ...core.level_pose import wrapped

_WIDEST_GAP_NS = to_ns(0.15)  # Across a longer one, a straight line says little.


class Series:
    """One thread may add while another reads."""

    def __init__(self, reach_ns: int, angles: bool = False) -> None:
        """It is extrapolated by at most `reach_ns`. Angles go the short way round."""
        self._reach_ns, self._angles = reach_ns, angles
        self._samples: deque[tuple[int, Sequence[float]]] = deque(maxlen=256)

    @property
    def newest(self) -> Sequence[float] | None:
        return self._samples[-1][1] if self._samples else None

    def add(self, stamp_ns: int, values: Sequence[float]) -> bool:
        """False for a sample that is not finite, or is no newer than the last."""
        if not math.isfinite(sum(values)) or (self._samples and stamp_ns <= self._samples[-1][0]):
            return False
        self._samples.append((stamp_ns, values))
        return True

    def at(self, stamp_ns: int) -> list[float] | None:
        for (late_ns, late), (early_ns, early) in pairwise(reversed(self._samples.copy())):
            if early_ns > stamp_ns:
                continue
            span_ns = late_ns - early_ns
            if span_ns > _WIDEST_GAP_NS or stamp_ns - late_ns > self._reach_ns:
                return None
            share = min((stamp_ns - early_ns) / span_ns, 2.0)  # Farther on, noise would rule.
            steps = [new - old for new, old in zip(late, early, strict=True)]
            if self._angles:
                steps = [wrapped(step) for step in steps]
            values = [old + share * step for old, step in zip(early, steps, strict=True)]
            return [wrapped(each) for each in values] if self._angles else values
        return None
