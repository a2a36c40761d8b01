"""Turns a setpoint that may jump into a reference with six derivatives."""

from functools import partial

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from ..core.arrays import Array
from ..core.compiled import compiled

Plane = NDArray[np.complex128]  # Horizontal vectors, each as x + iy.

_STEP = (2772 * Polynomial([0, 1, -1]) ** 5).integ()  # From 0 to 1, flat to fifth order at both.
DERIVATIVES = 7  # Counting the position.


class Smoother:
    """Each change of the setpoint is played out as that step, so a jump ends in finite time.

    The setpoint is followed no more than `reach` ahead, which bounds speed and acceleration.
    """

    def __init__(self, start: complex, duration_s: float, period_s: float, reach: float) -> None:
        count = self._count = max(2, round(duration_s / period_s))
        times = np.arange(1, count + 1) / count
        orders = [(_STEP - 1).deriv(k)(times) / (count * period_s) ** k for k in range(DERIVATIVES)]
        self._kernel = np.array(orders)
        self._changes = np.zeros((2, 2 * count))  # A ring stored twice, so any window is a slice.
        self._head = 0
        self._quiet = count
        self._reach = reach
        self._setpoint = start
        self._reference: Plane = np.array([start, *[0j] * (DERIVATIVES - 1)])

    def step(self, setpoint: complex) -> Plane:
        """The position, velocity and so on, one period later."""
        lead = setpoint - complex(self._reference[0])
        if abs(lead) > self._reach:
            setpoint -= lead * (1 - self._reach / abs(lead))
        change, self._setpoint = setpoint - self._setpoint, setpoint
        self._quiet = 0 if change else self._quiet + 1
        if self._quiet <= self._count:
            self._head = (self._head - 1) % self._count
            self._reference = np.empty(DERIVATIVES, complex)
            _play(self._kernel, self._changes, self._head, change, self._reference)
            self._reference[0] += setpoint
        return self._reference


@partial(compiled, fastmath={"reassoc", "contract"})  # So that the sums use vector instructions.
def _play(kernel: Array, changes: Array, head: int, change: complex, reference: Plane) -> None:
    """Puts the newest change at the ring's head, and sums what is left to play of each."""
    count = kernel.shape[1]
    changes[0, head] = changes[0, head + count] = change.real
    changes[1, head] = changes[1, head + count] = change.imag
    xs, ys = changes[0, head:], changes[1, head:]
    for order in range(DERIVATIVES):
        x = y = 0.0
        for age in range(count):
            x += kernel[order, age] * xs[age]
            y += kernel[order, age] * ys[age]
        reference[order] = complex(x, y)
