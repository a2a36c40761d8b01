"""The Summit-XL's base: four mecanum wheels, each a spring on the floor with a brush tyre.

A roller grips along its axle and spins freely across it. Along the axle its rubber deflects by z
under the slip speed s, and relaxes as the wheel rolls on at speed v:

    z' = s - |v| z / relaxation,    force = -(k z + c s),    |force| <= friction x load

So a standing robot does not creep, a moving one slips in proportion to its traction, and a blocked
one stalls or skids. The chassis is a free body, and these forces are all that hold and move it.
"""

import math

import numpy as np

from ...assets.bricks import datasheet as sheet
from ...assets.bricks.robot import CHASSIS, robot_links
from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.compiled import compiled
from ...core.constants import GRAVITY
from ...core.level_pose import wrapped
from ...core.messages import BaseVelocity, Command, Odometry
from ...core.pose import pose_entries
from ..bullet import bullet
from ..devices.wheeled import WheeledBase
from ..world import World
from .settings import BaseSettings

# Estimates, each for one wheel.
_SPRING_N_M, _DAMPER_N_S_M = 120_000.0, 1500.0
_BRUSH_N_M, _BRUSH_N_S_M, _RELAXATION_M = 40_000.0, 1000.0, 0.03
_ROLLER_N_S_M = 300.0  # Below the speed at which a roller's resistance levels off.
_RIM_KG = 18.0  # The inertia of wheel, gear and motor, as a mass at the rim.

_WHEELS = np.array(sheet.WHEELS)
# From the twist (forward, left, turn) to each wheel's rim speed, and back.
RIM_SPEEDS = np.array([(1, hand, hand * x - y) for x, y, hand in sheet.WHEELS])
_TWIST = np.linalg.pinv(RIM_SPEEDS)
_TOP_RIM_M_S = sheet.WHEEL_SPEED_RAD_S * sheet.WHEEL_RADIUS_M
_TOP = np.array([sheet.TOP_SPEED_M_S, sheet.TOP_SPEED_M_S, sheet.TOP_TURN_RAD_S])
_RAMP = np.array([*[sheet.ACCELERATION_M_S2] * 2, sheet.TURN_ACCELERATION_RAD_S2])
_STILL = np.zeros(3)


class MecanumBase(WheeledBase):
    """Ramps each axis as the vendor's controller does. Unpowered, its motors brake."""

    def __init__(self, world: World, settings: BaseSettings, friction: float) -> None:
        super().__init__(world, CHASSIS, settings)
        self._wanted, self._wanted_until_ns = _STILL, 0
        self._ramped = np.zeros(3)
        self._rims, self._deflections = np.zeros(4), np.zeros(4)
        self._odometry = np.zeros(6)  # x, y and yaw, then the twist.
        self._wrench = np.zeros((2, 3))
        self._constants: tuple[Array, Array, float, float, float, float, float] = (
            self._chassis.center_of_mass,
            1 + np.array(settings.radius_error_pct) / 100,
            sum(link.mass for link in robot_links()) * GRAVITY / 4,
            friction,
            settings.roller_resistance,
            settings.wheel_torque_nm / sheet.WHEEL_RADIUS_M,
            world.step_s,
        )

    def sample(self, captured_ns: int, delivered_ns: int) -> Odometry:
        state = self._odometry.copy()
        return Odometry(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_m=state[:2],
            yaw_rad=wrapped(state[2]),
            velocity_m_s=state[3:5],
            turn_rad_s=float(state[5]),
        )

    def accept(self, command: Command, now_ns: int) -> None:
        assert isinstance(command, BaseVelocity)
        self._wanted = np.array([command.forward_m_s, command.left_m_s, command.turn_rad_s])
        self._wanted_until_ns = now_ns + to_ns(sheet.WATCHDOG_S)

    def actuate(self, now_ns: int) -> None:
        body, client = self._chassis.body, self._world.client
        if not self.powered:
            self._ramped[:] = 0
        center, xyzw = bullet.getBasePositionAndOrientation(body, client)
        velocity, spin = bullet.getBaseVelocity(body, client)
        _roll(
            self._wanted if self.powered and now_ns < self._wanted_until_ns else _STILL,
            pose_entries(center, xyzw),
            velocity,
            spin,
            self._ramped,
            self._rims,
            self._deflections,
            self._odometry,
            self._wrench,
            *self._constants,
        )
        force, torque = self._wrench.tolist()
        bullet.applyExternalForce(body, -1, force, center, bullet.WORLD_FRAME, client)
        bullet.applyExternalTorque(body, -1, torque, bullet.WORLD_FRAME, client)


