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
        self._world, self._disturbance = world, settings.disturbance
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
        self._constants = np.array(
            [*physical, settings.battery_wh * 3600, world.step_s, settings.payload_kg]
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
        self._on_load = (0.0, 0.0, 0.0)
        self._observe()
        self.tension_n = self.least_tension_n = settings.payload_kg * GRAVITY
        world.before_step.append(self._push)
        world.after_step.append(self._after_step)

    def start_at(self, position: Array, attitude_rad: Array) -> None:
        """Set the initial condition of a world that has not yet been stepped."""
        xyzw = to_quaternion(from_rpy(*attitude_rad))
        bullet.resetBasePositionAndOrientation(self._body, position, xyzw, self._world.client)

    def _push(self) -> None:
        force, at, torque, on_load, load_at = dynamics.forces(
            self.motion, self.drive, self._constants, self._wind, self._steps
        )
        if (wave := self._disturbance).amplitude_n:
            since_s = max(0, self._steps * self._world.step_s - wave.from_s)
            size = wave.amplitude_n * math.sin(math.tau * wave.frequency_hz * since_s)
            push = cmath.rect(size, math.radians(wave.toward_deg))
            on_load = (on_load[0] + push.real, on_load[1] + push.imag, on_load[2])
        self._on_load = on_load
        body, client = self._body, self._world.client
        # PyBullet places a force by the link's cached pose, which only a query refreshes.
        bullet.getLinkState(body, self._load, 0, 1, client)
        bullet.applyExternalForce(body, -1, force, at, bullet.WORLD_FRAME, client)
        bullet.applyExternalTorque(body, -1, torque, bullet.WORLD_FRAME, client)
        bullet.applyExternalForce(body, self._load, on_load, load_at, bullet.WORLD_FRAME, client)

    def _after_step(self) -> None:
        self._steps += 1
        for name, force in self._world.pushes:
            if name == "payload":
                self._on_load = tuple(np.add(self._on_load, force).tolist())
        self.tension_n = self._observe()
        if self.tension_n < self.least_tension_n:
            self.least_tension_n = self.tension_n

    def _observe(self) -> float:
        """Returns the cable's tension."""
        body, client = self._body, self._world.client
        position, xyzw = bullet.getBasePositionAndOrientation(body, client)
        velocity, spin = bullet.getBaseVelocity(body, client)
        a, b = bullet.getJointStates(body, self._cardan, client)
        _STORE_MOTION(
            self.motion.data, 0, *position, *xyzw, *velocity, *spin, a[0], b[0], a[1], b[1]
        )
        return dynamics.locate_load(self.motion, self._constants, *self._on_load)

    def _rotor_poses(self) -> Array:
        X_WR = np.empty((4, 4, 4))
        dynamics.place_rotors(self.motion, self.drive, ROTOR_HEIGHT_M, X_WR)
        return X_WR
