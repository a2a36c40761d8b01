"""Runs one of the wall builder's missions, a period at a time."""

import numpy as np

from ...core.interfaces import Decision
from ...core.messages import Commands, Inbox
from ..mission import GiveUp, Steps
from .best import BestBuilder
from .paper import PaperBuilder
from .robot import Robot
from .settings import BricksSettings

_BUILDERS = {"best": BestBuilder, "paper": PaperBuilder}
_PATIENCE_S = 10.0  # For base and arm to come to rest at the end.


class BricksController:
    def __init__(self, settings: BricksSettings, period_ns: int) -> None:
        self._robot = Robot(settings, period_ns)
        self._builder = _BUILDERS[settings.method](self._robot)
        self._mission = self._run()
        self._state = "start"
        self._failure: str | None = None

    @property
    def settings(self) -> BricksSettings:
        return self._robot.settings

    @settings.setter
    def settings(self, settings: BricksSettings) -> None:
        self._robot.settings = settings

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        robot, finished = self._robot, False
        robot.take(now_ns, inbox)
        if not robot.ready:
            return Decision(state=self._state)
        if robot.guard.mode == "running":
            state = next(self._mission, None)
            finished, self._state = state is None, state or self._state
        try:
            commands = robot.commands()
        except GiveUp as stop:  # The arm is at a joint's limit.
            self._mission = self._stop(stop.reason)
            robot.stop_arm()
            commands = robot.commands()
        return Decision(
            state=self._state,
            commands=commands,
            stages=robot.stages,
            requests=robot.requests,
            signals={
                "bricks": np.array([self._builder.trial, len(self._builder.wall.laid)], float),
                "base_velocity_m_s": robot.twist[:2],
                "base_turn_deg_s": float(np.degrees(robot.twist[2])),
                "force_n": robot.force_up_n,
            },
            finished=finished,
            failure=self._failure if finished else None,
        )

    def resume_from(self, commands: Commands) -> None:
        """Carry on from where an operator left the robot."""
        robot = self._robot
        robot.resume_from(commands)
        if robot.magnet is not None and robot.magnet.on and not robot.magnet_on:
            robot.magnet_on = True
            self._mission = self._stop("magnet_not_empty")

    def _run(self) -> Steps[None]:
        try:
            yield from self._builder.build()
        except GiveUp as stop:
            yield from self._stop(stop.reason)
        else:
            yield from self._come_to_rest("done")

    def _stop(self, reason: str) -> Steps[None]:
        """The magnet stays as it is, so nothing is dropped."""
        self._failure = reason
        self._robot.stop_arm()
        yield from self._come_to_rest("stopped")

    def _come_to_rest(self, state: str) -> Steps[None]:
        robot = self._robot
        robot.watch()
        until_s = robot.running_s + _PATIENCE_S
        yield state
        while not robot.still and robot.running_s < until_s:
            yield state