@compiled
def _roll(
    wanted: Array,
    X: tuple[float, ...],
    velocity: tuple[float, float, float],
    spin: tuple[float, float, float],
    ramped: Array,
    rims: Array,
    deflections: Array,
    odometry: Array,
    wrench: Array,
    center_of_mass: Array,
    radii: Array,
    preload: float,
    friction: float,
    resistance: float,
    motor_n: float,
    step_s: float,
) -> None:
    """One step of the wheels. `X` is the centre of mass's pose, and `wrench` comes out about it."""
    for axis in range(3):
        change = min(max(wanted[axis], -_TOP[axis]), _TOP[axis]) - ramped[axis]
        ramped[axis] += min(max(change, -_RAMP[axis] * step_s), _RAMP[axis] * step_s)
    heading = math.atan2(X[4], X[0])
    cos, sin, half = math.cos(heading), math.sin(heading), math.sqrt(0.5)
    wrench[:] = 0.0
    for wheel in range(4):
        x, y, hand = _WHEELS[wheel]
        x, y, z = x - center_of_mass[0], y - center_of_mass[1], -center_of_mass[2]
        rx = X[0] * x + X[1] * y + X[2] * z
        ry = X[4] * x + X[5] * y + X[6] * z
        rz = X[8] * x + X[9] * y + X[10] * z
        vx = velocity[0] + spin[1] * rz - spin[2] * ry
        vy = velocity[1] + spin[2] * rx - spin[0] * rz
        vz = velocity[2] + spin[0] * ry - spin[1] * rx
        load = max(0.0, preload - _SPRING_N_M * (X[11] + rz) - _DAMPER_N_S_M * vz)

        rim = rims[wheel] * radii[wheel]
        forward, left = cos * vx + sin * vy - rim, cos * vy - sin * vx
        slip, rolling = half * (forward + hand * left), half * (left - hand * forward)
        relaxing = max(abs(rim), abs(rolling)) * step_s / _RELAXATION_M
        grip = friction * load
        bent = (deflections[wheel] + slip * step_s) / (1 + relaxing)
        deflections[wheel] = min(max(bent, -grip / _BRUSH_N_M), grip / _BRUSH_N_M)
        along = -min(max(_BRUSH_N_M * deflections[wheel] + _BRUSH_N_S_M * slip, -grip), grip)
        across = -min(max(_ROLLER_N_S_M * rolling, -resistance * load), resistance * load)
        push, side = half * (along - hand * across), half * (hand * along + across)

        target = min(max((RIM_SPEEDS[wheel] * ramped).sum(), -_TOP_RIM_M_S), _TOP_RIM_M_S)
        motor = min(max(_RIM_KG * (target - rims[wheel]) / step_s + push, -motor_n), motor_n)
        rims[wheel] += (motor - push) * step_s / _RIM_KG

        fx, fy = cos * push - sin * side, sin * push + cos * side
        for axis, part in enumerate((fx, fy, load)):
            wrench[0, axis] += part
        for axis, part in enumerate((ry * load - rz * fy, rz * fx - rx * load, rx * fy - ry * fx)):
            wrench[1, axis] += part

    for axis in range(3):
        odometry[3 + axis] = (_TWIST[axis] * rims).sum()
    midway = odometry[2] + odometry[5] * step_s / 2
    odometry[0] += (math.cos(midway) * odometry[3] - math.sin(midway) * odometry[4]) * step_s
    odometry[1] += (math.sin(midway) * odometry[3] + math.cos(midway) * odometry[4]) * step_s
    odometry[2] += odometry[5] * step_s
