"""Kalman filters for rival models of the plant, whose commands count by how well each predicts.

This is multiple-model adaptive control. A stiff regulator needs the cable's length to about 2% and
the delay to a period, and nobody measures those. The bank holds the likeliest model so far
and its neighbours, in calm and in gusty air, and moves when a neighbour does better.

Time is counted in steps of the model, so late, bunched or lost messages each fall in their place.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..smoothing import Plane
from . import filter_kernels as kernels
from . import hover_model as hover
from .filter_kernels import FILTER, HISTORY, LEAP, Seen
from .hover_model import MEASURED, TELEMETRY_S

_LENGTH_STEP, _MASS_STEP = 1.03, 1.2
_WANDERS = (0.02, 1.0)  # Calm air, and gusts.
_LOWEST, _HIGHEST = (-24, -5, 0), (24, 5, 12)
# A longer cable with a heavier load swings at nearly the same rate, so that move is one step too.
_MOVES = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (3, 0, 0)])
_KEEP = 1 - TELEMETRY_S / 3.0  # Scores fade in three seconds.
_DOUBT = 1.5  # In log-likelihood: a newcomer's handicap, and the lead that moves the bank.
# A stiff law that saturates is unstable, so a large upset is met by a softer one for a while.
_SOFTENINGS = (1.0, 0.25, 0.06, 0.02)


class Guess(NamedTuple):
    """In steps from what the controller is told; the commands' delay is in telemetry periods."""

    length: int = 0
    mass: int = 0
    uplink: int = 0

    def neighbours(self) -> list[Guess]:
        moves = np.vstack([_MOVES, -_MOVES])
        near = (Guess(*at) for at in (self + moves).clip(_LOWEST, _HIGHEST).tolist())
        return [guess for guess in near if guess != self]


@lru_cache(maxsize=1024)
def _designed(payload_kg: float, cable_m: float, stiffness: float, step_s: float) -> np.ndarray:
    model = hover.hover_model(payload_kg, cable_m, step_s)
    filters = np.zeros(len(_WANDERS), FILTER)
    for entry, wander in zip(filters, _WANDERS, strict=True):
        entry["gain"], innovation = hover.kalman_gain(model, wander)
        entry["whitener"] = np.linalg.inv(np.linalg.cholesky(innovation))
        entry["log_spread"] = np.linalg.slogdet(innovation)[1]
    filters["ahead_step"] = -1
    filters["A"], filters["B"] = model.A, model.B
    powers = [np.linalg.matrix_power(model.A, steps) for steps in range(LEAP, -1, -1)]
    filters["leap_A"], filters["leap_B"] = powers[0], (powers[1:] @ model.B).T
    filters["law"] = [hover.regulator(model, stiffness * share) for share in _SOFTENINGS]
    return filters


class ModelBank:
    """Step 0 is that of the first measurement."""

    def __init__(
        self, told: tuple[float, float], stiffness: float, step_s: float, first: Seen, centre: Guess
    ) -> None:
        self._told, self._stiffness, self._step_s = told, stiffness, step_s
        self._sent: Plane = np.full(HISTORY, first[-1], complex)  # A ring, by step.
        self._measured = 0
        self._pilot = np.zeros(3, np.int64)
        self._pilot[kernels.LEVEL] = 1  # Soft at first, while nothing is known.
        self._guesses = [centre]
        self._filters = self._filters_for(centre)
        self._filters["state"][:, MEASURED] = first
        self._scores = self._filters["score"]
        self._waiting = centre.neighbours()

    @property
    def centre(self) -> Guess:
        return self._guesses[0]

    @property
    def believed(self) -> tuple[float, float]:
        """The payload's mass and the cable's length."""
        return self._physical(self.centre)

    def correct(self, seen: Seen, step: int) -> None:
        kernels.correct(self._filters, self._sent, self._pilot, self._measured, step, seen, _KEEP)
        self._measured = step
        scores = self._scores.tolist()
        if max(scores) > max(scores[: len(_WANDERS)]) + _DOUBT:
            self._centre_on(self._guesses[scores.index(max(scores)) // len(_WANDERS)])
        elif self._waiting:  # One at a time: a design takes a good part of a period.
            self._admit(self._waiting.pop())

    def steer(self, path: Plane, most_lean: float, step: int) -> complex:
        """The lean to ask for from this step on."""
        return kernels.steer(
            self._filters,
            self._sent,
            self._pilot,
            self._measured,
            step,
            path,
            most_lean,
            self._step_s,
        )

    def _physical(self, guess: Guess) -> tuple[float, float]:
        return self._told[0] * _MASS_STEP**guess.mass, self._told[1] * _LENGTH_STEP**guess.length

    def _filters_for(self, guess: Guess) -> np.ndarray:
        filters = _designed(*self._physical(guess), self._stiffness, self._step_s).copy()
        filters["uplink"] = round(guess.uplink * TELEMETRY_S / self._step_s)
        return filters

    def _admit(self, guess: Guess) -> None:
        best, filters = self._filters[self._scores.argmax()], self._filters_for(guess)
        filters["state"], filters["score"] = best["state"], best["score"] - _DOUBT
        self._guesses.append(guess)
        self._hold([self._filters, filters])

    def _centre_on(self, centre: Guess) -> None:
        held = dict(zip(self._guesses, self._filters.reshape(-1, len(_WANDERS)), strict=True))
        self._guesses = [centre, *(guess for guess in centre.neighbours() if guess in held)]
        self._waiting = [guess for guess in centre.neighbours() if guess not in held]
        self._hold([held[guess] for guess in self._guesses])

    def _hold(self, filters: list[np.ndarray]) -> None:
        # With an equal dtype that is not the same object, Numba compares them at every call.
        self._filters = np.concatenate(filters, dtype=FILTER)
        self._scores = self._filters["score"]
