"""A run on a real rig, which ends in a safety stop and a whole recording whatever goes wrong."""

import signal
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from ...core.errors import DeviceError, TwinyardError
from ...hw_bridge.rig_file import load_rig
from ...hw_bridge.safety.remote_rig import OnGuard, RemoteRig
from ...scenarios.loader import Template
from ...scenarios.schema import Scenario
from ...scenarios.task import Wiring
from ..episode import Assembly, Ending
from ..run import Observer, Run, default_folder
from ..verdict import Summary
from .assembly import on_rig

STUCK_S = 2.0  # A loop that outlasts its guard, or a signal, by this much is broken into.


class HardwareRun(Run):
    """A shadow run unless `arm` is given. It connects, and arms, as it is built."""

    def __init__(
        self,
        template: Template,
        rig: str | Path,
        seed: int | None = None,
        *,
        arm: bool = False,
        out: Path | None = None,
        on_guard: OnGuard | None = None,
    ) -> None:
        rig_file = load_rig(Path(rig), template.task.devices)

        def assemble(scenario: Scenario, wiring: Wiring) -> Assembly:
            if hasattr(self, "episode"):
                raise DeviceError("a run on hardware cannot be reset: start, and arm, a new one")
            return on_rig(rig_file, scenario, wiring, arm=arm, on_guard=on_guard)

        folder = out or default_folder(template, seed)
        try:
            super().__init__(template, seed, out=folder, assemble=assemble, shadow=not arm)
        finally:
            if out is None and not any(folder.iterdir()):
                folder.rmdir()
        remote = self.episode.parts.rig
        assert isinstance(remote, RemoteRig)
        self._remote = remote
        self.extras |= {
            "rig": lambda: rig_file.identity,
            "armed": lambda: arm,
            "commands_sent": lambda: remote.report and remote.report.commands_sent,
            "late_periods": lambda: remote.report and remote.report.late_periods,
        }

    def drive(self, observers: Sequence[Observer] = ()) -> Summary:
        with self._stopping_on_signals():
            try:
                return super().drive(observers)
            except Exception as error:
                if self.episode.ending is not None:
                    raise
                reason = f"the run failed with {type(error).__name__}: {error}"
                self._remote.request_stop(reason)
                if not isinstance(error, TwinyardError):
                    traceback.print_exc()
                self.episode.ending = Ending("safety_stop", reason)
                return self.finish()

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM go through the guard, so that the braking is recorded too."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        remote, done, first_s = self._remote, threading.Event(), []

        def handle(number: int, frame: FrameType | None) -> None:
            reason = f"interrupted by {signal.Signals(number).name}"
            remote.request_stop(reason)
            first_s.append(time.monotonic())
            stuck = remote.process.returncode is not None or first_s[-1] - first_s[0] > STUCK_S
            if stuck and self.episode.ending is None:
                raise DeviceError(remote.report.stop_reason if remote.report else reason)

        def break_into_a_hang() -> None:
            remote.process.wait()
            if not done.wait(STUCK_S):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

        previous = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM)}
        threading.Thread(target=break_into_a_hang, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            for number, handler in previous.items():
                signal.signal(number, handler)
