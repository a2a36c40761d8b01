"""The controller's half of RTDE, version 2, for one client."""

import re
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...core.clock import Ticker

VERSION = (3, 15, 8, 0)  # The last PolyScope of the UR5's CB3.
TOP_RATE_HZ = 125.0
MAX_RECIPES, MAX_FIELDS = 255, 400
# A field's type and layout, by its name. Any other is a DOUBLE.
_TYPES = (
    (
        r"(target|actual)_(q|qd|current|TCP_pose|TCP_speed)|target_(qdd|moment)|payload_inertia"
        r"|actual_(TCP_force|joint_voltage)|joint_(control_output|temperatures)|ft_raw_wrench"
        r"|external_force_torque",
        "VECTOR6D",
        "6d",
    ),
    (r"actual_tool_accelerometer|payload_cog", "VECTOR3D", "3d"),
    (r"joint_mode", "VECTOR6INT32", "6i"),
    (r"(robot|safety)_mode|(in|out)put_int_register_\d+", "INT32", "i"),
    (r"runtime_state|(robot|safety)_status_bits|speed_slider_mask", "UINT32", "I"),
    (r"output_bit_registers\d+_to_\d+", "UINT32", "I"),
    (r"actual_digital_(in|out)put_bits", "UINT64", "Q"),
    (r"\w+_digital_output(_mask)?|standard_analog_output_(mask|type)", "UINT8", "B"),
)


class Recipe:
    def __init__(self, text: bytes) -> None:
        self.names = [name for name in text.decode("ascii", "replace").split(",") if name]
        if len(self.names) > MAX_FIELDS:
            raise ValueError("too many fields")
        types = [
            next((each[1:] for each in _TYPES if re.fullmatch(each[0], name)), ("DOUBLE", "d"))
            for name in self.names
        ]
        self.types = ",".join(name for name, _ in types).encode()
        self._sizes = [int(layout[:-1] or 1) for _, layout in types]
        self._layout = struct.Struct(">" + "".join(layout for _, layout in types))

    def pack(self, values: Mapping[str, Sequence[float]]) -> bytes:
        """Fields that are not given are zero."""
        fields = zip(self.names, self._sizes, strict=True)
        return self._layout.pack(
            *(x for name, size in fields for x in values.get(name, [0] * size))
        )

    def unpack(self, data: bytes) -> dict[str, Any]:
        numbers, values = iter(self._layout.unpack_from(data)), {}
        for name, size in zip(self.names, self._sizes, strict=True):
            values[name] = next(numbers) if size == 1 else [next(numbers) for _ in range(size)]
        return values


class RtdeSession:
    def __init__(
        self, take: Callable[[dict[str, Any]], None], in_use: Callable[[str], bool]
    ) -> None:
        """`take` is given each packet of inputs; `in_use` says if another client owns one."""
        self._take, self._in_use = take, in_use
        self._buffer = b""
        self._inputs: list[Recipe] = []
        self._output: Recipe | None = None
        self._ticker = Ticker(TOP_RATE_HZ)
        self._started = False

    def answer(self, data: bytes) -> bytes:
        """Raises ValueError for bytes that are not RTDE, after which the link should close."""
        self._buffer += data
        replies = b""
        while len(self._buffer) >= 3:
            size, kind = struct.unpack_from(">Hc", self._buffer)
            if size < 3:
                raise ValueError("a packet is shorter than its header")
            if len(self._buffer) < size:
                break
            body, self._buffer = self._buffer[3:size], self._buffer[size:]
            try:
                reply = self._serve(kind, body)
            except (struct.error, IndexError) as error:
                raise ValueError(str(error)) from None
            replies += b"" if reply is None else _packet(kind, reply)
        return replies

    def stream(self, now_ns: int, values: Mapping[str, Sequence[float]]) -> bytes:
        """The packet of outputs, if one is due."""
        if not (self._started and self._output and self._ticker.fires(now_ns)):
            return b""
        return _packet(b"U", b"\1" + self._output.pack(values))

    def _serve(self, kind: bytes, body: bytes) -> bytes | None:
        match kind:
            case b"V":
                return bytes([struct.unpack(">H", body) == (2,)])
            case b"v":
                return struct.pack(">4I", *VERSION)
            case b"O":
                (rate_hz,) = struct.unpack_from(">d", body)
                self._ticker = Ticker(rate_hz if 1 <= rate_hz <= TOP_RATE_HZ else TOP_RATE_HZ)
                self._output = Recipe(body[8:])
                return b"\1" + self._output.types
            case b"I" if len(self._inputs) < MAX_RECIPES:
                recipe = Recipe(body)
                if any(map(self._in_use, recipe.names)):
                    return b"\0IN_USE"
                self._inputs.append(recipe)
                return bytes([len(self._inputs)]) + recipe.types
            case b"S" | b"P":
                self._started = kind == b"S"
                return b"\1"
            case b"U" if body[0]:
                self._take(self._inputs[body[0] - 1].unpack(body[1:]))
                return None
        raise ValueError(f"no packet is of the type {kind!r}")


def _packet(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">Hc", 3 + len(body), kind) + body
