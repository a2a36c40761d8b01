"""Takes a holonomic base to a goal, facing where it goes, since only its front can see."""

import cmath
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.level_pose import LevelPose, wrapped
from ...core.navigation_messages import ObstacleScan
from ..braking import closing_speed
from .movers import Movers
from .occupancy import OccupancyMap, Places
from .planner import STEP_M, clearances, plan

_ARRIVED_M, _ARRIVED_RAD = 0.12, math.radians(8)
_RESERVE = 0.8  # The share of the accelerations that a plan may count on.
_REACTION_S = 0.15
_END_RATE = 1 / (2 * _REACTION_S)
_SLACK_M = 0.05  # A path stands until something is this far inside the footprint.
_STRAYED_M, _NEW_GOAL_M = 0.3, 0.08
_CHECK_NS, _RETRY_NS, _IMPROVE_NS = to_ns(0.25), to_ns(0.5), to_ns(2.0)
_CLOSE_POINTS, _CUT_OFF_NS, _WAIT_NS = 20, to_ns(7.0), to_ns(3.0)
_MOST_EMPTY_SCANS = 3  # With next to no depth: the camera is covered or dazzled.
_IN_SIGHT_RAD = 0.45  # Of the way ahead, from the camera's axis.
_BLIND_M_S, _CREEP_M_S = 0.5, 0.2  # Over ground seen earlier, and up to ground never seen.
_FRESH_S = 3.0  # Someone may have come onto ground that was seen longer ago.
_LAST_TURN_M = 2.0  # Within this of the goal, the base may turn to its final heading.
_HALF_WIDTH_M = 0.35
_MOVER_M, _FORESIGHT_S = 0.6, 3.0  # Kept between the footprint and where someone will walk.
# Near people. Any faster, and one on a collision course would stay just outside the camera's view.
_WARY_M, _WARY_M_S = 2.5, 0.45
_STEERING_PER_S = 1.5


@dataclass(frozen=True)
class DriveLimits:
    speed_m_s: float
    acceleration_m_s2: float
    turn_rad_s: float
    turn_acceleration_rad_s2: float


@dataclass(frozen=True)
class Guidance:
    twist: Array  # Forward, left and turn. The caller ramps to it within the limits.
    arrived: bool = False  # At the goal, or at the nearest free place, though perhaps still moving.
    blocked: bool = False  # There is no way at present, or nothing can be seen.
    short_m: float = 0.0  # From the path's end to the goal, if that is taken.


