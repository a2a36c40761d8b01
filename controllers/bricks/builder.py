"""What both missions share: the wall, and how a run begins."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ...assets.bricks.kinematics import CARRY, SEARCH, looking
from ...core.arrays import Array
from ...core.level_pose import LevelPose
from ..mission import GiveUp, Steps
from .handling import steady_look
from .registration import register
from .robot import SLAM, Robot
from .wall import Wall

_HOME_WINDOW_RAD = math.radians(20)  # From farther, the way to its postures may not be clear.
_LEAST_PITCH_RAD, _MOST_PITCH_RAD = math.radians(18), math.radians(84)


def gazing(point: LevelPose, posture: Array = CARRY) -> Array:
    """The posture with its wrist raised so that the camera is level with a point of B."""
    pitch = math.atan2(1.2 - point.z, abs(point.xy) - 0.62)
    return looking(posture, min(max(pitch, _LEAST_PITCH_RAD), _MOST_PITCH_RAD))


class Builder(ABC):
    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.wall = Wall(robot.settings.wall_pattern(), robot.settings.joint_m)
        self.trial = 0  # Counts the pattern's bricks, from 1.

    @abstractmethod
    def build(self) -> Steps[None]: ...

    def find_mat(self) -> Steps[LevelPose]:
        """Checks that it is safe to begin, and returns the wall's frame in the base's."""
        robot = self.robot
        if robot.magnet is not None and robot.magnet.on:
            raise GiveUp("magnet_not_empty")
        low, high = np.minimum(SEARCH, CARRY), np.maximum(SEARCH, CARRY)
        if np.abs(robot.arm.q - np.clip(robot.arm.q, low, high)).max() > _HOME_WINDOW_RAD:
            raise GiveUp("arm_not_home")
        robot.magnet_on = False
        robot.watch(SLAM)
        x, y, heading = robot.settings.start.pose
        X_BL = LevelPose(complex(x, y), 0.0, heading).inverse()
        robot.fold(gazing(X_BL))
        for _ in range(3):
            found = register((yield from steady_look(robot, "find_mat")), self.wall, X_BL)
            if found.has_line:
                return found.X_BL
        raise GiveUp("mat_not_found")
