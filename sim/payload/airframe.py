"""The F450 and its load in PyBullet, moved by its rotors and the air."""

import cmath
import math
import struct

import numpy as np

from ...assets.payload import datasheet
from ...assets.payload.f450 import CARDAN, ROTOR_HEIGHT_M, f450_links, propeller
from ...core.arrays import Array
from ...core.constants import GRAVITY
from ...core.pose import from_rpy, pose, to_quaternion
from ...core.randomness import stream
from ..bullet import bullet
from ..joints import Joints
from ..wind import wind_table
from ..world import World
from . import dynamics
from .settings import PayloadWorld

ROTOR_NODES = tuple(f"rotor_{index}" for index in range(4))
_STORE_MOTION = struct.Struct(f"{dynamics.CABLE}d").pack_into  # Much quicker than NumPy's slices.


class Airframe:
    """`motion` and `drive` are laid out as `dynamics` says, and are current after each step."""

    def __init__(self, world: World, settings: PayloadWorld, seed: int) -> None:
        self._world = world
        links = f450_links(settings.payload_kg, settings.cable_m, settings.pivot_m)
        world.add(links, pose((0, 0, settings.height_m)))
        self.cardan = Joints(world, CARDAN)
        self.cardan.start_at(np.radians(settings.start_swing_deg).tolist())
        self._body = world.handles["quadrotor"].body
        self._cardan = [world.handles[name].index for name in CARDAN]
        self._load = world.handles["payload"].index
        world.add_looks({name: [propeller()] for name in ROTOR_NODES}, self._rotor_poses)

        self.weight_n = (datasheet.MASS_KG + settings.payload_kg) * GRAVITY
        self.motion = np.zeros(dynamics.MOTION_SIZE)
        self.drive = np.zeros(dynamics.DRIVE_SIZE)
        hover_speed = math.sqrt(self.weight_n / 4 / datasheet.THRUST_COEFFICIENT)
        self.drive[dynamics.ROTOR_SPEED : dynamics.ROTOR_SPEED + 4] = hover_speed
        physical = (settings.cable_m, settings.pivot_m, settings.drag, settings.downwash)
        wave = settings.disturbance
        peak_n = cmath.rect(wave.amplitude_n, math.radians(wave.toward_deg))
        self._constants = np.array(
            [
                *physical,
                settings.battery_wh * 3600,
                world.step_s,
                settings.payload_kg,
                peak_n.real,
                peak_n.imag,
                wave.frequency_hz,
                wave.from_s,
            ]
        )
        wind = settings.wind
        self._wind = wind_table(
            wind.steady_m_s,
            math.radians(wind.toward_deg),
            wind.gust_m_s,
            stream(seed, "wind"),
            round(1 / world.step_s),
        )
        self._steps = 0
        self._motion_bytes = self.motion.data
        self.observe()
        self.tension_n = self.least_tension_n = settings.payload_kg * GRAVITY
        world.before_step.append(self._push)
        world.after_step.append(self._after_step)

    def start_at(self, position: Array, attitude_rad: Array) -> None:
        """Set the initial condition of a world that has not yet been stepped."""
        xyzw = to_quaternion(from_rpy(*attitude_rad))
        bullet.resetBasePositionAndOrientation(self._body, position, xyzw, self._world.client)

    def _push(self) -> None:
        force, at, torque, on_cable = dynamics.forces(
            self.motion, self.drive, self._constants, self._wind, self._steps
        )
        body, client = self._body, self._world.client
        bullet.applyExternalForce(body, -1, force, at, bullet.WORLD_FRAME, client)
        bullet.applyExternalTorque(body, -1, torque, bullet.WORLD_FRAME, client)
        bullet.applyExternalTorque(body, self._load, on_cable, bullet.WORLD_FRAME, client)

    def _after_step(self) -> None:
        self._steps += 1
        for name, force in self._world.pushes:
            if name == "payload":
                self.drive[dynamics.ON_LOAD :] += np.asarray(force, float)
        self.tension_n = self.observe()
        if self.tension_n < self.least_tension_n:
            self.least_tension_n = self.tension_n

    def observe(self) -> float:
        """Reads `motion` from PyBullet, as each step does. Returns the cable's tension."""
        body, client = self._body, self._world.client
        position, xyzw = bullet.getBasePositionAndOrientation(body, client)
        velocity, spin = bullet.getBaseVelocity(body, client)
        a, b = bullet.getJointStates(body, self._cardan, client)
        _STORE_MOTION(
            self._motion_bytes, 0, *position, *xyzw, *velocity, *spin, a[0], b[0], a[1], b[1]
        )
        return dynamics.locate_load(self.motion, self.drive, self._constants)

    def _rotor_poses(self) -> Array:
        X_WR = np.empty((4, 4, 4))
        dynamics.place_rotors(self.motion, self.drive, ROTOR_HEIGHT_M, X_WR)
        return X_WR
