"""Builds the parts of a homing run."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ...assets.homing import datasheet
from ...controllers.homing.aloft import CAMERA
from ...controllers.homing.anticipation import Weights
from ...controllers.homing.controller import HomingController
from ...controllers.homing.map_recorder import MapRecorder
from ...controllers.homing.teaching_flight import TeachingFlight
from ...core.clock import NS_PER_S, to_ns
from ...core.errors import InputError
from ...core.interfaces import Stage
from ...core.lens import Lens
from ...core.lens_file import read_lens
from ...core.level_pose import LevelPose
from ...core.taught import SIMULATION, Taught
from ...core.taught_folder import load_taught
from ...core.taught_map import RouteMap
from ...perception.landmarks.messages import RECOGNISER
from ...perception.landmarks.stage import LandmarkStage
from ...perception.landmarks.view import Rectifier
from ...sim.homing.indoors import build_indoors
from ...sim.homing.layout import Layout, lay_out
from ...sim.rig import SimRig
from ..task import Scorer
from ..wiring import WiringDefaults
from .scoring import ArrivalScorer, MissionLog
from .task import HomingScenario
from .teaching import fly_teaching


class HomingWiring(WiringDefaults):
    period_ns = NS_PER_S // 30

    def __init__(self, scenario: HomingScenario) -> None:
        self._scenario = scenario
        self._taught_poses: dict[str, LevelPose] = {}
        self._names: list[str] = []  # The map's landmarks, in its order.
        self._built: HomingController | None = None  # The run's own, which is the last.

    @property
    def model_files(self) -> Sequence[Path]:
        weights = self._scenario.controller.learning.weights
        return [weights] if weights else []

    @cached_property
    def _layout(self) -> Layout:
        return lay_out(self._scenario.world, self._scenario.controller.goal)

    @property
    def assumed_lenses(self) -> Mapping[str, Lens]:
        calibration = self._scenario.perception.calibration
        return {CAMERA: read_lens(calibration) if calibration else datasheet.front_lens()}

    @cached_property
    def _rectifier(self) -> Rectifier:
        return Rectifier(self.assumed_lenses[CAMERA])

    def teach_in_simulation(self) -> Taught:
        taught, self._taught_poses = fly_teaching(self._scenario, self._layout, self._rectifier)
        return taught

    def teaching_flight(self) -> TeachingFlight:
        """It adds to the map in `taught.folder`, if the scenario names one."""
        recorder = MapRecorder(self._rectifier)
        if folder := self._scenario.taught.folder:
            _map_of(earlier := load_taught(folder))
            if earlier.made_on == SIMULATION:
                raise InputError(
                    f"{folder}: was taught in simulation, so no real flight adds to it"
                )
            recorder.add_to(earlier)
        return TeachingFlight(self._scenario.controller, recorder, self.period_ns)

    def simulation(self) -> SimRig:
        scenario = self._scenario
        return build_indoors(scenario.world, scenario.devices, self._layout, scenario.seed)

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        stage = LandmarkStage(
            _map_of(taught),
            taught.images,
            self._rectifier,
            verify=self._scenario.controller.method != "paper",
            camera=CAMERA,
            latency_ns=to_ns(self._scenario.perception.latency_s),
        )
        return {RECOGNISER: stage}

    def controller(self, taught: Taught) -> HomingController:
        settings, route_map = self._scenario.controller, _map_of(taught)
        self._names = list(route_map.landmarks)
        stored = settings.learning.weights
        self._built = HomingController(
            settings,
            route_map,
            Weights.read(stored) if stored else Weights.untrained(),
            self.period_ns,
            seed=self._scenario.seed,
            simulated=taught.made_on == SIMULATION,
        )
        return self._built

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        if truth is None:
            return [MissionLog()]
        # A stored map's true poses are gone: the places that its pilot aimed for stand in.
        places = {name: hung.place for name, hung in self._layout.plan.landmarks.items()}
        poses, controller = places | self._taught_poses, self._built

        def goal() -> str:
            """An operator may change it during the run."""
            wanted = controller.settings.goal if controller else self._layout.goal
            return wanted if wanted in poses else self._layout.goal

        return [MissionLog(), ArrivalScorer(truth, poses, self._names, goal)]


def _map_of(taught: Taught) -> RouteMap:
    if taught.route_map is None:
        raise InputError("the taught data has no `map`; see `twinyard teach homing`")
    return taught.route_map
