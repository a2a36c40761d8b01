"""Takes a multirotor over from its pilot's hover, streams setpoints to it, and hands it back.

A run asks for two mode changes, one at each end, and never arms or disarms. A pause between them
is a setpoint of zero velocity, which the autopilot's own position loop flies. Setpoints do nothing
in any other mode, so a pilot's switch wins at once and nothing here can undo it.
"""

import logging
import math
import threading
import time

from ...core.clock import to_ns
from ...core.errors import DeviceError
from ...core.messages import AttitudeTarget, Command
from ...core.pose import from_rpy, to_quaternion
from .dialect import Packet, mav
from .settings import AutopilotSettings
from .telemetry import REPLY_S, TRIES, Telemetry

THRUST_AS_THRUST = 8  # The bit of ArduPilot's GUID_OPTIONS.
HOVER_M_S = 0.7
HOVER_TOLERANCE = 1.25  # In force, between the calibration and what the autopilot commands.
PRIMING_S = 1.1  # PX4 wants to have seen setpoints for a second.
KEEP_ALIVE_S = 0.05
TARGET_LIFE_NS = to_ns(0.25)  # The guard writes each period: after this long, it has hung.
_IGNORE_RATES = 0b111
_VELOCITY_ONLY = 0b1101_1100_0111


class MavlinkAutopilot(Telemetry):
    def __init__(self, settings: AutopilotSettings) -> None:
        super().__init__(settings)
        self._boosts = False  # ArduPilot divides our thrust by the cosine of its tilt.
        self._hover_mode: int | None = None  # The pilot's, when the checks passed.
        self._streaming = False
        self._asked = False  # For our mode, so the aircraft may be ours.
        self._flying = False  # A heartbeat has shown that it is.
        self._attitude_target: tuple[AttitudeTarget, int] | None = None  # And its end.
        self._sent_ns = 0
        self._sending = threading.Lock()

    def notes(self) -> list[str]:
        notes = self._objections()
        if (thrust := self._mean_thrust(samples=20)) is not None:
            notes.append(f"its thrust command is {thrust:.3f}")
        return [f"it is {self._position_m[2]:.2f} m above the ground", *notes]

    def check_ready(self) -> None:
        if objections := self._objections():
            raise DeviceError("; ".join(objections))

    def arm(self) -> None:
        assert self._hover_mode is not None
        self._streaming = True
        self._spawn(self._keep_alive)
        time.sleep(PRIMING_S)
        modes, beat = self._modes, self._heartbeat()
        if self.fault or beat is None or beat.custom_mode != self._hover_mode:
            raise DeviceError(self.fault or "it left the pilot's hover, or fell silent")
        self._asked = True
        ack = self._set_mode(modes.ours)  # Only once: a repeat could undo the pilot's answer.
        if ack is not None and ack.result != mav.MAV_RESULT_ACCEPTED:
            raise DeviceError(f"it refused {modes.name(modes.ours)}, with result {ack.result}")
        if not self._ask(None, "HEARTBEAT", 1.2, lambda _: self._flying):
            raise DeviceError(f"it did not enter {modes.name(modes.ours)}")

    def write(self, command: Command, stamp_ns: int) -> None:
        with self._sending:
            self._attitude_target = None
            if isinstance(command, AttitudeTarget):
                self._attitude_target = command, stamp_ns + TARGET_LIFE_NS
            self._send_setpoint()

    def close(self) -> None:
        if self._asked and self._streaming:
            with self._sending:
                self._attitude_target = None
                self._send_setpoint()
            self._hand_back()
        self._streaming = False
        super().close()

    @property
    def _position_m(self) -> list[float]:
        assert self._motion.newest is not None
        position: list[float] = self._placed(self._motion.newest).tolist()
        return position

    def _objections(self) -> list[str]:
        """All that forbids taking over now."""
        objections = self._thrust_objections()
        status = self._ask(None, "EXTENDED_SYS_STATE", 1.2)
        if (beat := self._heartbeat()) is None:
            return [*objections, "its heartbeat has stopped"]
        modes, settings = self._modes, self.settings
        x, y, z = self._position_m
        speed = math.hypot(*(self._motion.newest or ())[3:])
        if not beat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED:
            objections.append("it is not armed, and only its pilot may start the motors")
        elif status is None or status.landed_state != mav.MAV_LANDED_STATE_IN_AIR:
            objections.append("it does not report being in the air")
        elif beat.system_status != mav.MAV_STATE_ACTIVE:
            objections.append("it reports a failsafe or an emergency")
        elif beat.custom_mode not in modes.hovers:
            hovers = ", ".join(map(modes.name, modes.hovers))
            objections.append(f"it is in {modes.name(beat.custom_mode)}, not one of {hovers}")
        elif z < settings.takeover_height_m:
            objections.append(f"it is below takeover_height_m, {settings.takeover_height_m:g} m")
        elif not settings.limits.in_workspace((x, y, z)):
            objections.append(f"it is outside its workspace, at ({x:.2f}, {y:.2f}, {z:.2f}) m")
        elif speed > HOVER_M_S:
            objections.append(f"it is not hovering, but flying at {speed:.1f} m/s")
        self._hover_mode = None if objections else beat.custom_mode
        return objections

    def _thrust_objections(self) -> list[str]:
        calibration, objections = self.settings.calibration, []
        if calibration.hover_thrust is None:
            objections.append("the rig file has no calibration.hover_thrust")
        elif (thrust := self._mean_thrust(samples=5)) is not None:
            least, most = map(calibration.command_for, (1 / HOVER_TOLERANCE, HOVER_TOLERANCE))
            if not least <= thrust <= most:
                objections.append(
                    f"calibration.hover_thrust is {calibration.hover_thrust:g}, "
                    f"but the autopilot is commanding {thrust:.3f}"
                )
        if self.settings.firmware == "ardupilot":
            options, boost = self._parameter("GUID_OPTIONS"), self._parameter("ATC_ANGLE_BOOST")
            self._boosts = boost != 0
            if options is None:
                objections.append("its GUID_OPTIONS cannot be read")
            elif not int(options) & THRUST_AS_THRUST:
                objections.append(
                    f"GUID_OPTIONS is {options:g}, so thrust would be taken as a climb rate: "
                    f"set it to {int(options) | THRUST_AS_THRUST}"
                )
        return objections

    def _take(self, packet: Packet, arrived_ns: int) -> bool:
        if packet.get_type() == "HEARTBEAT" and self._asked and self._streaming:
            armed = packet.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED
            if armed and packet.custom_mode == self._modes.ours:
                self._flying = True
            elif self._flying:
                self._streaming = False
                change = f"chose {self._modes.name(packet.custom_mode)}" if armed else "disarmed it"
                self._fail(f"its pilot, or a failsafe, {change}")
        return super()._take(packet, arrived_ns)

    def _keep_alive(self) -> None:
        while not self._closing.wait(KEEP_ALIVE_S / 2):
            with self._sending:
                if time.monotonic_ns() - self._sent_ns >= to_ns(KEEP_ALIVE_S):
                    self._send_setpoint()

    def _send_setpoint(self) -> None:
        if not self._streaming:
            return
        self._sent_ns = now_ns = time.monotonic_ns()
        head = (now_ns - self._clock.offset_ns) // 1_000_000 % 2**32, *self._target
        if self._attitude_target is None or self._attitude_target[1] < now_ns:
            packet = mav.MAVLink_set_position_target_local_ned_message(
                *head, mav.MAV_FRAME_LOCAL_NED, _VELOCITY_ONLY, *[0.0] * 11
            )
        else:
            target = self._attitude_target[0]
            R = from_rpy(target.roll_rad, -target.pitch_rad, -target.yaw_rad)
            x, y, z, w = to_quaternion(R).tolist()
            thrust = self.settings.calibration.command_for(target.thrust)
            packet = mav.MAVLink_set_attitude_target_message(
                *head,
                _IGNORE_RATES,
                (w, x, y, z),
                0,
                0,
                0,
                thrust * (R[2, 2] if self._boosts else 1),
            )
        self.link.send(packet)
        self.commands_sent += 1

    def _set_mode(self, mode: int) -> Packet | None:
        self.commands_sent += 1
        request = self._command(mav.MAV_CMD_DO_SET_MODE, *self._modes.parameters(mode))
        return self._ask(request, "COMMAND_ACK", REPLY_S)

    def _hand_back(self) -> None:
        """Only while a fresh heartbeat shows our mode. Failing that, the autopilot's failsafe."""
        wanted = getattr(self._modes, self.settings.after_run)
        for _ in range(TRIES):
            beat = self._heartbeat()
            if beat is None:
                break
            if beat.custom_mode != self._modes.ours:
                return
            ack = self._set_mode(wanted)
            if ack is not None and ack.result == mav.MAV_RESULT_ACCEPTED:
                return
        logging.getLogger(__name__).warning(
            "The autopilot did not confirm %s. Its pilot must take it.", self._modes.name(wanted)
        )
