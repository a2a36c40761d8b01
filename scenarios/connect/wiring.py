"""Builds the parts of a `connect` run."""

from collections.abc import Mapping, Sequence

from ...assets.connect.cell import cell_model
from ...controllers.connect import PART, PLAN, ConnectController, taught_view
from ...core.clock import to_ns
from ...core.interfaces import Stage
from ...core.taught import Taught, Waypoint
from ...perception.model_source import Models
from ...perception.parts.detector import PartDetector
from ...perception.parts.stages import KeypointStage, PoseStage
from ...sim.connect.cell import build_cell
from ...sim.connect.layout import layout_of
from ...sim.connect.settings import ConnectWorld
from ...sim.rig import SimRig
from ...sim.teaching import teach_arm
from ..servo_timing import ServoTimer
from ..task import Scorer
from ..wiring import WiringDefaults
from .scoring import AlignmentScorer
from .task import ConnectScenario


class ConnectWiring(WiringDefaults):
    period_ns = to_ns(0.02)
    teaching_plan = PLAN

    def __init__(self, scenario: ConnectScenario) -> None:
        self._scenario = scenario
        self._cell = cell_model(scenario.cell)
        self._joints_rad = layout_of(self._cell).joints_rad
        self.arms = {"arm": self._cell.arm}
        self.models = Models(socket=scenario.perception.part_model)

    def teach_in_simulation(self) -> Taught:
        """With this run's lens, mount and noise, but the nominal pose, light and scenery."""
        devices, seed = self._scenario.devices, self._scenario.seed
        nominal = ConnectWorld(renderer=self._scenario.world.renderer)

        def cell_at(waypoint: Waypoint) -> SimRig:
            q = self._joints_rad[waypoint.name]
            return build_cell(self._cell, nominal, devices, seed, q, "teaching.camera")

        return teach_arm(PLAN, self._joints_rad, devices.arm.encoder_step_rad, cell_at)

    def simulation(self) -> SimRig:
        scenario, home = self._scenario, self._joints_rad["home"]
        return build_cell(self._cell, scenario.world, scenario.devices, scenario.seed, home)

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        stage = KeypointStage if self._scenario.controller.method == "paper" else PoseStage
        part, latency_ns = self._cell.target.part, to_ns(self._scenario.perception.latency_s)
        detector = PartDetector(self.models["socket"], part)
        return {PART: stage(detector, part, taught_view(self._cell, taught), latency_ns)}

    def controller(self, taught: Taught) -> ConnectController:
        return ConnectController(self._scenario.controller, self._cell, taught, self.period_ns)

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        aligned = [AlignmentScorer(truth.world, self._cell)] if truth else []
        return [ServoTimer([PART]), *aligned]