class Navigator:
    """Frames: M map, B base, G goal."""

    def __init__(self, limits: DriveLimits) -> None:
        self.limits = limits
        self.map, self._movers = OccupancyMap(), Movers()
        self.path: Places | None = None  # What is left of it.
        self.goal, self._radius_m = complex(math.inf), 0.0
        self._planned_ns = self._checked_ns = -_IMPROVE_NS
        self._has_news = False
        # By point of the path: the speeds that bends and people allow, and unseen ground too.
        self._speeds = self._sighted_speeds = self._blind_speeds = self._last_speeds = np.empty(0)
        self._braking = False
        self._cut_off_ns: deque[int] = deque(maxlen=3)
        self._waiting_until_ns = 0
        self._empty_scans = 0  # In a row.

    def observe(self, scan: ObstacleScan, X_MB: LevelPose) -> None:
        """`X_MB` is the pose when the scan was taken."""
        self._movers.observe(scan, X_MB)
        self.map.observe(scan, X_MB, self._movers.swept(scan.captured_ns, 0.0))
        self._has_news = True
        self._empty_scans = 0 if (scan.free_m > 0).mean() > 0.25 else self._empty_scans + 1

    def set_known(self, name: str, X_MK: LevelPose, size_m: tuple[float, float]) -> None:
        """A rectangle to keep off, whatever the scans show. It replaces any of that name."""
        self._has_news |= self.map.set_known(name, X_MK, size_m)

    def step(
        self, now_ns: int, X_MB: LevelPose, twist: Array, X_MG: LevelPose, radius_m: float
    ) -> Guidance:
        """`twist` is the base's present one, and `radius_m` that of its footprint with its load."""
        velocity = complex(twist[0], twist[1]) * X_MB.facing
        is_new = abs(X_MG.xy - self.goal) > _NEW_GOAL_M or radius_m != self._radius_m
        if is_new or self._has_news or now_ns - self._checked_ns >= _CHECK_NS:
            if is_new:
                self.goal, self._radius_m, self.path = X_MG.xy, radius_m, None
                self._planned_ns = now_ns - _RETRY_NS
            self._review(now_ns, X_MB.xy, velocity)
        if (path := self.path) is None or self._empty_scans >= _MOST_EMPTY_SCANS:
            look = wrapped(cmath.phase(X_MG.xy - X_MB.xy) - X_MB.yaw)
            return Guidance(np.array((0.0, 0.0, self._turn_rate(look))), blocked=True)

        at = min(int(np.abs(path[:12] - X_MB.xy).argmin()), len(path) - 2)
        to_end = complex(path[-1]) - X_MB.xy
        left_m = max(abs(to_end), (len(path) - 2 - at) * STEP_M)
        ahead = complex(path[min(at + 8 + int(5 * abs(velocity)), len(path) - 1)]) - X_MB.xy
        look, last_turn = wrapped(cmath.phase(ahead) - X_MB.yaw), wrapped(X_MG.yaw - X_MB.yaw)
        finishing = left_m < 3 * STEP_M or (
            left_m < _LAST_TURN_M
            and self._last_speeds[at:-2].min(initial=1.0) > 0
            and self._turn_time(last_turn) + self._turn_time(look) >= self._drive_time(left_m)
        )
        speeds = self._last_speeds if finishing else self._blind_speeds
        if abs(look) < _IN_SIGHT_RAD:
            speeds = self._sighted_speeds
        if left_m < 3 * STEP_M:
            braking = _RESERVE * self.limits.acceleration_m_s2
            speed = closing_speed(abs(to_end), self._speeds[0] + 0.2, braking, _END_RATE)
            wanted = cmath.rect(speed, cmath.phase(to_end))
        else:
            along = complex(path[at + 1] - path[at])
            along /= abs(along)
            aside = ((complex(path[at]) - X_MB.xy) / along).imag
            speed = float(
                speeds[min(at + 1 + int(_REACTION_S * abs(velocity) / STEP_M), len(path) - 2)]
            )
            lead = complex(path[min(at + 2 + int(3 * abs(velocity)), len(path) - 1)] - path[at])
            wanted = speed * lead / abs(lead) + 1j * along * aside * _STEERING_PER_S * min(
                speed / 0.3, 1
            )
        if self._braking or now_ns < self._waiting_until_ns:
            wanted = 0j
        # The ramps act along the base's own axes, so a turn at speed uses them up.
        sharpest = self.limits.acceleration_m_s2 * _RESERVE / max(abs(velocity), 1e-9)
        turn = min(max(self._turn_rate(last_turn if finishing else look), -sharpest), sharpest)
        # Along a straight line in M, so that turning as it goes does not swing the base aside.
        change, most = wanted - velocity, self.limits.acceleration_m_s2 * _REACTION_S
        wanted = velocity + change * min(1.0, most / max(abs(change), 1e-9))
        in_base = wanted / cmath.rect(1.0, X_MB.yaw + twist[2] * _REACTION_S)
        arrived = abs(to_end) < _ARRIVED_M and abs(last_turn) < _ARRIVED_RAD
        short_m = abs(complex(path[-1]) - X_MG.xy)
        return Guidance(np.array((in_base.real, in_base.imag, turn)), arrived, short_m=short_m)

    def _review(self, now_ns: int, here: complex, velocity: complex) -> None:
        """Plans afresh if the path is spoilt or might be bettered, and sets the speeds along it."""
        self._checked_ns, self._has_news = now_ns, False
        obstacles, radius_m, path = self.map.places(), self._radius_m, self.path
        stopping = velocity * (abs(velocity) / (2 * self.limits.acceleration_m_s2) + _REACTION_S)
        room = clearances(here + stopping * np.linspace(0, 1, 12), obstacles)
        least_m = min(radius_m, room[0]) - _SLACK_M
        self._braking = bool(room.min() < least_m - _SLACK_M)
        since_ns = now_ns - self._planned_ns
        if path is not None:
            path = path[min(int(np.abs(path[:25] - here).argmin()), len(path) - 2) :]
            spoilt = clearances(path, obstacles) < least_m
            if spoilt[:_CLOSE_POINTS].any():
                self._note_cut_off(now_ns)
            if abs(path[0] - here) > _STRAYED_M or spoilt.any():
                path, since_ns = None, _RETRY_NS
        if since_ns >= (_RETRY_NS if path is None else _IMPROVE_NS):
            self._planned_ns, fresh = now_ns, plan(obstacles, here, self.goal, radius_m)
            if path is None and fresh is None:  # Perhaps it is shut in by things that have left.
                self.map.forget_before(now_ns - _IMPROVE_NS, here)
            if path is None or (fresh is not None and self._is_better(fresh, path)):
                path = fresh
        self.path = path
        if path is not None:
            self._set_speeds(path, now_ns)

    def _note_cut_off(self, now_ns: int) -> None:
        """Someone half out of view is not tracked, but keeps spoiling the path: let them by."""
        times = self._cut_off_ns
        times.append(now_ns)
        if len(times) == times.maxlen and now_ns - times[0] < _CUT_OFF_NS:
            self._waiting_until_ns = now_ns + _WAIT_NS
            times.clear()

    def _is_better(self, fresh: Places, path: Places) -> bool:
        """Clearly so, or the base would dither between two ways."""
        nearer_m = abs(complex(path[-1]) - self.goal) - abs(complex(fresh[-1]) - self.goal)
        shorter_m = (len(path) - len(fresh)) * STEP_M
        return nearer_m > _ARRIVED_M or shorter_m + 2 * nearer_m > 0.5

    def _set_speeds(self, path: Places, now_ns: int) -> None:
        acceleration = _RESERVE * self.limits.acceleration_m_s2
        steps = np.diff(path) + 1e-12
        bends = np.abs(np.angle(steps[1:] / steps[:-1])) / STEP_M
        speeds = np.full(len(path), self.limits.speed_m_s)
        speeds[1:-1] = np.minimum(
            speeds[1:-1], np.sqrt(acceleration / (bends + 1e-9)).clip(_CREEP_M_S)
        )
        speeds[-1] = 0.0
        wary = clearances(path, self._movers.met()) < _WARY_M
        speeds[wary] = np.minimum(speeds[wary], _WARY_M_S)
        # The base gives way to what moves. Once on its line, it may still move off it.
        for ahead_s in (0.0, _FORESIGHT_S):
            room = clearances(path, self._movers.swept(now_ns, ahead_s))
            if not ahead_s or room[0] > self._radius_m:
                speeds[room < min(self._radius_m + _MOVER_M, room[0])] = 0.0
        self._speeds = _brakeable(speeds, acceleration)
        along = np.append(steps, steps[-1]) / np.abs(np.append(steps, steps[-1]))
        front = path + along * _HALF_WIDTH_M
        ages_s = self.map.unseen_for_s(
            np.concatenate([front + side * along * _HALF_WIDTH_M for side in (0, 1j, -1j)]), now_ns
        ).reshape(3, -1)
        seen, fresh = np.isfinite(ages_s), (ages_s < _FRESH_S).all(0)
        sighted = np.where(seen[0], speeds, np.minimum(speeds, _CREEP_M_S))
        self._sighted_speeds = _brakeable(sighted, acceleration)
        blind = np.minimum(speeds, _BLIND_M_S)
        self._blind_speeds = _brakeable(blind * fresh, acceleration)
        self._last_speeds = _brakeable(blind * seen.all(0), acceleration)

    def _turn_rate(self, angle: float) -> float:
        braking = _RESERVE * self.limits.turn_acceleration_rad_s2
        return closing_speed(angle, self.limits.turn_rad_s, braking, _END_RATE)

    def _turn_time(self, angle: float) -> float:
        return abs(angle) / self.limits.turn_rad_s + 0.4

    def _drive_time(self, distance_m: float) -> float:
        return math.sqrt(2 * distance_m / (_RESERVE * self.limits.acceleration_m_s2))


def _brakeable(speeds: Array, acceleration: float) -> Array:
    """Lowered so that each can be slowed to every later one."""
    energy = 2 * acceleration * STEP_M * np.arange(len(speeds))
    lowered: Array = np.sqrt(np.minimum.accumulate((speeds**2 + energy)[::-1])[::-1] - energy)
    return lowered
