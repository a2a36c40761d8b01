"""Simulated runs under an operator's hand. All of it happens on one thread, between periods."""

import queue
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from pydantic import TypeAdapter, ValidationError

from ...core.clock import to_s
from ...core.errors import DeviceError, InputError
from ...core.interfaces import Tick
from ...core.whole_file import write_new, write_whole
from ...core.yaml_file import to_yaml
from ...scenarios.events import Events, SetEvent, with_parameter
from ...scenarios.loader import Template, load
from ...scenarios.schema import Scenario
from ...sim.fault_settings import MAX_FAULTS, checked_fault
from ...sim.rig import SimRig
from .. import run_folder
from ..episode import Ending, Episode
from ..run import Run, default_folder
from ..verdict import Summary
from .pacing import FRAME_S, Pacer

_LATE_FRAME_S = 0.2  # A loop that is behind the clock gives the view only this many frames.
_EVENTS = TypeAdapter[Events](Events)
_FILE_NAME = re.compile(r"\w[\w .+-]{0,120}")


class View(Protocol):
    def begin(self) -> None:
        """The session has a new run."""

    def take(self, tick: Tick) -> None: ...

    def paint(self, *, spare_time: bool) -> None: ...

    def complain(self, cause: str) -> None: ...


class Session:
    """Every run is recorded and judged as a headless one is, and passed to `on_end`."""

    def __init__(
        self,
        template: Template,
        seed: int | None = None,
        out: Path | None = None,
        *,
        paused: bool = False,
        on_end: Callable[[Summary], None] = lambda summary: None,
    ) -> None:
        self.pacer = Pacer(paused)
        self.summary: Summary | None = None  # Of the present run, once it has ended.
        self.worst_lag_s = 0.0
        self._out, self._on_end = out, on_end
        self._first = template
        self._tuned: dict[str, Any] = {}  # By the operator; a restart keeps these.
        self._actions: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._quitting = False
        self.run = _start(template, seed, out)

    @property
    def episode(self) -> Episode:
        return self.run.episode

    @property
    def twin(self) -> SimRig:
        assert self.episode.parts.truth is not None
        return self.episode.parts.truth

    @property
    def now_s(self) -> float:
        return to_s(self.episode.now_ns)

    def post(self, action: Callable[[], None]) -> None:
        """From any thread: have the loop do this before its next period."""
        self._actions.put(action)

    def drive(self, view: View, *, once: bool) -> Summary:
        """Until Ctrl-C or `quit`; with `once`, until the run ends. Returns the last summary."""
        self._view = view
        try:
            with suppress(KeyboardInterrupt):
                self._begin()
                self._loop(once)
            return self.summary or self._finish()
        finally:
            self.run.close()
            if self.summary is None:  # An error cut it short.
                self._store_interventions()

    def _loop(self, once: bool) -> None:
        painted_s = 0.0
        while not (self._quitting or (once and self.summary)):
            wait_s = FRAME_S if self.summary else self.pacer.wait_s(self.now_s)
            unpainted_s = time.monotonic() - painted_s
            if unpainted_s >= (FRAME_S if wait_s > 0 else _LATE_FRAME_S):
                painted_s = time.monotonic()
                self._view.paint(spare_time=wait_s > 0)
            elif self._obey(max(0.0, min(wait_s, FRAME_S - unpainted_s))):
                continue
            if wait_s <= 0:
                self.worst_lag_s = max(self.worst_lag_s, -wait_s)
                self.step()

    def _obey(self, timeout_s: float) -> bool:
        """Do the next action, if one comes in time."""
        try:
            action = self._actions.get(timeout=timeout_s)
        except queue.Empty:
            return False
        try:
            action()
        except InputError as error:
            self._view.complain(str(error))
        return True

    def step(self) -> None:
        if self.summary is None:
            try:
                self.episode.step()
            except DeviceError as error:
                self.episode.ending = Ending("safety_stop", str(error))
            if self.episode.ending is not None:
                self._view.paint(spare_time=False)  # While the world is still there.
                self._finish()

    def quit(self) -> None:
        self._quitting = True

    def set_speed(self, speed: float) -> None:
        self.pacer.speed = speed
        self.pacer.restart(self.now_s)

    def restart(self, seed: int, method: str | None = None) -> None:
        """Reads the scenario's file afresh. If that fails, the present run goes on."""
        changes = self._tuned | ({"controller.method": method} if method else {})
        sets = [
            f"{key}={to_yaml([value], one_line=True).strip()[1:-1]}"
            for key, value in changes.items()
        ]
        template = load(self._first.name, [*self._first.overrides, *sets])
        if template.task.name != self._first.task.name:
            raise InputError(f"{template.name} is now of another task; start the GUI again")
        run = _start(template, seed, None, beside=self._out)
        if self.summary is None:
            self._finish()
        self.run, self.summary, self._tuned = run, None, changes
        self._begin()

    def intervene(self, kind: str, **fields: Any) -> None:
        """Add an event now. It is checked, and played, as one in a file is."""
        entry = {"at_s": self.now_s, "kind": kind, **fields}
        try:
            [event] = _EVENTS.validate_python([entry], context={"task": self.episode.task})
            if isinstance(event, SetEvent):
                with_parameter(self.episode.events.settings, event.key, event.value)
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        except ValueError as error:
            raise InputError(str(error)) from None
        if isinstance(event, SetEvent):
            self._tuned[event.key] = event.value
            if self.summary or not self.episode.events.can_tune:
                return  # It holds from the next restart.
        self._require_running()
        self.episode.events.add(event)

    def fire(self, fault: Mapping[str, Any]) -> None:
        self._require_running()
        faulty = self.episode.parts.faults
        assert faulty is not None
        if len(faulty.faults) >= MAX_FAULTS:
            raise InputError(f"a run holds at most {MAX_FAULTS:,} faults")
        faulty.inject(checked_fault({**fault, "at_s": self.now_s}, self.episode.task))

    def scenario(self) -> Scenario:
        """The run's scenario, with all that the operator has done so far."""
        episode = self.episode
        assert episode.parts.faults is not None
        events, faults = tuple(episode.events.timeline), tuple(episode.parts.faults.faults)
        return episode.scenario.model_copy(update={"events": events, "faults": faults})

    def save(self, name: str) -> Path:
        """Write `scenario` to a new file in the working folder."""
        if not _FILE_NAME.fullmatch(name := name.strip()):
            raise InputError(f"{name!r} is no plain file name, such as my-run.yaml")
        path = Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml").absolute()
        text = to_yaml(self.scenario().model_dump(mode="json", by_alias=True))
        write_new(
            path, "# Saved from the GUI. `events` and `faults` repeat what was done.\n" + text
        )
        return path

    def _require_running(self) -> None:
        if self.summary is not None:
            raise InputError("this run has ended; restart it first")

    def _begin(self) -> None:
        self.episode.observers.append(self._view.take)
        self._view.begin()
        self.pacer.restart(self.now_s)

    def _store_interventions(self) -> None:
        """So that the run's own scenario file still repeats it."""
        assert self.run.folder is not None
        if (scenario := self.scenario()) != self.episode.scenario:
            text = run_folder.scenario_text(scenario)
            write_whole(self.run.folder / run_folder.SCENARIO, text)

    def _finish(self) -> Summary:
        self._store_interventions()
        self.summary = self.run.finish()
        self._on_end(self.summary)
        return self.summary


def _start(
    template: Template, seed: int | None, out: Path | None, beside: Path | None = None
) -> Run:
    """In `out`, or else in a fresh folder, which a run that cannot begin does not leave behind."""
    if out is not None:
        return Run(template, seed, out=out)
    if beside is None:
        folder = default_folder(template, seed)
    else:
        folder = run_folder.fresh_folder(beside.resolve().name, beside.resolve().parent)
    try:
        return Run(template, seed, out=folder)
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()
