"""Builds the parts of a docking run."""

from collections.abc import Mapping, Sequence

from ...controllers.dock.controller import DockController
from ...core.clock import NS_PER_S, to_ns
from ...core.interfaces import Stage
from ...core.taught import Taught
from ...perception.dock.view import KEYPOINTS
from ...perception.model_source import Models
from ...sim.dock.room import build_room
from ...sim.rig import SimRig
from ..task import Scorer
from ..wiring import WiringDefaults
from .scoring import ChargeScorer, ContactScorer
from .task import DockScenario


class DockWiring(WiringDefaults):
    def __init__(self, scenario: DockScenario) -> None:
        self._scenario = scenario
        self.period_ns = int(NS_PER_S / scenario.controller.rate_hz)
        self.models = Models(ohmni=scenario.perception.ohmni_model)

    def simulation(self) -> SimRig:
        return build_room(self._scenario.world, self._scenario.devices, self._scenario.seed)

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        from ...perception.dock.stage import KeypointStage

        latency_ns = to_ns(self._scenario.perception.latency_s)
        return {KEYPOINTS: KeypointStage(self.models["ohmni"], "down_camera", latency_ns)}

    def controller(self, taught: Taught) -> DockController:
        return DockController(self._scenario.controller, self.period_ns)

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        return [ChargeScorer()] if truth is None else [ChargeScorer(), ContactScorer(truth)]
