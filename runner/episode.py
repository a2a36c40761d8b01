"""The one loop: read, perceive, decide, write, advance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import TracebackType
from typing import Literal, Self

from ..core.arrays import Array
from ..core.clock import to_ns
from ..core.errors import InputError
from ..core.interfaces import Controller, Decision, Rig, Tick
from ..core.messages import GUARD, GuardStatus, Inbox
from ..core.taught import Taught
from ..core.typed_file import suggestion
from ..scenarios.schema import Scenario
from ..scenarios.task import Metrics, SignalSource, Task, Wiring
from ..sim.faults import FaultyRig
from ..sim.rig import SimRig
from .events import EventPlayer
from .stage_feed import devices_of
from .stages import Perception


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """The parts of a run that differ between simulation and hardware."""

    rig: Rig
    taught: Taught
    perception: Perception
    truth: SimRig | None = None  # For scoring, recording and display; never for the controller.
    faults: FaultyRig | None = None  # Takes more of them during a simulated run.
    observers: tuple[Callable[[Tick], None], ...] = ()
    request_stop: Callable[[str], None] | None = None  # Through the guard, from any thread.
    shadow: bool = False  # Nothing moves, so the run goes on until its timeout.


@dataclass(frozen=True)
class Ending:
    kind: Literal["finished", "gave_up", "timeout", "safety_stop", "interrupted"]
    reason: str = ""


class Episode:
    """One run of a scenario. The command line, the GUI and Gymnasium all drive this."""

    def __init__(
        self, task: Task, scenario: Scenario, assemble: Callable[[Scenario, Wiring], Assembly]
    ) -> None:
        self.task = self._task = task
        self._assemble = assemble
        self.extra_cameras: frozenset[str] = frozenset()  # Read though no stage needs them.
        self._start(scenario)

    def reset(self, scenario: Scenario | None = None) -> None:
        """Start again with everything rebuilt, so that no run depends on the one before."""
        self.close()
        self._start(scenario or self.scenario)

    def _start(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.wiring = self.task.wire(scenario)
        self.parts = self._assemble(scenario, self.wiring)
        try:
            if (truth := self.parts.truth) is not None:  # With this run's bodies, by name.
                self.task = replace(self._task, bodies=self._task.bodies_among(truth.world.handles))
            self.controller: Controller = self.wiring.controller(self.parts.taught)
            self.events = EventPlayer(scenario, self.wiring, self.controller, self.parts.truth)
            self._scorers = self.wiring.scorers(self.parts.truth)
            self._sources = [each for each in self._scorers if isinstance(each, SignalSource)]
            self.observers = [*(scorer.observe for scorer in self._scorers), *self.parts.observers]
            self.ending: Ending | None = None
            self._stopping = False
            self._timeout_ns = to_ns(scenario.timeout_s)
            self._watching: tuple[frozenset[str], frozenset[str]] | None = None
            self._due_ns = self.now_ns = self.parts.rig.now_ns
            self.inbox: Inbox = self.parts.rig.read()  # What the next step will decide on.
        except BaseException:
            self.close()
            raise

    def step(self, decision: Decision | None = None) -> Tick:
        """Run one control period, on the controller's decision unless one is given."""
        rig, perception = self.parts.rig, self.parts.perception
        self.events.play_due(self.now_ns)  # Also under a decision from outside.
        decision = decision or self.events.step(self.now_ns, self.inbox)
        tick = Tick(now_ns=self.now_ns, inbox=self.inbox, decision=decision)
        if (watching := (decision.stages, self.extra_cameras)) != self._watching:
            self._watching = watching
            rig.watch(self.cameras_for(decision) | self.extra_cameras)
        rig.write(decision.commands)
        for observe in self.observers:
            observe(tick)
        self.ending = self._ending_of(tick)
        if self.ending is None:
            self._due_ns += self.wiring.period_ns
            rig.advance(self._due_ns)
            readings = rig.read()
            self.now_ns = rig.now_ns
            results = perception.exchange(self.now_ns, readings, decision)
            self.inbox = {**readings, **results} if results else readings
        return tick

    def cameras_for(self, decision: Decision) -> frozenset[str]:
        """Those that its stages read."""
        stages, kinds = self.parts.perception.stages, self.task.devices
        for name in set(decision.stages) - stages.keys():
            raise InputError(
                f"the controller asks for an unknown stage {name!r} {suggestion(name, stages)}"
            )
        read = (device for name in decision.stages for device in devices_of(stages[name]))
        return frozenset(device for device in read if kinds[device] == "camera")

    def _ending_of(self, tick: Tick) -> Ending | None:
        for status in tick.inbox.get(GUARD, ()):
            if isinstance(status, GuardStatus) and status.mode == "stopped":
                return Ending("safety_stop", status.reason)
            self._stopping |= isinstance(status, GuardStatus) and status.mode == "stopping"
        if self._stopping:  # No other ending may hide a safety stop that is under way.
            return None
        if tick.decision.finished and not self.parts.shadow:
            failure = tick.decision.failure
            return Ending("gave_up", failure) if failure else Ending("finished")
        if tick.now_ns >= self._timeout_ns:
            return Ending("timeout", f"still in state {tick.decision.state}")
        return None

    def metrics(self) -> Metrics:
        """Every metric of the task; None where it has not been, or cannot be, measured."""
        values: Metrics = dict.fromkeys(self.task.metrics)
        for scorer in self._scorers:
            values.update(scorer.metrics())
        return values

    def true_signals(self) -> dict[str, float | Array]:
        """What the scorers offer for plots, as of the last tick. Empty on hardware."""
        signals: dict[str, float | Array] = {}
        for source in self._sources:
            signals.update(source.signals())
        return signals

    def close(self) -> None:
        self.parts.rig.close()
        self.parts.perception.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
