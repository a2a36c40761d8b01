"""Compares two trajectories state by state, so that an early delay does not spoil all the rest."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...scenarios.regress import Tolerance
from ..recording.reader import Series
from . import tube
from .tolerances import Tolerances
from .trajectory import ROTATION, Phase, Trajectory

_SILENCE_NS = to_ns(0.5)  # A signal with no sample this near to one of the reference's has stopped.


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Where one signal first leaves its tolerance. Times are the reference's."""

    signal: str
    time_s: float
    state: str
    expected: Any
    actual: Any
    distance: float | None = None
    allowed: float | None = None
    replayed: bool = False  # Found by feeding the reference's inputs to the controller.

    def describe(self, names: tuple[str, str] = ("reference", "run")) -> str:
        check = ", on the reference's inputs" if self.replayed else ""
        values = f"{names[0]} {shown(self.expected)}, {names[1]} {shown(self.actual)}"
        text = f"{self.signal} at {self.time_s:.3f} s in {self.state}{check}: {values}"
        if self.distance is None:
            return text
        unit = " deg" if self.signal.endswith(ROTATION) else ""
        return f"{text}; off by {self.distance:.3g}{unit}, {self.allowed:.3g}{unit} allowed"


@dataclass(frozen=True, kw_only=True)
class Gap:
    """The worst of one signal in one state."""

    signal: str
    distance: float
    share: float  # Of the tolerance; above 1 fails.


@dataclass(frozen=True, kw_only=True)
class PhasePair:
    expected: Phase
    actual: Phase
    gaps: list[Gap] = field(default_factory=list)  # Worst first.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    differences: list[Difference]  # Earliest first.
    pairs: list[PhasePair]
    metric_gaps: list[Gap]

    @property
    def worst(self) -> Gap | None:
        gaps = itertools.chain(self.metric_gaps, *(pair.gaps for pair in self.pairs))
        return max(gaps, key=lambda gap: gap.share, default=None)


def compare_trajectories(
    expected: Trajectory,
    actual: Trajectory,
    tolerances: Tolerances,
    checks: Collection[str] = ("trajectory", "metrics"),
) -> Comparison:
    """The order of states, the ending and finiteness are compared whatever the checks are."""
    pairs = align(expected.phases, actual.phases)
    metric_gaps: list[Gap] = []
    found = [*_not_finite(actual, tolerances), *_course(expected, actual)]
    if "trajectory" in checks:
        found += _durations(pairs, tolerances)
        for name, series in expected.signals.items():
            found += _signal(name, series, expected, actual, pairs, tolerances)
    if "metrics" in checks:
        found += _metrics(expected, actual, tolerances, metric_gaps)
    for pair in pairs:
        pair.gaps.sort(key=lambda gap: -gap.share)
    found.sort(key=lambda each: each.time_s)
    return Comparison(differences=found, pairs=pairs, metric_gaps=metric_gaps)


def align(expected: Sequence[Phase], actual: Sequence[Phase]) -> list[PhasePair]:
    """Pairs the states with which both runs begin, and those with which both end."""
    head = _same_start(expected, actual)
    tail = _same_start(expected[head:][::-1], actual[head:][::-1])
    indices = [*range(head), *range(-tail, 0)]
    return [PhasePair(expected=expected[index], actual=actual[index]) for index in indices]


def _same_start(first: Sequence[Phase], second: Sequence[Phase]) -> int:
    same = (a.state == b.state for a, b in zip(first, second, strict=False))
    return sum(itertools.takewhile(bool, same))


def located(trajectory: Trajectory, time_ns: int, signal: str, **values: Any) -> Difference:
    state = next((p.state for p in trajectory.phases[::-1] if p.start_ns <= time_ns), "no state")
    return Difference(signal=signal, time_s=round(to_s(time_ns), 6), state=state, **values)


def _end_ns(trajectory: Trajectory) -> int:
    return trajectory.phases[-1].end_ns if trajectory.phases else 0


def _not_finite(actual: Trajectory, tolerances: Tolerances) -> Iterator[Difference]:
    for name, series in actual.signals.items():
        bad = np.flatnonzero(~np.isfinite(series.values).all(axis=1))
        if bad.size and not tolerances.of(name).ignore:
            value, time_ns = _plain(series.values[bad[0]]), int(series.time_ns[bad[0]])
            yield located(actual, time_ns, name, expected="finite", actual=value)


def _course(expected: Trajectory, actual: Trajectory) -> Iterator[Difference]:
    same = _same_start(expected.phases, actual.phases)
    if same < max(len(expected.phases), len(actual.phases)):
        wanted, got = (
            each.phases[same].state if same < len(each.phases) else "the end of the run"
            for each in (expected, actual)
        )
        time_ns = min(each.phases[same - 1].end_ns for each in (expected, actual)) if same else 0
        yield located(expected, time_ns, "state", expected=wanted, actual=got)
    if expected.ending != actual.ending:
        time_ns = min(_end_ns(expected), _end_ns(actual))
        yield located(expected, time_ns, "ending", expected=expected.ending, actual=actual.ending)


