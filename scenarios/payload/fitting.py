"""Predicts a logged flight, a few seconds at a time, from the state that the log gives."""

import bisect
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from scipy.spatial.transform import Rotation

from ...assets.payload import datasheet
from ...assets.payload.f450 import CARDAN
from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.constants import GRAVITY
from ...core.errors import InputError
from ...core.messages import AttitudeTarget
from ...sim.bullet import bullet
from ...sim.payload import dynamics
from ...sim.payload.devices import SimAutopilot
from ...sim.payload.field import build_field
from ...sim.rig import SimRig
from ..fitting import Channel, Errors, Log, sample_times_s

POSITION, VELOCITY = "autopilot.position_m", "autopilot.velocity_m_s"
ATTITUDE, ANGLES, LOAD = "autopilot.attitude_rad", "swing_sensor.angles_rad", "payload.position_m"
_AXES = {POSITION: 3, VELOCITY: 3, ATTITUDE: 3, ANGLES: 2, LOAD: 3}

_AROUND_S = 0.2  # The starting state is smoothed over this on each side, and scoring begins after.
_SPIN_UP_S = 0.1
_LIFT = np.array([0, 0, 20.0])  # The log's origin need not be on the ground.
_CARRYING_RAD_S = 60.0


class FlightPredictor:
    """With commands the twin is flown by them. Without, a force carries it along the logged path.

    Of a tracked load's position, only the direction from the aircraft is used.
    """

    def __init__(self, log: Log) -> None:
        for name, each in log.channels.items():
            if each.values.shape[1] != _AXES.get(name):
                offered = ", ".join(f"{key} ({axes})" for key, axes in _AXES.items())
                raise InputError(f"{log.name}: {name} is not one of {offered}")
        has = log.channels.keys()
        if POSITION not in has or not (LOAD in has or {ANGLES, ATTITUDE} <= has):
            raise InputError(
                f"{log.name}: needs {POSITION}, with {LOAD} or {ANGLES} and {ATTITUDE}"
            )
        if LOAD in has:
            to_load = log.channels[LOAD].values - log.channels[POSITION].at(
                log.channels[LOAD].times_s
            )
            if np.median(_unit(to_load)[:, 2]) > -0.7 or np.median(abs(to_load[:, 2])) > 100:
                cause = "the load should hang below the aircraft, in metres, with z up"
                raise InputError(f"{log.name}: {cause}")
        self._log = log
        self._commands = [
            (ns, each["autopilot"]) for ns, each in log.commands if "autopilot" in each
        ]
        self._flown = ATTITUDE in has and bool(self._commands)
        self.horizon_s = 2.0 if self._flown else 4.0

    def can_start(self, start_s: float, horizon_s: float) -> bool:
        first_s, last_s = start_s - 2 * _AROUND_S - _SPIN_UP_S, start_s + horizon_s
        if first_s < self._log.span_s[0]:
            return False
        if not self._flown:
            return True
        sent = self._commands[self._latest(to_ns(first_s)) : self._latest(to_ns(last_s)) + 1]
        ends = [*(ns for ns, _ in sent[1:]), to_ns(last_s)]
        return bool(sent) and all(
            isinstance(command, AttitudeTarget) and command.expires_ns >= end_ns
            for (_, command), end_ns in zip(sent, ends, strict=True)
        )

    def _latest(self, now_ns: int) -> int:
        return bisect.bisect_right(self._commands, now_ns, key=lambda each: each[0]) - 1

    def errors(self, scenario: Any, starts_s: Sequence[float], horizon_s: float) -> Errors:
        # Gusts and timed forces differ from flight to flight, so the twin predicts without them.
        calm = scenario.world.model_copy(
            update={
                "wind": scenario.world.wind.model_copy(update={"gust_m_s": 0.0}),
                "disturbance": type(scenario.world.disturbance)(),
                "distractors": 0,
            }
        )
        flight = _Flight(self._log, scenario, latencies=self._flown)
        with closing(build_field(calm, scenario.devices, scenario.seed)) as rig:
            twin = _Twin(rig, flight, scenario.devices.autopilot.hover_kg * GRAVITY)
            windows = [self._window(twin, flight, start, horizon_s) for start in starts_s]
        return {name: np.array([each[name] for each in windows]) for name in windows[0]}

    def _window(self, twin: _Twin, flight: _Flight, start_s: float, horizon_s: float) -> Errors:
        step_s = twin.world.step_s
        first_s = round((start_s - _AROUND_S) / step_s) * step_s  # Commands fall on whole steps.
        drive = self._flying if self._flown else twin.carrying
        twin.run(first_s - _SPIN_UP_S, _SPIN_UP_S, drive)  # Leaves the rotors at their speeds.
        steps_s, motion = twin.run(first_s, start_s + horizon_s - first_s + step_s, drive)
        times_s = start_s + sample_times_s(horizon_s)
        channels, predicted = self._log.channels, Channel(steps_s, motion)

        # The twin is shifted by a latency, never the log: interpolating that would smooth its
        # noise, and the fit would favour whichever latency smooths it most.
        def twin_at(name: str, first: int, count: int) -> Array:
            return predicted.at(times_s - flight.late_s[name])[:, first : first + count]

        position = twin_at(POSITION, dynamics.POSITION, 3)
        if self._flown and ANGLES in channels:
            swing = twin_at(ANGLES, dynamics.ANGLES, 2) - channels[ANGLES].at(times_s)
        else:
            to_load = twin_at(POSITION, dynamics.LOAD, 3) - position
            down = to_load if LOAD in channels else twin_at(POSITION, dynamics.CABLE, 3)
            swing = _leaning(down) - _leaning(flight.cable(times_s - flight.late_s[POSITION]))
        errors = {"swing_deg": np.degrees(swing)}
        if self._flown:
            tilt = twin_at(ATTITUDE, dynamics.ATTITUDE, 2) - channels[ATTITUDE].at(times_s)[:, :2]
            errors["tilt_deg"] = np.degrees(tilt)
            errors["position_mm"] = 1e3 * (position - _LIFT - channels[POSITION].at(times_s))
        return errors

    def _flying(self, times_s: Array) -> Callable[[int], AttitudeTarget]:
        def command(step: int) -> AttitudeTarget:
            target = self._commands[self._latest(to_ns(times_s[step]) + 1000)][1]
            assert isinstance(target, AttitudeTarget)
            return target

        return command


