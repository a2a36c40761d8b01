"""The `best` mission: remembers the piles, plans its way, and checks everything that it does."""

import cmath
import math
from collections.abc import Callable

import numpy as np

from ...assets.bricks import datasheet as sheet
from ...assets.bricks.brick import KINDS, WIDTH_M, Color
from ...assets.bricks.kinematics import CARRY, SEARCH
from ...assets.bricks.surroundings import MAT_MARGIN_M, MAT_WIDTH_M
from ...assets.ur5 import WRIST_1_M
from ...core.arrays import Array
from ...core.level_pose import LevelPose
from ..mission import GiveUp, Steps
from ..navigation.navigator import DriveLimits, Navigator
from . import handling
from .builder import Builder, gazing
from .driving import back_out, steer
from .laying import Layer
from .piles import Known, Piles
from .registration import register
from .robot import BRICKS, LOAD, OBSTACLES, SLAM, Robot
from .wall import STANDOFF_M, STATION_M, backed_off, facing, long_side

_EMPTY_RADIUS_M = 0.7  # The magnet reaches past the chassis when the camera looks ahead.
_PEER_FROM_M = 2.0  # A brick whose plate has not yet shown is looked at from here.
_ASIDE_RAD = (0.0, 0.7, -0.7)
_WATCH_WITHIN_M = 5.0  # Farther from known bricks than this, the network rests.
_EXPLORE_M, _EXPLORE_SPOTS = 4.0, 6
_ASTRAY_M = 2.0  # The most that a skid is taken to have put the map out by.
_SHORT_M = 0.3  # Kept farther than this from its goal, it waits: something stands there.
_LEG_S = 120.0
_BLOCKED_S = 20.0
_FATAL = (*handling.DEVICE_FAULTS, "base_stuck", "bricks_missing", "no_support", "relay_failed")


