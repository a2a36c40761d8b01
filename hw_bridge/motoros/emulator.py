"""MotoROS's motion and state servers, in front of a simulated arm."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.messages import JointState, Message
from ..arm_emulator import CycledArmEmulator
from ..emulator import LOOPBACK, Connection, Station
from .controller_model import BUSY, CYCLE_MS, START_TOLERANCE_RAD, ControllerModel
from .server import Framing, Services

STATE_SEATS = 4
QUERIES = (200101, 200102)


class ArmEmulator(CycledArmEmulator[ControllerModel]):
    cycle_ns = CYCLE_MS * 1_000_000

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self.framing = Framing(station)
        self.services: Services = {
            14: ("iiif30f", self._point),
            2001: ("iii10f", self._control),
            2003: ("I", self._read_bit),
        }
        self._watchers: list[Connection] = []
        self._client: Connection | None = None
        self._counts = {"commands_received": 0, "busy_replies": 0}
        self.actions |= {
            "estop": lambda: self._set("e_stopped", True, servos_off=True),
            "alarm": lambda: self._set("alarm", 4315, servos_off=True),
            "hold": lambda: self._set("held", True, servos_off=False),
            "teach": lambda: self._set("playing", False, servos_off=True),
            "reset": self._reset,
        }

    def power_up(self, first: Message) -> None:
        assert isinstance(first, JointState)
        self._install(ControllerModel(first.position_rad, self._arm.speed_rad_s))

    async def start(self, first: Message) -> dict[str, Any]:
        self.power_up(first)
        network, name = self.station.network, self.station.name
        entry = self._entry(
            "motoros",
            host=LOOPBACK,
            motion_port=await network.listen(f"{name}.motion", self._serve_motion),
            state_port=await network.listen(f"{name}.state", self._serve_state),
            byte_order=self.framing.byte_order,
            rate_hz=self.station.rate_hz,
            limits={"speed_scale": 1.0},
        )
        entry["calibration"]["joint_offsets_deg"] = [0.0] * len(self._arm.joints)
        return entry

    def state_frames(self, position: Array) -> list[bytes]:
        with self._lock:
            model = self._now()
            lagging = np.abs(position - model.commanded).max() > START_TOLERANCE_RAD
            slots = [*position, *[0.0] * (30 - len(position))]
            status = (
                model.servos_on,
                model.e_stopped,
                model.alarm,
                model.alarm != 0,
                bool(model.queue) or bool(lagging),
                2 if model.playing else 1,
                model.ready,
            )
        feedback = self.framing.topic(15, "iif30f", 0, 2, 0.0, *slots)
        return [feedback, self.framing.topic(13, "iiiiiii", *status)]

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, JointState)
        for frame in self.state_frames(reading.position_rad) if self._watchers else ():
            for watcher in self._watchers:
                watcher.send(frame)

    def report(self) -> dict[str, Any]:
        return {**self._counts, "abrupt_halts": self.model.abrupt_halts}

    async def _serve_state(self, client: Connection) -> None:
        if len(self._watchers) == STATE_SEATS:
            if self.model.queue:
                return
            self._watchers.pop(0).close()
        self._watchers.append(client)
        await client.closed()
        self._watchers = [watcher for watcher in self._watchers if watcher is not client]

    async def _serve_motion(self, client: Connection) -> None:
        with self._lock:
            model = self._now()
            if self._client is not None:
                if model.queue:
                    return
                self._client.close()
            self._client, model.connected = client, True
        await self.framing.serve(client, self.services)
        with self._lock:
            if self._client is client:
                self._client = None
                self._now().disconnect()

    def _point(self, group: int, sequence: int, valid: int, time_s: float, *slots: float) -> bytes:
        joints = len(self._arm.joints)
        position, velocity = np.array(slots[:joints]), np.array(slots[10 : 10 + joints])
        with self._lock:
            result, subcode = self._now().point(group, sequence, valid, time_s, position, velocity)
        self._counts["commands_received"] += 1
        self._counts["busy_replies"] += result == BUSY
        return self.framing.verdict(group, sequence, 14, result, subcode)

    def _control(self, group: int, sequence: int, command: int, *unused: float) -> bytes:
        with self._lock:
            result, subcode = self._now().control(command)
        self._counts["commands_received"] += command not in QUERIES
        if (command, result) == (200130, 0) and self._client is not None:
            self._client.close()  # With no reply.
        return self.framing.verdict(group, sequence, command, result, subcode)

    def _read_bit(self, address: int) -> bytes:
        """The motion server answers IO requests too. Of those, the status signals are modelled."""
        model = self.model
        signals = {50070: model.job_running, 50071: model.held, 50073: model.servos_on}
        if address not in signals:
            return self.framing.reply(2004, "II", 0, 1001, ok=False)
        return self.framing.reply(2004, "II", signals[address], 0)

    def _set(self, condition: str, value: int, servos_off: bool) -> None:
        with self._lock:
            setattr(self._now(), condition, value)
            self.model.interrupt(servos_off)
            self._jog.clear()

    def _reset(self) -> None:
        with self._lock:
            model = self._now()
            model.e_stopped, model.held, model.alarm, model.playing = False, False, 0, True
