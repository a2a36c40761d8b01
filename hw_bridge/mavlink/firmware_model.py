"""What PX4 and ArduCopter do with modes and setpoints, as their manuals and sources say.

It shares no table and no conversion with the driver, so that the two cannot share a mistake.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...core.messages import AttitudeTarget, FlightState
from .dialect import Packet, mav
from .position_loop import PositionLoop

# In the twin's frame. Neither is at zero, so that a client which takes -z for height is wrong.
ORIGIN_HEIGHT_M, HOME_HEIGHT_M = -4.0, 0.15
FORCE = 21196  # Disarms even in the air.
_TOP_M_S, _LAND_M_S, _GROUND_M, _RESTING_S = 12.0, 0.7, 0.4, 1.0


@dataclass(frozen=True, kw_only=True)
class Setpoint:
    """In the twin's z-up frame. The default holds position."""

    velocity: Array = field(default_factory=lambda: np.zeros(3))
    position: Array | None = None
    yaw: float | None = None
    tilt: tuple[float, float] | None = None  # If given, only the velocity's climb counts.
    thrust: float | None = None  # In hover thrusts. If given, not even that.


class Firmware:
    """Starts armed, in its pilot's hover. Times are the twin's."""

    autopilot: ClassVar[int]
    modes: ClassVar[Mapping[str, int]]
    defaults: ClassVar[Mapping[str, float]]
    streams_hz: ClassVar[Mapping[str, float]]  # What it sends unasked.
    curve: ClassVar[Mapping[str, float]]  # Of an F450 with its load, as a rig file gives it.

    def __init__(self, state: FlightState) -> None:
        self.state = state
        self.parameters = dict(self.defaults)
        self.mode = "position"
        self.armed = self.in_air = True
        self.throttle = self.curve["hover_thrust"]
        self.failsafes = 0
        self.steered = False  # A client's setpoint, other than a hold, is being flown.
        self._loop = PositionLoop()
        self._setpoint = Setpoint()
        self._pending: deque[tuple[int, Setpoint]] = deque(maxlen=1000)
        self._heard_ns: int | None = None
        self._yaw = float(state.attitude_rad[2])
        self._stepped_ns = self._moved_ns = 0

    def set_mode(self, mode: str) -> None:
        if mode != self.mode:
            self.mode, self._setpoint = mode, Setpoint()
            self._pending.clear()

    def request_mode(self, number: int, now_ns: int) -> int:
        mode = next((name for name, each in self.modes.items() if each == number), None)
        if mode is None:
            return int(mav.MAV_RESULT_DENIED)
        self.set_mode(mode)
        return int(mav.MAV_RESULT_ACCEPTED)

    def set_armed(self, armed: bool, forced: bool) -> int:
        if self.in_air and not armed and not forced:
            return int(mav.MAV_RESULT_FAILED)
        self.armed = armed
        return int(mav.MAV_RESULT_ACCEPTED)

    def take_position(self, packet: Packet, now_ns: int) -> None:
        if packet.coordinate_frame != mav.MAV_FRAME_LOCAL_NED:
            return
        yaw = None if packet.type_mask & 0x400 else -packet.yaw
        if not packet.type_mask & 0b111:
            position = np.array([packet.x, -packet.y, ORIGIN_HEIGHT_M - packet.z])
            self._offer(Setpoint(position=position, yaw=yaw), now_ns)
        elif not packet.type_mask & 0b111000:
            self._offer(
                Setpoint(
                    velocity=np.clip([packet.vx, -packet.vy, -packet.vz], -_TOP_M_S, _TOP_M_S),
                    yaw=yaw,
                ),
                now_ns,
            )

    def take_attitude(self, packet: Packet, now_ns: int) -> None:
        raise NotImplementedError

    def take_off(self, packet: Packet) -> int:
        raise NotImplementedError

    def mode_number(self, packet: Packet) -> int:
        """That a MAV_CMD_DO_SET_MODE asks for."""
        raise NotImplementedError

    def step(self, now_ns: int) -> AttitudeTarget:
        step_s, self._stepped_ns = min(to_s(now_ns - self._stepped_ns), 0.1), now_ns
        while self._pending and self._pending[0][0] <= now_ns:
            self._setpoint = self._pending.popleft()[1]
        if self.mode == "external" and self._heard_ns is not None:
            self._watch_silence(to_s(now_ns - self._heard_ns))
        state, wanted = self.state, self._setpoint
        velocity = np.array([0, 0, -_LAND_M_S]) if self.mode == "land" else wanted.velocity
        if wanted.position is not None:
            velocity = self._loop.toward(state, wanted.position)
        self._yaw = self._yaw if wanted.yaw is None else wanted.yaw
        self.steered = self.mode == "external" and (wanted.tilt is not None or bool(velocity.any()))
        self._detect_ground(now_ns, velocity[2] > 0 if wanted.thrust is None else wanted.thrust > 1)
        if not (self.armed and self.in_air):
            (roll, pitch, self._yaw), thrust = state.attitude_rad.tolist(), 0.0
            self._loop.release(landed=True)
        elif wanted.tilt is not None and wanted.thrust is not None:
            (roll, pitch), thrust = wanted.tilt, wanted.thrust
            self._loop.release()
        else:
            roll, pitch, thrust = self._loop.step(
                state, velocity, self._yaw, step_s, not wanted.tilt
            )
            if wanted.tilt is not None:
                roll, pitch = wanted.tilt
                thrust /= max(math.cos(roll) * math.cos(pitch), 0.5)
        self.throttle = self._throttle_for(thrust) if thrust else 0.0
        return AttitudeTarget(
            expires_ns=now_ns + to_ns(1),
            roll_rad=roll,
            pitch_rad=pitch,
            yaw_rad=self._yaw,
            thrust=thrust,
        )

    def _watch_silence(self, silent_s: float) -> None:
        raise NotImplementedError

    def _throttle_for(self, hover_thrusts: float) -> float:
        raise NotImplementedError

    def _offer(self, setpoint: Setpoint, now_ns: int) -> None:
        numbers = [
            *setpoint.velocity,
            setpoint.yaw or 0,
            setpoint.thrust or 0,
            *(setpoint.tilt or ()),
        ]
        if np.isfinite(numbers).all() and (
            setpoint.position is None or np.isfinite(setpoint.position).all()
        ):
            self._heard_ns = now_ns
            if self.mode == "external":
                self._pending.append((now_ns, setpoint))

    def _climb_to(self, height_m: float) -> None:
        goal = np.array([*self.state.position_m[:2], HOME_HEIGHT_M + height_m])
        self._setpoint = Setpoint(position=goal)

    def _detect_ground(self, now_ns: int, rising: bool) -> None:
        state = self.state
        if (
            (rising and self.armed)
            or state.position_m[2] > _GROUND_M
            or abs(state.velocity_m_s[2]) > 0.2
        ):
            self._moved_ns = now_ns
            self.in_air |= rising and self.armed
        elif self.in_air and to_s(now_ns - self._moved_ns) > _RESTING_S:
            self.in_air = False
            self.armed &= self.mode != "land"


