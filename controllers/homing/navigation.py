"""The mission of finding a landmark, planning a route from it, and flying that to the goal."""

import cmath
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.clock import to_s
from ...core.graphs import shortest_ways
from ...core.level_pose import LevelPose
from ...core.taught_map import Manoeuvre, RouteMap
from ...perception.landmarks.messages import Recognition
from ..mission import GiveUp, Steps
from .flight import Flight
from .projection import levelled, pose_from

_AGREEMENT = 4  # Frames in a row, before a landmark is believed.
_SEARCH_PACE = 0.65
_NEAR_M = 1.3  # From a landmark's place. One that is farther may be in the next room.
_JOIN_M, _LANE_M = 2.8, 0.3  # It flies this far to a place, or farther along a taught way.
_GLANCE_RAD = math.radians(20)
_LOST_S, _DUE_S = 1.2, 0.3
_SIGHT_MARGIN_M = 0.5
_TURN_BACK_M = 1.5
_MANOEUVRE_M = 2.0  # What a stop and a turn cost, as a distance.
_MOST_SEARCHES = 6
_MOST_FAILURES = 2  # Of one manoeuvre.


def during(state: str, steps: Iterable[None]) -> Steps[None]:
    for _ in steps:
        yield state


class Navigation:
    def __init__(self, flight: Flight, route_map: RouteMap) -> None:
        self._flight, self._map = flight, route_map
        self._indices = {name: index for index, name in enumerate(route_map.landmarks)}
        self._failures: Counter[int] = Counter()  # By manoeuvre.
        self._searches = 0
        self.news: dict[str, float] = {}  # Signals of this period: indices into the map.

    def go(self) -> Steps[None]:
        """Ends at rest at the goal's taught pose."""
        flight, here, self._searches = self._flight, None, 0
        self._failures.clear()
        while True:
            if here is None:
                here = yield from self._find_a_place()
                if here is None:
                    continue
            if here != flight.settings.goal:
                here = yield from self._follow(self._next_manoeuvre(here))
            elif (yield from self._arrive()):
                return
            else:
                here = None

    def _next_manoeuvre(self, here: str) -> int:
        """On the shortest route. One that has failed is tried again only if no other will do."""
        settings = self._flight.settings
        for failures in range(_MOST_FAILURES):
            usable = sorted(
                (sum(each.leg_lengths_m) + _MANOEUVRE_M, index, each)
                for index, each in enumerate(self._map.manoeuvres)
                if self._failures[index] <= failures and each.blind_m <= settings.blind_m
            )
            edges = [(each.source, each.to, cost) for cost, _, each in usable]
            if route := shortest_ways(edges, here).get(settings.goal):
                return next(i for _, i, each in usable if [each.source, each.to] == route[:2])
        open_ways = (m for i, m in enumerate(self._map.manoeuvres) if not self._failures[i])
        if settings.goal in shortest_ways(((m.source, m.to, 1.0) for m in open_ways), here):
            raise GiveUp("route_too_blind")
        raise GiveUp("no_route")

    def _find_a_place(self) -> Steps[str | None]:
        flight = self._flight
        self._searches += 1
        if self._searches > _MOST_SEARCHES:
            raise GiveUp("lost")
        if not (yield from self._search()) or flight.landmark is None:
            return None
        toward = cmath.phase(flight.landmark.centre - flight.pose.xy)
        yield from during("search", flight.move(flight.aim._replace(yaw=toward)))
        yield from during("search", flight.pause(0.3))
        if not (yield from self._sight("search")) or not self._can_join(flight.name, flight.pose):
            return None
        flight.brake()
        arrived = (yield from self._cruise(LevelPose(), math.inf)) and (yield from self._confirm())
        return flight.name if arrived else None

    def _search(self) -> Steps[bool]:
        """Turns until a near landmark is recognised; after a whole turn, takes the nearest."""
        flight = self._flight
        flight.forget()
        flight.brake()
        nearest: tuple[float, float, str] | None = None  # With the heading that it was seen at.
        for _ in self._turn_round():
            for seen, name, pose in self._sightings():
                landmark = self._map.landmarks[name]
                if abs(pose.xy) < _NEAR_M and flight.adopt(seen, landmark):
                    return True
                if self._can_join(name, pose) and (not nearest or abs(pose.xy) < nearest[0]):
                    bearing = cmath.phase((landmark.centre - pose.xy) / pose.facing)
                    heading = flight.locator.at(to_s(seen.captured_ns)).yaw + bearing
                    nearest = abs(pose.xy), heading, name
            yield "search"
        if nearest is None:
            self._searches += 2  # Turning again will hardly show more.
            return False
        distance_m, heading, wanted = nearest
        yield from during("search", flight.move(flight.aim._replace(yaw=heading)))
        since_s = flight.now_s
        for _ in flight.pause(2 * _LOST_S):
            for seen, name, pose in self._sightings():
                # A frame gives one landmark, so a neighbour in the same view may hide it.
                as_good = flight.now_s - since_s > _LOST_S and abs(pose.xy) < distance_m + _LANE_M
                if (name == wanted or as_good) and flight.adopt(seen, self._map.landmarks[name]):
                    return True
            yield "search"
        return False

    def _sightings(self) -> Iterator[tuple[Recognition, str, LevelPose]]:
        """Of this period, each with the pose that it gives in its landmark's frame."""
        for seen in self._flight.recognitions:
            if seen.name is not None and seen.ideal is not None:
                then = self._flight.reckoning.at(to_s(seen.captured_ns))
                level = levelled(seen.ideal, then.roll, then.pitch)
                yield seen, seen.name, pose_from(self._map.landmarks[seen.name].corners_m, level)

    def _turn_round(self) -> Iterable[None]:
        flight, heights = self._flight, [each.height_m for each in self._map.landmarks.values()]
        # The first turn is at the usual height of the views, and later ones at the extremes.
        choices = sorted(heights)[len(heights) // 2], min(heights), max(heights)
        rise_m = choices[self._searches // 3 % 3] - flight.reckoning.samples[-1].z
        yield from flight.move(flight.aim._replace(z=flight.aim.z + rise_m))
        for _ in range(3):
            ahead = flight.aim._replace(yaw=flight.aim.yaw + math.tau / 3)
            yield from flight.move(ahead, _SEARCH_PACE)

    def _can_join(self, name: str | None, pose: LevelPose) -> bool:
        """Whether the straight way to a landmark's place is short, or one that was taught."""
        if abs(pose.xy) <= _JOIN_M:
            return True
        for each in self._map.manoeuvres:
            last = [each.start, *each.legs][-2].pose.xy
            if each.to == name and abs(pose.xy) <= abs(last):
                along = pose.xy / last * abs(last)
                if along.real > 0 and abs(along.imag) < _LANE_M:
                    return True
        return False

    def _follow(self, index: int) -> Steps[str | None]:
        """Returns the landmark where it ends: the next, the same if the way is shut, or none."""
        flight, manoeuvre = self._flight, self._map.manoeuvres[index]
        self.news["manoeuvre"] = index
        flight.head_for(manoeuvre.to, self._map.landmarks[manoeuvre.to], manoeuvre.start.pose)
        to_go = list(itertools.accumulate(reversed(manoeuvre.leg_lengths_m), initial=0.0))[::-1]
        for number, leg in enumerate(manoeuvre.legs):
            if flight.aim.angle(leg.pose) > math.radians(10):
                yield from during("turn", flight.move(flight.aim._replace(yaw=leg.pose.yaw)))
            if to_go[number] <= manoeuvre.in_sight_m + _SIGHT_MARGIN_M and not (
                yield from self._look()
            ):
                break
            in_sight_m = manoeuvre.in_sight_m - _SIGHT_MARGIN_M - to_go[number + 1]
            if not (yield from self._cruise(leg.pose, in_sight_m)):
                break
        else:
            if flight.aim.distance(LevelPose()) > 0.05 or flight.aim.angle(LevelPose()) > 0.05:
                yield from during("approach", flight.move(LevelPose()))
            if (yield from self._confirm()):
                self._searches = 0
                return manoeuvre.to
        return (yield from self._give_way(index, manoeuvre))

    def _give_way(self, index: int, manoeuvre: Manoeuvre) -> Steps[str | None]:
        flight, start = self._flight, manoeuvre.start.pose
        self.news["shut"] = index
        for other, each in enumerate(self._map.manoeuvres):
            if {each.source, each.to} == {manoeuvre.source, manoeuvre.to}:
                self._failures[other] += 1
        if flight.pose.distance(start) > _TURN_BACK_M:
            return None
        flight.head_for(manoeuvre.source, self._map.landmarks[manoeuvre.source], start.inverse())
        yield from during("replan", flight.move(flight.aim._replace(yaw=0.0)))
        if not (yield from self._sight("replan")):
            return None
        yield from during("replan", flight.move(LevelPose()))
        return manoeuvre.source if (yield from self._confirm()) else None

    def _sight(self, state: str) -> Steps[bool]:
        for _ in self._flight.pause(_LOST_S):
            if self._flight.agreement >= _AGREEMENT:
                return True
            yield state
        return False

    def _look(self) -> Steps[bool]:
        """Waits for the landmark, and glances to each side if it does not show."""
        flight, ahead = self._flight, self._flight.aim
        if (yield from self._sight("turn")):
            return True
        for glance in (_GLANCE_RAD, -_GLANCE_RAD):
            yield from during("look", flight.move(ahead._replace(yaw=ahead.yaw + glance)))
            if (yield from self._sight("look")):
                yield from during("look", flight.move(ahead))
                return True
        return False

    def _cruise(self, goal: LevelPose, in_sight_m: float) -> Steps[bool]:
        """Stops short, and fails, if the landmark stays out of sight this near to the goal."""
        flight, due_s = self._flight, self._flight.now_s
        while True:
            for _ in flight.move(goal):
                if flight.pose.distance(goal) > in_sight_m:
                    due_s = flight.now_s
                elif flight.unseen_s > _LOST_S and flight.now_s - due_s > _DUE_S:
                    break
                yield "approach"
            else:
                return True
            flight.brake()
            if not (yield from self._look()):
                return False
            due_s = flight.now_s

    def _confirm(self) -> Steps[bool]:
        """A landmark is reached when the error to its view has gone, with it in sight."""
        flight = self._flight
        if not (yield from self._sight("approach")) and not (yield from self._look()):
            return False
        yield from during("approach", flight.settle(0.12, 6.0, 3.0))
        if not flight.agreement or flight.pose.distance(LevelPose()) > 0.3 or flight.name is None:
            return False
        self.news["reached"] = self._indices[flight.name]
        yield "approach"
        return True

    def _arrive(self) -> Steps[bool]:
        flight, steady_s = self._flight, self._flight.now_s
        yield from during("settle", flight.move(LevelPose()))
        for _ in flight.pause(15.0):
            if flight.agreement < _AGREEMENT or not flight.is_at_aim(0.07, 2.0):
                steady_s = flight.now_s
            if flight.now_s - steady_s > 0.5:
                return True
            yield "settle"
        return False
