"""The linear model of one horizontal axis about the hover, and its optimal filter and regulator."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import expm, solve_discrete_are

from ...assets.payload import datasheet as sheet
from ...core.arrays import Array
from ...core.constants import GRAVITY
from ..smoothing import DERIVATIVES

# The state: the aircraft, the cable, the lean and the rotors' torque on it; then unknown forces, as
# accelerations.
X, V, SWING, SWING_RATE, LEAN, LEAN_RATE, TORQUE, ON_AIRCRAFT, ON_LOAD, ON_LOAD_RATE = range(10)
STATES = 10
_FORCES = [ON_AIRCRAFT, ON_LOAD, ON_LOAD_RATE]
MEASURED = [X, V, SWING, LEAN]

_SENSOR_NOISE = np.array([0.002, 0.01, 0.0012, 0.0009])
TELEMETRY_S = 1 / 60
_WASH_M_S = 4.7  # The rotors' wash at the load, which damps it and follows the lean.


class Model(NamedTuple):
    """x' = A x + B u, with u the lean asked of the autopilot; `payload` reads its place off x."""

    A: Array
    B: Array
    payload: Array
    period_s: float


def hover_model(payload_kg: float, cable_m: float, period_s: float) -> Model:
    A, unit = np.zeros((STATES + 1,) * 2), np.eye(STATES + 1)
    share, command = payload_kg / sheet.MASS_KG, unit[-1]
    damping = sheet.LOAD_DRAG_COEFFICIENT * _WASH_M_S / payload_kg
    pull = GRAVITY + damping * _WASH_M_S  # The tension, per kilogram of load.
    k, kp = sheet.ATTITUDE_K[0], sheet.ATTITUDE_KP[0]
    A[[X, SWING, LEAN, ON_LOAD], [V, SWING_RATE, LEAN_RATE, ON_LOAD_RATE]] = 1
    A[V] = (GRAVITY + share * pull) * unit[LEAN] + share * pull * unit[SWING] + unit[ON_AIRCRAFT]
    righting = sheet.PIVOT_M * payload_kg * pull / sheet.INERTIA[0]
    A[LEAN_RATE] = unit[TORQUE] - righting * (unit[LEAN] + unit[SWING])
    asked = (1 + k * kp) * (command - unit[LEAN]) - (k + kp) * unit[LEAN_RATE]
    A[TORQUE] = (asked - unit[TORQUE]) / sheet.ROTOR_LAG_S
    payload = unit[X] - sheet.PIVOT_M * unit[LEAN] + cable_m * unit[SWING]
    load = unit[ON_LOAD] - pull * unit[SWING] - damping * (payload @ A + _WASH_M_S * unit[LEAN])
    A[SWING_RATE] = (load - A[V] + sheet.PIVOT_M * A[LEAN_RATE]) / cable_m
    A[_FORCES, _FORCES] = -1e-3, -1e-3, -1.3  # They fade, or no regulator could be stable.

    discrete = expm(A * period_s)[:-1]
    return Model(discrete[:, :-1], discrete[:, -1], payload[:-1], period_s)


def kalman_gain(model: Model, wander: float) -> tuple[Array, Array]:
    """The steady gain, and the covariance of its innovations, for forces that change this fast."""
    drift = np.zeros(STATES)  # How far each state strays from the model in a second.
    drift[[X, LEAN_RATE]] = 0.001, 0.3
    drift[[V, SWING_RATE]] = 0.02 * wander**0.5
    drift[_FORCES] = 0.1 * wander, 0.1 * wander, 0.5 * wander
    steps = max(1, round(TELEMETRY_S / model.period_s))
    A = np.linalg.matrix_power(model.A, steps)
    C, noise = np.eye(STATES)[MEASURED], np.diag(_SENSOR_NOISE**2)
    spread = solve_discrete_are(A.T, C.T, np.diag(drift**2) * steps * model.period_s, noise)
    innovation = C @ spread @ C.T + noise
    gain = spread @ C.T @ np.linalg.inv(innovation)
    return gain, innovation


def regulator(model: Model, stiffness: float) -> Array:
    """The command, from the state and then from the derivatives of the payload's path.

    The payload's position is a flat output: each path has one state and one command that fly it
    exactly. The linear-quadratic feedback acts only on the departure from that state.
    """
    A, B, size = model.A, model.B[:, None], len(model.A)
    effort = np.array([[(GRAVITY / stiffness) ** 2]])
    cost = solve_discrete_are(A, B, np.outer(model.payload, model.payload), effort)
    feedback = -np.linalg.solve(effort + B.T @ cost @ B, B.T @ cost @ A)[0]

    steered = np.setdiff1d(np.arange(size), _FORCES)
    system = np.block(
        [[(A - np.eye(size))[np.ix_(steered, steered)], B[steered]], [model.payload[steered], 0]]
    )
    ahead = expm(np.eye(DERIVATIVES, k=1) * model.period_s)  # The path, one period on.
    flown = np.zeros((len(steered) + 1, DERIVATIVES))  # The state, then the command.
    for order in range(DERIVATIVES):
        change = flown[:-1, :order] @ ahead[:order, order]
        flown[:, order] = np.linalg.solve(system, np.append(change, order == 0))
    return np.concatenate([feedback, flown[-1] - feedback[steered] @ flown[:-1]])
