"""The base of drivers whose device keeps the last speed or tilt that it was given."""

import threading
import time
from typing import ClassVar

from ..core.clock import to_s
from ..core.messages import Command
from .deadman import Deadman
from .driver import Driver
from .settings import DriverSettings

LAPSE_S = 0.3  # The guard renews a speed every period, so an older one is no longer meant.
STALL_S = 0.5  # By then a watchdog has acted, and going on would set the robot off again.


class SpeedDriver(Driver):
    """Once armed, it sends each command at once, and repeats it until it lapses."""

    repeat_s: ClassVar[float]

    def __init__(self, settings: DriverSettings) -> None:
        super().__init__(settings)
        self._deadman: Deadman | None = None  # A subclass may set it before arming.
        self._halted = False  # For good: no more commands are followed.
        self._standing: tuple[Command | None, int] = (None, 0)
        self._news = threading.Event()

    def arm(self) -> None:
        self._spawn(self._repeat)

    def write(self, command: Command, stamp_ns: int) -> None:
        self._halt_if_stalled(to_s(time.monotonic_ns() - stamp_ns))
        self._standing = command, stamp_ns
        self._news.set()

    def _send(self, command: Command | None) -> None:
        """None asks for rest."""
        raise NotImplementedError

    def _give_up_control(self) -> None:
        """The last thing sent, even after the link has failed."""
        self._send(None)

    def _halt_if_stalled(self, gap_s: float) -> None:
        if gap_s > STALL_S:
            self._halted = True
            self._fail(f"this computer stalled for {gap_s:.1f} s")

    def _repeat(self) -> None:
        sent_s = time.time()  # By the calendar's clock, which runs on while the computer sleeps.
        try:
            while not self._closing.is_set():
                self._news.wait(self.repeat_s)
                self._news.clear()
                self._halt_if_stalled(time.time() - sent_s)
                sent_s = time.time()
                if self._deadman is not None and not self._deadman.feed():
                    self._fail("its deadman process has gone")
                command, stamp_ns = self._standing
                lapsed = self._halted or to_s(time.monotonic_ns() - stamp_ns) > LAPSE_S
                self._send(None if lapsed else command)
        finally:
            self._give_up_control()
            if self._deadman is not None:
                self._deadman.dismiss()
