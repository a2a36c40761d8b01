"""A worker process, and the server's handle on it."""

import asyncio
import multiprocessing
import pickle
import signal
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ...core.errors import InputError
from ..onnx_model import Tensors
from .refusals import Refusal
from .servable import Processing, Servable

_LENGTH = struct.Struct("<Q")
# Forked from a process that has done the imports, a lost worker is back in milliseconds.
_PROCESSES = multiprocessing.get_context("forkserver")


class WorkerLost(Exception):
    """It died, or took too long and was ended."""


def preload(modules: Iterable[str]) -> None:
    _PROCESSES.set_forkserver_preload([__name__, "onnxruntime", "cv2", *modules])


class Worker:
    """Orders are pickles on a private socket, which only this server and its child can reach."""

    def __init__(
        self, process: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer
        self.pid: int = process.pid

    @classmethod
    async def start(cls) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
            process = _PROCESSES.Process(target=_work, args=(theirs,), daemon=True)
            process.start()
        return cls(process, *await asyncio.open_connection(sock=ours, limit=1 << 24))

    @property
    def gone(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    async def call(
        self,
        folder: Path,
        processing: Processing,
        batch: tuple[str, list[Tensors]] | None,
        timeout_s: float,
    ) -> Any:
        """The answers to a network's batch or, with no batch, the outcome of a trial."""
        order = pickle.dumps((str(folder), processing, batch), pickle.HIGHEST_PROTOCOL)
        try:
            async with asyncio.timeout(timeout_s):
                self._writer.writelines([_LENGTH.pack(len(order)), order])
                (size,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
                return pickle.loads(await self._reader.readexactly(size))
        except TimeoutError:
            cause = f"took more than {timeout_s:g} s"
        except OSError, asyncio.IncompleteReadError:
            cause = "died"
        self.close()
        raise WorkerLost(f"the worker {self.pid} {cause}")

    def close(self) -> None:
        self._writer.close()
        if self._process.is_alive():
            self._process.kill()


def _work(link: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the server drains first.
    link.setblocking(True)
    loaded: dict[str, Servable] = {}
    with suppress(ConnectionError), link.makefile("rb") as orders:
        while head := orders.read(_LENGTH.size):
            folder, processing, batch = pickle.loads(orders.read(_LENGTH.unpack(head)[0]))
            try:
                if folder not in loaded:
                    # The server deletes its copy of a version once nothing more needs it.
                    loaded = {path: each for path, each in loaded.items() if Path(path).exists()}
                    loaded[folder] = Servable(Path(folder), processing)
                result: Any = loaded[folder].answer(*batch) if batch else loaded[folder].tried()
            except Exception as error:
                named = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                result = Refusal(f"{named}{error}")
            reply = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
            link.sendall(_LENGTH.pack(len(reply)) + reply)
