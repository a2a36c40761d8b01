"""The driver of an AR.Drone 2.0's flight, by AT commands and navdata."""

import math
import socket
import threading
import time
from contextlib import suppress

import numpy as np

from ...core.clock import to_ns, to_s
from ...core.errors import DeviceError
from ...core.messages import Command, DronePhase, DroneState, Land, TakeOff, TiltTarget
from ..deadman import Deadman
from ..speed_driver import SpeedDriver
from . import protocol
from .protocol import AtCommand, Demo, Navdata, Status
from .settings import DroneSettings

# By control state. Those that are left out, such as starting up, are on the ground.
PHASES: dict[int, DronePhase] = {
    3: "flying",
    4: "flying",
    6: "taking_off",
    7: "flying",
    8: "landing",
    9: "flying",  # A flip.
}
WAKE_S = 0.3  # After this much silence, navdata is asked for again.
ANSWER_S = 3.0
CLIMB_SMOOTHING_S = 0.05  # More would make a height loop ring.
TAKE_OFF_S = 0.5  # A take-off that has not begun by then, and is not renewed, is withdrawn.
HOVER_S, LANDING_S = 1.0, 4.0  # Of the deadman's last words.


class ArDrone(SpeedDriver):
    """Until it is armed it sends no REF or PCMD. Only a `TakeOff` ever sets the bit that flies."""

    settings: DroneSettings
    repeat_s = 0.03

    def __init__(self, settings: DroneSettings) -> None:
        super().__init__(settings)
        limits = settings.enforced_limits().for_kind("drone")
        # PCMD's full scales, which arming stores in the drone, within the ranges that it takes.
        self._tilt_rad = min(math.radians(limits["tilt_deg"]), 0.52)
        self._climb_mm_s = round(min(max(1000 * limits["climb_m_s"], 200), 2000))
        self._turn_rad_s = min(max(math.radians(limits["turn_deg_s"]), 0.7), 6.11)
        self._ceiling_mm = round(1000 * limits["ceiling_m"])
        self._links: list[socket.socket] = []
        self._sending = threading.Lock()
        self._sequence = 1  # Which also resets the drone's count.
        self._navdata: Navdata | None = None
        self._state: DroneState | None = None
        self._in_control = self._fly = False
        self._ordered_s = 0.0  # When it was last told to take off or land.
        self._halted_s: float | None = None

    def connect(self) -> None:
        settings = self.settings
        self._commands = self._open(settings.command_port)
        navdata = self._open(settings.navdata_port)
        self._spawn(lambda: self._listen(navdata))
        if not self._wait_for(lambda: self._navdata, ANSWER_S):
            raise DeviceError(f"no navdata comes from {settings.host}:{settings.navdata_port}")
        self._configure("general:navdata_demo", "TRUE" if settings.rate_hz <= 15 else "FALSE")

    def arm(self) -> None:
        self._configure("control:euler_angle_max", f"{self._tilt_rad:.6f}")
        self._configure("control:control_vz_max", self._climb_mm_s)
        self._configure("control:control_yaw", f"{self._turn_rad_s:.6f}")
        self._configure("control:altitude_max", self._ceiling_mm)
        self.check_ready()  # A trim in the air would tip it over.
        self._transmit(protocol.FLAT_TRIM)
        # Sequence 1 is always obeyed. A hover with no REF cannot set off a landed drone.
        hover = protocol.datagram(1, protocol.HOVER)
        land = protocol.datagram(1, protocol.HOVER, protocol.ref(False))
        self._deadman = Deadman(self._commands, [(hover, HOVER_S), (land, LANDING_S)])
        self._in_control = True
        super().arm()

    def write(self, command: Command, stamp_ns: int) -> None:
        super().write(command, stamp_ns)
        if isinstance(command, TakeOff | Land):
            self._ordered_s = time.monotonic()
            self._fly = isinstance(command, TakeOff) and not self._halted

    def close(self) -> None:
        super().close()
        for link in self._links:
            link.close()

    def _obstacle(self) -> str | None:
        state, navdata = self._state, self._navdata
        assert state is not None and navdata is not None
        if state.phase == "emergency":
            return "it is in its emergency state; reset it, or reconnect its battery"
        if state.phase != "landed":
            return "it is in the air"
        if Status.LOW_BATTERY in navdata.status or state.charge < self.settings.least_charge:
            return f"its battery is low, at {state.charge:.0%}"
        return "it reports trouble with a motor" if Status.MOTOR_TROUBLE in navdata.status else None

    def _open(self, port: int) -> socket.socket:
        self._links.append(link := socket.socket(type=socket.SOCK_DGRAM))
        link.settimeout(WAKE_S)
        try:
            link.connect((self.settings.host, port))
        except (OSError, UnicodeError) as error:
            raise DeviceError(f"cannot reach {self.settings.host}:{port}: {error}") from None
        return link

    def _transmit(self, *commands: AtCommand) -> None:
        # Wi-Fi comes and goes. The guard judges the link by the age of the navdata.
        with self._sending, suppress(OSError):
            data = protocol.datagram(self._sequence, *commands)
            self._sequence += len(commands)
            self._commands.send(data)

    def _configure(self, key: str, value: object) -> None:
        """The acknowledgement is one bit, so it must be seen to fall before it means anything."""
        steps = (protocol.CLEAR_ACKNOWLEDGEMENT, False), (protocol.config(key, value), True)
        for command, raised in steps:
            deadline = time.monotonic() + ANSWER_S
            while self._navdata is None or (Status.ACKNOWLEDGED in self._navdata.status) != raised:
                if self.fault or time.monotonic() > deadline:
                    raise DeviceError(self.fault or f"the drone does not acknowledge {key}")
                self._transmit(command)
                time.sleep(self.repeat_s)

    def _send(self, command: Command | None) -> None:
        motion = protocol.HOVER
        if isinstance(command, TiltTarget):
            motion = protocol.pcmd(
                right=command.roll_rad / self._tilt_rad,
                back=-command.pitch_rad / self._tilt_rad,
                up=1000 * command.climb_m_s / self._climb_mm_s,
                clockwise=-command.turn_rad_s / self._turn_rad_s,
            )
        now_s, landed = time.monotonic(), self._state is None or self._state.phase == "landed"
        if landed and now_s - self._ordered_s > TAKE_OFF_S:
            self._fly = False
        orders = [motion, protocol.ref(self._fly and not self._halted)]
        if self._halted and not self._closing.is_set():
            self._halted_s = self._halted_s or now_s
            if now_s - self._halted_s < HOVER_S:
                orders.pop()  # With no REF it hovers if it flies, and stays down if it is down.
        self._transmit(protocol.RESET_WATCHDOG, *orders)
        self.commands_sent += len(orders)

    def _give_up_control(self) -> None:
        """Left alone, it would hover until its battery ran out."""
        self._fly = False
        for _ in range(5):
            self._send(None)
            time.sleep(self.repeat_s)

    def _listen(self, link: socket.socket) -> None:
        woken_s = heard_s = 0.0
        while not self._closing.is_set():
            try:
                if time.monotonic() - max(woken_s, heard_s) >= WAKE_S:
                    woken_s = time.monotonic()
                    link.send(protocol.WAKE)
                data = link.recv(4096)
            except OSError:
                self._closing.wait(0.02)
                continue
            try:
                navdata = protocol.parse_navdata(data)
            except DeviceError as error:  # Keep listening: the landing must still be seen.
                self._fail(str(error))
                continue
            # Datagrams can overtake each other, and the drone counts anew after a silence.
            last = self._navdata.sequence if self._navdata else -1
            if not 0 <= last - navdata.sequence < 10 or time.monotonic() - heard_s > WAKE_S:
                heard_s, self._navdata = time.monotonic(), navdata
                if navdata.demo is not None:
                    self._take(navdata.status, navdata.demo)

    def _take(self, status: Status, demo: Demo) -> None:
        (captured_ns, delivered_ns), last = self._stamps(), self._state
        phase = PHASES.get(demo.control_state, "landed")
        if Status.EMERGENCY in status:
            phase = "emergency"
        up_m_s = 0.0  # The firmware leaves its own vertical speed at zero.
        if last is not None and captured_ns - last.captured_ns < to_ns(WAKE_S):
            memory_m = CLIMB_SMOOTHING_S * float(last.velocity_m_s[2])
            elapsed_s = CLIMB_SMOOTHING_S + to_s(captured_ns - last.captured_ns)
            up_m_s = (memory_m + demo.height_m - last.height_m) / elapsed_s
        was_up = last is not None and last.phase in ("taking_off", "flying")
        if was_up and phase not in ("taking_off", "flying") and self._fly:
            # At once, or the bit that still says "fly" would lift it off again.
            self._halted, self._halted_s = True, time.monotonic() - HOVER_S
            self._fail("its motors cut out" if phase == "emergency" else "it is landing by itself")
        if self._in_control and Status.LOW_BATTERY in status:
            self._fail("its battery is low")
        self._state = DroneState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            phase=phase,
            attitude_rad=np.array([demo.roll_rad, -demo.pitch_rad, -demo.yaw_rad]),
            height_m=demo.height_m,
            velocity_m_s=np.array([demo.forward_m_s, -demo.right_m_s, up_m_s]),
            charge=demo.charge,
        )
        self._deliver(self._state)
