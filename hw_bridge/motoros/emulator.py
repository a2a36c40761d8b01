"""MotoROS's motion and state servers, in front of a simulated arm."""

import threading
from collections import deque
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...core.errors import InputError
from ...core.messages import JointState, JointTarget, Message
from ..emulator import LOOPBACK, Connection, Emulator, Station
from .controller_model import BUSY, CYCLE_MS, START_TOLERANCE_RAD, ControllerModel
from .server import Framing, Services

CYCLE_NS = CYCLE_MS * 1_000_000
STATE_SEATS = 4
JOG_SPEED_SHARE = 0.15
QUERIES = (200101, 200102)


class ArmEmulator(Emulator):
    """The model is brought up to the present whenever something asks, so no timer can be late."""

    model: ControllerModel

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        assert station.arm is not None
        self._arm = station.arm
        self.framing = Framing(station)
        self.services: Services = {
            14: ("iiif30f", self._point),
            2001: ("iii10f", self._control),
            2003: ("I", self._read_bit),
        }
        self._lock = threading.RLock()
        self._cycled_ns = 0
        self._history: deque[tuple[int, Array]] = deque()  # What the twin has yet to be told.
        self._jog: deque[Array] = deque()
        self._watchers: list[Connection] = []
        self._client: Connection | None = None
        self._counts = {"commands_received": 0, "busy_replies": 0}
        self.actions = {
            "estop": lambda: self._set("e_stopped", True, servos_off=True),
            "alarm": lambda: self._set("alarm", 4315, servos_off=True),
            "hold": lambda: self._set("held", True, servos_off=False),
            "teach": lambda: self._set("playing", False, servos_off=True),
            "reset": self._reset,
            "jog": self._start_jog,
        }

    def power_up(self, first: Message) -> None:
        assert isinstance(first, JointState)
        self.model = ControllerModel(first.position_rad, self._arm.speed_rad_s)
        self._history.append((0, self.model.commanded))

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

    def command(self, now_ns: int) -> JointTarget:
        with self._lock:
            self._now()
            while len(self._history) > 2 and self._history[2][0] <= now_ns:
                self._history.popleft()
            before, position = self._history[0][1], self._history[len(self._history) > 1][1]
        velocity = (position - before) / to_s(CYCLE_NS)
        return JointTarget(
            position_rad=position, velocity_rad_s=velocity, expires_ns=now_ns + to_ns(1.0)
        )

    def report(self) -> dict[str, Any]:
        return {**self._counts, "abrupt_halts": self.model.abrupt_halts}

    def _now(self) -> ControllerModel:
        now_ns = self.station.clock()
        while self._cycled_ns + CYCLE_NS <= now_ns:
            self._cycled_ns += CYCLE_NS
            self.model.cycle()
            if self._jog:
                self.model.commanded = self._jog.popleft()
            self._history.append((self._cycled_ns, self.model.commanded))
        return self.model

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

    def _start_jog(self, *degrees: str | float) -> None:
        """Move to these joint angles as from the pendant, which ends any job."""
        goal = np.radians([float(angle) for angle in degrees])
        arm = self._arm
        if goal.shape != arm.lower_rad.shape or not np.all(
            (arm.lower_rad <= goal) & (goal <= arm.upper_rad)
        ):
            raise InputError("jog takes a waypoint, or each joint's angle in degrees and in range")
        with self._lock:
            model = self._now()
            model.interrupt(servos_off=False)
            start = self._jog[-1] if self._jog else model.commanded
            slowest_s = np.max(np.abs(goal - start) / (JOG_SPEED_SHARE * arm.speed_rad_s))
            u = np.linspace(0, 1, round(max(1.5 * slowest_s, 1.0) / to_s(CYCLE_NS)))[:, None]
            self._jog.extend(start + u * u * (3 - 2 * u) * (goal - start))
