"""The AR.Drone in PyBullet: thrust and torques that give its identified response, and drag."""

import cmath
import math

from ...assets.homing import datasheet
from ...assets.homing.ardrone import ardrone
from ...core.constants import GRAVITY
from ...core.level_pose import LevelPose
from ...core.pose import from_rpy, pose, to_quaternion
from ...core.randomness import stream
from ..bullet import bullet
from ..settings import Wind
from ..wind import wind_table
from ..world import World
from .settings import DroneSettings

RESTING_M = datasheet.HULL_M[2] / 2
_RATE_LAG_S = 0.0125  # Of the firmware's innermost loop.
_MOST_THRUST_N = 1.6 * datasheet.MASS_KG * GRAVITY
_MOST_TORQUE_NM = 0.3


class Airframe:
    """The public numbers are the truth after the last step. Horizontal vectors are x + iy."""

    def __init__(
        self, world: World, settings: DroneSettings, draught: Wind, start: LevelPose, seed: int
    ) -> None:
        self._world, self._settings = world, settings
        world.add(
            [ardrone()], pose((start.xy.real, start.xy.imag, RESTING_M), from_rpy(0, 0, start.yaw))
        )
        self._body = world.handles["drone"].body
        self._air = wind_table(
            draught.steady_m_s,
            math.radians(draught.toward_deg),
            draught.gust_m_s,
            stream(seed, "draught"),
            round(1 / world.step_s),
        ).tolist()
        self._steps = 0
        self._observe()
        world.after_step.append(self._observe)

    @property
    def pose(self) -> LevelPose:
        return LevelPose(self.xy, self.z, self.yaw)

    def show_at(self, place: LevelPose, roll: float, pitch: float) -> None:
        """For display, in a world that is never stepped."""
        position = (place.xy.real, place.xy.imag, place.z)
        xyzw = to_quaternion(from_rpy(roll, pitch, place.yaw))
        bullet.resetBasePositionAndOrientation(self._body, position, xyzw, self._world.client)

    def drive(self, roll: float, pitch: float, climb_m_s: float, turn_rad_s: float) -> None:
        """The firmware's loops for one step: each of the four is approached with its own lag."""
        settings, mass = self._settings, datasheet.MASS_KG
        self._steps += 1
        air_x, air_y, air_z = self._air[self._steps % len(self._air)]
        drag = mass * (complex(air_x, air_y) - self.velocity) / settings.velocity_lag_s
        sin_roll, cos_roll = math.sin(self.roll), math.cos(self.roll)
        upright = cos_roll * math.cos(self.pitch)
        lift = mass * (GRAVITY + (climb_m_s - self.climb) / settings.climb_lag_s)
        thrust = min(max(lift / max(upright, 0.5), 0.0), _MOST_THRUST_N)
        facing = cmath.rect(1.0, self.yaw)
        push = thrust * facing * complex(cos_roll * math.sin(self.pitch), -sin_roll) + drag
        updraught = mass * air_z / settings.velocity_lag_s
        # In level axes, where a turn leaves roll and pitch as they are.
        spin = self._spin / facing
        wanted = complex(roll - self.roll, pitch - self.pitch) / settings.tilt_lag_s
        change = (wanted - spin) / _RATE_LAG_S + 1j * self.turn * spin
        inertia_x, inertia_y, inertia_z = datasheet.INERTIA
        torque = facing * complex(inertia_x * change.real, inertia_y * change.imag)
        torque /= max(1.0, abs(torque) / _MOST_TORQUE_NM)
        twist = inertia_z * (turn_rad_s - self.turn) / settings.turn_lag_s
        body, client = self._body, self._world.client
        force, at = (push.real, push.imag, thrust * upright + updraught), self._position
        bullet.applyExternalForce(body, -1, force, at, bullet.WORLD_FRAME, client)
        bullet.applyExternalTorque(
            body, -1, (torque.real, torque.imag, twist), bullet.WORLD_FRAME, client
        )

    def _observe(self) -> None:
        self._position, xyzw = bullet.getBasePositionAndOrientation(self._body, self._world.client)
        velocity, spin = bullet.getBaseVelocity(self._body, self._world.client)
        self.xy: complex = complex(self._position[0], self._position[1])
        self.z: float = self._position[2]
        attitude: tuple[float, float, float] = bullet.getEulerFromQuaternion(xyzw)
        self.roll, self.pitch, self.yaw = attitude
        self.velocity: complex = complex(velocity[0], velocity[1])
        self.climb: float = velocity[2]
        self._spin: complex = complex(spin[0], spin[1])
        self.turn: float = spin[2]
