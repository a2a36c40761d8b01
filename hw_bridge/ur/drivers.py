"""The drivers of a Universal Robots arm, and of a magnet on one of its outputs."""

import math
import subprocess
import threading
from importlib.util import find_spec

import numpy as np

from ...core.clock import to_ns, to_s
from ...core.errors import DeviceError, InputError
from ...core.messages import ArmState, Command, JointTarget, MagnetCommand, MagnetState, Message
from ..driver import Driver
from ..pipe import Pipe, module_command, reap
from .messages import STOPPED, Ended, OpenOutputs, Ready, Servo, State, Switch, Watch
from .playhead import Point
from .settings import FIRST_BITS, UrArmSettings, UrOutputSettings, UrSettings

START_S, READY_S, CLOSE_S = 15.0, 12.0, 3.0
STILL_RAD_S = 0.02
FOLLOW_NS = to_ns(1.5)  # For an output to show what it was set to.


class UrDriver(Driver):
    """Until it is armed, only the controller's outgoing data is opened."""

    settings: UrSettings

    def __init__(self, settings: UrSettings) -> None:
        if find_spec("rtde_control") is None:
            raise InputError("a UR arm needs ur-rtde; install Twinyard with its `ur` extra")
        super().__init__(settings)
        self.process: subprocess.Popen[bytes] | None = None
        self._state: State | None = None
        self._ready, self._ended = threading.Event(), threading.Event()

    def connect(self) -> None:
        command = module_command(f"{__package__}.worker")
        self._pipe, self.process = Pipe.to_child(
            command, lambda message: self._attempt(lambda: self._hear(message))
        )
        self._pipe.send(Watch(host=self.settings.host, rate_hz=self.settings.rate_hz))
        self._wait_for(self.alive.is_set, START_S)

    def close(self) -> None:
        super().close()
        if self.process is not None:
            self._pipe.close(CLOSE_S)
            reap(self.process, CLOSE_S)
            self._ended.wait(CLOSE_S)

    def _reading(self, state: State, captured_ns: int, delivered_ns: int) -> Message:
        raise NotImplementedError

    def _order(self, order: Servo | OpenOutputs) -> None:
        self._pipe.send(order)
        if not self._wait_for(self._ready.is_set, READY_S):
            raise DeviceError(f"{self.settings.host} does not answer")

    def _hear(self, message: object) -> None:
        if isinstance(message, State):
            plausible = all(abs(angle) < 1e3 for angle in message.position_rad)
            if not plausible or not math.isfinite(sum(message.wrench)):
                raise DeviceError("its data is garbled")
            self._state, self.commands_sent = message, message.commands_sent
            stamps = self._stamps_from(message.stamp_ns, message.arrived_ns)
            self._deliver(self._reading(message, *stamps))
        elif isinstance(message, Ready):
            self._ready.set()
        elif isinstance(message, Ended):
            self.commands_sent = message.commands_sent
            if message.reason:
                raise DeviceError(message.reason)
        else:
            self._ended.set()
            if not self._closing.is_set():
                raise DeviceError(f"{self.settings.host} does not answer, or ur-rtde has crashed")


class UrArm(UrDriver):
    settings: UrArmSettings

    def __init__(self, settings: UrArmSettings) -> None:
        super().__init__(settings)
        self._offset_rad = np.radians(settings.calibration.joint_offsets_deg)

    def arm(self) -> None:
        self.check_ready()
        names = {"buffer_s", "watchdog_s", "lookahead_s", "gain"}
        self._order(Servo(**self.settings.model_dump(include=names)))

    def write(self, command: Command, stamp_ns: int) -> None:
        assert isinstance(command, JointTarget)
        self._pipe.send(Point(to_s(stamp_ns), (command.position_rad - self._offset_rad).tolist()))

    def _obstacle(self) -> str | None:
        state = self._state
        assert state is not None
        if state.trouble:
            return state.trouble
        if state.program_state != STOPPED:
            return "a program is running or paused, and arming would replace it; stop it first"
        if state.slowed:
            return state.slowed
        if max(map(abs, state.velocity_rad_s)) > STILL_RAD_S:
            return "the arm is moving"
        return None

    def _reading(self, state: State, captured_ns: int, delivered_ns: int) -> ArmState:
        return ArmState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_rad=state.position_rad + self._offset_rad,
            force_n=np.array(state.wrench[:3]),
            torque_nm=np.array(state.wrench[3:]),
        )


class UrOutputMagnet(UrDriver):
    """The output is written only when a command asks for a change; never at connect or close."""

    settings: UrOutputSettings

    def __init__(self, settings: UrOutputSettings) -> None:
        super().__init__(settings)
        self._bit = FIRST_BITS[settings.bank] + settings.output
        self._wanted: tuple[bool, int] | None = None  # And when it last agreed, or was asked for.

    def arm(self) -> None:
        self._order(OpenOutputs())

    def write(self, command: Command, stamp_ns: int) -> None:
        assert isinstance(command, MagnetCommand) and self._state is not None
        on, is_on = bool(command.on), self._is_on(self._state)
        expected, since_ns = self._wanted or (is_on, stamp_ns)
        if on != expected:
            self._pipe.send(Switch(self.settings.bank, self.settings.output, on))
        elif on != is_on:
            if stamp_ns - since_ns > FOLLOW_NS:
                self._fail("its output does not follow; does something else set it?")
            return
        self._wanted = on, stamp_ns

    def _is_on(self, state: State) -> bool:
        return bool(state.outputs >> self._bit & 1)

    def _reading(self, state: State, captured_ns: int, delivered_ns: int) -> MagnetState:
        return MagnetState(
            captured_ns=captured_ns, delivered_ns=delivered_ns, on=self._is_on(state)
        )
