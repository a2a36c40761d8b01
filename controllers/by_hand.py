"""Lets an operator drive in a controller's place, and hand the robot back without a jump."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from ..core.arrays import Array
from ..core.clock import to_s
from ..core.interfaces import Controller, Decision
from ..core.kinematics import SerialArm
from ..core.messages import (
    GUARD,
    Command,
    Commands,
    GripperCommand,
    GuardStatus,
    Inbox,
    JointState,
    JointTarget,
)
from .arm_motion import ArmMotion
from .mission import GiveUp

_TOP_SPEED = (0.25, math.radians(45))
_COMMAND_PERIODS = 5


@runtime_checkable
class Resumable(Protocol):
    """A controller that pauses its mission while the guard holds, and can be handed the robot."""

    def resume_from(self, commands: Commands) -> None:
        """Carry on from these commands, which another gave last. The robot is at rest."""


class ByHand:
    """Stands between a controller and the loop. It changes nothing until it is told to drive."""

    def __init__(self, controller: Controller, arms: Mapping[str, SerialArm], period_ns: int):
        self._controller = controller
        self._arms = arms
        self._period_ns = period_ns
        self._guard = GuardStatus(captured_ns=0, delivered_ns=0, mode="running")
        self._commands: Commands = {}  # Those sent last, by whoever.
        self._motions: dict[str, ArmMotion] = {}
        self._twists: dict[str, tuple[Array, int]] = {}  # Each with the time when it lapses.
        self._grips: dict[str, bool] = {}
        self._handing_back = False
        self.active = False

    def drive(self, arm: str, twist: Array, until_ns: int) -> None:
        self._twists[arm] = twist, until_ns
        self.active, self._handing_back = True, False

    def grip(self, gripper: str, close: bool) -> None:
        self._grips[gripper] = close
        self.active, self._handing_back = True, False

    def hand_back(self) -> None:
        self._twists.clear()
        self._handing_back = self.active

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        for status in inbox.get(GUARD, ()):
            assert isinstance(status, GuardStatus)
            self._guard = status
        if self._handing_back and all(motion.at_rest for motion in self._motions.values()):
            assert isinstance(self._controller, Resumable)
            self._controller.resume_from(self._commands)
            self._motions, self._grips, self.active, self._handing_back = {}, {}, False, False
            inbox = {**inbox, GUARD: [self._guard]}
        if self.active:
            hold = replace(self._guard, mode="holding", reason="driven by hand")
            paused = self._controller.step(now_ns, {**inbox, GUARD: [hold]})
            commands = self._own_commands(now_ns, inbox)
            decision = replace(paused, commands=commands, finished=False, failure=None)
        else:
            decision = self._controller.step(now_ns, inbox)
        self._commands = decision.commands
        return decision

    def _own_commands(self, now_ns: int, inbox: Inbox) -> Commands:
        expires_ns = now_ns + _COMMAND_PERIODS * self._period_ns
        commands: dict[str, Command] = {
            name: replace(command, expires_ns=expires_ns)
            for name, command in self._commands.items()
            if isinstance(command, GripperCommand)
        }
        for name, close in self._grips.items():
            commands[name] = GripperCommand(expires_ns=expires_ns, close=close)
        for name in self._arms:
            if (motion := self._motions.get(name) or self._take_up(name, inbox)) is not None:
                self._motions[name] = motion
                self._steer(motion, name, now_ns)
                commands[name] = JointTarget(
                    expires_ns=expires_ns, position_rad=motion.q, velocity_rad_s=motion.velocity
                )
        return commands

    def _take_up(self, name: str, inbox: Inbox) -> ArmMotion | None:
        """From the stream's last point and speed, or else from a reading of the resting arm."""
        last = self._commands.get(name) or next(reversed(inbox.get(name, ())), None)
        if not isinstance(last, JointTarget | JointState):
            return None
        motion = ArmMotion(self._arms[name], last.position_rad, to_s(self._period_ns))
        motion.top_speed = _TOP_SPEED
        if isinstance(last, JointTarget):
            motion.velocity = last.velocity_rad_s
        return motion

    def _steer(self, motion: ArmMotion, name: str, now_ns: int) -> None:
        twist, until_ns = self._twists.get(name, (np.zeros(6), 0))
        motion.speed_scale = self._guard.speed_scale
        if now_ns >= until_ns or not twist.any() or self._guard.mode != "running":
            motion.brake()
            return
        try:
            motion.at_twist(twist, np.zeros(3))
        except GiveUp:  # At a joint's limit; another direction may still be open.
            motion.brake()
