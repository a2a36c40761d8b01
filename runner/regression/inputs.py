"""What a controller was given, kept small enough to commit: one line of JSON for each period."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import orjson

from ...core import codec
from ...core.errors import InputError
from ...core.interfaces import Tick
from ...core.messages import Frame, Inbox, Message

MAX_BYTES = 8_000_000  # Later periods are left out.

_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)
_LATE_DIGITS = re.compile(rb"(\.\d{9})\d+")  # Half of the bytes, and none of the meaning.


class InputLog:
    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self._size = 0

    def observe(self, tick: Tick) -> None:
        if self._size > MAX_BYTES:
            return
        inbox = {name: [*map(_encoded, messages)] for name, messages in tick.inbox.items()}
        line = _LATE_DIGITS.sub(rb"\1", orjson.dumps([tick.now_ns, inbox]))
        self._size += len(line) + 1
        if self._size <= MAX_BYTES:
            self.lines.append(line)


def _encoded(message: Message) -> orjson.Fragment:
    if isinstance(message, Frame):
        message = replace(message, rgb=_NO_PIXELS, depth_m=None)
    return orjson.Fragment(codec.encode(message))


def decoded(lines: Sequence[bytes]) -> Iterator[tuple[int, Inbox]]:
    for line in lines:
        try:
            now_ns, packed = orjson.loads(line)
            inbox = {
                name: [codec.decode(orjson.dumps(each), Message) for each in messages]
                for name, messages in packed.items()
            }
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"not a period's inputs: {error}") from None
        yield now_ns, inbox