class _Flight:
    """The log as functions of the time when things happened."""

    def __init__(self, log: Log, scenario: Any, *, latencies: bool) -> None:
        self._channels = log.channels
        autopilot, sensor = scenario.devices.autopilot, scenario.devices.swing_sensor
        # Without commands, only the lag of one sensor behind the other shows.
        self.late_s = dict.fromkeys(_AXES, autopilot.latency_s) | {ANGLES: sensor.latency_s}
        if not latencies:
            self.late_s = {key: each - autopilot.latency_s for key, each in self.late_s.items()}

    def at(self, name: str, times_s: Array) -> Array:
        if name not in self._channels:
            return np.zeros((len(times_s), _AXES[name]))
        return self._channels[name].at(times_s + self.late_s[name])

    def cable(self, times_s: Array) -> Array:
        if LOAD in self._channels:
            return _unit(self.at(LOAD, times_s) - self.at(POSITION, times_s))
        a, b = self.at(ANGLES, times_s).T
        down_B = np.column_stack([-np.sin(b), np.sin(a) * np.cos(b), -np.cos(a) * np.cos(b)])
        return np.asarray(Rotation.from_euler("xyz", self.at(ATTITUDE, times_s)).apply(down_B))

    def state(self, time_s: float) -> tuple[Array, Array, Rotation, Array, Array, Array]:
        """Position, velocity, attitude, spin, and the Cardan joint's angles and their rates."""
        offsets, instant = np.linspace(-_AROUND_S, _AROUND_S, 41), np.array([0.0, 1e-4])

        def smooth(values: Array, degree: int) -> Array:
            return polynomial.polyval(instant, polynomial.polyfit(offsets, values, degree)).T

        times_s = time_s + offsets
        position = smooth(self.at(POSITION, times_s), 3)
        velocity = (position[1] - position[0]) / instant[1]
        if VELOCITY in self._channels:
            velocity = smooth(self.at(VELOCITY, times_s), 3)[0]
        attitude = Rotation.from_euler("xyz", smooth(self.at(ATTITUDE, times_s), 7))
        x, y, z = attitude.inv().apply(_unit(smooth(self.cable(times_s), 3))).T
        angles = np.column_stack([np.arctan2(y, -z), -np.arcsin(x)])
        spin = (attitude[1] * attitude[0].inv()).as_rotvec() / instant[1]
        rates = (angles[1] - angles[0]) / instant[1]
        return position[0], velocity, attitude[0], spin, angles[0], rates


