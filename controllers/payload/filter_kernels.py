"""The arithmetic of a bank of Kalman filters and their control laws. Compiled."""

import math

import numpy as np

from ...core.compiled import compiled, inlined
from ..smoothing import DERIVATIVES, Plane
from .hover_model import MEASURED, STATES

Seen = tuple[complex, complex, complex, complex]  # In the order of `MEASURED`.

LEVELS = 4  # Of stiffness.
HISTORY = 256  # Commands, which covers a second at the highest rate.
FILTER = np.dtype(
    [
        ("A", float, (STATES, STATES)),
        ("B", float, STATES),
        ("gain", float, (STATES, len(MEASURED))),
        ("whitener", float, (len(MEASURED), len(MEASURED))),
        ("log_spread", float),
        ("law", float, (LEVELS, STATES + DERIVATIVES)),
        ("uplink", np.int64),  # The steps that a command takes to reach the plant.
        ("state", complex, STATES),
        ("score", float),
    ]
)
_MEASURED = tuple(MEASURED)


@inlined
def _advance(A: np.ndarray, B: np.ndarray, state: Plane, sent: Plane, start: int, end: int) -> None:
    """Moves a state on by the commands of the steps from `start` up to `end`."""
    before = np.empty(STATES, np.complex128)
    for step in range(start, end):
        command = sent[step % HISTORY]
        for row in range(STATES):
            before[row] = state[row]
        for row in range(STATES):
            x, y = B[row] * command.real, B[row] * command.imag
            for column in range(STATES):
                x += A[row, column] * before[column].real
                y += A[row, column] * before[column].imag
            state[row] = complex(x, y)


@compiled
def correct(
    filters: np.ndarray, sent: Plane, start: int, end: int, seen: Seen, keep: float
) -> None:
    """Brings each filter to a measurement's step, corrects it, and adds to its fading score."""
    misses = np.empty(4, np.complex128)
    for entry in filters:
        _advance(entry.A, entry.B, entry.state, sent, start - entry.uplink, end - entry.uplink)
        for row in range(4):
            misses[row] = seen[row] - entry.state[_MEASURED[row]]
        surprise = 0.0
        for row in range(4):
            white = 0j
            for column in range(row + 1):
                white += entry.whitener[row, column] * misses[column]
            surprise += white.real**2 + white.imag**2
        # A heavy-tailed likelihood, so that one wild reading or a shove does not decide the model.
        entry.score = keep * entry.score - 14 * math.log1p(surprise / 20) - entry.log_spread
        for row in range(STATES):
            for column in range(4):
                entry.state[row] += entry.gain[row, column] * misses[column]


@compiled
def leans(
    filters: np.ndarray, sent: Plane, measured: int, now: int, path: Plane
) -> tuple[complex, complex, complex, complex]:
    """The command at each level, weighted over the filters.

    Each law acts on the state that the commands already sent will have led to.
    """
    best = filters["score"].max()
    sums, total = np.zeros(LEVELS, np.complex128), 0.0
    for entry in filters:
        weight = math.exp(entry.score - best)
        if weight < 1e-4:
            continue
        total += weight
        state = entry.state.copy()
        _advance(entry.A, entry.B, state, sent, measured - entry.uplink, now)
        for level in range(LEVELS):
            lean = 0j
            for row in range(STATES):
                lean += entry.law[level, row] * state[row]
            for order in range(DERIVATIVES):
                lean += entry.law[level, STATES + order] * path[order]
            sums[level] += weight * lean
    return sums[0] / total, sums[1] / total, sums[2] / total, sums[3] / total
