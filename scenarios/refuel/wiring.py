"""Builds the parts of a refuelling run."""

from collections.abc import Mapping, Sequence

from ...assets.refuel.adapter import adapter_part
from ...assets.refuel.gripper import ARM
from ...assets.refuel.nozzle import nozzle_part
from ...controllers.refuel.controller import RefuelController
from ...controllers.refuel.teaching import PLAN, taught_views
from ...core.clock import to_ns
from ...core.interfaces import Stage
from ...core.taught import Taught
from ...core.taught_folder import load_taught
from ...perception.model_source import Models
from ...perception.parts.detector import PartDetector
from ...perception.parts.stages import KeypointStage, PoseStage
from ...sim.refuel.cell import build_cell
from ...sim.refuel.layout import waypoint_joints
from ...sim.refuel.teaching import teach
from ...sim.rig import SimRig
from ..servo_timing import ServoTimer
from ..task import Scorer
from ..wiring import WiringDefaults
from .scoring import PARTS, ContactScorer, ServoErrorScorer
from .task import RefuelScenario


class RefuelWiring(WiringDefaults):
    period_ns = to_ns(0.02)
    teaching_plan = PLAN

    def __init__(self, scenario: RefuelScenario) -> None:
        self._scenario = scenario
        self.arms = {"arm": ARM}
        self.models = Models(
            nozzle=scenario.perception.nozzle_model, adapter=scenario.perception.adapter_model
        )

    def teach_in_simulation(self) -> Taught:
        return teach(PLAN, self._scenario.world, self._scenario.devices, self._scenario.seed)

    def simulation(self) -> SimRig:
        scenario = self._scenario
        return build_cell(
            scenario.world, scenario.devices, scenario.seed, waypoint_joints()["home"]
        )

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        stage = KeypointStage if self._scenario.controller.method == "paper" else PoseStage
        latency_ns, views = to_ns(self._scenario.perception.latency_s), taught_views(taught)
        return {
            part.name: stage(
                PartDetector(self.models[part.name], part), part, views[part.name], latency_ns
            )
            for part in (nozzle_part(), adapter_part())
        }

    def controller(self, taught: Taught) -> RefuelController:
        return RefuelController(self._scenario.controller, taught, self.period_ns)

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        if truth is None:
            return [ServoTimer(PARTS)]
        folder = self._scenario.taught.folder
        joints_rad = load_taught(folder).joints_rad if folder else waypoint_joints()
        return [
            ServoTimer(PARTS),
            ServoErrorScorer(truth.world, joints_rad),
            ContactScorer(truth.world),
        ]
