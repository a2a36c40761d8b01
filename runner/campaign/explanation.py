"""Finds the drawn parameters whose ranges hold most of the failures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from .plan import Record

MAX_SUSPECTS = 5
SIGNIFICANCE = 0.05

type Region = Literal["low", "high", "outer", "middle"]


class Suspect(Record):
    """A part of one parameter's range in which runs fail more often than elsewhere."""

    parameter: str
    region: Region
    condition: str  # Such as `<= 0.08`.
    runs: int  # Of those that meet the condition.
    failed: int
    other_runs: int
    other_failed: int
    p_value: float  # Corrected for every parameter and threshold that was tried.
    significant: bool


def suspects(drawn: Mapping[str, Sequence[float]], failures: Sequence[bool]) -> list[Suspect]:
    """The best first. There are none if every run passed, or if every run failed."""
    failed = np.array(failures, dtype=bool)
    if failed.all() or not failed.any():
        return []
    from scipy.stats import hypergeom

    runs, total = len(failed), int(failed.sum())
    # Only a threshold that lies on a failure can be the best, so that many count as tried.
    tried = len(drawn) * 4 * total
    found: list[tuple[float, Suspect]] = []
    for name, column in drawn.items():
        values = np.array(column, dtype=float)
        splits = [(*_best_split(rank, failed), region) for region, rank in _rankings(values)]
        gain, inside, region = max(splits, key=lambda split: split[0])
        if gain <= 0:
            continue
        count, hits = int(inside.sum()), int(failed[inside].sum())
        p_value = min(1.0, tried * float(hypergeom.sf(hits - 1, runs, total, count)))
        suspect = Suspect(
            parameter=name,
            region=region,
            condition=_condition(region, values[inside], values[~inside]),
            runs=count,
            failed=hits,
            other_runs=runs - count,
            other_failed=total - hits,
            p_value=p_value,
            significant=p_value < SIGNIFICANCE,
        )
        found.append((gain, suspect))
    return [suspect for _, suspect in sorted(found, key=lambda each: -each[0])[:MAX_SUSPECTS]]


def _rankings(values: Array) -> Iterator[tuple[Region, Array]]:
    """Offsets and angles tend to fail at both ends, which no single threshold would show."""
    distance = np.abs(values - (values.min() + values.max()) / 2)
    yield "low", values
    yield "high", -values
    yield "outer", -distance
    yield "middle", distance


def _best_split(rank: Array, failed: NDArray[np.bool_]) -> tuple[float, NDArray[np.bool_]]:
    """The runs ranked up to the threshold that gains most log-likelihood, and that gain."""
    order = np.argsort(rank, kind="stable")
    ranked, runs, total = rank[order], len(rank), int(failed.sum())
    counts, hits = np.arange(1, runs), np.cumsum(failed[order].astype(np.int64))[:-1]
    gains = _fit(hits, counts) + _fit(total - hits, runs - counts) - _fit(total, runs)
    gains[(ranked[:-1] == ranked[1:]) | (hits * runs <= total * counts)] = 0
    best = int(np.argmax(gains))
    return float(gains[best]), rank <= ranked[best]


def _fit(hits: NDArray[np.int64] | int, counts: NDArray[np.int64] | int) -> Array:
    from scipy.special import xlogy

    return np.array(xlogy(hits, hits / counts) + xlogy(counts - hits, 1 - hits / counts))


def _condition(region: Region, inside: Array, others: Array) -> str:
    return {
        "low": f"<= {inside.max():.4g}",
        "high": f">= {inside.min():.4g}",
        "outer": f"outside {others.min():.4g} to {others.max():.4g}",
        "middle": f"from {inside.min():.4g} to {inside.max():.4g}",
    }[region]
