"""Kalman filters for rival models of the plant, whose commands count by how well each predicts.

This is multiple-model adaptive control. A stiff regulator needs the cable's length to about 2% and
the loop's delay to a period, and nobody measures those. The bank holds the likeliest model so far
and its neighbours, in calm and in gusty air, and moves when a neighbour does better.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.compiled import compiled, inlined
from ..smoothing import DERIVATIVES, Plane
from . import hover_model as hover
from .hover_model import MEASURED, STATES, TELEMETRY_S

Seen = tuple[complex, complex, complex, complex]  # In the order of `MEASURED`.

_LENGTH_STEP, _MASS_STEP = 1.03, 1.2
_WANDERS = (0.02, 1.0)  # Calm air, and gusts.
_LOWEST, _HIGHEST = (-24, -5, 1), (24, 5, 12)
_MEMORY_S = 8.0
_DOUBT = 3.0  # In log-likelihood: a newcomer's handicap, and the lead that moves the bank.
# A stiff law that saturates is unstable, so a large upset is met by a softer one for a while.
_SOFTENINGS = (1.0, 0.25, 0.06, 0.02)
_LEVELS, _CALM_S = len(_SOFTENINGS), 0.5
_HISTORY = 64  # Commands, which covers the longest delay at the highest rate.
_MEASURED = tuple(MEASURED)
_FILTER = np.dtype(
    [
        ("A", float, (STATES, STATES)),
        ("B", float, STATES),
        ("gain", float, (STATES, len(MEASURED))),
        ("whitener", float, (len(MEASURED), len(MEASURED))),
        ("log_spread", float),
        ("law", float, (_LEVELS, STATES + DERIVATIVES)),
        ("since", float, (_LEVELS, _HISTORY)),
        ("delay", np.int64),
        ("state", complex, STATES),
        ("score", float),
    ]
)


class Guess(NamedTuple):
    """In steps from what the controller is told; the delay is in telemetry periods."""

    length: int
    mass: int
    delay: int

    def with_neighbours(self) -> list["Guess"]:
        moves = np.vstack([np.zeros(3, int), np.eye(3, dtype=int), -np.eye(3, dtype=int)])
        return list(
            dict.fromkeys(Guess(*at) for at in (self + moves).clip(_LOWEST, _HIGHEST).tolist())
        )


@lru_cache(maxsize=1024)
def _designed(
    payload_kg: float, cable_m: float, stiffness: float, period_s: float
) -> tuple[hover.Model, list[Array], np.ndarray]:
    model = hover.hover_model(payload_kg, cable_m, period_s)
    filters = np.zeros(len(_WANDERS), _FILTER)
    for entry, wander in zip(filters, _WANDERS, strict=True):
        entry["gain"], innovation = hover.kalman_gain(model, wander)
        entry["whitener"] = np.linalg.inv(np.linalg.cholesky(innovation))
        entry["log_spread"] = np.linalg.slogdet(innovation)[1]
    filters["A"], filters["B"] = model.A, model.B
    return model, [hover.regulator(model, stiffness * share) for share in _SOFTENINGS], filters


class ModelBank:
    def __init__(
        self,
        payload_kg: float,
        cable_m: float,
        stiffness: float,
        period_s: float,
        first: Seen,
        age_s: float,
    ) -> None:
        self._told = (payload_kg, cable_m)
        self._stiffness, self._period_s = stiffness, period_s
        self._keep = 1 - max(period_s, TELEMETRY_S) / _MEMORY_S
        self._sent: Plane = np.full(_HISTORY, first[-1], complex)  # Newest first.
        self._level, self._calm_s = 1, 0.0  # Soft at first, while nothing is known.
        state = np.zeros(STATES, complex)
        state[MEASURED] = first
        self._guesses: list[Guess] = []
        self._filters = np.zeros(0, _FILTER)
        self._centre_on(Guess(0, 0, round(age_s / TELEMETRY_S)), state, 0.0)

    @property
    def believed(self) -> tuple[float, float]:
        """The payload's mass and the cable's length."""
        return self._physical(self._guesses[0])

    def correct(self, seen: Seen) -> None:
        if (leader := _correct(self._filters, seen, self._keep)) >= len(_WANDERS):
            best = self._filters[leader]
            self._centre_on(self._guesses[leader // len(_WANDERS)], best["state"], best["score"])

    def steer(self, path: Plane, most_lean: float) -> complex:
        """The lean to ask for. Call it once a period."""
        lean, self._level, self._calm_s = _steer(
            self._filters, self._sent, path, most_lean, self._level, self._calm_s + self._period_s
        )
        return lean

    def _physical(self, guess: Guess) -> tuple[float, float]:
        return self._told[0] * _MASS_STEP**guess.mass, self._told[1] * _LENGTH_STEP**guess.length

    def _filters_for(self, guess: Guess) -> np.ndarray:
        model, laws, filters = _designed(*self._physical(guess), self._stiffness, self._period_s)
        filters = filters.copy()
        delay = filters["delay"] = max(1, round(guess.delay * TELEMETRY_S / self._period_s))
        for level, law in enumerate(laws):
            carried, since = hover.through_delay(law, model, delay)
            filters["law"][:, level], filters["since"][:, level, :delay] = carried, since
        return filters

    def _centre_on(self, centre: Guess, state: Plane, score: float) -> None:
        kept = dict(zip(self._guesses, self._filters.reshape(-1, len(_WANDERS)), strict=True))
        self._guesses = centre.with_neighbours()
        for guess in self._guesses:
            if guess not in kept:
                filters = kept[guess] = self._filters_for(guess)
                filters["state"] = state
                filters["score"] = score if guess == self._guesses[0] else score - _DOUBT
        self._filters = np.concatenate([kept[guess] for guess in self._guesses])


@compiled
def _correct(filters: np.ndarray, seen: Seen, keep: float) -> int:
    """Adds a measurement's log-likelihood to each fading score. Returns a clear leader, else 0."""
    misses = np.empty(4, np.complex128)
    for entry in filters:
        for row in range(4):
            misses[row] = seen[row] - entry.state[_MEASURED[row]]
        surprise = 0.0
        for row in range(4):
            white = 0j
            for column in range(row + 1):
                white += entry.whitener[row, column] * misses[column]
            surprise += white.real**2 + white.imag**2
        # Heavy tails, so that one wild reading or a shove does not decide the cable's length.
        entry.score = keep * entry.score - 14 * math.log1p(surprise / 20) - entry.log_spread
        for row in range(STATES):
            for column in range(4):
                entry.state[row] += entry.gain[row, column] * misses[column]
    scores = filters["score"]
    return int(scores.argmax()) if scores.max() > scores[: len(_WANDERS)].max() + _DOUBT else 0


