"""Spreads requests over the healthy servers of a list."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol

from ...core.errors import DeviceError, InputError
from ..onnx_model import Signature, Tensors
from .refusals import NotFound, Refusal, Unavailable
from .rest_link import RestLink

PROBE_PERIOD_S = 1.0
_FIRST_PAUSE_S = 0.01


class Link(Protocol):
    """Each call raises a `Refusal` if it fails. With no version, the server chooses."""

    def check_ready(self, name: str, version: str) -> None: ...

    def describe(self, name: str, version: str) -> Signature: ...

    def infer(self, name: str, version: str, inputs: Tensors) -> tuple[str, Tensors]:
        """The version that answered, and its outputs."""


class NoServer(DeviceError):
    def __init__(self, name: str, causes: dict[str, Refusal]) -> None:
        listed = "; ".join(f"{address}: {_printable(why)}" for address, why in causes.items())
        super().__init__(f"no server answers for the model {name}: {listed}")
        self.unknown_model = all(isinstance(why, NotFound) for why in causes.values())


def connect(address: str, timeout_s: float) -> Link:
    if address.lower().startswith("http"):
        return RestLink(address, timeout_s)
    if find_spec("grpc") is None:
        raise InputError(f"{address}: gRPC needs Twinyard's `serve` extra; http:// needs none")
    from .grpc_link import GrpcLink

    return GrpcLink(address, timeout_s)


@dataclass
class _Server:
    address: str
    link: Link
    healthy: bool = True
    probe_at_s: float = 0.0


class Fleet:
    """A server that fails is passed over until a probe, made off the caller's time, succeeds."""

    def __init__(self, addresses: Sequence[str], timeout_s: float) -> None:
        self._servers = [_Server(each, connect(each, timeout_s)) for each in addresses]
        self._timeout_s = timeout_s
        self._turn = secrets.randbelow(len(addresses))  # Robots that start together spread out.
        self._lock = threading.Lock()

    def ask[Answer](
        self, name: str, version: str, question: Callable[[str, Link], Answer]
    ) -> Answer:
        """Asks each server in turn until one answers, and busy ones again until the timeout."""
        with self._lock:
            deadline_s, pause_s = time.monotonic() + self._timeout_s, _FIRST_PAUSE_S
            causes: dict[str, Refusal] = {}
            servers = self._in_turn(name, version)
            while True:
                for server in servers:
                    try:
                        answer = question(server.address, server.link)
                    except Refusal as refusal:
                        causes[server.address] = refusal
                        server.healthy = False
                        server.probe_at_s = time.monotonic() + PROBE_PERIOD_S
                    else:
                        server.healthy = True
                        return answer
                servers = [s for s in servers if isinstance(causes[s.address], Unavailable)]
                if not servers or time.monotonic() + pause_s > deadline_s:
                    raise NoServer(name, causes)
                time.sleep(pause_s)
                pause_s *= 2

    def _in_turn(self, name: str, version: str) -> list[_Server]:
        healthy: list[_Server] = []
        sick: list[_Server] = []
        for server in self._servers:
            (healthy if server.healthy else sick).append(server)
        for server in sick:
            if (now_s := time.monotonic()) >= server.probe_at_s:
                server.probe_at_s = now_s + self._timeout_s + PROBE_PERIOD_S
                arguments = (server, name, version)
                threading.Thread(target=self._probe, args=arguments, daemon=True).start()
        self._turn += 1
        first = self._turn % max(len(healthy), 1)
        return [*healthy[first:], *healthy[:first], *sick]

    def _probe(self, server: _Server, name: str, version: str) -> None:
        link = connect(server.address, self._timeout_s)
        with suppress(Refusal):
            link.check_ready(name, version)
            server.link, server.healthy = link, True
        server.probe_at_s = time.monotonic() + PROBE_PERIOD_S


def _printable(refusal: Refusal) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(refusal)[:300])