def _durations(pairs: Sequence[PhasePair], tolerances: Tolerances) -> Iterator[Difference]:
    for pair in pairs:
        phase = pair.expected
        name = f"state/{phase.state}/duration_s"
        wanted, got = to_s(phase.duration_ns), to_s(pair.actual.duration_ns)
        time_s = to_s(phase.start_ns) + min(wanted, got)
        tolerance = tolerances.of(name, perceiving=phase.perceiving)
        yield from _number(name, wanted, got, tolerance, pair.gaps, time_s, phase.state)


def _metrics(
    expected: Trajectory, actual: Trajectory, tolerances: Tolerances, gaps: list[Gap]
) -> Iterator[Difference]:
    end = located(expected, _end_ns(expected), "", expected=None, actual=None)
    figures = [(f"metric/{k}", each, actual.metrics.get(k)) for k, each in expected.metrics.items()]
    timed = [k for k in expected.timing if k in actual.timing]  # Not every run can show a lag.
    figures += [(f"timing/{k}", expected.timing[k], actual.timing[k]) for k in timed]
    for name, wanted, got in figures:
        yield from _number(name, wanted, got, tolerances.of(name), gaps, end.time_s, end.state)


def _number(
    name: str,
    wanted: float | None,
    got: float | None,
    tolerance: Tolerance,
    gaps: list[Gap],
    time_s: float,
    state: str,
) -> Iterator[Difference]:
    if tolerance.ignore or wanted == got:
        return
    distance = allowed = None
    if wanted is not None and got is not None and not isinstance(wanted, bool):
        distance, allowed = abs(got - wanted), tolerance.abs + tolerance.rel * abs(wanted)
        share = distance / allowed if allowed else math.inf
        gaps.append(Gap(signal=name, distance=distance, share=share))
        if share <= 1:
            return
    yield Difference(
        signal=name,
        time_s=round(time_s, 6),
        state=state,
        expected=wanted,
        actual=got,
        distance=distance,
        allowed=allowed,
    )


def _signal(
    name: str,
    series: Series,
    expected: Trajectory,
    actual: Trajectory,
    pairs: Sequence[PhasePair],
    tolerances: Tolerances,
) -> Iterator[Difference]:
    """Yields the first difference, if there is one, and notes each state's gap in its pair."""
    finite = np.isfinite(series.values).all(axis=1)
    times_ns, values = series.time_ns[finite], series.values[finite]
    if tolerances.of(name).ignore or not len(values):
        return
    rotation = name.endswith(ROTATION)
    span = tube.travel(values, rotation=rotation)
    blind, seeing = (tolerances.of(name, span, perceiving) for perceiving in (False, True))
    other = actual.signals.get(name)
    if other is None or other.values.shape[1] != values.shape[1]:
        got = "no such signal" if other is None else _plain(other.values[0])
        yield located(expected, int(times_ns[0]), name, expected=_plain(values[0]), actual=got)
        return
    slack_ns, reported = to_ns(tolerances.slack_s), False
    for pair in pairs:
        start_ns, shift_ns = pair.expected.start_ns, pair.actual.start_ns - pair.expected.start_ns
        both_ns = min(pair.expected.duration_ns, pair.actual.duration_ns)
        ends = (start_ns, start_ns + both_ns, pair.expected.end_ns)
        first, stop, end = np.searchsorted(times_ns, ends)
        if first == stop:
            continue
        wanted, at_ns = values[first:stop], times_ns[first:stop] + shift_ns
        # With the sample before, since a state may begin with a step.
        moved = tube.travel(values[max(first - 1, 0) : end], rotation=rotation)
        size = tube.sizes(wanted) * (not rotation)
        tolerance = seeing if pair.expected.perceiving else blind
        allowed = tolerance.abs + tolerance.rel * size + tolerance.travel * moved
        with np.errstate(all="ignore"):  # What is not finite has been reported as such.
            distance = tube.distance_to_tube(wanted, at_ns, other, slack_ns, rotation=rotation)
            distance[~np.isfinite(distance)] = 0.0
            share = np.where(distance > 0, distance / allowed, 0.0)
        pair.gaps.append(Gap(signal=name, distance=float(distance.max()), share=float(share.max())))
        near = tube.nearest(other.time_ns, at_ns)
        silent = np.abs(other.time_ns[near] - at_ns) > _SILENCE_NS + slack_ns
        bad = np.flatnonzero(silent | (share > 1))
        if bad.size and not reported:
            reported, row = True, bad[0]
            outcome: dict[str, Any] = {"actual": "no sample"}
            if not silent[row]:
                outcome = {
                    "actual": _plain(other.values[near[row]]),
                    "distance": float(distance[row]),
                    "allowed": float(allowed[row]),
                }
            time_ns = int(times_ns[first + row])
            yield located(expected, time_ns, name, expected=_plain(wanted[row]), **outcome)


def _plain(row: Array) -> Any:
    return row.item() if row.size == 1 else row.tolist()


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = [*map(shown, value[:12]), *["..."] * (len(value) > 12)]
        return f"[{', '.join(items)}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
