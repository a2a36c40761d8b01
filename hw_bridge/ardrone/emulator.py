"""The AR.Drone's AT and navdata ports, in front of a simulated drone.

It shares no code with the driver's half, on purpose.
"""

import math
import re
import struct
from collections.abc import Callable
from typing import Any

from ...core.clock import to_ns
from ...core.level_pose import wrapped
from ...core.messages import Command, DroneState, HoldPosition, Land, Message, TakeOff, TiltTarget
from ..emulator import Emulator, Peer, Station

NAVDATA, VIDEO, AT = 5554, 5555, 5556
MAX_DATAGRAM_BYTES = 1024
WATCHDOG_NS, LINK_LOST_NS = to_ns(0.25), to_ns(2.0)
LOW_CHARGE = 0.2
CONTROL_STATES = {"landed": 2, "flying": 3, "taking_off": 6, "landing": 8, "emergency": 0}
HOVERING = 4
# The settings that PCMD is a share of: each one's indoor default, least and most.
SCALES = {
    "control:euler_angle_max": (math.radians(12), 0.0, 0.52),
    "control:control_vz_max": (700.0, 200.0, 2000.0),
    "control:control_yaw": (math.radians(100), 0.7, 6.11),
    "control:altitude_max": (3000.0, 500.0, 100_000.0),
}
_COMMAND = re.compile(r"AT\*([A-Z_]+)=(\d{1,10})(?:,(.*))?")


def reserve_ports(station: Station) -> str:
    return station.network.reserve(tcp=[VIDEO], udp=[NAVDATA, AT])


