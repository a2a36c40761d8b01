"""Short moves of the base on its odometry, beside a pile or the wall."""

import math

import numpy as np

from ...assets.bricks import datasheet as sheet
from ...core.level_pose import LevelPose, wrapped
from ..braking import closing_speed
from ..mission import Steps
from .robot import Robot

_BRAKING_SHARE = 0.8
_CLOSING_RATE = 5.0  # Per second, over the last few centimetres.
_DOCKING_M_S, _DOCKING_RAD_S = 0.6, 0.8


def docking_speed(distance: float, top_speed: float, acceleration: float) -> float:
    return closing_speed(distance, top_speed, _BRAKING_SHARE * acceleration, _CLOSING_RATE)


def steer(robot: Robot, X_OG: LevelPose) -> bool:
    """One period toward a goal. Returns whether it is near enough for the arm to do the rest."""
    error = robot.X_OB.inverse() @ X_OG
    distance, angle = abs(error.xy), wrapped(error.yaw)
    if distance < 0.025 and abs(angle) < 0.025:
        return True
    limits, scale = getattr(robot.settings, robot.settings.method), robot.guard.speed_scale
    top_m_s = min(limits.speed_m_s, _DOCKING_M_S) * scale
    top_rad_s = min(math.radians(limits.turn_deg_s), _DOCKING_RAD_S) * scale
    speed = docking_speed(distance, top_m_s, sheet.ACCELERATION_M_S2)
    velocity = error.xy * speed / max(distance, 1e-9)
    turn = docking_speed(angle, top_rad_s, sheet.TURN_ACCELERATION_RAD_S2)
    robot.wanted_twist = np.array([velocity.real, velocity.imag, turn])
    return False


def shuffle(robot: Robot, X_OG: LevelPose, state: str) -> Steps[None]:
    yield from robot.until(lambda: steer(robot, X_OG), state, 60.0, "base_stuck")


def back_out(robot: Robot, distance_m: float, state: str, *, stop: bool = True) -> Steps[None]:
    """Straight back, the way it came. Without `stop`, it is still moving at the end."""
    goal = robot.X_OB @ LevelPose(complex(-distance_m))
    near_m = 0.0 if stop else 0.15
    yield from robot.until(
        lambda: steer(robot, goal) or abs(goal.xy - robot.X_OB.xy) < near_m,
        *(state, 60.0, "base_stuck"),
    )
