"""The runner's end of the guard process."""

import queue
import subprocess
from collections.abc import Callable, Set
from contextlib import suppress

from ...core.errors import DeviceError
from ...core.messages import GUARD, Commands, GuardStatus, Inbox, Message
from ..link_check import LinkHealth
from ..pipe import Pipe, module_command, reap
from .over_ssh import GuardHost, ReadingsOnly, version
from .protocol import Answer, FromAfar, Period, Report, Setup, Stop, Survey

START_S = 60.0  # Powering the servos alone may take several seconds.
SILENCE_S = 5.0
CLOSE_S = 30.0

# Is given the way to stop the robot, before any link opens.
type OnGuard = Callable[[Callable[[str], None]], None]


def _start_guard(
    host: GuardHost | None, receive: Callable[[object], None]
) -> tuple[Pipe, subprocess.Popen[bytes]]:
    module = f"{__package__}.process"
    if host is None:
        return Pipe.to_child(module_command(module), receive)
    try:
        pipe, process = Pipe.to_child(host.command(module), receive, ReadingsOnly)
    except OSError as error:
        raise DeviceError(f"cannot run ssh: {error.strerror}") from None
    pipe.send(FromAfar(version()))
    return pipe, process


def _no_start(host: GuardHost | None) -> DeviceError:
    return DeviceError(
        f"the guard did not start on {host.ssh}: check that ssh logs in with no prompt and prints "
        f"nothing, and that {host.python} there has Twinyard {version()}"
        if host
        else "the guard process did not start"
    )


def survey_from(host: GuardHost, request: Survey) -> list[LinkHealth]:
    replies: queue.SimpleQueue[object] = queue.SimpleQueue()
    pipe, process = _start_guard(host, replies.put)
    pipe.send(request)
    try:
        report = replies.get(timeout=START_S + request.listen_s)
    except queue.Empty:
        report = None
    finally:
        pipe.close(SILENCE_S)
        reap(process, SILENCE_S)
    if not isinstance(report, Report):
        raise _no_start(host)
    if report.error:
        raise report.error
    return list(report.links)


class RemoteRig:
    """Starts the guard process, which connects and, if asked, arms. Raises DeviceError if not."""

    def __init__(
        self, setup: Setup, on_guard: OnGuard | None = None, host: GuardHost | None = None
    ) -> None:
        self.now_ns = 0
        self.report: Report | None = None  # Known once closed, unless the guard was killed.
        self._inbox: dict[str, list[Message]] = {}
        self._cameras: frozenset[str] = frozenset()
        self._periods: queue.SimpleQueue[Period | None] = queue.SimpleQueue()
        self._ended = False
        self._loss = (
            f"lost the link to the guard on {host.ssh}, which stops the robot by itself"
            if host
            else "the guard process has gone, which leaves each device to stop itself"
        )
        self._pipe, self.process = _start_guard(host, self._receive)
        self._pipe.send(setup)
        try:
            if on_guard is not None:
                on_guard(self.request_stop)
            if not self._take_period(START_S):
                error = self.report.error if self.report else None
                raise error or _no_start(host)
        except BaseException:
            self.close()
            raise

    def request_stop(self, reason: str) -> None:
        self._pipe.send(Stop(reason))

    def watch(self, cameras: Set[str]) -> None:
        self._cameras = frozenset(cameras)

    def read(self) -> Inbox:
        inbox, self._inbox = self._inbox, {}
        return inbox

    def write(self, commands: Commands) -> None:
        self._pipe.send(Answer(self.now_ns, self._cameras, dict(commands)))

    def advance(self, until_ns: int) -> None:
        while self.now_ns < until_ns:
            if not self._take_period(SILENCE_S):
                self.now_ns = until_ns
                reason = self._loss
                self._inbox.setdefault(GUARD, []).append(
                    GuardStatus(
                        captured_ns=until_ns, delivered_ns=until_ns, mode="stopped", reason=reason
                    )
                )

    def close(self) -> None:
        self.request_stop("the run has ended")
        self._pipe.close(SILENCE_S)
        reap(self.process, CLOSE_S)
        while self._take_period(SILENCE_S):  # The report comes after them.
            self._inbox = {}

    def _receive(self, message: object) -> None:
        if isinstance(message, Report):
            self.report = message
        else:
            self._periods.put(message if isinstance(message, Period) else None)

    def _take_period(self, wait_s: float) -> bool:
        period = None
        with suppress(queue.Empty):
            period = None if self._ended else self._periods.get(timeout=wait_s)
            self._ended = period is None
        if period is None:
            return False
        self.now_ns = period.now_ns
        for name, readings in period.inbox.items():
            self._inbox.setdefault(name, []).extend(readings)
        return True
