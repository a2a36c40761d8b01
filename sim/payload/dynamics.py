"""The forces on the aircraft and its load, and the autopilot's attitude loop. Compiled."""

import math

import numpy as np

from ...assets.payload import datasheet as sheet
from ...core.arrays import Array
from ...core.compiled import compiled, inlined
from ...core.constants import GRAVITY

# The `motion` array: the first 17 come from PyBullet, and `locate_load` fills the rest.
POSITION, QUATERNION, VELOCITY, SPIN, ANGLES, RATES = 0, 3, 7, 10, 13, 15
CABLE, LOAD, LOAD_VELOCITY, ATTITUDE, MOTION_SIZE = 17, 20, 23, 26, 29
# The `drive` array.
WANTED_THRUST, ROTOR_SPEED, ROTOR_ANGLE, ENERGY, POWER, ON_LOAD, DRIVE_SIZE = (
    0,
    4,
    8,
    12,
    13,
    14,
    17,
)
# The `constants` array.
CABLE_M, PIVOT_M, DRAG, DOWNWASH, BATTERY_J, STEP_S, PAYLOAD_KG = range(7)
WAVE_X_N, WAVE_Y_N, WAVE_HZ, WAVE_FROM_S = range(7, 11)  # The sinusoidal force on the load.

_AIR_DENSITY = 1.2
_DISC_AREA = 4 * math.pi * sheet.ROTOR_RADIUS_M**2
_ROTORS = np.array(sheet.ROTORS)
# From thrust and the three torques to each rotor's thrust.
_MIXER = np.linalg.inv(
    [np.ones(4), _ROTORS[:, 1], -_ROTORS[:, 0], _ROTORS[:, 2] * sheet.TORQUE_PER_THRUST_M]
)

Vector = tuple[float, float, float]


@inlined
def _at(array: Array, start: int) -> Vector:
    return array[start], array[start + 1], array[start + 2]


