"""Short stretches of logs, over which the twin predicts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...scenarios.fitting import Errors, Log, Predictor
from ...scenarios.schema import Scenario


@dataclass(frozen=True)
class Windows:
    starts_s: Sequence[tuple[Predictor, Sequence[float]]]

    def __len__(self) -> int:
        return sum(len(starts) for _, starts in self.starts_s)

    def picked(self, keep: Callable[[int], bool]) -> Windows:
        numbers = iter(range(len(self)))
        return Windows([(p, [s for s in each if keep(next(numbers))]) for p, each in self.starts_s])

    def at_most(self, count: int) -> Windows:
        kept = set(np.linspace(0, len(self) - 1, count).round().astype(int).tolist())
        return self.picked(kept.__contains__)

    def errors(self, scenario: Scenario, horizon_s: float) -> Errors:
        parts = [p.errors(scenario, starts, horizon_s) for p, starts in self.starts_s if starts]
        shared = [name for name in parts[0] if all(name in each for each in parts)]
        return {name: np.concatenate([each[name] for each in parts]) for name in shared}


def window_starts_s(predictor: Predictor, log: Log, horizon_s: float) -> list[float]:
    """Of windows that do not overlap, and that span no gap in the log."""
    gaps = [
        (each.times_s[row], each.times_s[row + 1])
        for each in log.channels.values()
        for row in np.flatnonzero(np.diff(each.times_s) > 0.3)
    ]
    (start_s, last_s), starts = log.span_s, []
    while (end_s := start_s + horizon_s) + 0.3 <= last_s:
        broken = any(low < end_s and high > start_s - 0.5 for low, high in gaps)
        if not broken and predictor.can_start(start_s, horizon_s):
            starts.append(start_s)
            start_s = end_s
        else:
            start_s += 0.25
    return starts


def rms(errors: Array) -> float:
    return math.sqrt(np.square(errors).sum(axis=-1).mean())
