"""Plays a scenario's events, and those that an operator adds as it runs, by the same code."""

import bisect
import math
import pkgutil
from functools import cached_property, partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..controllers.by_hand import ByHand, Resumable
from ..core.clock import to_ns
from ..core.errors import InputError
from ..core.interfaces import Controller, Decision
from ..core.messages import Inbox
from ..core.typed_file import suggestion
from ..scenarios import events
from ..scenarios.events import Event
from ..scenarios.registry import get_task
from ..scenarios.schema import Scenario
from ..scenarios.task import Wiring
from ..sim.handling import Handling
from ..sim.rig import SimRig

_HAND_EVENTS = (events.DriveEvent, events.GripEvent, events.HandBackEvent)


@runtime_checkable
class Tunable(Protocol):
    """A controller that reads its scenario section at each use, so that it can be replaced."""

    settings: Any


class EventPlayer:
    """A controller, with its events. With no twin, those that act on the world are skipped."""

    def __init__(
        self, scenario: Scenario, wiring: Wiring, controller: Controller, twin: SimRig | None = None
    ) -> None:
        self._controller = controller
        self._twin = twin
        self._kinds = get_task(scenario.task).devices
        take_ups = {
            name: partial(pkgutil.resolve_name(events.JOGS[kind]), wiring, name)
            for name, kind in self._kinds.items()
            if kind in events.JOGS
        }
        self._by_hand = ByHand(controller, take_ups, wiring.period_ns)
        self._played = 0
        self.settings = scenario.controller
        for index, event in enumerate(scenario.events):
            if cause := self._obstacle(event):
                raise InputError(f"events[{index}]: {cause}")
        self.timeline: list[Event] = sorted(scenario.events, key=_due_ns)

    @property
    def can_tune(self) -> bool:
        return isinstance(self._controller, Tunable)

    @property
    def can_drive(self) -> bool:
        return isinstance(self._controller, Resumable)

    @property
    def by_hand(self) -> bool:
        return self._by_hand.active

    @property
    def pending(self) -> list[Event]:
        return self.timeline[self._played :]

    @cached_property
    def handling(self) -> Handling:
        assert self._twin is not None
        return Handling(self._twin.world)

    def add(self, event: Event) -> None:
        """Its time is that of the coming period, or later."""
        if cause := self._obstacle(event):
            raise InputError(cause)
        if len(self.timeline) >= events.MAX_EVENTS:
            raise InputError(f"a run holds at most {events.MAX_EVENTS:,} events")
        bisect.insort(self.timeline, event, lo=self._played, key=_due_ns)

    def _obstacle(self, event: Event) -> str | None:
        if isinstance(event, events.SetEvent) and not self.can_tune:
            return "this controller has no `settings` that can change in a run"
        if isinstance(event, _HAND_EVENTS) and not self.can_drive:
            return "this controller has no `resume_from`, so it cannot be taken over"
        if isinstance(event, events.PullEvent) and self._twin is not None:
            links = self._twin.world.handles
            return None if event.link in links else f"no such link {suggestion(event.link, links)}"
        return None

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        self.play_due(now_ns)
        return self._by_hand.step(now_ns, inbox)

    def play_due(self, now_ns: int) -> None:
        while self._played < len(self.timeline) and _due_ns(self.timeline[self._played]) <= now_ns:
            self._played += 1
            self._play(self.timeline[self._played - 1], now_ns)

    def _play(self, event: Event, now_ns: int) -> None:
        match event:
            case events.SetEvent():
                assert isinstance(self._controller, Tunable)
                try:
                    self.settings = events.with_parameter(self.settings, event.key, event.value)
                except ValueError as error:
                    raise InputError(f"the event at {event.at_s:g} s: {error}") from None
                self._controller.settings = self.settings
            case events.DriveEvent():
                twist = np.r_[np.array(event.velocity_mm_s) / 1e3, np.radians(event.turn_deg_s)]
                self._by_hand.drive(event.device, twist, now_ns + to_ns(event.for_s))
            case events.GripEvent():
                self._by_hand.grip(event.device, self._kinds[event.device], event.close)
            case events.HandBackEvent():
                self._by_hand.hand_back()
            case _ if self._twin is None:
                pass
            case events.MoveEvent():
                speeds = event.speed_mm_s / 1e3, math.radians(event.turn_speed_deg_s)
                shift, turn = np.array(event.by_mm) / 1e3, np.radians(event.turn_deg)
                self.handling.move(event.body, shift, turn, speeds)
            case events.PullEvent():
                point, goal = np.array(event.point_m), np.array(event.toward_m)
                self.handling.pull(event.link, point, goal, now_ns + to_ns(event.for_s))


def _due_ns(event: Event) -> int:
    return to_ns(event.at_s)
