"""The client's half of the AR.Drone's three formats. Does no I/O."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntFlag

from ...core.errors import DeviceError

WAKE = b"\1\0\0\0"  # Sent to the navdata port, it names the receiver.
# No function here sets REF's emergency bit, which cuts the motors.
_REF, _REF_FLY = 290717696, 512
_NAVDATA = struct.Struct("<4I")
_MAGIC, _DEMO_TAG, _CHECKSUM_TAG = 0x55667788, 0, 0xFFFF
_DEMO = struct.Struct("<II3fi3f")
_PAVE = struct.Struct("<4sBBHIHHHHIIBBB")
PAVE_BYTES, MAX_FRAME_BYTES, H264 = 64, 1 << 21, 4

AtCommand = tuple[str, str]  # Its name, and its arguments after the sequence number.


class Status(IntFlag):
    FLYING = 1 << 0
    ACKNOWLEDGED = 1 << 6
    DEMO = 1 << 10
    MOTOR_TROUBLE = 1 << 12
    LOW_BATTERY = 1 << 15
    WATCHDOG = 1 << 30
    EMERGENCY = 1 << 31


def ref(fly: bool) -> AtCommand:
    return "REF", f",{_REF | _REF_FLY * fly}"


def pcmd(right: float, back: float, up: float, clockwise: float) -> AtCommand:
    """Each is a share of full scale, and goes as the integer that has its float's bits."""
    shares = [min(max(share, -1.0), 1.0) + 0.0 for share in (right, back, up, clockwise)]
    if not math.isfinite(sum(shares)):
        raise DeviceError("a command is not finite")
    return "PCMD", ",1,{},{},{},{}".format(*struct.unpack("<4i", struct.pack("<4f", *shares)))


def config(key: str, value: object) -> AtCommand:
    return "CONFIG", f',"{key}","{value}"'


HOVER: AtCommand = "PCMD", ",0,0,0,0,0"
CLEAR_ACKNOWLEDGEMENT: AtCommand = "CTRL", ",5,0"
RESET_WATCHDOG: AtCommand = "COMWDG", ""
FLAT_TRIM: AtCommand = "FTRIM", ""


def datagram(first_sequence: int, *commands: AtCommand) -> bytes:
    numbered = enumerate(commands, first_sequence)
    return "".join(f"AT*{name}={number}{rest}\r" for number, (name, rest) in numbered).encode()


@dataclass(frozen=True, kw_only=True)
class Demo:
    """In SI units, along forward, right and down."""

    control_state: int
    charge: float
    roll_rad: float
    pitch_rad: float
    yaw_rad: float
    height_m: float
    forward_m_s: float
    right_m_s: float


@dataclass(frozen=True)
class Navdata:
    status: Status
    sequence: int
    demo: Demo | None  # None until the drone has been told which navdata to send.


def parse_navdata(data: bytes) -> Navdata:
    try:
        magic, status, sequence, _ = _NAVDATA.unpack_from(data)
        offset, demo = _NAVDATA.size, None
        while magic in (_MAGIC, _MAGIC + 1):  # Some firmware sends the second.
            tag, size = struct.unpack_from("<HH", data, offset)
            if size < 4:
                break
            body = data[offset + 4 : offset + size]
            if tag == _CHECKSUM_TAG:
                if struct.unpack("<I", body) != (sum(data[:offset]),):
                    break
                return Navdata(Status(status), sequence, None if demo is None else _demo(demo))
            demo = body if tag == _DEMO_TAG else demo
            offset += size
    except struct.error:
        pass
    raise DeviceError("its navdata is garbled")


def _demo(body: bytes) -> Demo:
    state, percent, pitch, roll, yaw, height, forward, right, _ = _DEMO.unpack_from(body)
    if not math.isfinite(pitch + roll + yaw + forward + right):
        raise DeviceError("its navdata is not finite")
    return Demo(
        control_state=state >> 16,
        charge=min(percent, 100) / 100,
        roll_rad=math.radians(roll / 1000),
        pitch_rad=math.radians(pitch / 1000),
        yaw_rad=math.radians(yaw / 1000),
        height_m=height / 1000,
        forward_m_s=forward / 1000,
        right_m_s=right / 1000,
    )


@dataclass(frozen=True, kw_only=True)
class VideoPacket:
    width_px: int  # Of the picture. The coded frame may be taller.
    height_px: int
    number: int
    time_ms: int
    is_keyframe: bool
    h264: bytes


class PaveReader:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[VideoPacket]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= PAVE_BYTES:
            magic, _, codec, head, size, _, _, width, height, number, time_ms, _, _, kind = (
                _PAVE.unpack_from(buffer)
            )
            if magic != b"PaVE" or head < PAVE_BYTES or size > MAX_FRAME_BYTES:
                raise DeviceError("its video stream is garbled")
            if codec != H264:
                raise DeviceError(f"its video has the codec {codec}, not H.264")
            if len(buffer) < head + size:
                return
            h264 = bytes(buffer[head : head + size])
            del buffer[: head + size]
            yield VideoPacket(
                width_px=width,
                height_px=height,
                number=number,
                time_ms=time_ms,
                is_keyframe=kind in (1, 2),
                h264=h264,
            )
