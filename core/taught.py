"""What teaching leaves for the controller: joint readings, goal images and a map."""

from collections.abc import Mapping
from dataclasses import dataclass

from .arrays import Array, Image
from .taught_map import RouteMap

SIMULATION = "simulation"  # The identity of a simulated rig.


@dataclass(frozen=True, kw_only=True)
class Waypoint:
    """One step of a task's teaching plan."""

    name: str
    instruction: str  # Where the operator should jog the robot.
    camera: str | None = None  # The camera whose goal image is taken there.


@dataclass(frozen=True, kw_only=True)
class Taught:
    made_on: str  # The identity of the rig.
    joints_rad: Mapping[str, Array]  # By waypoint.
    images: Mapping[str, Image]  # By waypoint, or by landmark.
    route_map: RouteMap | None = None
