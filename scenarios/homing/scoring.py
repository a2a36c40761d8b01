"""The metrics of a homing run."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from ...core.arrays import Array
from ...core.clock import Ticker, to_ns, to_s
from ...core.interfaces import Tick
from ...core.level_pose import LevelPose
from ...sim.bullet import bullet
from ...sim.homing.drone import SimDrone
from ...sim.rig import SimRig
from ..task import COLLISION_N, Metrics

ARRIVED_M, ARRIVED_RAD = 0.15, math.radians(5)
_ELSEWHERE_M = 0.6
_NEAR_M = 0.5
_ONE_STRIKE_NS = to_ns(0.5)
_SAMPLE_RATE_HZ = 15


class Approach(NamedTuple):
    state: str  # `practice` or `trial`.
    error_px: float
    feedback_pct: float


class MissionLog:
    """What the controller says of itself. The image error needs no truth."""

    def __init__(self) -> None:
        self.approaches: list[Approach] = []
        self._arrival_ns: int | None = None
        self._edges = self._replans = 0
        self._under_way = False
        self._kind, self._unseen_pct = "practice", 0.0

    def observe(self, tick: Tick) -> None:
        state, signals = tick.decision.state, tick.decision.signals
        if self._arrival_ns is None and state == "arrived":
            self._arrival_ns = tick.now_ns
        if state in ("practice", "trial"):
            self._kind = state
        if signals.get("approaches", 0) > len(self.approaches):
            results = float(signals["approach_error_px"]), float(signals["approach_feedback_pct"])
            self._unseen_pct = max(self._unseen_pct, float(signals["approach_unseen_pct"]))
            self.approaches.append(Approach(self._kind, *results))
        self._replans += "shut" in signals
        self._edges += self._under_way and "reached" in signals
        ended = "reached" in signals or "shut" in signals
        self._under_way = "manoeuvre" in signals or (self._under_way and not ended)

    def metrics(self) -> Metrics:
        metrics: Metrics = {"edges_flown": self._edges, "replans": self._replans}
        if self._arrival_ns is not None:
            metrics["arrival_time_s"] = to_s(self._arrival_ns)
        if self.approaches:
            metrics["unseen_pct"] = self._unseen_pct
            metrics["first_error_px"] = self.approaches[0].error_px
            metrics["first_feedback_pct"] = self.approaches[0].feedback_pct
        if trials := [each for each in self.approaches if each.state == "trial"]:
            metrics["trial_error_px"] = math.sqrt(fmean(each.error_px**2 for each in trials))
            metrics["trial_feedback_pct"] = fmean(each.feedback_pct for each in trials)
        return metrics


class ArrivalScorer:
    """`names` are the map's landmarks, which the signal `reached` counts through."""

    def __init__(
        self,
        truth: SimRig,
        poses: Mapping[str, LevelPose],
        names: Sequence[str],
        goal: Callable[[], str],
    ) -> None:
        drone = truth.devices["drone"]
        assert isinstance(drone, SimDrone)
        self._world, self._drone = truth.world, drone
        self._poses, self._names, self._goal = poses, names, goal
        self._bodies = [truth.world.handles[name].body for name in ("drone", "building")]
        self._ticker = Ticker(_SAMPLE_RATE_HZ)
        self._arrival: Metrics = {}
        self._mistaken = False  # About the last landmark, which is then counted already.
        self._emulated, self._phase = False, drone.phase
        self._false_arrivals = self._collisions = 0
        self._struck_ns = -_ONE_STRIKE_NS
        self._clearance_m = _NEAR_M
        self._signals: dict[str, float | Array] = {}
        truth.world.after_step.append(self._note_strikes)

    def observe(self, tick: Tick) -> None:
        pose, goal, self._signals = self._drone.airframe.pose, self._poses[self._goal()], {}
        if (index := tick.decision.signals.get("reached")) is not None and self._names:
            place = self._poses.get(self._names[int(index)])
            self._mistaken = place is None or pose.distance(place) > _ELSEWHERE_M
            self._false_arrivals += self._mistaken
        # An emulator hears no announcement, so there the start of a landing stands for one.
        self._emulated, phase = tick.decision.state == "emulated", self._drone.phase
        lands, self._phase = (self._phase, phase) == ("flying", "landing"), phase
        if (tick.decision.state == "arrived" and not self._arrival) or (self._emulated and lands):
            distance, angle = pose.distance(goal), pose.angle(goal)
            self._arrival = {
                "arrived": distance <= ARRIVED_M and angle <= ARRIVED_RAD,
                "position_error_mm": 1e3 * distance,
                "heading_error_deg": math.degrees(angle),
            }
            self._false_arrivals += not (self._arrival["arrived"] or self._mistaken)
        if self._ticker.fires(tick.now_ns):
            self._signals = {"true_distance_mm": 1e3 * pose.distance(goal)}
            if self._drone.phase == "flying":
                points = bullet.getClosestPoints(
                    *self._bodies, self._clearance_m, physicsClientId=self._world.client
                )
                self._clearance_m = max(0.0, min([self._clearance_m, *(p[8] for p in points)]))

    def _note_strikes(self) -> None:
        for force in self._world.contacts().values():
            x, y, z = force.tolist()
            resting = self._drone.phase != "flying" and self._drone.airframe.z < 0.2
            # The floor may bear it as it starts and lands, but not catch it in a fall.
            if math.hypot(x, y, z) > COLLISION_N and not (resting and self._is_gentle(x, y, z)):
                self._collisions += self._world.now_ns - self._struck_ns >= _ONE_STRIKE_NS
                self._struck_ns = self._world.now_ns

    def _is_gentle(self, x: float, y: float, z: float) -> bool:
        """A touchdown at under 0.6 m/s, with no more sideways force than friction gives."""
        return abs(z) < 35 and math.hypot(x, y) < 0.5 * abs(z)

    def signals(self) -> dict[str, float | Array]:
        return self._signals

    def metrics(self) -> Metrics:
        return {
            "arrived": False,
            "false_arrivals": None if self._emulated else self._false_arrivals,
            "collisions": self._collisions,
            "clearance_mm": 1e3 * self._clearance_m,
            **self._arrival,
        }
