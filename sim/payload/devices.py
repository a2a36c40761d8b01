"""The autopilot and the Cardan joint's angle sensor."""

import math

import numpy as np

from ...core.arrays import Array
from ...core.constants import GRAVITY
from ...core.messages import AttitudeTarget, Command, FlightState, Message, SwingState
from ...core.randomness import stream
from ...core.thrust import tilt_for
from ..noise import noise_rows
from ..rig import SimDevice
from . import dynamics
from .airframe import ROTOR_NODES, Airframe
from .settings import AutopilotSettings, SwingSensorSettings

_REPORTED = np.r_[
    0:3, dynamics.VELOCITY : dynamics.VELOCITY + 3, dynamics.ATTITUDE : dynamics.ATTITUDE + 3
]
# Its own position hold, which knows nothing of the load: per second squared, second and cubed.
_HOLD_P, _HOLD_D, _HOLD_I = (
    np.array([1.7, 1.7, 4.0]),
    np.array([1.8, 1.8, 4.0]),
    np.array([0.4, 0.4, 2.0]),
)
_HOLD_TILT_RAD = math.radians(30)


class SimAutopilot(SimDevice):
    """Takes attitude and thrust. Without them it holds its position, as it does at the start."""

    measures = ("quadrotor", *ROTOR_NODES)

    def __init__(
        self, airframe: Airframe, settings: AutopilotSettings, seed: int, step_s: float
    ) -> None:
        super().__init__(settings)
        self.airframe = airframe
        self._step_s = step_s
        self._hover_n = settings.hover_kg * GRAVITY
        self._bias = np.radians(settings.attitude_bias_deg).tolist()
        sigmas = (
            settings.position_noise_mm / 1e3,
            settings.velocity_noise_mm_s / 1e3,
            math.radians(settings.attitude_noise_deg),
        )
        self._noise = noise_rows(
            stream(seed, "autopilot.noise"), [0] * 6 + self._bias, np.repeat(sigmas, 3)
        )
        walk = settings.position_drift_mm / 1e3 / math.sqrt(settings.rate_hz)
        self._walk = noise_rows(
            stream(seed, "autopilot.drift"), np.zeros(9), [walk, walk] + [0] * 7
        )
        self._drift = np.zeros(9)
        self._target = np.array([0.0, 0.0, 0.0, airframe.weight_n])
        self._expires_ns = -1
        self._hold_at: Array | None = None
        self._trim = np.zeros(3)

    def sample(self, captured_ns: int, delivered_ns: int) -> FlightState:
        self._drift += next(self._walk)
        values = self.airframe.motion[_REPORTED] + self._drift + next(self._noise)
        return FlightState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_m=values[:3],
            velocity_m_s=values[3:6],
            attitude_rad=values[6:],
        )

    def mirror(self, reading: Message) -> None:
        assert isinstance(reading, FlightState)
        self.airframe.start_at(reading.position_m, reading.attitude_rad)

    def accept(self, command: Command, now_ns: int) -> None:
        if not isinstance(command, AttitudeTarget):
            self._expires_ns = -1
        elif command.expires_ns >= now_ns:
            roll, pitch, yaw = self._bias
            target = self._target
            target[0], target[1] = command.roll_rad - roll, command.pitch_rad - pitch
            target[2], target[3] = command.yaw_rad - yaw, command.thrust * self._hover_n
            self._expires_ns, self._hold_at = command.expires_ns, None

    def actuate(self, now_ns: int) -> None:
        if now_ns > self._expires_ns:
            self._hold_position()
        dynamics.hold_attitude(self.airframe.motion, self._target, self.airframe.drive)
        if not self.powered:
            self.airframe.drive[dynamics.WANTED_THRUST : dynamics.WANTED_THRUST + 4] = 0

    def _hold_position(self) -> None:
        motion = self.airframe.motion
        position, velocity = motion[:3], motion[dynamics.VELOCITY : dynamics.VELOCITY + 3]
        if self._hold_at is None:
            self._hold_at = position + 0.5 * velocity  # Where it can stop.
        error = self._hold_at - position
        self._trim = np.clip(self._trim + _HOLD_I * error * self._step_s, -3, 3)
        x, y, z = (_HOLD_P * error - _HOLD_D * velocity + self._trim).tolist()
        roll, pitch, thrust = tilt_for(complex(x, y), GRAVITY + z, self._target[2], _HOLD_TILT_RAD)
        self._target[[0, 1, 3]] = roll, pitch, thrust * self.airframe.weight_n / GRAVITY


class SimSwingSensor(SimDevice):
    measures = ("cable", "payload")

    def __init__(self, airframe: Airframe, settings: SwingSensorSettings, seed: int) -> None:
        super().__init__(settings)
        self._cardan = airframe.cardan
        self._angles = airframe.motion[dynamics.ANGLES : dynamics.ANGLES + 2]
        rng = stream(seed, "swing_sensor.noise")
        self._noise = noise_rows(
            rng, np.radians(settings.bias_deg), math.radians(settings.noise_deg)
        )

    def sample(self, captured_ns: int, delivered_ns: int) -> SwingState:
        angles = self._angles + next(self._noise)
        return SwingState(captured_ns=captured_ns, delivered_ns=delivered_ns, angles_rad=angles)

    def mirror(self, reading: Message) -> None:
        assert isinstance(reading, SwingState)
        self._cardan.start_at(reading.angles_rad.tolist())