class BestBuilder(Builder):
    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._piles = Piles(self.wall)
        self._layer = Layer(robot, self.wall)
        self._navigator = Navigator(self._limits())
        self._carried: Color | None = None
        self._docked = False
        self._blocks, self._tried = 0, 0j  # Ways to a pile blocked in a row; the last one's end.
        self._free_side = 0.0  # Of the wall, by its sign, once the other has been found blocked.
        self._astray = False  # The wall was not where the map had it.

    def build(self) -> Steps[None]:
        """Between any two periods of the mission, the maps take in what was seen."""
        robot = self.robot
        for state in self._lay_all():
            yield state
            for scan in robot.scans:
                then = robot.X_MO @ robot.odometry.at(scan.captured_ns)
                self._navigator.observe(scan, then)
            for view in robot.views if self._carried is None else ():
                self._piles.observe(view, robot.X_MO @ view.X_OB)

    def _lay_all(self) -> Steps[None]:
        robot = self.robot
        X_BL = yield from self.find_mat()
        yield from robot.until(lambda: robot.located, "find_mat", 10.0, "no_frames")
        self.wall.X_ML = robot.X_MB @ X_BL
        for slot in range(len(self.wall.slots)):
            self.trial = slot + 1
            for attempt in range(1, robot.settings.best.attempts + 1):
                try:
                    yield from self._lay(slot)
                    break
                except GiveUp as setback:
                    if setback.reason in _FATAL or attempt == robot.settings.best.attempts:
                        raise
                    self._astray = setback.reason == "wall_not_found"
                    robot.stop_arm()
        robot.fold(CARRY)

    def _lay(self, slot: int) -> Steps[None]:
        """Takes up from wherever the last attempt failed."""
        color = self.wall.slots[slot].color
        try:
            if self._carried is None:
                yield from self._fetch(color)
            if self._astray:
                yield from self._find_wall()
            yield from self._watching_load(self._carry(slot))
            yield from self._layer.place(slot)
        finally:
            self._carried = color if self.robot.magnet_on else None

    def _fetch(self, color: Color) -> Steps[None]:
        robot = self.robot
        yield from self._undock("search", CARRY)
        target = yield from self._approach(color)
        X_OP = yield from self._dock(target)
        robot.watch()
        expected = robot.X_OB.inverse() @ X_OP
        plate = yield from handling.find_plate(robot, lambda p: p.color == color, expected, "grasp")
        if plate is None:
            self._piles.give_up_on(target)
            raise GiveUp("plate_not_found")
        yield from handling.grasp(robot, plate.pose, "grasp")
        yield from handling.lift(robot, "grasp")
        if not (yield from handling.holds_brick(robot, "grasp")):
            yield from handling.release(robot, "grasp")
            raise GiveUp("grasp_failed")
        self._piles.taken(robot.X_MB @ plate.pose)
        self._carried = color

    def _approach(self, color: Color) -> Steps[Known]:
        """Ends in front of a brick whose plate has been seen."""
        robot, piles = self.robot, self._piles
        for _ in range(4 * _EXPLORE_SPOTS):
            target = piles.choose(color, robot.X_MB.xy) or (yield from self._search(color))

            def goal(start: complex = robot.X_MB.xy) -> LevelPose | None:
                nonlocal target
                here = robot.X_MB
                if (chosen := piles.choose(color, here.xy, target)) is None:
                    return None
                target, there = chosen, here.inverse() @ chosen.pose
                near = abs(there.xy) < _WATCH_WITHIN_M or not chosen.has_plate
                robot.watch(SLAM, OBSTACLES, *([BRICKS] if near else []))
                robot.fold(gazing(there) if abs(there.xy) < 4.5 else SEARCH)
                return self._before(chosen, start if self._blocks else here.xy)

            try:
                if not (yield from self._travel(goal, "track")):
                    continue
            except GiveUp:  # It may have been moved since. If not, it is soon seen again.
                self._tried = self._navigator.goal
                piles.give_up_on(target)
                self._blocks += 1
                raise
            self._blocks = 0
            if target.has_plate:
                return target
            yield from robot.pause(1.5, "track")
            if (seen := piles.choose(color, robot.X_MB.xy)) is None or not seen.has_plate:
                piles.give_up_on(target)
        raise GiveUp("bricks_missing")

    def _before(self, target: Known, toward: complex) -> LevelPose:
        """Where to stand. After each time that the place was blocked, it is another."""
        if target.has_plate:
            side = (
                -long_side(target.pose, self._tried)
                if self._blocks
                else long_side(target.pose, toward)
            )
            return facing(target.pose.xy, side, STANDOFF_M)
        turn = _ASIDE_RAD[self._blocks % len(_ASIDE_RAD)]
        away = cmath.rect(1, cmath.phase(toward - target.pose.xy) + turn)
        return facing(target.pose.xy, away, _PEER_FROM_M)

    def _search(self, color: Color) -> Steps[Known]:
        """Turns on the spot; then again near other bricks, and at points all round the wall."""
        robot, piles, wall = self.robot, self._piles, self.wall
        robot.watch(SLAM, OBSTACLES, BRICKS)
        robot.fold(SEARCH)
        for spot in range(_EXPLORE_SPOTS + 2):
            turned = 0.0
            while turned < math.tau + 0.5:
                if found := piles.choose(color, robot.X_MB.xy):
                    return found
                robot.wanted_twist = np.array([0, 0, -self._limits().turn_rad_s])
                turned -= robot.twist[2] * robot.period_s
                yield "search"
            piles.forgive()
            other = piles.choose(None, robot.X_MB.xy) if spot == 0 else None
            if other is not None:
                away = robot.X_MB.xy - other.pose.xy
                there = facing(other.pose.xy, away / abs(away), _PEER_FROM_M)
            else:
                out = cmath.rect(_EXPLORE_M, math.tau * spot / _EXPLORE_SPOTS)
                there = wall.X_ML @ LevelPose(wall.length_m / 2 + out, 0.0, cmath.phase(out))

            def goal(there: LevelPose = there) -> LevelPose | None:
                return None if piles.choose(color, robot.X_MB.xy) else there

            try:
                yield from self._travel(goal, "search", math.inf)
            except GiveUp:  # The point is outside the site.
                continue
        raise GiveUp("bricks_missing")

    def _dock(self, target: Known) -> Steps[LevelPose]:
        """Drives in on odometry, with the goal renewed by each frame. Returns the plate, in O."""
        robot = self.robot
        X_OP = robot.X_MO.inverse() @ target.pose
        outward = long_side(X_OP, robot.X_OB.xy)
        over = LevelPose(complex(STATION_M, WRIST_1_M), X_OP.z)
        posture = handling.joints_for(
            handling.viewpoint(over, handling.view_height(over, holding=False))
        )
        robot.watch(SLAM, BRICKS)
        self._docked = True
        for _ in robot.within(60.0, "base_stuck"):
            for view in robot.views:
                for plate in view.plates:
                    seen = view.X_OB @ plate.pose
                    if plate.color == target.color and abs(seen.xy - X_OP.xy) < 0.18:
                        X_OP, outward = seen, long_side(seen, seen.xy + outward)
            there = robot.X_OB.inverse() @ X_OP
            robot.fold(gazing(there, posture) if abs(there.xy) > 1.0 else posture)
            if steer(robot, facing(X_OP.xy, outward, STATION_M)):
                break
            yield "align"
        return X_OP

    def _undock(self, state: str, posture: Array) -> Steps[None]:
        robot = self.robot
        robot.watch(SLAM, OBSTACLES, *([LOAD] if self._carried else []))
        if self._docked:
            yield from back_out(robot, STANDOFF_M - STATION_M, state, stop=False)
            self._docked = False
        robot.fold(posture)

    def _carry(self, slot: int) -> Steps[None]:
        robot, wall = self.robot, self.wall
        yield from self._undock("carry", CARRY)
        side = self._free_side or (wall.X_ML.inverse() @ robot.X_MB).xy.imag
        station = wall.X_ML @ wall.station(slot, wall.references(slot)[0], side)
        try:
            yield from self._travel(lambda: backed_off(station), "carry")
        except GiveUp:
            self._free_side = -side
            raise
        self._docked = True
        yield from self._layer.drive_in(slot, side, "carry")

    def _find_wall(self) -> Steps[None]:
        """From farther back the camera takes in much more of the mat, and of the bricks on it."""
        robot, wall = self.robot, self.wall
        yield from self._undock("recover", CARRY)
        yield from back_out(robot, 0.5, "recover")
        robot.watch()
        for pan_rad in (0.0, 0.6, -0.6):
            robot.fold(gazing(LevelPose(complex(1.8))) + pan_rad * np.eye(6)[0])
            look = yield from handling.steady_look(robot, "recover")
            found = register(look, wall, robot.X_MB.inverse() @ wall.X_ML, _ASTRAY_M)
            if found.has_line:
                wall.X_ML = robot.X_MB @ found.X_BL
            if found.has_length:
                break
        self._astray = False

    def _watching_load(self, steps: Steps[None]) -> Steps[None]:
        robot = self.robot
        robot.empty_frames = 0
        for state in steps:
            yield state
            if robot.empty_frames >= 2:
                self._carried = None
                robot.watch(SLAM, OBSTACLES)
                yield from robot.until(lambda: robot.base_still, "recover", 20.0, "base_stuck")
                yield from handling.release(robot, "recover")
                # It lies against the bumper, or near it. From here both cameras can see it.
                robot.fold(gazing(LevelPose(complex(1.6), 0.2)))
                robot.watch(SLAM, OBSTACLES, BRICKS)
                yield from back_out(robot, 1.1, "recover")
                self._docked = False
                yield from robot.pause(0.6, "recover")
                raise GiveUp("brick_dropped")

    def _travel(
        self, goal: Callable[[], LevelPose | None], state: str, short_m: float = _SHORT_M
    ) -> Steps[bool]:
        """Returns whether it arrived, which it does not if the goal is withdrawn."""
        robot, wall, navigator = self.robot, self.wall, self._navigator
        middle = wall.X_ML @ LevelPose(complex(wall.length_m / 2))
        navigator.set_known("wall", middle, (wall.length_m + 2 * MAT_MARGIN_M, MAT_WIDTH_M))
        radius_m = _EMPTY_RADIUS_M
        if self._carried:
            corner = (handling.CARRIED_AT_M + WIDTH_M / 2, KINDS[self._carried].length_m / 2 + 0.11)
            radius_m = math.hypot(*corner)
        blocked_s = 0.0
        for _ in robot.within(_LEG_S, "way_blocked"):
            if (there := goal()) is None:
                return False
            navigator.limits = self._limits()
            here = robot.X_MB
            guidance = navigator.step(robot.now_ns, here, robot.twist, there, radius_m)
            taken = guidance.arrived and guidance.short_m > short_m
            if guidance.arrived and not taken:
                break
            blocked_s = blocked_s + robot.period_s if guidance.blocked or taken else 0.0
            if blocked_s > _BLOCKED_S:
                raise GiveUp("way_blocked")
            robot.wanted_twist = np.asarray(guidance.twist)
            yield state
        return True

    def _limits(self) -> DriveLimits:
        settings, scale = self.robot.settings.best, self.robot.guard.speed_scale
        return DriveLimits(
            speed_m_s=settings.speed_m_s * scale,
            acceleration_m_s2=sheet.ACCELERATION_M_S2,
            turn_rad_s=math.radians(settings.turn_deg_s) * scale,
            turn_acceleration_rad_s2=sheet.TURN_ACCELERATION_RAD_S2,
        )
