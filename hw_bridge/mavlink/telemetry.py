"""The listening half of the autopilot's driver: its estimate, in our frame and above the ground."""

import math
import time
from collections import deque
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.errors import DeviceError
from ...core.messages import FlightState
from .dialect import Packet, mav
from .link import COMPONENT_ID, SILENT_S, MavlinkDriver
from .modes import MODES
from .settings import AutopilotSettings
from .timeline import Series

REPLY_S = 0.5
TRIES = 4
_STATUS_HZ = 10.0
_FLIP = np.array([1.0, -1.0, -1.0])  # Between north-east-down and north-west-up, either way.
_MULTIROTORS = (
    mav.MAV_TYPE_QUADROTOR,
    mav.MAV_TYPE_HEXAROTOR,
    mav.MAV_TYPE_OCTOROTOR,
    mav.MAV_TYPE_TRICOPTER,
    mav.MAV_TYPE_DODECAROTOR,
    mav.MAV_TYPE_DECAROTOR,
)


class Telemetry(MavlinkDriver):
    """Sends only heartbeats and requests for data."""

    settings: AutopilotSettings

    def __init__(self, settings: AutopilotSettings) -> None:
        super().__init__(settings)
        self._modes = MODES[settings.firmware]
        self._motion = Series(self._period_ns)
        self._attitude = Series(self._period_ns, angles=True)
        self._origin_height_m = settings.calibration.origin_height_m
        self._thrusts: deque[float] = deque(maxlen=30)  # The autopilot's own latest commands.

    def connect(self) -> None:
        super().connect()
        settings = self.settings
        if (beat := self._ask(None, "HEARTBEAT", SILENT_S)) is None:
            raise DeviceError(
                f"no heartbeat from system {settings.system_id} on {settings.address}"
            )
        if beat.autopilot != self._modes.autopilot or beat.type not in _MULTIROTORS:
            raise DeviceError(
                f"is not a multirotor that runs {settings.firmware}: its heartbeat gives "
                f"autopilot {beat.autopilot} and type {beat.type}"
            )
        needed = {"ATTITUDE": settings.rate_hz, "LOCAL_POSITION_NED": settings.rate_hz}
        if self._origin_height_m is None:
            needed["GLOBAL_POSITION_INT"] = _STATUS_HZ
        status = dict.fromkeys(("HEARTBEAT", "EXTENDED_SYS_STATE", "ATTITUDE_TARGET"), _STATUS_HZ)
        for _ in range(TRIES):
            for name, rate_hz in (needed | status).items():
                self._stream(getattr(mav, f"MAVLINK_MSG_ID_{name}"), rate_hz)
            if self.alive.wait(REPLY_S) or self.fault:
                return
        missing = ", ".join(needed.keys() - self._heard.keys())
        raise DeviceError(f"has no position estimate: it sends no {missing or 'usable one'}")

    def round_trips_s(self) -> dict[str, list[float]]:
        trips_s = []
        for _ in range(5):
            sent_ns = time.monotonic_ns()
            request = mav.MAVLink_timesync_message(0, sent_ns)
            if self._ask(request, "TIMESYNC", REPLY_S, lambda got, ts1=sent_ns: got.ts1 == ts1):  # type: ignore[misc]
                trips_s.append(to_s(time.monotonic_ns() - sent_ns))
        return {"MAVLink": trips_s} if trips_s else {}

    def _mean_thrust(self, samples: int) -> float | None:
        """Waits for as long as that many should take. Not every autopilot reports it."""
        wait_s = samples / _STATUS_HZ + REPLY_S
        with self._news:
            self._news.wait_for(lambda: len(self._thrusts) >= samples, wait_s)
            return fmean(self._thrusts) if self._thrusts else None

    def _parameter(self, name: str) -> float | None:
        """As ArduPilot sends it: any type cast to a float."""
        request = mav.MAVLink_param_request_read_message(*self._target, name.encode(), -1)
        for _ in range(TRIES):
            if reply := self._ask(request, "PARAM_VALUE", REPLY_S, lambda p: p.param_id == name):
                return float(reply.param_value)
        return None

    def _heartbeat(self) -> Packet | None:
        """One that arrives from now on. Unasked, they come each second."""
        request = self._command(mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_HEARTBEAT)
        return self._ask(request, "HEARTBEAT", 1.2)

    def _take(self, packet: Packet, arrived_ns: int) -> bool:
        match packet.get_type():
            case "ATTITUDE":
                angles = packet.roll, packet.pitch, packet.yaw
                self._attitude.add(self._stamp(packet, arrived_ns), angles)
            case "LOCAL_POSITION_NED":
                stamp_ns = self._stamp(packet, arrived_ns)
                motion = packet.x, packet.y, packet.z, packet.vx, packet.vy, packet.vz
                if self._motion.add(stamp_ns, motion):  # A period back, the attitude is in too.
                    self._announce(stamp_ns - self._period_ns, arrived_ns)
            case "GLOBAL_POSITION_INT" if self._origin_height_m is None:
                # Once only: if home were moved in flight, our height must not jump.
                if local := self._motion.at(1_000_000 * packet.time_boot_ms):
                    home_m = self.settings.calibration.home_height_m or 0.0
                    self._origin_height_m = home_m + packet.relative_alt / 1000 + local[2]
            case "ATTITUDE_TARGET" if math.isfinite(packet.thrust) and packet.thrust > 0:
                self._thrusts.append(packet.thrust)
            case "COMMAND_ACK":
                ours = packet.target_component in (0, COMPONENT_ID)
                return bool(ours and packet.command == mav.MAV_CMD_DO_SET_MODE)
        return True

    def _stamp(self, packet: Packet, arrived_ns: int) -> int:
        stamp_ns: int = 1_000_000 * packet.time_boot_ms
        self._clock.note(stamp_ns, arrived_ns)
        return stamp_ns

    def _placed(self, motion: Sequence[float]) -> Array:
        assert self._origin_height_m is not None
        north, east, down = motion[:3]
        return np.array((north, -east, self._origin_height_m - down))

    def _sample(self, stamp_ns: int, captured_ns: int, delivered_ns: int) -> FlightState | None:
        motion, attitude = self._motion.at(stamp_ns), self._attitude.at(stamp_ns)
        if motion is None or attitude is None or self._origin_height_m is None:
            return None
        return FlightState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_m=self._placed(motion),
            velocity_m_s=_FLIP * motion[3:],
            attitude_rad=_FLIP * attitude,
        )
