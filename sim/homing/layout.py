"""Settles a scenario's building, its shut doors and the drone's start."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.graphs import shortest_ways
from ...core.level_pose import LevelPose
from ...core.randomness import stream
from ...core.typed_file import suggestion
from .floor_plan import FloorPlan
from .settings import GENERATED_NAMES, Building, Door, Generator, HomingWorld, Picture, Room, Start

Cell = tuple[int, int]

_ROOM_M, _DOOR_M, _LANE_M = (3.8, 4.6), (1.0, 1.2), (1.0, 1.2)
_LAUNCH_CLEARANCE_M = 1.3
_FAR_EDGES = 4
_STOP_M = 2.0  # What a stop at a landmark is worth.


@dataclass(frozen=True)
class Layout:
    plan: FloorPlan
    shut: frozenset[int]  # Doors.
    start: LevelPose
    goal: str


def lay_out(world: HomingWorld, goal: str) -> Layout:
    rng = stream(world.scenery, "building")
    plan = FloorPlan(world.building or generated(world.generator, rng))
    for name in sorted(world.pictures.keys() - plan.landmarks.keys()):
        raise InputError(f"world.pictures: no landmark {name!r} {suggestion(name, plan.landmarks)}")
    if (
        goal not in plan.landmarks
    ):  # It may be in a real building's map, which the controller checks.
        goal = next(iter(plan.landmarks))
    room, spot = _start(plan, world.start, goal)
    shut = {index for index, door in enumerate(plan.building.doors) if door.shut}
    doors = {(way.source, way.target): way.door for way in plan.ways}
    nearest = min(
        plan.landmarks,
        key=lambda name: (
            plan.landmarks[name].room != room,
            abs(plan.landmarks[name].place.xy - spot),
        ),
    )
    for _ in range(world.shut_on_route):
        route = _likely_route(plan, nearest, goal, shut)
        on_route = [door for pair in itertools.pairwise(route) if (door := doors[pair]) is not None]
        if spare := [
            door for door in on_route if _likely_route(plan, nearest, goal, {*shut, door})
        ]:
            shut.add(spare[rng.integers(len(spare))])
    return Layout(
        plan, frozenset(shut), LevelPose(spot, 0.0, math.radians(world.start.heading_deg)), goal
    )


def _likely_route(plan: FloorPlan, source: str, goal: str, shut: set[int]) -> list[str]:
    places = {name: hung.place for name, hung in plan.landmarks.items()}
    edges = (
        (way.source, way.target, places[way.source].distance(places[way.target]) + _STOP_M)
        for way in plan.ways
        if way.door not in shut
    )
    return shortest_ways(edges, source).get(goal, [])


def _start(plan: FloorPlan, start: Start, goal: str) -> tuple[str, complex]:
    if start.at_m is not None:
        if (name := plan.room_at(complex(*start.at_m), 0.45)) is None:
            raise InputError("world.start.at_m: is not in a room, 0.45 m clear of its walls")
        return name, complex(*start.at_m)
    edges = plan.edges_to_rooms(goal)
    name = next((room for room in edges if edges[room] >= start.edges_from_goal), [*edges][-1])
    room = plan.building.rooms[name]
    low, high = np.array(room.min_m), np.array(room.max_m)
    free = np.maximum(high - low - 2 * _LAUNCH_CLEARANCE_M, 0)
    return name, complex(*((low + high) / 2 + free * (np.array(start.spot) - 0.5)))


def generated(generator: Generator, rng: np.random.Generator) -> Building:
    counts = generator.columns, generator.rows
    lines = [np.cumsum([0, *rng.uniform(*_ROOM_M, count)]).round(2).tolist() for count in counts]
    cells = list(itertools.product(range(generator.columns), range(generator.rows)))
    rooms = {
        f"room_{x}_{y}": Room(
            min_m=(lines[0][x], lines[1][y]), max_m=(lines[0][x + 1], lines[1][y + 1])
        )
        for x, y in cells
    }
    parity = rng.integers(2, size=(2, max(counts)))
    doors, spots = [], []
    for first, second in _joined(cells, generator.loops, rng):
        axis = int(first[0] == second[0])
        step, row = first[axis], first[1 - axis]
        # Doors in a row take turns at each side of it, which leaves wall to hang pictures on.
        inset = rng.uniform(*_LANE_M)
        low, high = lines[1 - axis][row : row + 2]
        lane = round(low + inset if (step + parity[axis, row]) % 2 else high - inset, 2)
        before, wall, after = lines[axis][step : step + 3]
        door, *ends = [
            (lane, at) if axis else (at, lane) for at in (wall, before + 0.1, after - 0.1)
        ]
        doors.append(Door(at_m=door, width_m=round(rng.uniform(*_DOOR_M), 2)))
        spots += ends
    pictures = [Picture(at_m=spots[index]) for index in rng.permutation(len(spots))]

    def named() -> Building:
        landmarks = dict(zip(GENERATED_NAMES, pictures, strict=False))
        return Building(rooms=rooms, doors=tuple(doors), landmarks=landmarks)

    # The first name goes to a landmark that has a room far from it.
    plan = FloorPlan(named())
    reach = [min(_FAR_EDGES, max(plan.edges_to_rooms(name).values())) for name in plan.landmarks]
    pictures.insert(0, pictures.pop(int(np.argmax(reach))))
    twin = int(rng.integers(1, len(pictures)))
    pictures[twin] = Picture(at_m=pictures[twin].at_m, shuffle_of=GENERATED_NAMES[0])
    return named()


def _joined(cells: list[Cell], loops: int, rng: np.random.Generator) -> list[tuple[Cell, Cell]]:
    """A random spanning tree of the grid, and some of the pairs that it leaves out."""
    pairs = [(a, b) for a, b in itertools.combinations(cells, 2) if math.dist(a, b) == 1]
    tree: list[tuple[Cell, Cell]] = []
    spare: list[tuple[Cell, Cell]] = []
    for index in rng.permutation(len(pairs)):
        a, b = pairs[index]
        edges = [(*ends, 1.0) for pair in tree for ends in (pair, pair[::-1])]
        (spare if b in shortest_ways(edges, a) else tree).append((a, b))
    return tree + spare[:loops]
