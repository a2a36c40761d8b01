"""One TCP connection to a MotoROS server."""

import socket
import struct
import time
from contextlib import suppress

from ...core.errors import DeviceError
from .. import streams
from .protocol import HEAD_BYTES, BitReply, Codec, Garbled, Incoming
from .settings import MotoRosSettings

REPLY_S = 1.0


class Silence(DeviceError):
    """The link is open, but nothing came in time."""


class Link:
    def __init__(self, settings: MotoRosSettings, port: int) -> None:
        self.codec = Codec(settings.byte_order)
        self.address = f"{settings.host}:{port}"
        self._buffer = b""
        self._socket = streams.connect_tcp(settings.host, port)

    def send(self, frame: bytes) -> None:
        """In one piece, since the server refuses a partial frame."""
        streams.send(self._socket, self.address, frame)

    def receive(self, timeout_s: float) -> Incoming:
        deadline = time.monotonic() + timeout_s
        self._fill(HEAD_BYTES, deadline)
        size = self.codec.frame_size(self._buffer)
        self._fill(size, deadline)
        frame, self._buffer = self._buffer[:size], self._buffer[size:]
        return self.codec.decode(frame)

    def ask[Reply](self, frame: bytes, expected: type[Reply], timeout_s: float = REPLY_S) -> Reply:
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
            self._socket.settimeout(max(deadline - time.monotonic(), 1e-3))
            if not (data := streams.receive(self._socket, self.address, 4096)):
                raise Silence(f"{self.address} does not answer")
            self._buffer += data
