"""Serves the twin's autopilot and angle sensor on one UDP port, as PX4 or as ArduCopter."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.clock import Ticker, to_ns
from ...core.errors import InputError
from ...core.messages import Command, FlightState, Message, SwingState
from ...core.typed_file import suggestion
from ..emulator import LOOPBACK, DatagramPort, Emulator, Peer, Station
from .dialect import Codec, Packet, mav
from .firmware_model import FIRMWARES, FORCE, HOME_HEIGHT_M, ORIGIN_HEIGHT_M

SYSTEM_ID = COMPONENT_ID = 1
BOOT_NS = to_ns(120)  # It was switched on before the twin began.
_MOVING = (
    mav.MAV_CMD_COMPONENT_ARM_DISARM,
    mav.MAV_CMD_DO_SET_MODE,
    mav.MAV_CMD_NAV_LAND,
    mav.MAV_CMD_NAV_TAKEOFF,
)


class AutopilotEmulator(Emulator):
    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._name = station.options.get("firmware", "px4")
        self._codec = Codec(SYSTEM_ID, COMPONENT_ID)
        self._decoders: dict[Peer, Codec] = defaultdict(lambda: Codec(0, 0))
        self._lock = threading.Lock()  # The twin's thread steps the firmware.
        self._commands = 0
        self._tickers = {name: Ticker(hz) for name, hz in FIRMWARES[self._name].streams_hz.items()}
        self._reports: dict[str, Callable[[FlightState], Packet]] = {
            "HEARTBEAT": self._heartbeat,
            "ATTITUDE": _attitude,
            "LOCAL_POSITION_NED": _local_position,
            "GLOBAL_POSITION_INT": _global_position,
            "EXTENDED_SYS_STATE": self._landed_state,
            "ATTITUDE_TARGET": self._attitude_target,
        }
        self.actions = {"mode": self._switch, "param": self._set_parameter, "kill": self._kill}

    @property
    def steered(self) -> bool:
        return self.firmware.steered

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, FlightState)
        self.firmware = FIRMWARES[self._name](first)
        link = f"{self.station.name}.mavlink"
        self._port: DatagramPort = await self.station.network.listen_udp(link, self._receive)
        entry = self.entry("mavlink", self.station)
        entry["calibration"] |= {**self.firmware.curve, "home_height_m": HOME_HEIGHT_M}
        return {**entry, "firmware": self._name}

    def entry(self, driver: str, station: Station) -> dict[str, Any]:
        """For any device that reports through this autopilot."""
        network = station.network
        return {
            "driver": driver,
            "address": f"udpout://{LOOPBACK}:{self._port.number}",
            "rate_hz": station.rate_hz,
            "buffer_s": round(min(1.2 / station.rate_hz + network.jitter_s, 0.08), 6),
            "calibration": {"latency_s": round(station.latency_s + network.delay_s, 6)},
        }

    def send(self, packet: Packet) -> None:
        self._port.send(self._codec.encode(packet))

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, FlightState)
        self.firmware.state = reading
        for name, ticker in self._tickers.items():
            if ticker.fires(reading.captured_ns):
                self.send(self._reports[name](reading))

    def command(self, now_ns: int) -> Command:
        with self._lock:
            return self.firmware.step(now_ns)

    def report(self) -> dict[str, Any]:
        firmware = self.firmware
        return {
            "commands_received": self._commands,
            "mode": firmware.mode,
            "armed": firmware.armed,
            "failsafes": firmware.failsafes,
        }

    def _switch(self, mode: str) -> None:
        if mode not in (modes := ("position", "hold", "land")):
            raise InputError(f"the pilot has no mode {mode!r} {suggestion(mode, modes)}")
        with self._lock:
            self.firmware.set_mode(mode)

    def _set_parameter(self, name: str, value: str) -> None:
        if name not in (parameters := self.firmware.parameters):
            raise InputError(f"there is no parameter {name!r} {suggestion(name, parameters)}")
        if not math.isfinite(float(value)):
            raise ValueError(value)
        parameters[name] = float(value)

    def _kill(self) -> None:
        with self._lock:
            self.firmware.set_armed(False, forced=True)

    def _receive(self, data: bytes, peer: Peer) -> None:
        for packet in self._decoders[peer].decode(data):
            system, component = (getattr(packet, f"target_{x}", 0) for x in ("system", "component"))
            if system in (0, SYSTEM_ID) and component in (0, COMPONENT_ID):
                with self._lock:
                    self._obey(packet, self.station.clock())

    def _obey(self, packet: Packet, now_ns: int) -> None:
        firmware = self.firmware
        match packet.get_type():
            case "SET_ATTITUDE_TARGET" | "SET_POSITION_TARGET_LOCAL_NED" if _has_infinity(packet):
                pass  # Clipping would make full speed of it.
            case "SET_ATTITUDE_TARGET":
                self._commands += 1
                firmware.take_attitude(packet, now_ns)
            case "SET_POSITION_TARGET_LOCAL_NED":
                self._commands += 1
                firmware.take_position(packet, now_ns)
            case "COMMAND_LONG":
                self._commands += packet.command in _MOVING
                sender = packet.get_srcSystem(), packet.get_srcComponent()
                result = self._execute(packet, now_ns)
                self.send(mav.MAVLink_command_ack_message(packet.command, result, 0, 0, *sender))
            case "PARAM_REQUEST_READ" if packet.param_id in firmware.parameters:
                name, names = packet.param_id, list(firmware.parameters)
                value = firmware.parameters[name], mav.MAV_PARAM_TYPE_REAL32
                place = len(names), names.index(name)
                self.send(mav.MAVLink_param_value_message(name.encode(), *value, *place))
            case "TIMESYNC" if packet.tc1 == 0:
                self.send(mav.MAVLink_timesync_message(BOOT_NS + now_ns, packet.ts1))

    def _execute(self, packet: Packet, now_ns: int) -> Any:
        firmware, kind = self.firmware, mav.mavlink_map.get(packet.param1)
        report = kind.msgname if kind and kind.msgname in self._reports else None
        match packet.command:
            case mav.MAV_CMD_COMPONENT_ARM_DISARM:
                return firmware.set_armed(packet.param1 == 1, packet.param2 == FORCE)
            case mav.MAV_CMD_DO_SET_MODE if math.isfinite(packet.param2):
                return firmware.request_mode(firmware.mode_number(packet), now_ns)
            case mav.MAV_CMD_NAV_TAKEOFF:
                return firmware.take_off(packet)
            case mav.MAV_CMD_NAV_LAND:
                firmware.set_mode("land")
            case mav.MAV_CMD_REQUEST_MESSAGE if report:
                self.send(self._reports[report](firmware.state))
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL if report and math.isfinite(packet.param2):
                self._tickers.pop(report, None)
                rate_hz = (
                    1e6 / packet.param2 if packet.param2 else firmware.streams_hz.get(report, 0)
                )
                if rate_hz > 0:
                    self._tickers[report] = Ticker(rate_hz)
            case _:
                return mav.MAV_RESULT_UNSUPPORTED
        return mav.MAV_RESULT_ACCEPTED

    def _heartbeat(self, state: FlightState) -> Packet:
        firmware = self.firmware
        return mav.MAVLink_heartbeat_message(
            mav.MAV_TYPE_QUADROTOR,
            firmware.autopilot,
            mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mav.MAV_MODE_FLAG_SAFETY_ARMED * firmware.armed,
            firmware.modes[firmware.mode],
            mav.MAV_STATE_ACTIVE if firmware.armed else mav.MAV_STATE_STANDBY,
            3,
        )

    def _landed_state(self, state: FlightState) -> Packet:
        in_air = self.firmware.in_air
        landed = mav.MAV_LANDED_STATE_IN_AIR if in_air else mav.MAV_LANDED_STATE_ON_GROUND
        return mav.MAVLink_extended_sys_state_message(mav.MAV_VTOL_STATE_UNDEFINED, landed)

    def _attitude_target(self, state: FlightState) -> Packet:
        """Of which only the thrust is given, as its mask says."""
        return mav.MAVLink_attitude_target_message(
            _boot_ms(state), 0b1000_0111, (1, 0, 0, 0), 0, 0, 0, self.firmware.throttle
        )


def _has_infinity(packet: Packet) -> bool:
    return bool(np.isinf(np.hstack([getattr(packet, name) for name in packet.fieldnames])).any())


def _boot_ms(reading: Message) -> int:
    return (BOOT_NS + reading.captured_ns) // 1_000_000


def _attitude(state: FlightState) -> Packet:
    roll, pitch, yaw = state.attitude_rad.tolist()
    return mav.MAVLink_attitude_message(_boot_ms(state), roll, -pitch, -yaw, 0, 0, 0)


def _local_position(state: FlightState) -> Packet:
    (x, y, z), (u, v, w) = state.position_m.tolist(), state.velocity_m_s.tolist()
    return mav.MAVLink_local_position_ned_message(
        _boot_ms(state), x, -y, ORIGIN_HEIGHT_M - z, u, -v, -w
    )


def _global_position(state: FlightState) -> Packet:
    """The twin's origin is at sea level, where the equator meets the prime meridian."""
    (x, y, z), units_per_m = state.position_m.tolist(), 1e7 / 111_320
    place = x * units_per_m, -y * units_per_m, 1000 * z, 1000 * (z - HOME_HEIGHT_M)
    speeds_cm_s = (state.velocity_m_s * (100, -100, -100)).clip(-32000, 32000)
    heading = round(-100 * math.degrees(state.attitude_rad[2])) % 36000
    return mav.MAVLink_global_position_int_message(
        _boot_ms(state), *map(round, place), *map(round, speeds_cm_s), heading
    )


class SwingSensorEmulator(Emulator):
    """Read by the autopilot, and so stamped by its clock and sent on its link."""

    async def start(self, first: Message) -> dict[str, Any]:
        others = self.station.emulators.values()
        self._autopilot = next(each for each in others if isinstance(each, AutopilotEmulator))
        return self._autopilot.entry("mavlink_swing", self.station)

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, SwingState)
        if self.station.network.carries(self.station.name):
            about_forward, about_left = reading.angles_rad.tolist()
            boot_us = (BOOT_NS + reading.captured_ns) // 1000
            self._autopilot.send(
                mav.MAVLink_debug_vect_message(b"SWING", boot_us, about_forward, -about_left, 1)
            )