def _euler(wxyz: list[float]) -> tuple[tuple[float, float], float]:
    """A north-east-down quaternion's roll and pitch, and yaw, in the twin's frame."""
    w, x, y, z = wxyz[0], wxyz[1], -wxyz[2], -wxyz[3]
    roll = math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    pitch = math.asin(min(max(2 * (w * y - z * x), -1), 1))
    return (roll, pitch), math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


class Px4(Firmware):
    """With THR_MDL_FAC at 0, its default, so that the command sets the rotors' speed."""

    autopilot = mav.MAV_AUTOPILOT_PX4
    modes: ClassVar = {
        "position": 3 << 16,
        "external": 6 << 16,
        "takeoff": 4 << 16 | 2 << 24,
        "hold": 4 << 16 | 3 << 24,
        "land": 4 << 16 | 6 << 24,
    }
    defaults: ClassVar = {"COM_OF_LOSS_T": 1.0, "MIS_TAKEOFF_ALT": 2.5}
    streams_hz: ClassVar = {
        "HEARTBEAT": 1,
        "ATTITUDE": 50,
        "LOCAL_POSITION_NED": 30,
        "GLOBAL_POSITION_INT": 10,
        "EXTENDED_SYS_STATE": 5,
    }
    curve: ClassVar = {"hover_thrust": 0.658, "zero_thrust": 0.123, "thrust_exponent": 2.0}
    _SLOPE, _DEAD, _HOVER = 1148.0, 141.4, 614.2  # The rotors' speed, in rad/s.

    def mode_number(self, packet: Packet) -> int:
        return int(packet.param2) << 16 | int(np.nan_to_num(packet.param3)) << 24

    def request_mode(self, number: int, now_ns: int) -> int:
        lapsed = self._heard_ns is None or self._lapsed(to_s(now_ns - self._heard_ns))
        if number == self.modes["external"] and lapsed:
            return int(mav.MAV_RESULT_TEMPORARILY_REJECTED)
        return super().request_mode(number, now_ns)

    def take_attitude(self, packet: Packet, now_ns: int) -> None:
        if not packet.type_mask & 0b1100_0000:
            tilt, yaw = _euler(packet.q)
            speed = max(self._SLOPE * min(packet.thrust, 1) - self._DEAD, 0)
            self._offer(Setpoint(tilt=tilt, yaw=yaw, thrust=(speed / self._HOVER) ** 2), now_ns)

    def take_off(self, packet: Packet) -> int:
        self.set_mode("takeoff")
        self._climb_to(self.parameters["MIS_TAKEOFF_ALT"])
        return int(mav.MAV_RESULT_ACCEPTED)

    def _lapsed(self, silent_s: float) -> bool:
        return silent_s > self.parameters["COM_OF_LOSS_T"]

    def _watch_silence(self, silent_s: float) -> None:
        if self._lapsed(silent_s):  # Until now it has flown the last setpoint, tilt and all.
            self.failsafes += 1
            self.set_mode("position")  # COM_OBL_RC_ACT's default.

    def _throttle_for(self, hover_thrusts: float) -> float:
        return (self._HOVER * math.sqrt(hover_thrusts) + self._DEAD) / self._SLOPE


