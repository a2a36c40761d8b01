"""Takes off, finds its way to the goal, perhaps practises there, and lands."""

from collections.abc import Mapping

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.errors import InputError
from ...core.interfaces import Decision
from ...core.messages import Inbox
from ...core.taught_map import RouteMap
from ...core.typed_file import suggestion
from ...perception.landmarks.messages import RECOGNISER
from ..mission import Steps
from .aloft import Aloft
from .anticipation import FILE_NAME, Weights
from .flight import Flight
from .navigation import Navigation, during
from .practice import Practice
from .settings import HomingSettings

_LOOKING = frozenset([RECOGNISER])
_BLIND_STATES = ("ready", "takeoff", "landing", "done", "stopped")


class HomingController(Aloft):
    def __init__(
        self,
        settings: HomingSettings,
        route_map: RouteMap,
        weights: Weights,
        period_ns: int,
        *,
        seed: int,
        simulated: bool,
    ) -> None:
        super().__init__(Flight(settings, weights, to_s(period_ns)))
        self._map, self._layout, self._simulated = route_map, route_map.layout(), simulated
        self._navigation = Navigation(self._flight, route_map)
        self._practice = Practice(self._flight, seed)
        self.settings = settings

    @property
    def settings(self) -> HomingSettings:
        return self._flight.settings

    @settings.setter
    def settings(self, settings: HomingSettings) -> None:
        """A new goal counts from the next landmark."""
        if settings.goal not in (names := self._map.landmarks):
            hint = suggestion(settings.goal, names)
            raise InputError(f"controller.goal: the map has no landmark {settings.goal!r} {hint}")
        self._flight.settings = settings

    @property
    def weights(self) -> Weights:
        return self._flight.anticipator.weights

    def files(self) -> Mapping[str, str]:
        return {FILE_NAME: self.weights.text()} if self.settings.anticipate else {}

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        flight, mode = self._flight, self.settings.learning.mode
        on_trial = self.settings.mission == "practice" and self._practice.on_trial
        flight.learning = (mode == "learn" or (mode == "auto" and self._simulated)) and not on_trial
        decision = super().step(now_ns, inbox)
        if decision.state not in _BLIND_STATES:
            decision.stages = _LOOKING
            if expectation := flight.expectation():
                decision.requests = {RECOGNISER: expectation}
        decision.signals = self._signals(decision.state not in _BLIND_STATES)
        return decision

    def _mission(self) -> Steps[None]:
        yield from self._take_off()
        yield from self._navigation.go()
        yield from during("arrived", self._flight.pause(0.5))
        if self.settings.mission == "practice":
            yield from self._practice.go()

    def _signals(self, flying: bool) -> dict[str, float | Array]:
        flight = self._flight
        signals: dict[str, float | Array] = {**self._navigation.news}
        self._navigation.news.clear()
        if flight.recognitions or not flying:
            signals |= self._practice.results
        if flying and flight.recognitions:
            signals["feedback_pct"] = 100 * float(np.linalg.norm(flight.feedback))
            signals["feedforward_pct"] = 100 * float(np.linalg.norm(flight.feedforward))
            if flight.name is not None:
                place = (self._layout[flight.name] @ flight.pose).xy
                signals["map_position_m"] = np.array([place.real, place.imag])
            if flight.agreement and flight.image_errors_px:
                signals["image_error_px"] = flight.image_errors_px[-1]
        return signals
