"""One connection to bot_shell. Replies carry no ids, and other lines come between them."""

import re
import select
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path

from ...core.errors import DeviceError
from .. import streams

TIMEOUT_S = 3.0
MAX_REPLY_BYTES = 1 << 16
FORWARDERS = re.compile(r"(auto)?sshd?(-.*)?|dbclient|dropbear|adbd?|socat|nc(at|\..*)?|netcat")


class Shell:
    def __init__(self, address: str) -> None:
        self.address = address
        scheme, _, place = address.partition("://")
        self.socket = socket.socket(socket.AF_UNIX if scheme == "unix" else socket.AF_INET)
        self.socket.settimeout(TIMEOUT_S)
        try:
            if scheme == "unix":
                self.socket.connect(place)
            else:
                host, _, port = place.rpartition(":")
                self.socket.connect((host, int(port)))
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, UnicodeError) as error:
            self.close()
            raise DeviceError(f"cannot connect to {address}: {error}") from None

    def expect_greeting(self) -> None:
        if self._await(re.compile("bot_shell"), TIMEOUT_S) is None:
            raise DeviceError(f"{self.address} does not greet as bot_shell does")

    def remoteness(self) -> str | None:
        """Why the robot may be at the far end of a network; None if this is the robot."""
        if self.socket.family != socket.AF_UNIX:
            return "TCP is a network link, even at 127.0.0.1 (as `adb forward` and tunnels are)"
        if sys.platform != "linux":
            return "this computer does not run Linux, as the robot does"
        credentials = self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        with suppress(OSError):  # From the developer container, the robot's process is not seen.
            pid = struct.unpack("3i", credentials)[0]
            name = Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
            if FORWARDERS.fullmatch(name):
                return f"{self.address} is forwarded by {name}"
        return None

    def tell(self, line: str) -> None:
        """Whatever has come unasked, or too late, is dropped first."""
        for _ in range(16):
            if not self._receive(0.0):
                break
        streams.send(self.socket, self.address, line.encode() + b"\n")

    def ask(self, line: str, reply: re.Pattern[str], timeout_s: float) -> re.Match[str] | None:
        self.tell(line)
        return self._await(reply, timeout_s)

    def close(self) -> None:
        self.socket.close()

    def _await(self, reply: re.Pattern[str], timeout_s: float) -> re.Match[str] | None:
        text, deadline = "", time.monotonic() + timeout_s
        while (found := reply.search(text)) is None and time.monotonic() < deadline:
            text += self._receive(max(0.0, deadline - time.monotonic())).decode("latin-1")
            if len(text) > MAX_REPLY_BYTES:
                raise DeviceError(f"{self.address} sends much that is not a reply")
        return found

    def _receive(self, timeout_s: float) -> bytes:
        readable = select.select([self.socket], [], [], timeout_s)[0]
        return streams.receive(self.socket, self.address, 8192) if readable else b""
