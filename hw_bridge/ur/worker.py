"""The process that ur-rtde runs in, so that the guard survives whatever it does.

Its constructors hold Python's lock and can wait for ever, its parser trusts the bytes it gets, and
after a lost link it uploads its program again unasked. This process ends before that can matter.
"""

import math
import os
import queue
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rtde_control import RTDEControlInterface
from rtde_io import RTDEIOInterface
from rtde_receive import RTDEReceiveInterface

from ...core.clock import to_ns, to_s
from ...core.errors import DeviceError
from ..pipe import Pipe
from .messages import PLAYING, Ended, OpenOutputs, Ready, Servo, State, Switch, Watch
from .playhead import Playhead, Point

POLL_S, SERVO_S = 0.004, 0.008
CONNECT_S, UPLOAD_S, PARTING_S = 4.0, 10.0, 1.5
SILENCE_S = 1.5  # While in control. After 2.5 s, ur-rtde would reconnect.
STALL_S = 0.4
LEAP_RAD = 0.1  # From the arm to its target, besides what its speed and the lags explain.
BRAKING_M_S2 = 3.0
FIELDS = (
    "timestamp actual_q actual_qd actual_TCP_force actual_digital_output_bits robot_mode "
    "safety_mode runtime_state target_speed_fraction"
)


@contextmanager
def or_die(limit_s: float) -> Iterator[None]:
    """SIGALRM ends the process even while native code holds the lock."""
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


class Follower:
    """Owns the control interface, and sends it a target every cycle, which feeds the watchdog."""

    def __init__(self, host: str, servo: Servo) -> None:
        self.sent = 0
        self._servo = servo
        self._control = RTDEControlInterface(host, 1 / SERVO_S)
        if not self._control.setWatchdog(1 / servo.watchdog_s):
            self._control.stopScript()
            raise DeviceError("the controller did not set its watchdog")
        self.playhead: Playhead
        self._seen_playing = False
        self._due_s = 0.0

    def hold_at(self, state: State) -> None:
        self.playhead = Playhead(state.position_rad, self._servo.buffer_s)

    def follow(self, state: State, now_s: float) -> None:
        if state.trouble:
            raise DeviceError(state.trouble)
        if state.slowed:  # The arm would trail the pose that the controller believes it has.
            raise DeviceError(state.slowed)
        if self._seen_playing and state.program_state != PLAYING:
            raise DeviceError("its program was stopped or paused")
        self._seen_playing |= state.program_state == PLAYING
        age_s = now_s - to_s(state.arrived_ns)
        if age_s > SILENCE_S:
            raise DeviceError("the controller has fallen silent")
        if now_s < self._due_s:
            return
        self._due_s = max(self._due_s + SERVO_S, now_s)
        servo, target = self._servo, self.playhead.step(now_s)
        if self.playhead.behind_s > STALL_S and not self.playhead.at_rest:
            raise DeviceError(f"this computer stalled for {self.playhead.behind_s:.1f} s")
        lag_s = age_s + servo.watchdog_s + servo.lookahead_s + 0.2
        allowed_rad = LEAP_RAD + lag_s * math.hypot(*state.velocity_rad_s)
        if age_s < servo.watchdog_s and math.dist(target, state.position_rad) > 3 * allowed_rad:
            raise DeviceError("the arm does not follow its target")
        if not self._control.servoJ(target, 0.0, 0.0, SERVO_S, servo.lookahead_s, servo.gain):
            raise DeviceError("its program was stopped")
        self.sent += 1

    def give_up_control(self) -> None:
        if self._control.isConnected():  # Or the call would reconnect.
            if not self.playhead.at_rest:
                self._control.servoStop(BRAKING_M_S2)
            self._control.stopScript()


class Worker:
    def __init__(self, watch: Watch, pipe: Pipe) -> None:
        self.follower: Follower | None = None
        self._switched = 0
        self._host, self._pipe = watch.host, pipe
        self._outputs: Any = None
        self._state: State | None = None
        with or_die(CONNECT_S):
            self._receiver = RTDEReceiveInterface(watch.host, watch.rate_hz, FIELDS.split())

    @property
    def commands_sent(self) -> int:
        return self._switched + (self.follower.sent if self.follower else 0)

    def run(self, orders: queue.SimpleQueue[object]) -> None:
        """Until the driver has gone, and the points that it left have been played."""
        ending = False
        while True:
            for _ in range(orders.qsize()):
                order = orders.get()
                ending |= order is None
                self._obey(order)
            state = self._poll()
            if self.follower is not None:
                self.follower.follow(state, time.monotonic())
            if ending and (self.follower is None or self.follower.playhead.at_rest):
                return
            time.sleep(POLL_S)

    def _obey(self, order: object) -> None:
        if isinstance(order, Point) and self.follower is not None:
            self.follower.playhead.add(order)
        elif isinstance(order, Switch):
            with or_die(PARTING_S):
                write = getattr(self._outputs, f"set{order.bank.capitalize()}DigitalOut")
                write(order.output, order.high)
            self._switched += 1
        elif isinstance(order, Servo):
            with or_die(UPLOAD_S):
                self.follower = Follower(self._host, order)
            self.follower.hold_at(self._poll())
            self._pipe.send(Ready())
        elif isinstance(order, OpenOutputs):
            with or_die(CONNECT_S):
                self._outputs = RTDEIOInterface(self._host)
            self._pipe.send(Ready())

    def _poll(self) -> State:
        receiver = self._receiver
        if not receiver.isConnected():
            raise DeviceError(f"lost the link to {self._host}")
        stamp_s = receiver.getTimestamp()
        if not 0 <= stamp_s < 1e10:
            raise DeviceError("its data is garbled")
        if self._state is None or to_ns(stamp_s) != self._state.stamp_ns:
            self._state = State(
                stamp_ns=to_ns(stamp_s),
                arrived_ns=time.monotonic_ns(),
                position_rad=receiver.getActualQ(),
                velocity_rad_s=receiver.getActualQd(),
                wrench=receiver.getActualTCPForce(),
                outputs=receiver.getActualDigitalOutputBits(),
                robot_mode=receiver.getRobotMode(),
                safety_mode=receiver.getSafetyMode(),
                program_state=receiver.getRuntimeState(),
                speed_slider=receiver.getTargetSpeedFraction(),
                commands_sent=self.commands_sent,
            )
            self._pipe.send(self._state)
        return self._state


def main() -> None:
    orders: queue.SimpleQueue[object] = queue.SimpleQueue()
    pipe = Pipe.to_parent(orders.put)
    for number in (signal.SIGINT, signal.SIGTERM):  # The guard gets them too, and brakes first.
        signal.signal(number, signal.SIG_IGN)
    watch, worker, reason = orders.get(), None, None
    try:
        if isinstance(watch, Watch):
            worker = Worker(watch, pipe)
            worker.run(orders)
    except Exception as error:  # ur-rtde raises several kinds.
        reason = " ".join(str(error).split())
    follower = worker and worker.follower
    with or_die(PARTING_S), suppress(Exception):
        pipe.send(Ended(worker.commands_sent if worker else 0, reason))
        if follower:
            follower.give_up_control()
        pipe.close()
    os._exit(0)  # ur-rtde's destructors sleep, and wait on dead links.


if __name__ == "__main__":
    main()
