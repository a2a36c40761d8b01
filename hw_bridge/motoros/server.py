"""The server's half of simple_message. It shares no code with the driver's, on purpose."""

import struct
from collections.abc import Callable, Mapping
from typing import Any

from ...core.errors import InputError
from ..emulator import Connection, Station

# By message type: the body's layout, and what turns its fields into a reply.
Services = Mapping[int, tuple[str, Callable[..., bytes]]]


class Framing:
    def __init__(self, station: Station) -> None:
        self.byte_order = station.options.get("byte_order", "little")
        if self.byte_order not in ("little", "big"):
            raise InputError(f"byte_order must be little or big, not {self.byte_order!r}")
        self._order = {"little": "<", "big": ">"}[self.byte_order]

    def topic(self, kind: int, layout: str, *fields: Any) -> bytes:
        return self._frame(kind, 1, 0, layout, fields)

    def reply(self, kind: int, layout: str, *fields: Any, ok: bool = True) -> bytes:
        return self._frame(kind, 3, 1 if ok else 2, layout, fields)

    def verdict(self, group: int, sequence: int, command: int, result: int, subcode: int) -> bytes:
        """A motion reply, whose header says "ok" whatever the result."""
        return self.reply(2002, "iiiii10f", group, sequence, command, result, subcode, *[0] * 10)

    def answer(self, data: bytes, services: Services) -> list[bytes]:
        """Reply to the bytes of one `recv`. As in MotoROS, a frame's type decides its size."""
        replies = []
        while data:
            kind = struct.unpack(self._order + "i", data[4:8])[0] if len(data) >= 16 else 0
            if kind == 1:
                replies.append(self.reply(1, ""))
                data = data[16:]
                continue
            if len(data) >= 16 and kind not in services:
                return [*replies, self.verdict(-1, -1, kind, 3, 3003)]
            layout = self._order + services[kind][0] if kind else self._order
            size = 16 + struct.calcsize(layout)
            if len(data) < size:
                return [*replies, self.verdict(-1, -1, kind, 3, 3001)]
            replies.append(services[kind][1](*struct.unpack(layout, data[16:size])))
            data = data[size:]
        return replies

    async def serve(self, client: Connection, services: Services) -> None:
        while data := await client.receive():
            for reply in self.answer(data, services):
                client.send(reply)

    def _frame(self, kind: int, role: int, code: int, layout: str, fields: Any) -> bytes:
        rest = struct.pack(f"{self._order}iii{layout}", kind, role, code, *fields)
        return struct.pack(self._order + "i", len(rest)) + rest
