"""The metrics of a wall-building run, with the paper's table of modules and each loss's cause."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from ...assets.bricks.pattern import Slot
from ...assets.bricks.robot import CHASSIS
from ...controllers.bricks.robot import SLAM
from ...core.arrays import Array
from ...core.clock import to_s
from ...core.interfaces import Tick
from ...core.level_matrix import on_floor
from ...core.level_pose import LevelPose
from ...core.navigation_messages import Localisation
from ...sim.bricks.site import Site
from ..task import Metrics
from .judging import Collisions, laid_bricks
from .task import CAUSES, MODULES

_ASTRAY_M, _ASTRAY_RAD = 0.25, math.radians(10)


class PatternCount:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self._total = len(slots)
        self._statuses = Counter[str]()

    def observe(self, tick: Tick) -> None:
        for fix in tick.inbox.get(SLAM, ()):
            assert isinstance(fix, Localisation)
            self._statuses[fix.status] += 1

    def metrics(self) -> Metrics:
        frames = self._statuses.total()
        lost_pct = 100 * self._statuses["lost"] / frames if frames else None
        return {"bricks_total": self._total, "slam_lost_pct": lost_pct}


@dataclass
class _Trial:
    """The work on one of the pattern's bricks."""

    passed: set[str] = field(default_factory=set)
    carried_over: bool = False  # It began with the last trial's brick, so it only places.
    brick: str | None = None  # The last that it carried.
    dropped: bool = False
    collided: bool = False
    astray: bool = False  # SLAM was lost or wrong when it last steered.
    astray_first: bool = False  # It was so at the first collision.
    released: bool = False  # It got as far as letting go at the wall.

    def cause(self, laid: bool) -> str:
        if self.collided:
            return "slam" if self.astray_first else "collision"
        if laid:
            return "accuracy"
        if self.dropped or self.released or ("align" in self.passed and self.brick is None):
            return "handling"
        return "slam" if self.astray else "vision"


class SiteScorer:
    def __init__(self, site: Site, slots: Sequence[Slot]) -> None:
        self._site, self._slots = site, slots
        self._collisions = Collisions(site)
        self._trials: dict[int, _Trial] = {}
        self._path: dict[int, LevelPose] = {}  # The base's true pose, by time.
        self._fixes = array("d")  # Rows of 7: the time, SLAM's pose and the true one.
        self._X_WM: LevelPose | None = None
        self._slam_error_m = 0.0
        self._X_WM_anchored: LevelPose | None = None  # As of the last brick laid.
        self._lost = self._astray = False
        self._previous_ns = 0

    def observe(self, tick: Tick) -> None:
        self._path[tick.now_ns] = on_floor(self._site.world.pose_of(CHASSIS))
        if len(self._path) > 250:
            del self._path[next(iter(self._path))]
        for fix in tick.inbox.get(SLAM, ()):
            assert isinstance(fix, Localisation)
            self._judge(fix)
        if number := int(np.ravel(tick.decision.signals.get("bricks", 0))[0]):
            if number not in self._trials:  # It starts where SLAM left the last one.
                in_hand = self._site.magnet.held is not None
                self._trials[number] = _Trial(astray=self._astray, carried_over=in_hand)
            self._follow(self._trials[number], tick.decision.state)
        self._previous_ns = tick.now_ns

    def _true_pose(self, time_ns: int) -> LevelPose:
        if time_ns in self._path:
            return self._path[time_ns]
        (early_ns, early), (late_ns, late) = sorted(
            sorted(self._path.items(), key=lambda item: abs(item[0] - time_ns))[:2]
        )
        share = (time_ns - early_ns) / (late_ns - early_ns)
        return early._replace(xy=early.xy + share * (late.xy - early.xy))

    def _judge(self, fix: Localisation) -> None:
        self._lost = self._astray = fix.status == "lost"
        if self._lost:
            return
        X_MB, X_WB = fix.pose, self._true_pose(fix.captured_ns)
        poses = [part for X in (X_MB, X_WB) for part in (X.xy.real, X.xy.imag, X.yaw)]
        self._fixes.extend((to_s(fix.captured_ns), *poses))
        self._X_WM = self._X_WM or X_WB @ X_MB.inverse()
        self._slam_error_m = (self._X_WM @ X_MB).distance(X_WB)
        self._X_WM_anchored = self._X_WM_anchored or X_WB @ X_MB.inverse()
        believed = self._X_WM_anchored @ X_MB
        self._astray = believed.distance(X_WB) > _ASTRAY_M or believed.angle(X_WB) > _ASTRAY_RAD

    def _follow(self, trial: _Trial, state: str) -> None:
        held = self._site.magnet.held
        for module, next_state in MODULES.items():
            if state == next_state and (module != "grasp" or held) and not trial.carried_over:
                trial.passed.add(module)
        if state == "align":  # Its goal is set from where the robot stands, so drift is harmless.
            trial.astray = self._lost
        if state == "carry":
            trial.astray = self._astray
            trial.brick, trial.dropped = held or trial.brick, held is None
        if state == "place" and held is None:
            trial.released, self._X_WM_anchored = True, None
        if self._collisions.last_ns > self._previous_ns and not trial.collided:
            trial.collided, trial.astray_first = True, trial.astray

    def signals(self) -> dict[str, float | Array]:
        foam_n = float(self._site.magnet.wrench_W[0, 2])
        return {"true_slam_error_mm": 1e3 * self._slam_error_m, "true_force_n": foam_n}

    def metrics(self) -> Metrics:
        laid = laid_bricks(self._site, self._slots).values()
        placed = {each.brick for each in laid if each.counts}
        trials = list(self._trials.values())
        last_carrier = {trial.brick: trial for trial in trials}
        at_wall = {each.brick for each in laid}
        causes = [
            trial.cause(trial.brick in at_wall and last_carrier[trial.brick] is trial)
            for trial in trials
            if trial.brick not in placed or last_carrier[trial.brick] is not trial
        ]
        causes += causes[-1:] * (len(self._slots) - len(trials))  # Never begun, for that reason.
        metrics: Metrics = {
            "bricks_placed": len(placed),
            "placed_pct": 100 * len(placed) / len(self._slots),
            "collisions": len(self._collisions.pairs),
            "avoidable_collisions": len(self._collisions.avoidable),
            "ate_mm": self._ate_mm(),
        }
        if trials:  # There are none under a controller that does not number its bricks.
            metrics |= {f"{name}_ok": sum(name in t.passed for t in trials) for name in MODULES}
            metrics["carried_over"] = sum(trial.carried_over for trial in trials)
            metrics |= {f"lost_to_{cause}": causes.count(cause) for cause in CAUSES}
        if placed:
            metrics["seconds_per_brick"] = to_s(self._site.now_ns) / len(placed)
        if laid:
            metrics["place_error_mm"] = 1e3 * median(each.error_m for each in laid)
            metrics["worst_error_mm"] = 1e3 * max(each.error_m for each in laid)
            metrics["worst_error_deg"] = math.degrees(max(each.error_rad for each in laid))
        return metrics

    def _ate_mm(self) -> float | None:
        from ...perception.slam.trajectory import Trajectory, trajectory_error

        rows = np.array(self._fixes).reshape(-1, 7)
        if len(rows) < 10:
            return None
        estimate, truth = (Trajectory.planar(rows[:, 0], rows[:, k : k + 3]) for k in (1, 4))
        return 1e3 * trajectory_error(estimate, truth).rmse_m