@inlined
def _plus(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _to_world(motion: Array, v_B: Vector, sense: float) -> Vector:
    """With a sense of -1, from the world to the body."""
    axis = _at(motion, QUATERNION)
    twice = _plus((0.0, 0.0, 0.0), 2.0, _cross(axis, v_B))
    turned: Vector = _plus(
        _plus(v_B, sense * motion[QUATERNION + 3], twice), 1.0, _cross(axis, twice)
    )
    return turned


@compiled
def locate_load(motion: Array, drive: Array, constants: Array) -> float:
    """Fills in the cable's direction, the load's position and velocity, and the attitude.

    Returns the tension, by Newton's law for the load under the other forces of the last step.
    PyBullet's joint sensor is no use here: on a moving body it is wrong by over a tenth.
    """
    a, b = motion[ANGLES], motion[ANGLES + 1]
    cable = _to_world(
        motion, (-math.sin(b), math.sin(a) * math.cos(b), -math.cos(a) * math.cos(b)), 1.0
    )
    pivot = _to_world(motion, (0.0, 0.0, -constants[PIVOT_M]), 1.0)
    hinge = (motion[RATES], motion[RATES + 1] * math.cos(a), motion[RATES + 1] * math.sin(a))
    cable_spin = _plus(_at(motion, SPIN), 1.0, _to_world(motion, hinge, 1.0))
    load = _plus(_plus(_at(motion, POSITION), 1.0, pivot), constants[CABLE_M], cable)
    velocity = _plus(_at(motion, VELOCITY), 1.0, _cross(_at(motion, SPIN), pivot))
    velocity = _plus(velocity, constants[CABLE_M], _cross(cable_spin, cable))
    x, y, z, w = motion[QUATERNION : QUATERNION + 4]
    attitude = (
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(min(1.0, max(-1.0, 2 * (w * y - z * x)))),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )
    change = _plus(velocity, -1.0, _at(motion, LOAD_VELOCITY))
    others = _plus(_at(drive, ON_LOAD), constants[PAYLOAD_KG], (0.0, 0.0, -GRAVITY))
    pull = _plus(others, -constants[PAYLOAD_KG] / constants[STEP_S], change)
    for axis in range(3):
        motion[CABLE + axis], motion[LOAD + axis] = cable[axis], load[axis]
        motion[LOAD_VELOCITY + axis], motion[ATTITUDE + axis] = velocity[axis], attitude[axis]
    return _dot(pull, cable)


@compiled
def place_rotors(motion: Array, drive: Array, height_m: float, X_WR: Array) -> None:
    """Fills in each propeller's pose."""
    for rotor in range(4):
        cos, sin = math.cos(drive[ROTOR_ANGLE + rotor]), math.sin(drive[ROTOR_ANGLE + rotor])
        hub = (_ROTORS[rotor, 0], _ROTORS[rotor, 1], height_m)
        for column, v_B in enumerate(((cos, sin, 0.0), (-sin, cos, 0.0), (0.0, 0.0, 1.0), hub)):
            is_point = 1.0 if column == 3 else 0.0
            v_W = _plus(_to_world(motion, v_B, 1.0), is_point, _at(motion, POSITION))
            for row, value in enumerate((*v_W, is_point)):
                X_WR[rotor, row, column] = value


@compiled
def hold_attitude(motion: Array, target: Array, drive: Array) -> None:
    """The paper's inner loop, for a target of roll, pitch, yaw and thrust in newtons.

    With e = η_d − η and e_p = ė + K e, the attitude's acceleration is (1 − K²) e + (K + K_p) e_p.
    """
    spin = _to_world(motion, _at(motion, SPIN), -1.0)
    roll, pitch = motion[ATTITUDE], motion[ATTITUDE + 1]
    e_roll, e_pitch = target[0] - roll, target[1] - pitch
    e_yaw = (target[2] - motion[ATTITUDE + 2] + math.pi) % math.tau - math.pi
    e_yaw = min(0.5, max(-0.5, e_yaw))  # Yaw is weak: a large demand would starve roll and pitch.
    error = (  # From Euler angles to the body's axes.
        e_roll - math.sin(pitch) * e_yaw,
        math.cos(roll) * e_pitch + math.sin(roll) * math.cos(pitch) * e_yaw,
        math.cos(roll) * math.cos(pitch) * e_yaw - math.sin(roll) * e_pitch,
    )
    J = sheet.INERTIA
    gyroscopic = _cross(spin, (J[0] * spin[0], J[1] * spin[1], J[2] * spin[2]))
    for rotor in range(4):
        thrust = _MIXER[rotor, 0] * target[3]
        for axis in range(3):
            k, kp = sheet.ATTITUDE_K[axis], sheet.ATTITUDE_KP[axis]
            acceleration = (1 - k * k) * error[axis] + (k + kp) * (k * error[axis] - spin[axis])
            thrust += _MIXER[rotor, axis + 1] * (J[axis] * acceleration + gyroscopic[axis])
        drive[WANTED_THRUST + rotor] = thrust


@compiled
def forces(
    motion: Array, drive: Array, constants: Array, wind: Array, index: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Advances the rotors and the battery by a step.

    Returns the force on the aircraft, its place and the torque; then the torque on the cable.
    The load's force is moved to the pivot, as PyBullet would place it by a pose one step old.
    """
    charge = max(0.0, 1 - drive[ENERGY] / constants[BATTERY_J])
    # A lithium cell's voltage, and so the top speed, sags gently and then collapses.
    top_speed = sheet.TOP_ROTOR_SPEED * (0.85 + 0.15 * charge) * min(1.0, charge / 0.03)
    closing = 1 - math.exp(-constants[STEP_S] / sheet.ROTOR_LAG_S)
    total, shaft_w, torque_B = 0.0, 0.0, (0.0, 0.0, 0.0)
    for rotor in range(4):
        wanted = math.sqrt(max(0.0, drive[WANTED_THRUST + rotor]) / sheet.THRUST_COEFFICIENT)
        drive[ROTOR_SPEED + rotor] += closing * (
            min(wanted, top_speed) - drive[ROTOR_SPEED + rotor]
        )
        speed, (x, y, sign) = drive[ROTOR_SPEED + rotor], _ROTORS[rotor]
        drive[ROTOR_ANGLE + rotor] -= sign * speed * constants[STEP_S]
        thrust = sheet.THRUST_COEFFICIENT * speed**2
        total += thrust
        shaft_w += thrust * sheet.TORQUE_PER_THRUST_M * speed
        torque_B = _plus(torque_B, thrust, (y, -x, sign * sheet.TORQUE_PER_THRUST_M))
    drive[POWER] = shaft_w / sheet.DRIVE_EFFICIENCY + sheet.AVIONICS_W
    drive[ENERGY] += drive[POWER] * constants[STEP_S]

    air, up = _at(wind[index % len(wind)], 0), _to_world(motion, (0.0, 0.0, 1.0), 1.0)
    flow = _plus(air, -1.0, _at(motion, VELOCITY))
    drag = constants[DRAG] * sheet.DRAG_COEFFICIENT * math.sqrt(_dot(flow, flow))
    on_aircraft = _plus(_plus((0.0, 0.0, 0.0), total, up), drag, flow)

    # The wash is a jet at momentum theory's speed, which slows and widens with distance.
    to_load = _plus(_at(motion, LOAD), -1.0, _at(motion, POSITION))
    below = max(0.0, -_dot(to_load, up))
    aside_squared = _dot(to_load, to_load) - below**2
    wash = (
        constants[DOWNWASH] * math.sqrt(total / (2 * _AIR_DENSITY * _DISC_AREA)) / (1 + below / 4)
    )
    wash *= math.exp(-aside_squared / (0.35 + 0.1 * below) ** 2)
    flow = _plus(_plus(air, -1.0, _at(motion, LOAD_VELOCITY)), -wash, up)
    drag = constants[DRAG] * sheet.LOAD_DRAG_COEFFICIENT * math.sqrt(_dot(flow, flow))
    since_s = max(0.0, index * constants[STEP_S] - constants[WAVE_FROM_S])
    wave = math.sin(math.tau * constants[WAVE_HZ] * since_s)
    on_load = _plus((wave * constants[WAVE_X_N], wave * constants[WAVE_Y_N], 0.0), drag, flow)
    drive[ON_LOAD], drive[ON_LOAD + 1], drive[ON_LOAD + 2] = on_load
    return (
        _plus(on_aircraft, 1.0, on_load),
        _at(motion, POSITION),
        _plus(_to_world(motion, torque_B, 1.0), -constants[PIVOT_M], _cross(up, on_load)),
        _plus((0.0, 0.0, 0.0), constants[CABLE_M], _cross(_at(motion, CABLE), on_load)),
    )
