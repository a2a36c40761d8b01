"""The statistics of pass rates and metrics."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from .plan import Record

_Z_95 = NormalDist().inv_cdf(0.975)


class Spread(Record):
    """Over the runs that measured the metric. True counts as 1."""

    count: int
    mean: float | None = None
    p50: float | None = None
    p95: float | None = None
    min: float | None = None
    max: float | None = None
    sum: float | None = None


def spread(values: Sequence[float]) -> Spread:
    if not (count := len(values)):
        return Spread(count=0)
    total = math.fsum(values)
    low, p50, p95, high = np.percentile(values, [0, 50, 95, 100]).tolist()
    return Spread(count=count, mean=total / count, p50=p50, p95=p95, min=low, max=high, sum=total)


def wilson_interval(passed: int, runs: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest when all runs pass or none does."""
    if not runs:
        return 0.0, 1.0
    center = passed + _Z_95**2 / 2
    half = _Z_95 * math.sqrt(passed * (runs - passed) / runs + _Z_95**2 / 4)
    low, high = ((center + sign * half) / (runs + _Z_95**2) for sign in (-1, 1))
    return low if passed else 0.0, high if passed < runs else 1.0


def mcnemar_p(gained: int, lost: int) -> float:
    """The exact chance of so uneven a split of the seeds on which two equal variants disagree."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(gained, lost), gained + lost, 0.5)))