class DroneEmulator(Emulator):
    """A client that falls silent leaves it on its last tilt for 2 s. Then it hovers, for ever."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._scales = {key: values[0] for key, values in SCALES.items()}
        self._sequence = self._sent = self._heard_ns = 0
        self._demo: bool | None = None  # None until it is told which navdata to send.
        self._acknowledged = self._watchdog = self._fly = self._emergency = False
        self._emergency_bit = False  # As last received: it acts when it rises.
        self._motion: tuple[float, ...] | None = None  # None is a hover.
        self._charge: float | None = None  # Set by the operator, in place of the twin's.
        self._counts = {"commands_received": 0, "emergencies": 0, "trims_in_flight": 0}
        self._handlers: dict[str, Callable[..., None]] = {
            "REF": self._ref,
            "PCMD": self._pcmd,
            "PCMD_MAG": lambda *values: self._pcmd(*values[:5]),
            "CONFIG": self._config,
            "CTRL": self._control,
            "COMWDG": lambda *_: setattr(self, "_watchdog", False),
            "FTRIM": self._trim,
        }
        self.actions = {
            "emergency": lambda: setattr(self, "_emergency", True),
            "reset": lambda: setattr(self, "_emergency", False),
            "battery": lambda percent: setattr(self, "_charge", min(max(int(percent) / 100, 0), 1)),
        }

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, DroneState)
        self._state, self._fly = first, first.phase != "landed"
        network, name, host = self.station.network, self.station.name, reserve_ports(self.station)
        self._navdata = await network.listen_udp(f"{name}.navdata", self._wake, NAVDATA)
        await network.listen_udp(f"{name}.at", self.obey, AT)
        return self._entry("ardrone", host=host, rate_hz=self.station.rate_hz)

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, DroneState)
        self._state = reading
        self._sent += 1
        self._watchdog |= self.station.clock() - self._heard_ns > WATCHDOG_NS
        self._navdata.send(self._packet(reading))

    def command(self, now_ns: int) -> Command:
        expires_ns, motion = now_ns + to_ns(0.5), self._motion
        if not self._fly or self._emergency:
            return Land(expires_ns=expires_ns)
        if self._state.phase in ("landed", "landing"):
            return TakeOff(expires_ns=expires_ns)
        if motion is None or now_ns - self._heard_ns > LINK_LOST_NS:
            return HoldPosition(expires_ns=expires_ns)
        tilt_rad, climb_mm_s, turn_rad_s, ceiling_mm = self._scales.values()
        up = min(motion[2], 0.0) if 1000 * self._state.height_m > ceiling_mm else motion[2]
        return TiltTarget(
            roll_rad=motion[0] * tilt_rad,
            pitch_rad=-motion[1] * tilt_rad,
            climb_m_s=up * climb_mm_s / 1000,
            turn_rad_s=-motion[3] * turn_rad_s,
            expires_ns=expires_ns,
        )

    def report(self) -> dict[str, Any]:
        return self._counts | {"phase": "emergency" if self._emergency else self._state.phase}

    def obey(self, data: bytes, peer: Peer) -> None:
        lines = data.decode("latin-1").split("\r")[:-1] if len(data) <= MAX_DATAGRAM_BYTES else []
        for found in filter(None, map(_COMMAND.fullmatch, lines)):
            sequence, now_ns = int(found[2]), self.station.clock()
            lost = now_ns - self._heard_ns > LINK_LOST_NS or not self._heard_ns
            if sequence > self._sequence or sequence == 1 or lost:
                self._sequence, self._heard_ns = sequence, now_ns
                try:
                    self._handlers[found[1]](*(found[3].split(",") if found[3] else ()))
                except KeyError, TypeError, ValueError, struct.error:
                    continue

    def _wake(self, data: bytes, peer: Peer) -> None:
        self._navdata.only_peer = peer

    def _ref(self, bits: str) -> None:
        self._counts["commands_received"] += 1
        emergency_bit = bool(int(bits) & 256)
        if emergency_bit and not self._emergency_bit:
            self._emergency = not self._emergency
            self._counts["emergencies"] += self._emergency
        self._emergency_bit, self._fly = emergency_bit, bool(int(bits) & 512)

    def _pcmd(self, flag: str, *bits: str) -> None:
        self._counts["commands_received"] += 1
        shares = struct.unpack("<4f", struct.pack("<4i", *map(int, bits)))
        if all(abs(share) <= 1 for share in shares):
            tilt = shares[:2] if int(flag) & 1 else (0.0, 0.0)  # A hover may still climb or turn.
            self._motion = (*tilt, *shares[2:]) if int(flag) & 1 or any(shares[2:]) else None

    def _config(self, key: str, *value: str) -> None:
        key, text = key.strip('"'), ",".join(value).strip('"')
        if key == "general:navdata_demo":
            self._demo = text == "TRUE"
        elif key in SCALES and SCALES[key][1] <= float(text) <= SCALES[key][2]:
            self._scales[key] = float(text)
        self._acknowledged = True

    def _control(self, mode: str, *_: str) -> None:
        self._acknowledged &= int(mode) != 5

    def _trim(self) -> None:
        self._counts["trims_in_flight"] += self._state.phase != "landed"

    def _packet(self, state: DroneState) -> bytes:
        charge = state.charge if self._charge is None else self._charge
        bits = {
            0: state.phase not in ("landed", "emergency"),
            6: self._acknowledged,
            10: bool(self._demo),
            11: self._demo is None,
            13: self.station.clock() - self._heard_ns > LINK_LOST_NS,
            15: charge < LOW_CHARGE,
            30: self._watchdog,
            31: self._emergency or state.phase == "emergency",
        }
        status = sum(1 << bit for bit, raised in bits.items() if raised)
        data = struct.pack("<4I", 0x55667788, status, self._sent, 0)
        if self._demo is not None:
            hovering = state.phase == "flying" and self._motion is None
            control = HOVERING if hovering else CONTROL_STATES[state.phase]
            roll, pitch, yaw = (1000 * math.degrees(wrapped(angle)) for angle in state.attitude_rad)
            forward, left, _ = 1000 * state.velocity_m_s
            fields = [control << 16, round(100 * charge), -pitch, roll, -yaw]
            fields += [round(1000 * state.height_m), forward, -left, 0.0, 0]
            data += struct.pack("<HHII3fi3fI104x", 0, 148, *fields)
        return data + struct.pack("<HHI", 0xFFFF, 8, sum(data))
