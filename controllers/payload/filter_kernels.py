"""The arithmetic of a bank of Kalman filters and their control laws. Compiled."""

import math
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from ...core.compiled import compiled, inlined
from ..smoothing import DERIVATIVES, Plane
from .hover_model import MEASURED, STATES

Seen = tuple[complex, complex, complex, complex]  # In the order of `MEASURED`.

LEVELS = 4  # Of stiffness.
HISTORY = 256  # Commands, which covers a second at the highest rate.
LEAP = 4  # The steps between two measurements, at the highest rate.
FILTER = np.dtype(
    [
        ("A", float, (STATES, STATES)),
        ("B", float, STATES),
        ("leap_A", float, (STATES, STATES)),  # The same for `LEAP` steps at once.
        ("leap_B", float, (STATES, LEAP)),
        ("gain", float, (STATES, len(MEASURED))),
        ("whitener", float, (len(MEASURED), len(MEASURED))),
        ("log_spread", float),
        ("law", float, (LEVELS, STATES + DERIVATIVES)),
        ("uplink", np.int64),  # The steps that a command takes to reach the plant.
        ("state", complex, STATES),
        ("score", float),
        ("ahead", complex, STATES),  # What the commands already sent will make of `state`.
        ("ahead_step", np.int64),  # Up to which they are counted; -1 after a correction.
    ]
)
# The `pilot` array: the level in use, the step since which it has had room, the last commanded.
LEVEL, CALM_FROM, COMMANDED = range(3)
_MEASURED = tuple(MEASURED)
_NEGLIGIBLE = math.log(1e-4)  # A score this far below the best one has no say.
_CALM_S = 0.5
_LONG_LOOP_S = 0.09  # With more delay than this, the stiffest law has no margin for jitter.


@inlined
def _scaled(factor: float, value: complex) -> complex:
    """Numba would make the factor complex first, and multiply four times."""
    return complex(factor * value.real, factor * value.imag)


@inlined
def _repeat_until(sent: Plane, pilot: np.ndarray, step: int) -> None:
    """The plant keeps its last command through the steps that got none."""
    if step > pilot[COMMANDED]:
        last = sent[pilot[COMMANDED] % HISTORY]
        for skipped in range(max(pilot[COMMANDED], step - HISTORY) + 1, step + 1):
            sent[skipped % HISTORY] = last
        pilot[COMMANDED] = step


@inlined
def _advance(entry: Any, state: Plane, sent: Plane, start: int, end: int) -> None:
    """Moves a state on by the commands of the steps from `start` up to `end`."""
    while start < end:
        before, leaps = to_fixed_tuple(state, STATES), end - start >= LEAP
        A = entry.leap_A if leaps else entry.A
        for row in range(STATES):
            total = 0j if leaps else _scaled(entry.B[row], sent[start % HISTORY])
            for step in range(LEAP if leaps else 0):
                total += _scaled(entry.leap_B[row, step], sent[(start + step) % HISTORY])
            for column in range(STATES):
                total += _scaled(A[row, column], before[column])
            state[row] = total
        start += LEAP if leaps else 1


@compiled
def correct(
    filters: np.ndarray,
    sent: Plane,
    pilot: np.ndarray,
    start: int,
    end: int,
    seen: Seen,
    keep: float,
) -> None:
    """Brings each filter to a measurement's step, corrects it, and adds to its fading score."""
    _repeat_until(sent, pilot, end)
    start = max(start, end - HISTORY // 2)
    misses = np.empty(4, np.complex128)
    for entry in filters:
        entry.ahead_step = -1
        _advance(entry, entry.state, sent, start - entry.uplink, end - entry.uplink)
        for row in range(4):
            misses[row] = seen[row] - entry.state[_MEASURED[row]]
        surprise = 0.0
        for row in range(4):
            white = 0j
            for column in range(row + 1):
                white += _scaled(entry.whitener[row, column], misses[column])
            surprise += white.real**2 + white.imag**2
        # A heavy-tailed likelihood, so that one wild reading or a shove does not decide the model.
        entry.score = keep * entry.score - 14 * math.log1p(surprise / 20) - entry.log_spread
        for row in range(STATES):
            total = entry.state[row]
            for column in range(4):
                total += _scaled(entry.gain[row, column], misses[column])
            entry.state[row] = total


@compiled
def steer(
    filters: np.ndarray,
    sent: Plane,
    pilot: np.ndarray,
    measured: int,
    now: int,
    path: Plane,
    most_lean: float,
    step_s: float,
) -> complex:
    """Sends the lean of the stiffest law that has room for it. The bank's centre comes first."""
    _repeat_until(sent, pilot, now)
    measured = max(measured, now - HISTORY // 2)
    leans = _leans(filters, sent, measured, now, path)
    stiffest = int((now - measured + filters[0].uplink) * step_s > _LONG_LOOP_S)
    level = pilot[LEVEL]
    if level <= stiffest or abs(leans[level - 1]) > 0.7 * most_lean:
        pilot[CALM_FROM] = now
    if (now - pilot[CALM_FROM]) * step_s > _CALM_S:
        level, pilot[CALM_FROM] = level - 1, now
    while level + 1 < LEVELS and (abs(leans[level]) > most_lean or level < stiffest):
        level += 1
    lean: complex = leans[level] / max(1.0, abs(leans[level]) / most_lean)
    pilot[LEVEL], sent[now % HISTORY] = level, lean
    return lean


@inlined
def _leans(filters: np.ndarray, sent: Plane, measured: int, now: int, path: Plane) -> Plane:
    """The command at each level, weighted over the filters.

    Each law acts on the state that the commands already sent will have led to.
    """
    best, total = -math.inf, 0.0
    for entry in filters:
        best = max(best, entry.score)
    sums = np.zeros(LEVELS, np.complex128)
    for entry in filters:
        if entry.score - best < _NEGLIGIBLE:
            continue
        weight, ahead, start = math.exp(entry.score - best), entry.ahead, entry.ahead_step
        total += weight
        if start < 0:
            start = measured - entry.uplink
            for row in range(STATES):
                ahead[row] = entry.state[row]
        _advance(entry, ahead, sent, start, now)
        entry.ahead_step = now
        for level in range(LEVELS):
            lean = 0j
            for row in range(STATES):
                lean += _scaled(entry.law[level, row], ahead[row])
            for order in range(DERIVATIVES):
                lean += _scaled(entry.law[level, STATES + order], path[order])
            sums[level] += _scaled(weight, lean)
    for level in range(LEVELS):
        sums[level] = _scaled(1 / total, sums[level])
    return sums
