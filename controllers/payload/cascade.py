"""The paper's cascade, rebuilt from its prose, under LADRC or PID. North-east-down inside."""

import math
from collections.abc import Callable

import numpy as np

from ...assets.payload.datasheet import MASS_KG
from ...core.arrays import Array
from ...core.clock import to_s
from ...core.constants import GRAVITY
from ..ladrc import Ladrc
from .law import Measurement
from .settings import PaperSettings, PayloadSettings, PidSettings

_DOWN = np.array([0.0, 0.0, 1.0])
_TOP_SPEED_M_S = 1.0
_RATE_FILTER_S = 0.025  # The Cardan joint gives angles only.

PositionLoop = Callable[
    [Array, Array, Array], Array
]  # Setpoint, position, velocity: wanted velocity.


def cable_frame(sigma: Array) -> tuple[Array, Array]:
    """ρ = [cos α sin β, −sin α, cos α cos β], and J = ∂ρ/∂σ."""
    (sa, sb), (ca, cb) = np.sin(sigma).tolist(), np.cos(sigma).tolist()
    return np.array([ca * sb, -sa, ca * cb]), np.array(
        [[-sa * sb, ca * cb], [-ca, 0], [-sa * cb, -ca * sb]]
    )


def swing_angles(rho: Array) -> Array:
    return np.array([-math.asin(rho[1]), math.atan2(rho[0], rho[2])])


def decoupled_thrust(
    sigma: Array, rate: Array, nu: Array, tension: float, payload_kg: float, cable_m: float
) -> Array:
    """F = −(1 + m_q/m_p) T ρ − m_q l (J ν + J̇ σ̇), which gives the tension T and σ̈ = ν."""
    rho, J = cable_frame(sigma)
    turning = (cable_frame(sigma + 1e-6 * rate)[1] - J) @ rate / 1e-6
    thrust: Array = -(1 + MASS_KG / payload_kg) * tension * rho - MASS_KG * cable_m * (
        J @ nu + turning
    )
    return thrust


def _limited(velocity: Array) -> Array:
    return velocity / max(1.0, math.hypot(*velocity) / _TOP_SPEED_M_S)


def _ladrc_loop(settings: PaperSettings, start: Array, period_s: float) -> PositionLoop:
    k_v, rest = settings.velocity_gain, np.zeros(3)
    ladrc = Ladrc(
        start, rest, rest, k_v, settings.bandwidth_rad_s, settings.observer_rad_s, lag=k_v
    )

    def loop(setpoint: Array, position: Array, velocity: Array) -> Array:
        wanted = _limited(ladrc.command(setpoint))
        ladrc.observe(position, wanted, period_s)
        return wanted

    return loop


def _pid_loop(settings: PidSettings, start: Array, period_s: float) -> PositionLoop:
    integral = np.zeros(3)

    def loop(setpoint: Array, position: Array, velocity: Array) -> Array:
        free = settings.p * (setpoint - position) + settings.i * integral - settings.d * velocity
        if math.hypot(*free) <= _TOP_SPEED_M_S:  # No winding up against the limit.
            integral[:] += (setpoint - position) * period_s
        return _limited(free)

    return loop


class Cascade:
    """Position loop, payload velocity, swing, decoupler. The attitude loop is the autopilot's.

    F_t = m_p [k_v (v_d − δ̇) − g e₃] gives the tension and the swing to have. With e = σ_d − σ and
    e_p = ė + K e, the swing's acceleration is ν = (1 − K²) e + (K + K_p) e_p.
    """

    def __init__(self, settings: PayloadSettings, first: Measurement, period_s: float) -> None:
        self._payload_kg, self._cable_m = settings.payload_kg, settings.cable_m
        self._last, self._sigma, self._rate = first, self._sigma_of(first), np.zeros(2)
        start = self._payload_state()[0]
        self._depth = start[2]
        self._gains: PaperSettings | PidSettings
        if settings.method == "pid":
            self._gains, self._loop = settings.pid, _pid_loop(settings.pid, start, period_s)
        else:
            self._gains, self._loop = settings.paper, _ladrc_loop(settings.paper, start, period_s)

    def see(self, measurement: Measurement) -> None:
        if (gap_s := to_s(measurement.time_ns - self._last.time_ns)) > 0:
            sigma = self._sigma_of(measurement)
            turned = sigma - self._sigma
            self._rate = (_RATE_FILTER_S * self._rate + turned) / (_RATE_FILTER_S + gap_s)
            self._last, self._sigma = measurement, sigma

    def step(self, now_ns: int, setpoint: complex) -> tuple[complex, float]:
        position, velocity = self._payload_state()
        wanted = self._loop(
            np.array([setpoint.real, -setpoint.imag, self._depth]), position, velocity
        )
        pull = self._payload_kg * (
            self._gains.velocity_gain * (wanted - velocity) - GRAVITY * _DOWN
        )
        tension = math.hypot(*pull)
        error, k = swing_angles(-pull / tension) - self._sigma, self._gains.swing_gain
        nu = (1 - k * k) * error + 2 * k * (k * error - self._rate)
        thrust = decoupled_thrust(
            self._sigma, self._rate, nu, tension, self._payload_kg, self._cable_m
        )
        north, east, down = (thrust / ((MASS_KG + self._payload_kg) * GRAVITY)).tolist()
        return complex(north, -east), -down

    @staticmethod
    def _sigma_of(seen: Measurement) -> Array:
        down = math.sqrt(max(0.0, 1 - abs(seen.swing) ** 2))
        return swing_angles(np.array([seen.swing.real, -seen.swing.imag, down]))

    def _payload_state(self) -> tuple[Array, Array]:
        seen, (rho, J) = self._last, cable_frame(self._sigma)
        position = np.array([seen.position.real, -seen.position.imag, -seen.height])
        velocity = np.array([seen.velocity.real, -seen.velocity.imag, -seen.climb])
        return position + self._cable_m * rho, velocity + self._cable_m * J @ self._rate
