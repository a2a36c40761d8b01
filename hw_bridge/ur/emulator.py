"""A CB3's dashboard, script and RTDE servers, in front of a simulated arm and its magnet."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...core.clock import to_ns, to_s
from ...core.errors import InputError
from ...core.messages import ArmState, JointState, MagnetCommand, MagnetState, Message
from ..arm_emulator import CycledArmEmulator
from ..emulator import Connection, Emulator, Station
from .controller_model import (
    CYCLE_S,
    E_STOP,
    MOVE_J,
    NORMAL,
    PROTECTIVE_STOP,
    SERVO_J,
    SPEED_J,
    ControllerModel,
)
from .rtde_server import TOP_RATE_HZ, VERSION, RtdeSession
from .settings import FIRST_BITS

PORTS = DASHBOARD, SCRIPT, RTDE = 29999, 30003, 30004
COMMAND = "input_int_register_0"
DOUBLES = [f"input_double_register_{index}" for index in range(11)]
SAFETY = {NORMAL: (1, "NORMAL"), PROTECTIVE_STOP: (4, "PROTECTIVE_STOP")}
SAFETY[E_STOP] = (128, "ROBOT_EMERGENCY_STOP")


class UrArmEmulator(CycledArmEmulator[ControllerModel]):
    """It takes ur-rtde's program as read, and acts out its commands; it runs no URScript."""

    cycle_ns = to_ns(CYCLE_S)

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self.outputs = 0  # The digital ones, as bits. They outlast programs and clients.
        self.switched = 0
        self._sessions: dict[Connection, RtdeSession] = {}
        self._commander: Connection | None = None
        self._registers: defaultdict[str, Any] = defaultdict(float)
        self._slider = 1.0
        self._counts = {"commands_received": 0, "programs_received": 0}
        self._last: JointState | None = None
        self.actions |= {
            "estop": lambda: self._interrupt(E_STOP),
            "protective_stop": lambda: self._interrupt(PROTECTIVE_STOP),
            "stop": lambda: self._interrupt(None),
            "reset": lambda: self._interrupt(NORMAL),
            "slider": lambda percent: setattr(self, "_slider", float(percent) / 100),
        }

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, JointState)
        self._install(ControllerModel(first.position_rad, self._arm.speed_rad_s))
        network, name = self.station.network, self.station.name
        host = network.reserve(PORTS)
        await network.listen(f"{name}.dashboard", self._serve_dashboard, DASHBOARD)
        await network.listen(f"{name}.script", self._serve_script, SCRIPT)
        await network.listen(f"{name}.rtde", self._serve_rtde, RTDE)
        return self._entry(
            "ur_rtde",
            host=host,
            rate_hz=min(self.station.rate_hz, TOP_RATE_HZ),
            watchdog_s=min(0.3 + 2 * (network.delay_s + network.jitter_s), 1.0),
            limits={"speed_scale": 1.0},
        )

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, JointState)
        last, self._last = self._last or reading, reading
        if not self._sessions:
            return
        elapsed_s = to_s(reading.captured_ns - last.captured_ns) or 1.0
        with self._lock:
            model = self._now()
            powered = model.safety_mode != E_STOP
            values: dict[str, Sequence[float]] = {
                "timestamp": [to_s(reading.captured_ns)],
                "actual_q": reading.position_rad.tolist(),
                "actual_qd": ((reading.position_rad - last.position_rad) / elapsed_s).tolist(),
                "target_q": model.commanded.tolist(),
                "target_qd": model.velocity.tolist(),
                "actual_digital_output_bits": [self.outputs],
                "robot_mode": [7 if powered else 3],
                "safety_mode": [model.safety_mode],
                "safety_status_bits": [SAFETY[model.safety_mode][0]],
                "runtime_state": [1 + model.running],
                "robot_status_bits": [powered + 2 * model.running],
                "output_int_register_0": [model.register],
                "target_speed_fraction": [self._slider],
                "speed_scaling": [1.0],
            }
        if isinstance(reading, ArmState):
            values["actual_TCP_force"] = [*reading.force_n, *reading.torque_nm]
        for client, session in self._sessions.items():
            if packet := session.stream(reading.captured_ns, values):
                client.send(packet)

    def report(self) -> dict[str, Any]:
        with self._lock:
            model = self._now()
        stops = {"protective_stops": model.protective_stops, "watchdog_stops": model.watchdog_stops}
        return self._counts | stops | {"program_running": model.running}

    def _interrupt(self, safety_mode: int | None) -> None:
        with self._lock:
            self._now().stop_program(safety_mode)
            self._jog.clear()

    async def _serve_rtde(self, client: Connection) -> None:
        def in_use(name: str) -> bool:
            return name == COMMAND and self.model.running and self._commander not in (None, client)

        session = RtdeSession(lambda inputs: self._take(inputs, client), in_use)
        self._sessions[client] = session
        try:
            with suppress(ValueError):
                while data := await client.receive():
                    if replies := session.answer(data):
                        client.send(replies)
        finally:
            del self._sessions[client]
            self._commander = None if self._commander is client else self._commander

    def _take(self, inputs: dict[str, Any], client: Connection) -> None:
        self._registers |= inputs
        for bank, first in FIRST_BITS.items():
            if mask := inputs.get(f"{bank}_digital_output_mask", 0) << first:
                levels = inputs.get(f"{bank}_digital_output", 0) << first
                self.outputs = self.outputs & ~mask | levels & mask
                self.switched += 1
        if COMMAND in inputs:
            self._commander = client
            self._counts["commands_received"] += inputs[COMMAND] in (SERVO_J, SPEED_J, MOVE_J)
            values = [self._registers[name] for name in DOUBLES]
            with self._lock:
                self._now().obey(inputs[COMMAND], values, bool(inputs.get("input_int_register_1")))

    async def _serve_script(self, client: Connection) -> None:
        """A program replaces the running one, whoever sent that."""
        program = ""
        async for line in client.lines():
            if line.startswith("def "):
                program = line
            elif line == "end" and program:
                self._counts["programs_received"] += 1
                with self._lock:
                    self._now().stop_program()
                    if program == "def rtde_control():":
                        self.model.start_program()
                program = ""

    async def _serve_dashboard(self, client: Connection) -> None:
        client.send(b"Connected: Universal Robots Dashboard Server\n")
        async for line in client.lines():
            mode, order = self.model.safety_mode, line.lower()
            if order == "stop" or (order == "unlock protective stop" and mode == PROTECTIVE_STOP):
                self._interrupt(None if order == "stop" else NORMAL)
            answers = {
                "stop": "Stopped",
                "unlock protective stop": "Protective stop releasing",
                "robotmode": f"Robotmode: {'POWER_OFF' if mode == E_STOP else 'RUNNING'}",
                "safetymode": f"Safetymode: {SAFETY[mode][1]}",
                "running": f"Program running: {str(self.model.running).lower()}",
                "polyscopeversion": f"URSoftware {'.'.join(map(str, VERSION))} (emulated)",
            }
            client.send(f"{answers.get(order, f'could not understand: {line!a}')}\n".encode())


class UrOutputEmulator(Emulator):
    """A magnet on the first standard output of the rig's UR."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self.actions = {"on": lambda: self._switch(True), "off": lambda: self._switch(False)}

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, MagnetState)
        arms = [each for each in self.station.emulators.values() if isinstance(each, UrArmEmulator)]
        if not arms:
            raise InputError(f"{self.station.name}: a `ur_output` needs an arm with `ur_rtde`")
        self._controller = arms[0]
        self._switch(first.on)
        rate_hz = min(self._controller.station.rate_hz, 25.0)
        host = self.station.network.reserve(PORTS)
        return self._entry("ur_output", host=host, output=0, rate_hz=rate_hz)

    def publish(self, reading: Message) -> None:
        """The controller reports its output, not the magnet."""

    def command(self, now_ns: int) -> MagnetCommand:
        return MagnetCommand(on=bool(self._controller.outputs & 1), expires_ns=now_ns + to_ns(1.0))

    def report(self) -> dict[str, Any]:
        controller = self._controller
        return {"commands_received": controller.switched, "on": bool(controller.outputs & 1)}

    def _switch(self, on: bool) -> None:
        self._controller.outputs = self._controller.outputs & ~1 | on
