"""The teaching flight in simulation. The pilot sees the truth; the map's recorder does not."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

from ...controllers.homing.aloft import CAMERA, DRONE
from ...controllers.homing.map_recorder import SURVEY_RISE_M, MapRecorder
from ...core.clock import NS_PER_S, to_s
from ...core.errors import InputError
from ...core.level_pose import LevelPose
from ...core.messages import TakeOff
from ...core.randomness import stream
from ...core.taught import SIMULATION, Taught
from ...perception.landmarks.view import Rectifier
from ...sim.homing.drone import SimDrone
from ...sim.homing.indoors import build_indoors
from ...sim.homing.layout import Layout
from ...sim.homing.pilot import Pilot, tour
from ...sim.homing.settings import GainChange
from ...sim.rig import SimRig
from .task import HomingScenario

_PERIOD_NS = NS_PER_S // 15
_LONGEST_S = 7200
_TRIES = 3  # At a mark that the recorder refuses.


def fly_teaching(
    scenario: HomingScenario, layout: Layout, rectifier: Rectifier
) -> tuple[Taught, dict[str, LevelPose]]:
    """The map, and for scoring, the true pose at which each view was taken.

    It is another day: the doors are open, the light is at its usual level, and the noise differs.
    """
    first = next(iter(layout.plan.landmarks))
    day = replace(layout, shut=frozenset(), start=layout.plan.landmarks[first].place)
    world = scenario.world.model_copy(update={"light_level": 1.0})
    drone = scenario.devices.drone.model_copy(update={"gain_change": GainChange()})
    devices = scenario.devices.model_copy(update={"drone": drone})
    seed = int(stream(scenario.seed, "teaching").integers(2**62))
    with closing(build_indoors(world, devices, day, seed)) as rig:
        flight = _Flight(rig, rectifier)
        flight.fly(flight.visits(day, first))
    return flight.recorder.taught(SIMULATION), flight.true_poses


class _Flight:
    def __init__(self, rig: SimRig, rectifier: Rectifier) -> None:
        drone = rig.devices[DRONE]
        assert isinstance(drone, SimDrone)
        self._rig, self._drone = rig, drone
        self._pilot = Pilot(drone.airframe, to_s(_PERIOD_NS))
        self.recorder = MapRecorder(rectifier)
        self.true_poses: dict[str, LevelPose] = {}
        self._marking = False
        self._exposed: tuple[int, LevelPose] | None = None  # Of the frame that is on its way.

    def fly(self, steps: Iterator[None]) -> None:
        """Only the frames that the recorder would keep are drawn."""
        rig, camera = self._rig, self._rig.devices[CAMERA]
        for period, _ in enumerate(steps, 1):
            expires_ns, flying = rig.now_ns + NS_PER_S, self._drone.phase == "flying"
            command = self._pilot.sticks(expires_ns) if flying else TakeOff(expires_ns=expires_ns)
            rig.write({DRONE: command})
            if self._exposed is None and (self._marking or self.recorder.wants_frame):
                rig.watch({CAMERA})
                rig.advance(camera.ticker.due_ns)
                self._exposed = rig.now_ns, self._drone.airframe.pose
                rig.watch(set())
            rig.advance(period * _PERIOD_NS)
            self.recorder.hear(rig.read())
            if self._has_come() and not self._marking:
                self._exposed = None
            if rig.now_ns > _LONGEST_S * NS_PER_S or self._drone.phase == "emergency":
                raise InputError("the teaching flight could not be flown")

    def visits(self, layout: Layout, first: str) -> Iterator[None]:
        while self._drone.phase != "flying":
            yield
        for way in tour(layout.plan, first):
            for gate in way.via:
                yield from self._pilot.fly_to(gate, 0.08)
            for tries_left in reversed(range(_TRIES)):
                try:
                    yield from self._mark(way.target, layout.plan.landmarks[way.target].place)
                    break
                except InputError as error:
                    if not tries_left:
                        raise InputError(f"teaching the landmark {way.target}: {error}") from None

    def _mark(self, name: str, place: LevelPose) -> Iterator[None]:
        is_new = not self.recorder.knows(name)
        yield from self._pilot.fly_to(place, 0.05 if is_new else 0.12)
        pose = yield from self._frame()
        self.recorder.mark(name)
        if is_new:
            self.true_poses[name] = pose
            yield from self._pilot.fly_to(place._replace(z=place.z + SURVEY_RISE_M), 0.05)
            yield from self._frame()
            self.recorder.survey()

    def _frame(self) -> Generator[None, None, LevelPose]:
        while self._exposed is not None:
            yield
        self._marking = True
        while not self._has_come():
            yield
        assert self._exposed is not None
        pose, self._exposed, self._marking = self._exposed[1], None, False
        return pose

    def _has_come(self) -> bool:
        frame = self.recorder.frame
        return bool(self._exposed and frame and frame.captured_ns >= self._exposed[0])
