"""The robot as its missions see it: what it has sensed, and the orders that stand.

Frames: B the base; O odometry's, which is smooth; M the SLAM map, which does not drift.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...assets.bricks import datasheet as sheet
from ...assets.bricks.kinematics import ARM, wrist_camera_pose
from ...core.arrays import Array, Pose
from ...core.clock import to_ns, to_s
from ...core.joint_history import JointHistory
from ...core.level_matrix import level_of
from ...core.level_pose import LevelPose
from ...core.messages import (
    GUARD,
    RUNNING,
    ArmState,
    BaseVelocity,
    Command,
    Commands,
    GuardStatus,
    Inbox,
    JointTarget,
    MagnetCommand,
    MagnetState,
    Odometry,
    Request,
)
from ...core.navigation_messages import Localisation, ObstacleScan
from ...core.pose import pose
from ...perception.bricks.messages import BrickSightings
from ...perception.bricks.site_messages import LoadCheck, MatEdges
from ..arm_motion import ArmMotion
from ..mission import GiveUp, Steps
from ..odometry_history import OdometryHistory
from .settings import BricksSettings
from .views import View

BRICKS, MAT, LOAD, SLAM, OBSTACLES = "bricks", "mat", "load", "slam", "obstacles"  # The stages.

_COMMAND_LIFE_NS = to_ns(0.2)
_RAMP = np.array([*[sheet.ACCELERATION_M_S2] * 2, sheet.TURN_ACCELERATION_RAD_S2])
_TOOL_TURN_RAD_S = 1.4
_JOINT_SPEED_PER_M_S = 2.5  # The joints' top speed goes with the tool's.
_THERE_S = 2e-4  # An arm this near its goal, in time at top speed, comes to rest.
_AT_FACE = np.zeros(3)
_STILL = np.zeros(3)


class Robot:
    def __init__(self, settings: BricksSettings, period_ns: int) -> None:
        self.settings = settings
        self.period_s = to_s(period_ns)
        self.now_ns = 0
        self.running_s = 0.0  # Stands still in a hold, and slows with the guard's speed scale.
        self.guard = RUNNING

        self.joints, self.odometry = JointHistory(), OdometryHistory()
        self.X_OB = self.X_MO = LevelPose()
        self.fix: Localisation | None = None
        self.located = False  # SLAM has given a pose, so `X_MO` means something.
        self.force_up_n = 0.0
        self.magnet: MagnetState | None = None
        self.load: LoadCheck | None = None
        self.empty_frames = 0  # In a row, since `load` last showed a brick.
        self.views: list[View] = []  # These three hold what came in this period.
        self.edges: list[MatEdges] = []
        self.scans: list[ObstacleScan] = []

        self.stages: frozenset[str] = frozenset()
        self.requests: dict[str, Request] = {}
        self.magnet_on: bool | None = None  # None until it is known to hold nothing.
        self.wanted_twist: Array = _STILL  # Forward, left and turn. It lasts one period.
        self.twist: Array = _STILL
        self.arm_away_s = 0.0
        self._arm: ArmMotion | None = None
        self._arm_goal: Array | None = None  # Joint angles, or the tool's pose.
        self._pace = 1.0

    @property
    def ready(self) -> bool:
        return bool(self.joints and self.odometry and self.magnet)

    @property
    def X_MB(self) -> LevelPose:
        return self.X_MO @ self.X_OB

    @property
    def arm(self) -> ArmMotion:
        self._arm = self._arm or ArmMotion(ARM, self.joints.latest, self.period_s)
        return self._arm

    @property
    def tool(self) -> LevelPose:
        """Where the magnet's face has been sent so far, in B."""
        return level_of(ARM.forward(self.arm.q))

    @property
    def measured_tool(self) -> LevelPose:
        return level_of(ARM.forward(self.joints.latest))

    @property
    def base_still(self) -> bool:
        reading = self.odometry.latest
        moving = math.hypot(*reading.velocity_m_s, reading.turn_rad_s) > 0.004
        return not (self.twist.any() or moving)

    @property
    def still(self) -> bool:
        caught_up = np.abs(self.arm.q - self.joints.latest).max() < 2e-3
        return bool(self._arm_goal is None and self.arm.at_rest and caught_up and self.base_still)

    def camera_at(self, time_ns: int) -> Pose:
        return wrist_camera_pose(self.joints.at(time_ns))

    def take(self, now_ns: int, inbox: Inbox) -> None:
        self.now_ns = now_ns
        self.views, self.edges, self.scans = [], [], []
        forces = []
        for name in (GUARD, "arm", "base", "magnet"):
            for reading in inbox.get(name, ()):
                match reading:
                    case ArmState():
                        self.joints.add(reading)
                        forces.append(float(reading.force_n[2]))
                    case Odometry():
                        self.odometry.add(reading)
                    case MagnetState():
                        self.magnet = reading
                    case GuardStatus():
                        self.guard = reading
        if forces:
            self.force_up_n = sum(forces) / len(forces)
        if self.ready:
            self.X_OB = self.odometry.at(now_ns)
            self._take_results(inbox)

    def _take_results(self, inbox: Inbox) -> None:
        for name in (SLAM, OBSTACLES, BRICKS, MAT, LOAD):
            for result in inbox.get(name, ()):
                then_ns = result.captured_ns
                match result:
                    case Localisation():
                        self.fix = result
                        if result.status != "lost":
                            X_BO = self.odometry.at(then_ns).inverse()
                            self.X_MO, self.located = result.pose @ X_BO, True
                    case BrickSightings():
                        X_OB, X_BC = self.odometry.at(then_ns), self.camera_at(then_ns)
                        by_pca = self.settings.method == "paper" and self.settings.paper.plain_pca
                        self.views.append(View(X_OB, X_BC, result, by_pca))
                    case MatEdges():
                        self.edges.append(result)
                    case ObstacleScan():
                        self.scans.append(result)
                    case LoadCheck():
                        self.load = result
                        self.empty_frames = 0 if result.held else self.empty_frames + 1

    def watch(self, *stages: str) -> None:
        self.stages = frozenset(stages)

    def fold(self, q: Array) -> None:
        """Send the arm to a posture, by its joints."""
        self._arm_goal, self.arm_away_s = q, math.inf

    def point(self, goal: LevelPose, speed_m_s: float = math.inf) -> None:
        """Send the magnet straight to a pose in B, facing down."""
        cos, sin = math.cos(goal.yaw), math.sin(goal.yaw)
        R_BT = ((cos, sin, 0), (sin, -cos, 0), (0, 0, -1))
        self._arm_goal, self.arm_away_s = pose((goal.xy.real, goal.xy.imag, goal.z), R_BT), math.inf
        self._pace = min(1.0, speed_m_s / self.settings.arm_speed_m_s)

    def stop_arm(self) -> None:
        self._arm_goal, self.arm_away_s = None, 0.0

    def until(
        self, done: Callable[[], object], state: str, seconds: float, reason: str
    ) -> Steps[None]:
        for _ in self.within(seconds, reason):
            if done():
                return
            yield state

    def within(self, seconds: float, reason: str) -> Iterator[None]:
        """Goes round for as long as there is time, and then gives up."""
        until_s = self.running_s + seconds
        while self.running_s <= until_s:
            yield
        raise GiveUp(reason)

    def pause(self, seconds: float, state: str) -> Steps[None]:
        until_ns = self.now_ns + to_ns(seconds)
        while self.now_ns < until_ns:
            yield state

    def commands(self) -> dict[str, Command]:
        """Carry out one period of the standing orders, or of braking if the guard holds."""
        running = self.guard.mode == "running"
        self.running_s += running * self.period_s * self.guard.speed_scale
        self._move_arm(self._arm_goal if running else None)
        change = _RAMP * self.period_s
        self.twist = np.minimum(
            np.maximum(self.wanted_twist, self.twist - change), self.twist + change
        )
        self.wanted_twist = _STILL
        forward, left, turn = self.twist.tolist()
        expires_ns = self.now_ns + _COMMAND_LIFE_NS
        commands: dict[str, Command] = {
            "base": BaseVelocity(
                expires_ns=expires_ns, forward_m_s=forward, left_m_s=left, turn_rad_s=turn
            ),
            "arm": JointTarget(
                expires_ns=expires_ns, position_rad=self.arm.q, velocity_rad_s=self.arm.velocity
            ),
        }
        if self.magnet_on is not None:
            commands["magnet"] = MagnetCommand(expires_ns=expires_ns, on=self.magnet_on)
        return commands

    def resume_from(self, commands: Commands) -> None:
        if isinstance(last := commands.get("arm"), JointTarget):
            self.arm.q, self.arm.velocity = last.position_rad, last.velocity_rad_s
        self.twist = _STILL

    def _move_arm(self, goal: Array | None) -> None:
        arm, speed_m_s = self.arm, self.settings.arm_speed_m_s
        arm.speed_scale, arm.top_speed = self.guard.speed_scale, (speed_m_s, _TOOL_TURN_RAD_S)
        if goal is None:
            if not arm.at_rest:
                arm.brake()
            return
        if goal.ndim == 1:
            self.arm_away_s = arm.to_joints(goal, _JOINT_SPEED_PER_M_S * speed_m_s)
        else:
            self.arm_away_s = arm.to_pose(goal, _AT_FACE, _STILL, pace=self._pace)
        if self.arm_away_s < _THERE_S:
            self.stop_arm()
