"""Puts a user's controller in the place of a task's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.interfaces import Controller, Decision, Stage
from ..core.kinematics import SerialArm
from ..core.messages import GUARD, Command, Frame, Inbox, Message
from ..core.taught import Taught
from ..core.typed_file import suggestion
from .own_code import blamed_on
from .own_method import KEYS
from .registry import get_task
from .schema import Scenario
from .task import Wiring


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that a controller is told, besides its own parameters."""

    period_ns: int
    settings: Any  # The task's keys of the scenario's `controller` section.
    taught: Taught
    arms: Mapping[str, SerialArm]  # By device, from data sheets.
    built_in: Callable[[], Controller]  # Makes the task's default controller, to wrap or amend.


class OwnWiring:
    """The task's wiring for its default method, but for the controller and any stages it adds."""

    def __init__(self, controller_class: Any, scenario: Scenario) -> None:
        self._class = controller_class
        self._settings: Any = scenario.controller
        task = get_task(scenario.task)
        self._devices = task.devices
        self._default: Any = task.scenario_type.model_fields["controller"].default
        stated = dict(scenario) | {"controller": self._for_task(self._settings)}
        self._wiring: Wiring = task.wire(task.scenario_type.model_construct(**stated))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wiring, name)

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        stages = dict(self._wiring.stages(taught))
        if hasattr(self._class, "stages"):
            with blamed_on(self._settings.file):
                own = self._class.stages(self._settings.parameters, self._setup(taught, []))
                for name, stage in own.items():
                    stages[name] = self._checked_stage(name, stage)
        return stages

    def controller(self, taught: Taught) -> Controller:
        if self._class is None:
            raise InputError(f"{self._settings.method} was loaded for viewing, and cannot run")
        built_in: list[Controller] = []
        with blamed_on(self._settings.file):
            own = self._class(self._settings.parameters, self._setup(taught, built_in))

        def tune(settings: Any) -> None:
            own.parameters = settings.parameters
            for_task = self._for_task(settings)
            for each in built_in:
                if getattr(each, "settings", for_task) != for_task:
                    each.settings = for_task  # type: ignore[attr-defined]

        return _Checked(own, self._settings, tune)

    def _setup(self, taught: Taught, made: list[Controller]) -> Setup:
        def built_in() -> Controller:
            made.append(self._wiring.controller(taught))
            return made[-1]

        return Setup(
            period_ns=self._wiring.period_ns,
            settings=self._for_task(self._settings),
            taught=taught,
            arms=self._wiring.arms,
            built_in=built_in,
        )

    def _for_task(self, settings: Any) -> Any:
        shared = {key: value for key, value in settings if key not in ("method", *KEYS)}
        return self._default.model_copy(update=shared)

    def _checked_stage(self, name: str, stage: Any) -> Any:
        """A stand-in, whose slips and exceptions name their place in the user's code."""
        where, blamed = f"{self._settings.method}: the stage {name}", blamed_on(self._settings.file)
        if name in (*self._devices, GUARD):
            raise InputError(f"{where} needs a name of its own in the inbox")
        cameras = [device for device, kind in self._devices.items() if kind == "camera"]
        heard = [(each, "device", self._devices) for each in getattr(stage, "listens_to", ())]
        for read, kind, valid in [(stage.camera, "camera", cameras), *heard]:
            if read not in valid:
                raise InputError(
                    f"{where} reads an unknown {kind} {read!r} {suggestion(read, valid)}"
                )

        @blamed
        def process(frame: Frame) -> Message:
            if not isinstance(result := stage.process(frame), Message):
                raise InputError(f"{where} should return a Message, not {type(result).__name__}")
            return result

        stand_in = SimpleNamespace(
            camera=stage.camera, latency_ns=stage.latency_ns, process=process
        )
        if hasattr(stage, "listens_to"):
            stand_in.listens_to, stand_in.hear = stage.listens_to, blamed(stage.hear)
        return stand_in


class _Checked:
    """Reports a slip in the user's controller as that, before it surfaces elsewhere in the loop."""

    def __init__(self, own: Any, settings: Any, tune: Callable[[Any], None]) -> None:
        self._own, self._settings, self._tune = own, settings, tune
        if hasattr(own, "resume_from"):
            self.resume_from = blamed_on(settings.file)(own.resume_from)

    @property
    def settings(self) -> Any:
        return self._settings

    @settings.setter
    def settings(self, settings: Any) -> None:
        self._settings = settings
        self._tune(settings)

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        try:
            decision: Decision = self._own.step(now_ns, inbox)
            cause = self._flaw_in(decision)
        except Exception, SystemExit:
            with blamed_on(self._settings.file):  # Entered only now, as it is too slow each period.
                raise
        if cause:
            raise InputError(f"{self._settings.method}: {cause}")
        return decision

    def _flaw_in(self, decision: Any) -> str | None:
        if not isinstance(decision, Decision):
            return f"`step` should return a Decision, not {type(decision).__name__}"
        if not isinstance(decision.state, str) or isinstance(decision.stages, str):
            return "a decision's `state` should be a name, and its `stages` a set of names"
        for device, command in decision.commands.items():
            if not isinstance(command, Command):
                return f"the command for {device} is a {type(command).__name__}, not a Command"
        for name, value in decision.signals.items():
            if type(value) is not float and np.asarray(value).dtype.kind not in "biuf":
                return f"the signal {name} should be a number or an array of numbers"
        return None
