"""The client's half of simple_message, as MotoROS 1.9 speaks it. Every field has 32 bits."""

import math
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from ...core.errors import DeviceError

HEAD_BYTES = 16  # Length, type, communication type and reply code.
SLOTS = 10  # Joint arrays have this many, whatever the robot.
MAX_LENGTH = 1024
CYCLE_MS = 4  # The controller's interpolation period.
HOLD_SIGNAL = 50071


class Type(IntEnum):
    PING = 1
    STATUS = 13
    POINT = 14
    FEEDBACK = 15
    CONTROL = 2001
    MOTION_REPLY = 2002
    READ_BIT = 2003
    READ_REPLY = 2004
    WRITE_BIT = 2005
    WRITE_REPLY = 2006
    FEEDBACK_EX = 2017  # Sent as well by controllers with several groups.


class Control(IntEnum):
    IS_READY = 200101
    QUEUE_DEPTH = 200102
    START_TRAJECTORY = 200121
    STOP_TRAJECTORY = 200122


class Result(IntEnum):
    OK = 0
    BUSY = 1
    INVALID = 3


BAD_START = 3011
CAUSES = {
    3001: "a frame arrived in pieces",
    3005: "a bad sequence number",
    BAD_START: "the first point is not where the arm is",
    3013: "a joint speed is over the controller's limit",
    3016: "the trajectory has lasted four hours without a rest",
    5001: "an alarm is active",
    5002: "the pendant shows an error",
    5003: "an e-stop is pressed",
    5004: "the pendant is not in play mode",
    5005: "the pendant is not in remote mode",
    5006: "the servos are off",
    5007: "a hold is on",
    5008: "the INIT_ROS job is not running",
    5009: "another job is running",
    5011: "the force limiter has tripped",
    5012: "the controller rejected a motion",
}


class Status(NamedTuple):
    """Flags are 1, 0, or -1 for unknown."""

    drives_powered: int
    e_stopped: int
    error_code: int
    in_error: int
    in_motion: int
    mode: int
    motion_possible: int


class Feedback(NamedTuple):
    group: int
    position_rad: tuple[float, ...]


class MotionReply(NamedTuple):
    sequence: int
    command: int
    result: int
    subcode: int

    @property
    def cause(self) -> str:
        return f"{CAUSES.get(self.subcode, 'refused')} (code {self.result}/{self.subcode})"


class BitReply(NamedTuple):
    value: int | None  # None in the reply to a write.
    result: int


Incoming = Status | Feedback | MotionReply | BitReply | None  # None carries nothing that we use.

_BODIES: dict[int, str] = {
    Type.PING: "",
    Type.STATUS: "7i",
    Type.FEEDBACK: "2if30f",
    Type.MOTION_REPLY: "5i40x",
    Type.READ_REPLY: "2i",
    Type.WRITE_REPLY: "i",
}


class Garbled(DeviceError):
    """Bytes that are no simple_message frame."""


def input_address(number: int) -> int:
    """The address of general input `number`: signals come in groups of eight, from 1."""
    group, bit = divmod(number - 1, 8)
    return 10 + 10 * group + bit


def output_address(number: int) -> int:
    return 10_000 + input_address(number)


class Codec:
    def __init__(self, byte_order: Literal["little", "big"]) -> None:
        self._order = "<" if byte_order == "little" else ">"

    def ping(self) -> bytes:
        return self._request(Type.PING, "")

    def control(self, command: Control) -> bytes:
        return self._request(Type.CONTROL, "3i40x", 0, 0, command)

    def point(
        self, sequence: int, time_ms: int, position: Sequence[float], velocity: Sequence[float]
    ) -> bytes:
        unused = [0.0] * (SLOTS - len(position))
        time_s = (time_ms + 0.5) / 1000 if time_ms else 0.0  # The controller truncates to ms.
        fields = (0, sequence, 0b111, time_s, *position, *unused, *velocity, *unused)
        return self._request(Type.POINT, "3if20f40x", *fields)

    def read_bit(self, address: int) -> bytes:
        return self._request(Type.READ_BIT, "I", address)

    def write_bit(self, address: int, on: bool) -> bytes:
        return self._request(Type.WRITE_BIT, "2I", address, on)

    def frame_size(self, head: bytes) -> int:
        """The size of the frame that begins with these `HEAD_BYTES`."""
        length, kind, role, code = struct.unpack_from(self._order + "4i", head)
        if kind in _BODIES:
            fits = length == 12 + struct.calcsize(self._order + _BODIES[kind])
        else:
            fits = kind == Type.FEEDBACK_EX and 12 <= length <= MAX_LENGTH
        if fits and role in (1, 3) and 0 <= code <= 2:
            return int(length) + 4
        swapped = int.from_bytes(head[4:8], "big" if self._order == "<" else "little")
        hint = "; is byte_order right?" if swapped in _BODIES else ""
        raise Garbled(f"garbage on the link ({head[:HEAD_BYTES].hex(' ', -4)}){hint}")

    def decode(self, frame: bytes) -> Incoming:
        """A whole frame, of the size that `frame_size` gave."""
        (kind,) = struct.unpack_from(self._order + "i", frame, 4)
        body = struct.unpack_from(self._order + _BODIES.get(kind, ""), frame, HEAD_BYTES)
        match kind:
            case Type.STATUS:
                return Status(*body)
            case Type.FEEDBACK:
                position = body[3 : 3 + SLOTS]
                if not body[1] & 0b10 or not all(abs(q) < 100 * math.tau for q in position):
                    raise Garbled("garbage on the link (feedback with no usable position)")
                return Feedback(body[0], position)
            case Type.MOTION_REPLY:
                return MotionReply(*body[1:])
            case Type.READ_REPLY:
                return BitReply(*body)
            case Type.WRITE_REPLY:
                return BitReply(None, *body)
        return None

    def _request(self, kind: Type, layout: str, *fields: float) -> bytes:
        body = struct.pack(self._order + layout, *fields)
        return struct.pack(self._order + "4i", 12 + len(body), kind, 2, 0) + body
