"""pymavlink's codec for MAVLink 2's common messages, which both firmwares speak."""

from typing import Any

from ...core.errors import InputError

try:
    from pymavlink.dialects.v20 import common as mav
except ModuleNotFoundError:
    raise InputError("MAVLink needs pymavlink; install Twinyard with its `mavlink` extra") from None

__all__ = ["Codec", "Packet", "mav"]

type Packet = Any  # One of pymavlink's generated message classes.


class Codec:
    """One party's end of a byte stream. Bytes that are no frame decode as `BAD_DATA`."""

    def __init__(self, system_id: int, component_id: int) -> None:
        self._mav = mav.MAVLink(None, system_id, component_id)
        self._mav.robust_parsing = True

    def encode(self, packet: Packet) -> bytes:
        frame: bytes = packet.pack(self._mav)
        self._mav.seq = (self._mav.seq + 1) % 256
        return frame

    def decode(self, data: bytes) -> list[Packet]:
        return self._mav.parse_buffer(data) or []
