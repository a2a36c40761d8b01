"""Lets an operator drive in a controller's place, and hand the robot back without a jump."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from ..core.arrays import Array
from ..core.interfaces import Controller, Decision
from ..core.messages import (
    GUARD,
    RUNNING,
    Command,
    Commands,
    GripperCommand,
    GuardStatus,
    Inbox,
    MagnetCommand,
    Message,
)

_STILL = np.zeros(6)
_COMMAND_PERIODS = 5


@runtime_checkable
class Resumable(Protocol):
    """A controller that pauses its mission while the guard holds, and can be handed the robot."""

    def resume_from(self, commands: Commands) -> None:
        """Carry on from these commands, which another gave last. The robot is at rest."""


class Jog(Protocol):
    """Commands one device at an operator's twists, within its own limits."""

    @property
    def at_rest(self) -> bool: ...

    def take(self, reading: Message) -> None: ...

    def command(self, twist: Array, speed_scale: float, expires_ns: int) -> Command:
        """For one period. A twist of zero brings the device to rest."""


type TakeUp = Callable[[Command | Message], Jog]  # From its last command, or else a reading.


class ByHand:
    """Stands between a controller and the loop. It changes nothing until it is told to drive."""

    def __init__(self, controller: Controller, take_ups: Mapping[str, TakeUp], period_ns: int):
        self._controller = controller
        self._take_ups = take_ups
        self._period_ns = period_ns
        self._guard = RUNNING
        self._commands: Commands = {}  # Those sent last, by whoever.
        self._jogs: dict[str, Jog] = {}
        self._twists: dict[str, tuple[Array, int]] = {}  # Each with the time when it lapses.
        self._grips: dict[str, Command] = {}
        self._handing_back = False
        self._ordered = False  # Since the last period. An order is played before a hand-back.
        self.active = False

    def drive(self, device: str, twist: Array, until_ns: int) -> None:
        self._twists[device] = twist, until_ns
        self.active, self._ordered, self._handing_back = True, True, False

    def grip(self, device: str, kind: str, close: bool) -> None:
        self._grips[device] = (
            MagnetCommand(expires_ns=0, on=close)
            if kind == "magnet"
            else GripperCommand(expires_ns=0, close=close)
        )
        self.active, self._ordered, self._handing_back = True, True, False

    def hand_back(self) -> None:
        self._twists.clear()
        self._handing_back = self.active

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        for status in inbox.get(GUARD, ()):
            assert isinstance(status, GuardStatus)
            self._guard = status
        ordered, self._ordered = self._ordered, False
        if self._handing_back and not ordered and all(j.at_rest for j in self._jogs.values()):
            assert isinstance(self._controller, Resumable)
            self._controller.resume_from(self._commands)
            self._jogs, self._grips, self.active, self._handing_back = {}, {}, False, False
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
            for name, command in {**self._commands, **self._grips}.items()
            if isinstance(command, GripperCommand | MagnetCommand)
        }
        for name, take_up in self._take_ups.items():
            if name not in self._jogs:
                last = self._commands.get(name) or next(reversed(inbox.get(name, ())), None)
                if last is None:
                    continue
                self._jogs[name] = take_up(last)
            for reading in inbox.get(name, ()):
                self._jogs[name].take(reading)
            twist, until_ns = self._twists.get(name, (_STILL, 0))
            if now_ns >= until_ns or self._guard.mode != "running":
                twist = _STILL
            commands[name] = self._jogs[name].command(twist, self._guard.speed_scale, expires_ns)
        return commands
