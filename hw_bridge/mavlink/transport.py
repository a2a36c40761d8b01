"""Bytes to and from an autopilot, over UDP, TCP or a serial port. Sending never blocks."""

import os
import select
import socket
from contextlib import suppress
from typing import Any

from ...core.errors import DeviceError
from .settings import ADDRESS

CONNECT_S = 3.0


class Transport:
    def __init__(self, address: str) -> None:
        parts = ADDRESS.fullmatch(address)
        assert parts is not None
        self._address, self._scheme = address, parts["scheme"]
        self._sender: Any = None
        self._has_peer = self._scheme != "udpin"
        try:
            self._port = _open(self._scheme, parts["place"], int(parts["number"]))
        except (OSError, ValueError) as error:
            raise DeviceError(f"cannot open {address}: {error}") from None
        os.set_blocking(self._port.fileno(), False)

    def receive(self, wait_s: float) -> bytes:
        """Empty if nothing came."""
        if not select.select([self._port], [], [], wait_s)[0]:
            return b""
        try:
            if self._scheme.startswith("udp"):
                datagram, self._sender = self._port.recvfrom(65536)
                return bytes(datagram)
            if data := os.read(self._port.fileno(), 65536):
                return data
        except BlockingIOError, ConnectionRefusedError:  # UDP's word that nobody listens yet.
            return b""
        except OSError as error:
            raise DeviceError(f"{self._address} failed: {error.strerror}") from None
        raise DeviceError(f"{self._address} was closed at the other end")

    def keep_sender(self) -> None:
        """From now on, a listening port talks only with whoever sent the last datagram."""
        if not self._has_peer:
            self._port.connect(self._sender)
            self._has_peer = True

    def send(self, data: bytes) -> None:
        """MAVLink expects losses: a frame that cannot go now is dropped, and silence tells."""
        if self._has_peer:
            with suppress(OSError):
                os.write(self._port.fileno(), data)

    def close(self) -> None:
        self._port.close()


def _open(scheme: str, place: str, number: int) -> Any:
    if scheme == "serial":
        import serial

        return serial.Serial(place, number, exclusive=True)
    if scheme == "tcpout":
        stream = socket.create_connection((place, number), CONNECT_S)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream
    port = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        (port.bind if scheme == "udpin" else port.connect)((place, number))
    except OSError:
        port.close()
        raise
    return port