class _Twin:
    def __init__(self, rig: SimRig, flight: _Flight, hover_n: float) -> None:
        autopilot = rig.devices["autopilot"]
        assert isinstance(autopilot, SimAutopilot)
        self.world, self._autopilot, self._flight = rig.world, autopilot, flight
        self._airframe, self._hover_n = autopilot.airframe, hover_n

    def run(
        self, start_s: float, seconds: float, drive: Callable[[Array], Callable[[int], Any]]
    ) -> tuple[Array, Array]:
        """The times and motion of each step, from the logged state as the initial condition."""
        self._start_at(start_s)
        world, motion = self.world, self._airframe.motion
        times_s = start_s + world.step_s * np.arange(math.ceil(seconds / world.step_s) + 1)
        command, history, last = drive(times_s), np.empty((len(times_s), len(motion))), None
        for step in range(len(times_s)):
            history[step] = motion
            if (target := command(step)) is not last:
                last = target
                self._autopilot.accept(replace(target, expires_ns=2**62), world.now_ns)
            self._autopilot.actuate(world.now_ns)
            world.step()
        return times_s, history

    def _start_at(self, time_s: float) -> None:
        position, velocity, attitude, spin, angles, rates = self._flight.state(time_s)
        body, client = self.world.handles["quadrotor"].body, self.world.client
        bullet.resetBasePositionAndOrientation(body, position + _LIFT, attitude.as_quat(), client)
        bullet.resetBaseVelocity(body, velocity, spin, client)
        for name, angle, rate in zip(CARDAN, angles, rates, strict=True):
            bullet.resetJointState(body, self.world.handles[name].index, angle, rate, client)
        self._airframe.drive[dynamics.ENERGY] = 0
        self._airframe.observe()

    def carrying(self, times_s: Array) -> Callable[[int], AttitudeTarget]:
        """The rotors bear the weight and hold it level; a stiff spring does the rest."""
        path = self._flight.at(POSITION, times_s) + _LIFT
        aim = path + 2 / _CARRYING_RAD_S * np.gradient(path, times_s, axis=0)
        motion, weight_n = self._airframe.motion, self._airframe.weight_n
        stiffness = _CARRYING_RAD_S**2 * datasheet.MASS_KG
        yaw_rad = float(self._flight.at(ATTITUDE, times_s[:1])[0, 2])
        thrust = weight_n / self._hover_n
        level = AttitudeTarget(
            expires_ns=0, roll_rad=0, pitch_rad=0, yaw_rad=yaw_rad, thrust=thrust
        )

        def command(step: int) -> AttitudeTarget:
            ahead = motion[:3] + 2 / _CARRYING_RAD_S * motion[dynamics.VELOCITY :][:3]
            self.world.push("quadrotor", stiffness * (aim[step] - ahead), motion[:3])
            return level

        return command


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9))


def _leaning(down: Array) -> Array:
    """The angle from the vertical, as a horizontal vector."""
    angle = np.arctan2(np.hypot(down[:, 0], down[:, 1]), -down[:, 2])
    return np.asarray(angle[:, None] * _unit(down[:, :2]))
