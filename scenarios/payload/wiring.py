"""Builds the parts of a slung-load run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...assets.payload.datasheet import DETECTOR_WIDTH_PX
from ...controllers.payload.controller import DETECTOR, PayloadController, data_sheet_lens
from ...core.clock import NS_PER_S, to_ns
from ...core.interfaces import Stage
from ...core.taught import Taught
from ...perception.model_source import Models
from ...sim.payload.field import build_field
from ...sim.rig import SimRig
from ..task import Scorer
from ..wiring import WiringDefaults
from .scoring import FlightScorer, StepClock
from .task import PayloadScenario


class PayloadWiring(WiringDefaults):
    def __init__(self, scenario: PayloadScenario) -> None:
        self._scenario = scenario
        self.period_ns = int(NS_PER_S / scenario.controller.rate_hz)
        self._searches = scenario.controller.mission.kind == "search"
        self.models = Models(helipad=scenario.perception.helipad_model)
        camera = scenario.devices.down_camera
        self.assumed_lenses = {"down_camera": data_sheet_lens(camera.width_px, camera.height_px)}

    @property
    def model_files(self) -> Sequence[Path]:
        return self.models.files if self._searches else []

    def simulation(self) -> SimRig:
        return build_field(self._scenario.world, self._scenario.devices, self._scenario.seed)

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        if not self._searches:
            return {}
        from ...perception.marker_stage import MarkerStage

        latency_ns = to_ns(self._scenario.perception.latency_s)
        stage = MarkerStage(self.models["helipad"], "down_camera", latency_ns, DETECTOR_WIDTH_PX)
        return {DETECTOR: stage}

    def controller(self, taught: Taught) -> PayloadController:
        return PayloadController(self._scenario.controller, self.period_ns)

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        if truth is None:
            return [StepClock()]
        return [StepClock(), FlightScorer(truth, self._scenario.controller.mission)]