@compiled
def _steer(
    filters: np.ndarray, sent: Plane, path: Plane, most_lean: float, level: int, calm_s: float
) -> tuple[complex, int, float]:
    """The lean, its level of stiffness, and for how long a stiffer one has had room."""
    leans = _leans(filters, sent, path)
    if not (level > 0 and abs(leans[level - 1]) < 0.7 * most_lean):
        calm_s = 0.0
    if calm_s > _CALM_S:
        level, calm_s = level - 1, 0.0
    while level + 1 < _LEVELS and abs(leans[level]) > most_lean:
        level += 1
    lean = leans[level] / max(1.0, abs(leans[level]) / most_lean)
    _predict(filters, sent, lean)
    return lean, level, calm_s


@inlined
def _leans(filters: np.ndarray, sent: Plane, path: Plane) -> Plane:
    """The command at each level of stiffness, weighted over the filters."""
    best = filters["score"].max()
    leans, total = np.zeros(_LEVELS, np.complex128), 0.0
    for entry in filters:
        weight = math.exp(entry.score - best)
        if weight < 1e-6:
            continue
        total += weight
        for level in range(_LEVELS):
            lean = 0j
            for row in range(STATES):
                lean += entry.law[level, row] * entry.state[row]
            for order in range(DERIVATIVES):
                lean += entry.law[level, STATES + order] * path[order]
            for age in range(entry.delay):
                lean += entry.since[level, age] * sent[age]
            leans[level] += weight * lean
    return leans / total


@inlined
def _predict(filters: np.ndarray, sent: Plane, command: complex) -> None:
    """Moves every filter one period on, by the command that is reaching its plant."""
    before = np.empty(STATES, np.complex128)
    for entry in filters:
        for row in range(STATES):
            before[row] = entry.state[row]
        arriving = sent[entry.delay - 1]
        for row in range(STATES):
            x, y = entry.B[row] * arriving.real, entry.B[row] * arriving.imag
            for column in range(STATES):
                x += entry.A[row, column] * before[column].real
                y += entry.A[row, column] * before[column].imag
            entry.state[row] = complex(x, y)
    for age in range(_HISTORY - 1, 0, -1):
        sent[age] = sent[age - 1]
    sent[0] = command
