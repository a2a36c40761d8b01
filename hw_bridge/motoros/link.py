"""One TCP connection to a MotoROS server."""

import socket
import struct
import time
from contextlib import suppress
from typing import TypeVar

from ...core.errors import DeviceError
from .protocol import HEAD_BYTES, BitReply, Codec, Garbled, Incoming
from .settings import MotoRosSettings

CONNECT_S = 3.0
REPLY_S = 1.0

Reply = TypeVar("Reply")


class Silence(DeviceError):
    """The link is open, but nothing came in time."""


class Link:
    def __init__(self, settings: MotoRosSettings, port: int) -> None:
        self.codec = Codec(settings.byte_order)
        self.address = f"{settings.host}:{port}"
        self._buffer = b""
        try:
            self._socket = socket.create_connection((settings.host, port), CONNECT_S)
        except (OSError, UnicodeError) as error:
            raise DeviceError(f"cannot connect to {self.address}: {error}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, frame: bytes) -> None:
        """In one piece, since the server refuses a partial frame."""
        try:
            self._socket.sendall(frame)
        except OSError as error:
            raise DeviceError(f"lost the link to {self.address}: {error}") from None

    def receive(self, timeout_s: float) -> Incoming:
        deadline = time.monotonic() + timeout_s
        self._fill(HEAD_BYTES, deadline)
        size = self.codec.frame_size(self._buffer)
        self._fill(size, deadline)
        frame, self._buffer = self._buffer[:size], self._buffer[size:]
        return self.codec.decode(frame)

    def ask(self, frame: bytes, expected: type[Reply], timeout_s: float = REPLY_S) -> Reply:
        self.send(frame)
        reply = self.receive(timeout_s)
        if not isinstance(reply, expected):
            raise Garbled(f"{self.address} gave an unexpected reply: {reply}")
        return reply

    def read_bit(self, address: int) -> bool:
        return self.bit(self.ask(self.codec.read_bit(address), BitReply), address)

    @staticmethod
    def bit(reply: Incoming, address: int) -> bool:
        if not isinstance(reply, BitReply) or reply.result != 0:
            raise DeviceError(f"the controller refused IO address {address}: {reply}")
        return bool(reply.value)

    def round_trips_s(self, count: int = 5) -> list[float]:
        times = []
        for _ in range(count):
            start = time.monotonic()
            self.ask(self.codec.ping(), type(None))
            times.append(time.monotonic() - start)
        return times

    def discard(self, duration_s: float) -> None:
        """Throw away whatever has come, and whatever comes for this long."""
        deadline = time.monotonic() + duration_s
        with suppress(Silence):
            while time.monotonic() < deadline:
                self._buffer = b""
                self._fill(1, deadline)
        self._buffer = b""

    def abort(self) -> None:
        """Close, and let nothing that is still unsent arrive later, as when a cable is put back."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def close(self) -> None:
        self._socket.close()

    def _fill(self, size: int, deadline: float) -> None:
        while len(self._buffer) < size:
            try:
                self._socket.settimeout(max(deadline - time.monotonic(), 1e-3))
                data = self._socket.recv(4096)
            except TimeoutError:
                raise Silence(f"{self.address} does not answer") from None
            except OSError as error:
                raise DeviceError(f"lost the link to {self.address}: {error}") from None
            if not data:
                raise DeviceError(f"{self.address} closed the link")
            self._buffer += data