class ArduCopter(Firmware):
    """Its mixer makes force proportional to the command. GUID_OPTIONS starts set up for us."""

    autopilot = mav.MAV_AUTOPILOT_ARDUPILOTMEGA
    modes: ClassVar = {"position": 5, "external": 4, "hold": 17, "land": 9}
    defaults: ClassVar = {
        "GUID_OPTIONS": 8,
        "GUID_TIMEOUT": 3.0,
        "ATC_ANGLE_BOOST": 1,
        "WPNAV_SPEED_UP": 250,
        "WPNAV_SPEED_DN": 150,
    }
    streams_hz: ClassVar = {"HEARTBEAT": 1}
    curve: ClassVar = {"hover_thrust": 0.372}

    def mode_number(self, packet: Packet) -> int:
        return int(packet.param2)

    def take_attitude(self, packet: Packet, now_ns: int) -> None:
        unit = abs(sum(each * each for each in packet.q) - 1) < 1e-3
        if not unit or packet.type_mask not in (0, 0b111):
            return self._offer(Setpoint(), now_ns)  # It starts guided mode afresh.
        (tilt, yaw), parameters = _euler(packet.q), self.parameters
        command = min(max(packet.thrust, 0), 1)
        if int(parameters["GUID_OPTIONS"]) & 8:
            if parameters["ATC_ANGLE_BOOST"]:
                command /= max(math.cos(tilt[0]) * math.cos(tilt[1]), 0.1)
            thrust = min(command, 1) / self.curve["hover_thrust"]
            return self._offer(Setpoint(tilt=tilt, yaw=yaw, thrust=thrust), now_ns)
        top_cm_s = parameters["WPNAV_SPEED_UP" if command > 0.5 else "WPNAV_SPEED_DN"]
        climb = np.array([0, 0, (2 * command - 1) * top_cm_s / 100])
        return self._offer(Setpoint(tilt=tilt, yaw=yaw, velocity=climb), now_ns)

    def take_off(self, packet: Packet) -> int:
        if self.mode != "external" or not self.armed or self.in_air or not 0 < packet.param7 < 1000:
            return int(mav.MAV_RESULT_FAILED)
        self._climb_to(packet.param7)
        return int(mav.MAV_RESULT_ACCEPTED)

    def _watch_silence(self, silent_s: float) -> None:
        """It stays in GUIDED. After attitudes it only levels, and so drifts on at its height."""
        if silent_s > max(self.parameters["GUID_TIMEOUT"], 0.1) and self._setpoint.position is None:
            self.failsafes += 1
            self._heard_ns = None
            self._setpoint = Setpoint(tilt=self._setpoint.tilt and (0.0, 0.0))

    def _throttle_for(self, hover_thrusts: float) -> float:
        return hover_thrusts * self.curve["hover_thrust"]


FIRMWARES: Mapping[str, type[Firmware]] = {"px4": Px4, "ardupilot": ArduCopter}
