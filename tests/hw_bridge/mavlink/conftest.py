"""MAVLink 2 framing written from its specification, so that no test leans on pymavlink."""

import struct

import pytest


class Wire:
    # By name: the id, the checksum's extra byte, and the payload in wire order.
    LAYOUTS = {  # noqa: RUF012
        "heartbeat": (0, 50, "I5B"),
        "param_read": (20, 214, "hBB16s"),
        "param": (22, 220, "fHH16sB"),
        "attitude": (30, 39, "I6f"),
        "local": (32, 185, "I6f"),
        "global": (33, 104, "I4i3hH"),
        "command": (76, 152, "7fH3B"),
        "ack": (77, 143, "HBBiBB"),
        "set_attitude": (82, 49, "I8f3B"),
        "thrust": (83, 22, "I8fB"),
        "set_position": (84, 143, "I11fH3B"),
        "timesync": (111, 34, "qq"),
        "landed": (245, 130, "BB"),
        "vector": (250, 49, "Q3f10s"),
    }

    @staticmethod
    def checksum(data):
        crc = 0xFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x8408 * (crc & 1)
        return struct.pack("<H", crc)

    def frame(self, name, *fields, system=1, component=1):
        number, extra, layout = self.LAYOUTS[name]
        payload = struct.pack("<" + layout, *fields)
        body = bytes([len(payload), 0, 0, 0, system, component, number, 0, 0]) + payload
        return b"\xfd" + body + self.checksum(body + bytes([extra]))

    def parse(self, frame):
        name, (_, extra, layout) = next(x for x in self.LAYOUTS.items() if x[1][0] == frame[7])
        assert frame[0] == 0xFD and frame[-2:] == self.checksum(frame[1:-2] + bytes([extra]))
        return name, struct.unpack_from("<" + layout, frame[10:-2].ljust(255, b"\0"))


@pytest.fixture(scope="session")
def wire():
    return Wire()
