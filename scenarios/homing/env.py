"""The homing task as a policy meets it: its action, observations and reward."""

import itertools
import math

import numpy as np

from ...controllers.homing.aloft import CAMERA, DRONE
from ...controllers.homing.feedback import command_of, tilt_target
from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...core.level_pose import LevelPose
from ...core.messages import Command, DroneState, Message, TakeOff, TiltTarget
from ...core.taught_map import MAX_LANDMARKS
from ...perception.landmarks.messages import RECOGNISER, Recognition
from ...sim.homing.drone import SimDrone
from ...sim.homing.layout import lay_out
from ...sim.rig import SimRig
from ..env.description import Actuator, Progress, Sense, Values
from ..env.senses import OLDEST_S, CameraSense, between
from ..task import Metrics
from .scoring import ARRIVED_M, ARRIVED_RAD
from .task import HomingScenario

_COMMAND_LIFE_NS = to_ns(0.25)
_STAY_NS = to_ns(0.5)
_HEADING_M = 0.5  # What a radian of heading counts as.


class TiltStick:
    """Forward, left, up and turn, as shares of full scale. It takes off by itself first."""

    size = 4

    def __init__(self) -> None:
        self.spaces = {
            "flying": between(0, 1),
            "attitude_rad": between(-math.pi, math.pi, 3),
            "height_m": between(0, 10),
            "velocity_m_s": between(-10, 10, 3),
        }
        self._state: DroneState | None = None

    @property
    def flying(self) -> bool:
        return self._state is not None and self._state.phase == "flying"

    def take(self, message: Message) -> None:
        assert isinstance(message, DroneState)
        self._state = message

    def values(self, now_ns: int) -> Values:
        values = {name: getattr(self._state, name, 0) for name in self.spaces}
        return values | {"flying": self.flying}

    def command(self, action: Array, now_ns: int) -> Command:
        expires_ns = now_ns + _COMMAND_LIFE_NS
        return tilt_target(action, expires_ns) if self.flying else TakeOff(expires_ns=expires_ns)

    def imitate(self, command: Command | None) -> Array:
        return command_of(command) if isinstance(command, TiltTarget) else np.zeros(4)


class RecognitionSense:
    """The last landmark that was recognised. Image positions run from -1 to 1 across the frame."""

    def __init__(self, scenario: HomingScenario, names: list[str]) -> None:
        self.spaces = {
            "age_s": between(0, OLDEST_S),
            "index": between(0, MAX_LANDMARKS),
            "is_goal": between(0, 1),
            "corners": between(-2, 2, 4, 2),
            "goal": between(-2, 2, 4, 2),
        }
        camera = scenario.devices.front_camera
        self._half_px = np.array([camera.width_px - 1, camera.height_px - 1]) / 2
        self._indices = {name: index for index, name in enumerate(names)}
        self._goal = scenario.controller.goal
        self._values: Values = {}
        self._seen_ns: int | None = None

    def take(self, message: Message) -> None:
        assert isinstance(message, Recognition)
        if message.name and message.corners_px is not None and message.goal_px is not None:
            self._seen_ns = message.captured_ns
            self._values = {
                "index": self._indices.get(message.name, MAX_LANDMARKS),
                "is_goal": message.name == self._goal,
                "corners": np.nan_to_num(message.corners_px / self._half_px - 1),
                "goal": message.goal_px / self._half_px - 1,
            }

    def values(self, now_ns: int) -> Values:
        age_s = OLDEST_S if self._seen_ns is None else to_s(now_ns - self._seen_ns)
        return {"age_s": age_s, **self._values}


class HomingEnv:
    """Potential: −log10(1 + the way to the goal's view, through the doors that are open, in cm)."""

    def __init__(self, scenario: HomingScenario, period_ns: int) -> None:
        layout = lay_out(scenario.world, scenario.controller.goal)
        goal = layout.goal
        self._plan, self._stick = layout.plan, TiltStick()
        places = {name: hung.place for name, hung in layout.plan.landmarks.items()}
        self._goal = places[goal]
        self._onward_m = {
            name: sum(places[a].distance(places[b]) for a, b in itertools.pairwise(route))
            for name, route in layout.plan.routes_from(goal, layout.shut).items()
        }
        self._open = [way for way in layout.plan.ways if way.door not in layout.shut]
        self.actuators: dict[str, Actuator] = {DRONE: self._stick}
        self.senses: dict[str, Sense] = {
            DRONE: self._stick,
            CAMERA: CameraSense(scenario.devices.front_camera),
            RECOGNISER: RecognitionSense(scenario, list(places)),
        }
        self.states: dict[str, tuple[str, ...]] = {"takeoff": (), "approach": (RECOGNISER,)}
        self._away_ns = 0

    def state(self) -> str:
        return "approach" if self._stick.flying else "takeoff"

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress:
        drone = truth.devices[DRONE]
        assert isinstance(drone, SimDrone)
        pose = drone.airframe.pose
        if pose.distance(self._goal) > ARRIVED_M or pose.angle(self._goal) > ARRIVED_RAD:
            self._away_ns = truth.now_ns
        way_m = self._way_m(pose)
        return Progress(
            potential=-math.log10(1 + 100 * (way_m + _HEADING_M * pose.angle(self._goal))),
            succeeded=truth.now_ns - self._away_ns >= _STAY_NS,
            failure="collision" if metrics["collisions"] else None,
            info={"distance_mm": 1e3 * way_m},
        )

    def _way_m(self, pose: LevelPose) -> float:
        """By a landmark of this room, or by a door of it to the landmark beyond."""
        plan = self._plan
        room, ways = plan.room_at(pose.xy, 0.0), []
        for name, onward_m in self._onward_m.items():
            if plan.landmarks[name].room == room:
                ways.append(pose.distance(plan.landmarks[name].place) + onward_m)
        for way in self._open:
            leaves = way.door is not None and plan.landmarks[way.source].room == room
            if leaves and way.door is not None and way.target in self._onward_m:
                door, place = (
                    complex(*plan.building.doors[way.door].at_m),
                    plan.landmarks[way.target].place,
                )
                to_door = pose.distance(place._replace(xy=door))
                ways.append(to_door + abs(place.xy - door) + self._onward_m[way.target])
        return min(ways, default=pose.distance(self._goal))
