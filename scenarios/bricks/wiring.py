"""Builds the parts of a wall-building run."""

from collections.abc import Mapping, Sequence

from ...assets.bricks.datasheet import FRONT_LENS, WRIST_LENS
from ...assets.bricks.kinematics import ARM, X_BF, wrist_camera_pose
from ...controllers.bricks.controller import BricksController
from ...controllers.bricks.handling import CAMERA_ABOVE_M
from ...controllers.bricks.robot import BRICKS, LOAD, MAT, OBSTACLES, SLAM
from ...core.clock import to_ns
from ...core.errors import InputError
from ...core.interfaces import Stage
from ...core.taught import Taught
from ...perception.model_source import Models
from ...sim.bricks.site import Site, build_site
from ...sim.rig import SimRig
from ..task import Scorer
from ..wiring import WiringDefaults
from .scoring import PatternCount, SiteScorer
from .task import BricksScenario

_WRIST, _FRONT = "wrist_camera", "front_camera"


class BricksWiring(WiringDefaults):
    period_ns = to_ns(0.04)

    def __init__(self, scenario: BricksScenario) -> None:
        self._scenario = scenario
        self._pattern = scenario.controller.wall_pattern()
        self.arms = {"arm": ARM}
        self.assumed_lenses = {_WRIST: WRIST_LENS, _FRONT: FRONT_LENS}
        self.models = Models(bricks=scenario.perception.bricks_model)

    def simulation(self) -> SimRig:
        scenario = self._scenario
        wall_m = self._pattern.length_m(scenario.controller.joint_m)
        return build_site(
            scenario.world, scenario.devices, scenario.seed, wall_m, self._pattern.counts
        )

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        from ...perception.bricks.site_stages import LoadStage, MatStage
        from ...perception.bricks.stage import BrickStage
        from ...perception.obstacles import ObstacleStage
        from ...perception.slam.stages import ArmCamera, FusedSlamStage, VisualSlamStage

        for name, lens in self.assumed_lenses.items():
            camera = getattr(self._scenario.devices, name)
            if (camera.width_px, camera.height_px) != (lens.width, lens.height):
                size = f"{lens.width} x {lens.height}"
                raise InputError(f"devices.{name}: the perception stages take frames of {size} px")
        latency_ns = to_ns(self._scenario.perception.latency_s)
        stages: dict[str, Stage] = {
            BRICKS: BrickStage(self.models["bricks"], _WRIST, WRIST_LENS, latency_ns),
            MAT: MatStage(_WRIST, latency_ns),
            LOAD: LoadStage(_WRIST, latency_ns, CAMERA_ABOVE_M),
            OBSTACLES: ObstacleStage(_FRONT, FRONT_LENS, X_BF),
        }
        if self._scenario.controller.method == "paper":
            return stages | {SLAM: VisualSlamStage(_FRONT, FRONT_LENS, X_BF)}
        wrist = ArmCamera(_WRIST, WRIST_LENS, "arm", wrist_camera_pose)
        return stages | {SLAM: FusedSlamStage(_FRONT, FRONT_LENS, X_BF, wrist=wrist)}

    def controller(self, taught: Taught) -> BricksController:
        return BricksController(self._scenario.controller, self.period_ns)

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        slots = self._pattern.slots(self._scenario.controller.joint_m)
        if truth is None:
            return [PatternCount(slots)]
        assert isinstance(truth, Site)
        return [PatternCount(slots), SiteScorer(truth, slots)]
