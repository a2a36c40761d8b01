"""The guard process: owns the links, paces the loop, and outlives the runner to stop the robot."""

import gc
import queue
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from ...core.clock import to_ns, to_s
from ...core.errors import InputError, TwinyardError
from ...core.interfaces import Rig
from ..driver_rig import DriverRig
from ..link_check import survey
from ..pipe import Pipe
from .guard import GuardedRig
from .over_ssh import FramePacker, version
from .protocol import Answer, FromAfar, Period, Report, Setup, Stop, Survey

# How late the runner may be before the guard acts alone. A driver buffers more than this.
GRACE_NS = to_ns(0.06)
PARTING_S = 10.0  # For the report to leave, over a link that may be dead.


class RealTimeRig(Rig, Protocol):
    @property
    def wall_ns(self) -> int: ...

    @property
    def fault(self) -> str | None: ...

    def start_clock(self) -> None: ...


class Supervisor:
    """Runs the guard each period, on the runner's answer if it comes in time and else alone."""

    def __init__(
        self,
        rig: RealTimeRig,
        setup: Setup,
        send: Callable[[Period], None],
        receive: Callable[[float | None], object],
    ) -> None:
        """`receive` waits for up to a number of seconds, and then raises `queue.Empty`."""
        self.guard = GuardedRig(rig, setup.devices, setup.period_ns)
        self.late_periods = 0
        self._rig, self._setup, self._send, self._receive = rig, setup, send, receive
        self._stopping = False

    def run(self) -> None:
        rig, guard = self._rig, self.guard
        self._send(Period(0, guard.read()))
        answer = self._answer(None)  # The run's clock starts when the runner is ready.
        rig.start_clock()
        answered_ns = 0
        while guard.status.mode != "stopped":
            if answer is not None:
                answered_ns, guard.hold_reason = rig.now_ns, None
                guard.watch(answer.cameras)
            elif not self._stopping:
                self.late_periods += 1
                guard.hold_reason = "the controller is late"
                if rig.now_ns - answered_ns >= self._setup.runner_timeout_ns:
                    timeout_s = to_s(self._setup.runner_timeout_ns)
                    self._stop(f"the controller gave no command in time for {timeout_s:g} s")
            try:
                guard.write(answer.commands if answer else {})
            except Exception as error:  # Whatever the runner sent, the robot must still be braked.
                self._stop(f"a command could not be used: {error!r}")
                guard.write({})
            guard.advance(rig.now_ns + self._setup.period_ns)
            if fault := rig.fault:
                self._stop(fault)
            self._send(Period(rig.now_ns, guard.read()))
            # Even when it is this process that is late, the runner gets a moment to answer.
            moment_ns = rig.wall_ns + self._setup.period_ns // 2
            answer = self._answer(max(rig.now_ns + GRACE_NS, moment_ns))

    def _answer(self, deadline_ns: int | None) -> Answer | None:
        """This period's answer. Answers to periods that have passed are dropped."""
        while not self._stopping:
            wait_s = deadline_ns and max(0.0, to_s(deadline_ns - self._rig.wall_ns))
            try:
                message = self._receive(wait_s)
            except queue.Empty:
                break
            if not isinstance(message, Answer):
                self._stop(message.reason if isinstance(message, Stop) else "the runner has gone")
            elif message.now_ns == self._rig.now_ns:
                return message
        return None

    def _stop(self, reason: str) -> None:
        self._stopping = True
        self.guard.request_stop(reason)


def main() -> None:
    inbox: queue.SimpleQueue[object] = queue.SimpleQueue()
    pipe = Pipe.to_parent(inbox.put)
    try:
        request = inbox.get()
        if isinstance(request, FromAfar):
            if request.version != (ours := version()):
                raise InputError(f"the robot has Twinyard {ours}, not {request.version}")
            pipe.pickler, request = FramePacker, inbox.get()
        if isinstance(request, Survey):
            pipe.send(Report(links=survey(request.drivers, request.listen_s)))
        elif isinstance(request, Setup):
            pipe.send(_guard(request, pipe, inbox))
    except TwinyardError as problem:  # Such as a driver's missing library.
        pipe.send(Report(error=problem))
    pipe.close(PARTING_S)


def _guard(setup: Setup, pipe: Pipe, inbox: queue.SimpleQueue[object]) -> Report:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: inbox.put(Stop("the guard process was told to end")))
    sys.setswitchinterval(0.001)
    rig = DriverRig(setup.drivers)
    report = Report()
    try:
        supervisor = Supervisor(rig, setup, pipe.send, lambda wait_s: inbox.get(timeout=wait_s))
        rig.connect()
        if setup.armed and inbox.empty():  # Anything said by now is a stop.
            rig.arm(called_off=lambda: not inbox.empty())
        gc.freeze()  # A full collection would cost several periods.
        supervisor.run()
        report = Report(
            late_periods=supervisor.late_periods, stop_reason=supervisor.guard.status.reason
        )
    except TwinyardError as problem:
        report = Report(error=problem)
    finally:
        rig.close()
    return replace(report, commands_sent=rig.commands_sent)


if __name__ == "__main__":
    main()
