"""The person who flies the teaching flight. Like one, it sees the drone and the rooms."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator

from ...core.constants import GRAVITY
from ...core.errors import InputError
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import TiltTarget
from .airframe import Airframe
from .floor_plan import FloorPlan, Way

_SPEED_M_S = 1.0
_STEADY_S = 0.4
_PATIENCE_S = 4.0  # At a place, after which it is near enough.
_LONGEST_S = 200.0


def tour(plan: FloorPlan, first: str) -> list[Way]:
    """Every way once, by Hierholzer's algorithm. Each has its reverse, so there is such a tour."""
    unflown = defaultdict(list)
    for way in plan.ways:
        unflown[way.source].append(way)
    trail, done = [Way(first, first)], []
    while trail:
        if onward := unflown[trail[-1].target]:
            trail.append(onward.pop())
        else:
            done.append(trail.pop())
    return done[::-1]


class Pilot:
    def __init__(self, airframe: Airframe, period_s: float) -> None:
        self._frame, self._period_s = airframe, period_s
        self._trim, self._half_turn = 0j, 0.0
        self._aim, self._course = airframe.pose, 1 + 0j

    def fly_to(self, goal: LevelPose, within_m: float) -> Iterator[None]:
        """Turns on the spot, then flies straight. Take `sticks` at each step."""
        frame, near_s, steady_s = self._frame, 0.0, 0.0
        # Choosing a side once, since at half a turn the shorter one keeps changing.
        self._half_turn = wrapped(goal.yaw - frame.yaw) / 2
        self._aim = self._aim._replace(z=goal.z, yaw=goal.yaw)
        self._course = cmath.rect(1.0, cmath.phase(goal.xy - self._aim.xy))
        for _ in range(round(_LONGEST_S / self._period_s)):
            if frame.pose.angle(goal) < math.radians(8):
                self._aim = goal
                distance = frame.pose.distance(goal)
                near_s += self._period_s * (distance < 0.2)
                speed = math.hypot(abs(frame.velocity), frame.climb)
                steady = distance < within_m and speed < 2 * within_m
                steady_s = steady_s + self._period_s if steady else 0.0
                if steady_s > _STEADY_S or near_s > _PATIENCE_S:
                    return
            yield
        raise InputError("the teaching flight could not be flown: the draught is too strong")

    def sticks(self, expires_ns: int) -> TiltTarget:
        frame, aim = self._frame, self._aim
        error = (aim.xy - frame.xy) / self._course
        ahead = min(max(0.9 * error.real, -_SPEED_M_S), _SPEED_M_S)
        wanted = complex(ahead, 1.1 * error.imag) * self._course
        miss = wanted - frame.velocity
        if abs(miss) < 0.3:
            self._trim += 1.0 * miss * self._period_s
        tilt = (2.6 * miss + 0.5 * frame.velocity + self._trim) / GRAVITY / frame.pose.facing
        climb = 5 * (aim.z - frame.z) - 3 * frame.climb
        return TiltTarget(
            expires_ns=expires_ns,
            roll_rad=-tilt.imag,
            pitch_rad=tilt.real,
            climb_m_s=climb if climb > 0 else climb / 2,
            turn_rad_s=3 * (self._half_turn + wrapped(aim.yaw - frame.yaw - self._half_turn)),
        )
