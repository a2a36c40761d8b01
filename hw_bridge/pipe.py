"""Messages between one of our processes and a child of it, over its standard input and output."""

import io
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Self


def module_command(module: str, python: str = sys.executable) -> list[str]:
    return [python, "-P", "-m", module]


class Pipe:
    """Both directions run in threads, so that a hung peer can never block its user."""

    def __init__(
        self,
        incoming: IO[bytes],
        outgoing: IO[bytes],
        receive: Callable[[object], None],
        unpickler: type[pickle.Unpickler] = pickle.Unpickler,
    ) -> None:
        """`receive` is called with each message, and with None when the peer has gone."""
        self.pickler: type[pickle.Pickler] = pickle.Pickler
        self._unpickler = unpickler
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, args=(outgoing,), daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(incoming, receive), daemon=True).start()

    @classmethod
    def to_child(
        cls,
        command: Sequence[str],
        receive: Callable[[object], None],
        unpickler: type[pickle.Unpickler] = pickle.Unpickler,
    ) -> tuple[Self, subprocess.Popen[bytes]]:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=1 << 20,  # A frame in one piece.
            start_new_session=True,  # Out of reach of whatever is aimed at the parent's group.
        )
        assert process.stdin is not None and process.stdout is not None
        return cls(process.stdout, process.stdin, receive, unpickler), process

    @classmethod
    def to_parent(cls, receive: Callable[[object], None]) -> Self:
        outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # What a library prints must not land in the pipe.
        return cls(os.fdopen(os.dup(0), "rb"), outgoing, receive)

    def send(self, message: object) -> None:
        data = io.BytesIO()
        self.pickler(data, pickle.HIGHEST_PROTOCOL).dump(message)
        self._outbox.put(data.getvalue())

    def close(self, timeout_s: float | None = None) -> None:
        self._outbox.put(None)
        self._writer.join(timeout_s)

    def _write(self, outgoing: IO[bytes]) -> None:
        with suppress(OSError), outgoing:
            while (data := self._outbox.get()) is not None:
                outgoing.write(data)
                outgoing.flush()

    def _read(self, incoming: IO[bytes], receive: Callable[[object], None]) -> None:
        try:
            with incoming:
                while (message := self._next(incoming)) is not None:
                    receive(message)
        finally:
            receive(None)

    def _next(self, incoming: IO[bytes]) -> object:
        with suppress(Exception):  # Stray bytes, as from a login script, can raise anything.
            return self._unpickler(incoming).load()
        return None


def reap(process: subprocess.Popen[bytes], patience_s: float) -> None:
    """Wait for a child to end, and kill it if it does not."""
    try:
        process.wait(patience_s)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
