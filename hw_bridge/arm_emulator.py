"""What emulators of arm controllers share: a model stepped cycle by cycle, and the pendant."""

import threading
from collections import deque
from typing import ClassVar, Protocol

import numpy as np

from ..core.arrays import Array
from ..core.clock import to_ns, to_s
from ..core.errors import InputError
from ..core.messages import JointTarget
from .emulator import Emulator, Station

JOG_SPEED_SHARE = 0.15


class Cycling(Protocol):
    commanded: Array

    def cycle(self) -> None: ...

    def yield_to_pendant(self) -> None: ...


class CycledArmEmulator[Model: Cycling](Emulator):
    """The model is brought up to the present whenever something asks, so no timer can be late."""

    cycle_ns: ClassVar[int]
    model: Model

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        assert station.arm is not None
        self._arm = station.arm
        self._lock = threading.RLock()
        self._cycled_ns = 0
        self._history: deque[tuple[int, Array]] = deque()  # What the twin has yet to be told.
        self._jog: deque[Array] = deque()
        self.actions = {"jog": self._start_jog}

    def command(self, now_ns: int) -> JointTarget:
        with self._lock:
            self._now()
            while len(self._history) > 2 and self._history[2][0] <= now_ns:
                self._history.popleft()
            before, position = self._history[0][1], self._history[len(self._history) > 1][1]
        velocity = (position - before) / to_s(self.cycle_ns)
        return JointTarget(
            position_rad=position, velocity_rad_s=velocity, expires_ns=now_ns + to_ns(1.0)
        )

    def _install(self, model: Model) -> None:
        self.model = model
        self._history.append((0, model.commanded))

    def _now(self) -> Model:
        now_ns = self.station.clock()
        while self._cycled_ns + self.cycle_ns <= now_ns:
            self._cycled_ns += self.cycle_ns
            self.model.cycle()
            if self._jog:
                self.model.commanded = self._jog.popleft()
            self._history.append((self._cycled_ns, self.model.commanded))
        return self.model

    def _start_jog(self, *degrees: str | float) -> None:
        """Move to these joint angles as from the pendant, which ends any job."""
        goal = np.radians([float(angle) for angle in degrees])
        arm = self._arm
        if goal.shape != arm.lower_rad.shape or not np.all(
            (arm.lower_rad <= goal) & (goal <= arm.upper_rad)
        ):
            raise InputError("jog takes a waypoint, or each joint's angle in degrees and in range")
        with self._lock:
            model = self._now()
            model.yield_to_pendant()
            start = self._jog[-1] if self._jog else model.commanded
            slowest_s = np.max(np.abs(goal - start) / (JOG_SPEED_SHARE * arm.speed_rad_s))
            u = np.linspace(0, 1, round(max(1.5 * slowest_s, 1.0) / to_s(self.cycle_ns)))[:, None]
            self._jog.extend(start + u * u * (3 - 2 * u) * (goal - start))
