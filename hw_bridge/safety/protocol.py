"""What the runner and the guard process say to each other, over a pair of private pipes."""

import pickle
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from ...core.errors import TwinyardError
from ...core.messages import Commands, Inbox
from ..settings import DriverSettings
from .limiter import GuardedDevice


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The runner's first word."""

    drivers: Mapping[str, DriverSettings]
    devices: Mapping[str, GuardedDevice]
    period_ns: int
    runner_timeout_ns: int
    armed: bool


@dataclass(frozen=True)
class Period:
    """The guard opens each period with its readings."""

    now_ns: int
    inbox: Inbox


@dataclass(frozen=True)
class Answer:
    """The runner's reply to a `Period`, which is also its heartbeat."""

    now_ns: int
    cameras: frozenset[str]
    commands: Commands


@dataclass(frozen=True)
class Stop:
    reason: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The guard's last word, sent once the links are closed."""

    commands_sent: int = 0
    late_periods: int = 0  # Those for which no answer came in time.
    stop_reason: str = ""
    error: TwinyardError | None = None  # Why the rig could not be connected or armed.


class Pipe:
    """Both directions run in threads, so that a hung peer can never block its user."""

    def __init__(
        self, incoming: IO[bytes], outgoing: IO[bytes], receive: Callable[[object], None]
    ) -> None:
        """`receive` is called with each message, and with None when the peer has gone."""
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, args=(outgoing,), daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(incoming, receive), daemon=True).start()

    def send(self, message: object) -> None:
        self._outbox.put(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def close(self, timeout_s: float | None = None) -> None:
        self._outbox.put(None)
        self._writer.join(timeout_s)

    def _write(self, outgoing: IO[bytes]) -> None:
        with suppress(OSError), outgoing:
            while (data := self._outbox.get()) is not None:
                outgoing.write(data)
                outgoing.flush()

    @staticmethod
    def _read(incoming: IO[bytes], receive: Callable[[object], None]) -> None:
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError), incoming:
                while True:
                    receive(pickle.load(incoming))
        finally:
            receive(None)
