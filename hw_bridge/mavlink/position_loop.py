"""The emulated firmware's own position control, which knows nothing of the load."""

import math

import numpy as np

from ...core.arrays import Array
from ...core.constants import GRAVITY
from ...core.messages import FlightState
from ...core.thrust import tilt_for

_P, _D, _I = np.array([1.7, 1.7, 4.0]), np.array([1.8, 1.8, 4.0]), np.array([0.4, 0.4, 2.0])
_LEASH_M = 1.0
_TILT_RAD = math.radians(30)
_TOP_SPEED_M_S = 2.0


class PositionLoop:
    """Follows a reference point that moves at the wanted velocity. In the twin's z-up frame."""

    def __init__(self) -> None:
        self._reference: Array | None = None
        self._trim = np.zeros(3)

    def release(self, landed: bool = False) -> None:
        """Something else has the aircraft; on return, it holds wherever it can stop."""
        self._reference = None
        self._trim *= not landed

    def toward(self, state: FlightState, goal_m: Array) -> Array:
        """The velocity that leads there."""
        gap = goal_m - (state.position_m if self._reference is None else self._reference)
        return gap * min(1.0, _TOP_SPEED_M_S / max(float(np.linalg.norm(gap)), 1e-9))

    def step(
        self, state: FlightState, velocity: Array, yaw_rad: float, step_s: float, sideways: bool
    ) -> tuple[float, float, float]:
        """Roll, pitch and hover thrusts. Without `sideways`, only the height is controlled."""
        position = state.position_m
        stopping_point = position + 0.5 * state.velocity_m_s
        reference = stopping_point if self._reference is None else self._reference
        error = np.clip(reference + velocity * step_s - position, -_LEASH_M, _LEASH_M)
        self._reference = position + error
        if not sideways:
            error[:2], self._reference[:2] = 0, stopping_point[:2]
        self._trim = np.clip(self._trim + _I * error * step_s, -3, 3)
        x, y, z = (_P * error + _D * (velocity - state.velocity_m_s) + self._trim).tolist()
        lean = complex(x, y) if sideways else 0j
        roll, pitch, thrust = tilt_for(lean, GRAVITY + z, yaw_rad, _TILT_RAD)
        return roll, pitch, thrust / GRAVITY
