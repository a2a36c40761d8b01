"""The AR.Drone's firmware: take-off, hover and landing, delayed commands, and drifting readings."""

import cmath
import math
from collections import deque

import numpy as np

from ...assets.homing import datasheet
from ...core.clock import to_ns, to_s
from ...core.constants import GRAVITY
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import Command, DronePhase, DroneState, Land, Message, TakeOff, TiltTarget
from ...core.randomness import stream
from ..noise import noise_rows
from ..rig import SimDevice
from .airframe import RESTING_M, Airframe
from .settings import DroneSettings

HOVER_HEIGHT_M = 0.8
_DRIFT_MEMORY_S = 30.0
_SINK_M_S = 0.45
_HOLD_P, _HOLD_D = 2.0, 2.5  # Per second squared, and per second.


class SimDrone(SimDevice):
    """Without a live tilt command it hovers on its own velocity estimate, and so drifts."""

    measures = ("drone",)

    def __init__(
        self, airframe: Airframe, settings: DroneSettings, seed: int, step_s: float
    ) -> None:
        super().__init__(settings)
        self.airframe = airframe
        self.phase: DronePhase = "landed"
        self._settings, self._step_s = settings, step_s
        self._delay_ns = to_ns(settings.command_delay_s)
        self._change_ns = to_ns(settings.gain_change.at_s)
        self._on_the_way: deque[tuple[int, Command]] = deque()
        self._target: TiltTarget | None = None
        self._strayed: complex | None = None  # From where its hover began, as it believes.
        self._hover_m = HOVER_HEIGHT_M
        self._flown_s = 0.0
        late = 1 + round(datasheet.VELOCITY_DELAY_S / step_s)
        self._velocities = deque([(0j, 0.0)] * late, late)
        sigmas = [math.radians(settings.attitude_noise_deg)] * 3 + [settings.height_noise_mm / 1e3]
        sigmas += [settings.velocity_noise_mm_s / 1e3] * 3
        self._noise = noise_rows(stream(seed, "drone.noise"), np.zeros(7), sigmas)
        drifts = [settings.velocity_drift_mm_s / 1e3] * 2 + [math.radians(settings.yaw_drift_deg_s)]
        self._wander = noise_rows(stream(seed, "drone.drift"), np.zeros(3), drifts)
        self._drift = next(self._wander)
        self._bias = complex(*self._drift[:2])
        self._yaw_error = -airframe.yaw  # It knows nothing of the building's axes.
        self._shown = airframe.pose, 0

    def sample(self, captured_ns: int, delivered_ns: int) -> DroneState:
        kept = math.exp(-1 / (self.rate_hz * _DRIFT_MEMORY_S))
        self._drift = kept * self._drift + math.sqrt(1 - kept**2) * next(self._wander)
        forward, left, yaw_rate = self._drift.tolist()
        self._bias = complex(forward, left)
        self._yaw_error += yaw_rate / self.rate_hz
        frame, (velocity, climb) = self.airframe, self._velocities[0]
        velocity = 0j if self.phase == "landed" else self._estimate(velocity) / frame.pose.facing
        attitude = frame.roll, frame.pitch, wrapped(frame.yaw + self._yaw_error)
        values = next(self._noise) + (*attitude, frame.z, velocity.real, velocity.imag, climb)  # noqa: RUF005
        return DroneState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            phase=self.phase,
            attitude_rad=values[:3],
            height_m=float(values[3]),
            velocity_m_s=values[4:],
            charge=max(0.0, 1 - self._flown_s / self._settings.flight_time_s),
        )

    def mirror(self, reading: Message) -> None:
        """By dead reckoning, since no reading gives a position."""
        assert isinstance(reading, DroneState)
        (last, last_ns), (roll, pitch, yaw) = self._shown, reading.attitude_rad.tolist()
        step = complex(*reading.velocity_m_s[:2]) * min(
            max(to_s(reading.captured_ns - last_ns), 0), 1
        )
        place = LevelPose(last.xy + step * cmath.rect(1, yaw), reading.height_m, yaw)
        self._shown = place, reading.captured_ns
        self.airframe.show_at(place, roll, pitch)

    def accept(self, command: Command, now_ns: int) -> None:
        if command.expires_ns >= now_ns:
            self._on_the_way.append((now_ns + self._delay_ns, command))

    def actuate(self, now_ns: int) -> None:
        frame = self.airframe
        self._velocities.append((frame.velocity, frame.climb))
        while self._on_the_way and self._on_the_way[0][0] <= now_ns:
            self._obey(self._on_the_way.popleft()[1])
        if self.phase in ("landed", "emergency") or not self.powered:
            return
        self._flown_s += self._step_s
        target = self._target
        if max(abs(frame.roll), abs(frame.pitch)) > math.radians(70):
            self.phase = "emergency"
        elif target and self.phase == "flying" and now_ns <= target.expires_ns + self._delay_ns:
            self._strayed = None
            self._follow(target, now_ns)
        else:
            self._hover()

    def _obey(self, command: Command) -> None:
        self._target = command if isinstance(command, TiltTarget) else None
        if isinstance(command, TakeOff) and self.phase == "landed":
            self.phase, self._strayed = "taking_off", None
        elif isinstance(command, Land) and self.phase in ("taking_off", "flying"):
            self.phase = "landing"

    def _follow(self, target: TiltTarget, now_ns: int) -> None:
        gain = self._settings.tilt_gain
        if now_ns >= self._change_ns:
            gain *= self._settings.gain_change.factor
        climb = _within(target.climb_m_s, datasheet.MOST_CLIMB_M_S)
        self.airframe.drive(
            gain * _within(target.roll_rad, datasheet.MOST_TILT_RAD),
            gain * _within(target.pitch_rad, datasheet.MOST_TILT_RAD),
            climb * (datasheet.DESCENT_GAIN if climb < 0 else 1.0),
            _within(target.turn_rad_s, datasheet.MOST_TURN_RAD_S),
        )

    def _hover(self) -> None:
        frame = self.airframe
        velocity = self._estimate(frame.velocity)
        if self._strayed is None:
            self._strayed = -0.4 * velocity  # It holds where it can stop.
            self._hover_m = HOVER_HEIGHT_M if self.phase == "taking_off" else frame.z
        self._strayed += velocity * self._step_s
        tilt = -(_HOLD_P * self._strayed + _HOLD_D * velocity) / GRAVITY / frame.pose.facing
        tilt /= max(1.0, abs(tilt) / datasheet.MOST_TILT_RAD)
        rise = _within(1.5 * (self._hover_m - frame.z), datasheet.MOST_CLIMB_M_S)
        if self.phase == "landing":
            rise = -min(_SINK_M_S, 0.08 + frame.z)
            if frame.z < RESTING_M + 0.005:
                self.phase = "landed"
        elif self.phase == "taking_off" and frame.z > HOVER_HEIGHT_M - 0.1:
            self.phase = "flying"
        frame.drive(-tilt.imag, tilt.real, rise + 4 * (rise - frame.climb), 0.0)

    def _estimate(self, velocity: complex) -> complex:
        return velocity * self._settings.velocity_scale + self._bias * self.airframe.pose.facing


def _within(value: float, most: float) -> float:
    return min(max(value, -most), most)
