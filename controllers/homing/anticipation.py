"""The feed-forward half of the dual controller: a network that the feedback trains.

    u_ff = B tanh(y / B),   y = (w ∘ x) 1 + V (tanh(U x + c) − tanh c),   Δθ = η (∂u_ff/∂θ)ᵀ u_fb

x is the reference's coming velocity, acceleration and jerk on each of the four axes. No error is
an input, so the network cannot add loop gain, and with the reference at rest it commands nothing.
"""

from collections import deque
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from ...core.arrays import Array
from ...core.randomness import stream
from ...core.settings import Number, Section
from ...core.typed_file import read_typed
from ...core.yaml_file import to_yaml

VERSION = 1
FILE_NAME = "learned.yaml"
AXES, ORDERS, HIDDEN = 4, 3, 12
MOST_WEIGHT = 3.0
# A brisk move's velocity, acceleration and jerk on each axis, which scale the inputs.
_TYPICAL = np.array([(0.5, 0.5, 1.0), (0.3, 0.3, 0.6), (0.08, 0.08, 0.2), (0.15, 0.3, 1.0)])
_HIDDEN_GAIN = 0.15  # The hidden layer learns more slowly than the direct weights.
_SLIGHT = 0.3  # An axis whose squared inputs are less than this learns more slowly.
_CREDIT_STEPS = 3  # Feedback answers for what the network did this many steps before.

Weight = Annotated[Number, Field(ge=-MOST_WEIGHT, le=MOST_WEIGHT)]


def _row(length: int) -> object:
    return Field(min_length=length, max_length=length)


class Weights(Section):
    version: Literal[1]
    direct: Annotated[list[Annotated[list[Weight], _row(ORDERS)]], _row(AXES)]
    """w: for forward, left, up and turn, on that axis's velocity, acceleration and jerk."""
    hidden: Annotated[list[Annotated[list[Weight], _row(AXES * ORDERS)]], _row(HIDDEN)]
    """U."""
    offsets: Annotated[list[Weight], _row(HIDDEN)]
    """c, which is not trained."""
    output: Annotated[list[Annotated[list[Weight], _row(HIDDEN)]], _row(AXES)]
    """V, over 0.15."""

    @classmethod
    def untrained(cls) -> Self:
        rng = stream(0, "anticipation")
        return cls(
            version=1,
            direct=np.zeros((AXES, ORDERS)).tolist(),
            hidden=rng.uniform(-0.4, 0.4, (HIDDEN, AXES * ORDERS)).tolist(),
            offsets=rng.uniform(-1, 1, HIDDEN).tolist(),
            output=np.zeros((AXES, HIDDEN)).tolist(),
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_typed(path, cls, version=VERSION)

    def text(self) -> str:
        header = "# What the feed-forward network has learned: see controller.learning.weights.\n"
        return header + to_yaml(self.model_dump())


class Anticipator:
    def __init__(self, weights: Weights) -> None:
        self._w, self._U = np.array(weights.direct), np.array(weights.hidden)
        self._c, self._V = np.array(weights.offsets), np.array(weights.output)
        self._at_rest = np.tanh(self._c)
        self._recent: deque[tuple[Array, Array, Array] | None] = deque(maxlen=_CREDIT_STEPS + 1)

    @property
    def weights(self) -> Weights:
        w, U, c, V = (each.tolist() for each in (self._w, self._U, self._c, self._V))
        return Weights(version=1, direct=w, hidden=U, offsets=c, output=V)

    def command(self, coming: Array | None, bound: float) -> Array:
        """`coming` is (axes, orders), or None for a reference at rest."""
        if coming is None:
            self._recent.append(None)
            return np.zeros(AXES)
        x = coming / _TYPICAL
        hidden = np.tanh(self._U @ x.ravel() + self._c)
        y = (self._w * x).sum(axis=1) + _HIDDEN_GAIN * (self._V @ (hidden - self._at_rest))
        squashed: Array = np.tanh(y / bound)
        self._recent.append((x, hidden, 1 - squashed**2))
        return bound * squashed

    def learn(self, feedback: Array, rate: float) -> None:
        """One normalised gradient step. `rate` is η times the period."""
        if len(self._recent) <= _CREDIT_STEPS or self._recent[0] is None:
            return
        x, hidden, slope = self._recent[0]
        active = _HIDDEN_GAIN * (hidden - self._at_rest)
        sizes = (x * x).sum(axis=1)
        step = rate * slope * feedback
        self._w += (step / (_SLIGHT + sizes))[:, None] * x
        step /= 1 + sizes
        back = _HIDDEN_GAIN * (step @ self._V) * (1 - hidden**2) / (1 + sizes.sum())
        self._V += step[:, None] * active
        self._U += back[:, None] * x.ravel()
        for weights in (self._w, self._V, self._U):
            weights.clip(-MOST_WEIGHT, MOST_WEIGHT, out=weights)
