"""The paper's state machine: search, track, align, grasp and place, once for each brick.

Alignment and placing steer by the front camera's SLAM alone. Wheel odometry serves only for steps
on the spot, for backing out, and to tell the wall's bricks from those of the piles.
"""

import cmath
import math
from collections.abc import Callable

import numpy as np

from ...assets.bricks import datasheet as sheet
from ...assets.bricks.brick import Color
from ...assets.bricks.kinematics import CARRY, SEARCH
from ...core.clock import to_s
from ...core.level_pose import LevelPose, wrapped
from ...perception.bricks.messages import TrackBrick
from ..mission import GiveUp, Steps
from . import handling
from .builder import Builder, gazing
from .driving import back_out, docking_speed, shuffle
from .registration import register
from .robot import BRICKS, SLAM, Robot
from .views import View, half_turns_off
from .wall import GLANCES_M, STANDOFF_M, STATION_M, arm_absorbs, backed_off, facing, long_side

_WALL_M = 1.5  # A brick nearer than this to the wall's line is taken to be part of it.
_FORWARD_GAIN, _SIDEWAYS_GAIN = 0.8, 1.5  # Per second; and m/s for each radian off the centre.
_FACING_RAD, _STEP_M = 0.1, 0.4
_LOST_S = 2.0  # The wait for a brick to be found again, or for SLAM to relocalise.
_IN_THE_WAY_M = (2.0, 0.7)  # Tracking also ends with any brick this near: ahead, and aside.


class PaperBuilder(Builder):
    """It has one trial for each brick. After a failure, the next goes for the same place."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._X_OL = LevelPose()
        self._mapped = False  # The wall has been put on SLAM's map.
        self._docked = False

    def build(self) -> Steps[None]:
        robot, wall = self.robot, self.wall
        X_BL = yield from self.find_mat()
        self._X_OL = robot.X_OB @ X_BL
        yield from self._survey()
        for self.trial in range(1, len(wall.slots) + 1):
            try:
                for state in self._lay(len(wall.laid)):
                    if robot.located and not self._mapped:
                        wall.X_ML, self._mapped = robot.X_MO @ self._X_OL, True
                    yield state
            except GiveUp as failure:
                if failure.reason in handling.DEVICE_FAULTS:
                    raise
                robot.stop_arm()
                robot.requests = {}
        robot.fold(CARRY)
        if len(wall.laid) < len(wall.slots):
            raise GiveUp("bricks_lost")

    def _survey(self) -> Steps[None]:
        """SLAM recognises only what it has mapped, so first it turns each way as far as it can."""
        robot = self.robot
        for way in 1, -1:
            turned, tracked = 0.0, False
            while turned < math.tau:
                tracking = robot.fix is not None and robot.fix.status != "lost"
                if tracked and not tracking:
                    break
                tracked |= tracking
                rate = math.radians(robot.settings.paper.turn_deg_s) * robot.guard.speed_scale
                robot.wanted_twist = np.array([0.0, 0.0, way * rate])
                turned += way * robot.twist[2] * robot.period_s
                yield "survey"
            else:
                return

    def _lay(self, slot: int) -> Steps[None]:
        robot = self.robot
        if robot.magnet_on:
            yield from self._relocalise()
        else:
            yield from self._fetch(self.wall.slots[slot].color)
        yield from self._place(slot)

    def _fetch(self, color: Color) -> Steps[None]:
        robot = self.robot
        yield from self._undock("search")
        for _ in range(4):
            if (request := (yield from self._search(color))) is not None:
                if (tracked := (yield from self._track(request))) is not None:
                    break
            elif (request := (yield from self._search(None))) is not None:
                yield from self._track(request)  # Its colour may be at the far end of the row.
            else:
                raise GiveUp("bricks_missing")
        else:
            raise GiveUp("brick_lost")
        X_OP = yield from self._align(color, tracked)
        robot.watch()
        expected = robot.X_OB.inverse() @ X_OP
        plate = yield from handling.find_plate(robot, lambda p: p.color == color, expected, "align")
        if plate is None:
            raise GiveUp("plate_not_found")
        handling.joints_for(plate.pose)
        yield from handling.grasp(robot, plate.pose, "grasp")
        yield from handling.lift(robot, "grasp")

    def _relocalise(self) -> Steps[None]:
        """With the last trial's brick still in hand, turns until SLAM knows the view."""
        robot = self.robot
        yield from self._undock("recover")
        for _ in range(8):
            if robot.fix is not None and robot.fix.status != "lost":
                return
            yield from shuffle(robot, robot.X_OB @ LevelPose(yaw=-math.pi / 4), "recover")

    def _undock(self, state: str) -> Steps[None]:
        self.robot.watch(SLAM)
        if self._docked:
            self._docked = False
            yield from back_out(self.robot, STANDOFF_M - STATION_M, state)
        self.robot.fold(CARRY)

    def _loose(self, view: View) -> dict[int, LevelPose]:
        """Where each brick in a view is, but for those of the wall."""
        X_LB = self._X_OL.inverse() @ view.X_OB
        places = enumerate(map(view.place_of, view.sightings.bricks))
        return {
            index: place
            for index, place in places
            if self.wall.distance((X_LB @ place).xy) > _WALL_M and place.z < 1.0
        }

    def _search(self, color: Color | None) -> Steps[TrackBrick | None]:
        """Once round, for a brick of that colour or of any."""
        robot = self.robot
        step = math.radians(robot.settings.paper.search_step_deg)
        robot.fold(SEARCH)
        faced = False
        for _ in range(math.ceil(math.tau / step) + 2):
            view = (yield from handling.steady_look(robot, "search")).view
            bricks = view.sightings.bricks
            loose, turn = self._loose(view), -step
            if found := [index for index in loose if color in (bricks[index].color, None)]:
                nearest = min(found, key=lambda index: abs(loose[index].xy))
                # It faces the brick first, or tracking would go far sideways, unseeing.
                if abs(turn := cmath.phase(loose[nearest].xy)) < _FACING_RAD or faced:
                    return TrackBrick(captured_ns=view.sightings.captured_ns, index=nearest)
            faced = bool(found)
            yield from shuffle(robot, robot.X_OB @ LevelPose(yaw=turn), "search")
        return None

    def _track(self, request: TrackBrick) -> Steps[LevelPose | None]:
        """Sideways by the mask's offset in the image, and forward by its distance.

        Returns where the brick is, in O, or None if it was lost.
        """
        robot, settings, lens = self.robot, self.robot.settings.paper, sheet.WRIST_LENS
        robot.watch(SLAM, BRICKS)
        robot.requests = {BRICKS: request}
        velocity, seen_s, arrived = 0j, robot.running_s, None
        for _ in robot.within(120.0, "brick_lost"):
            for view in robot.views:
                if (index := view.sightings.tracked) is None:
                    continue
                seen, seen_s = view.sightings.bricks[index], robot.running_s
                place = view.place_of(seen)
                ahead = [p.xy.real for p in self._loose(view).values() if _in_the_way(p)]
                room_m = min(ahead, default=math.inf) - _IN_THE_WAY_M[0]
                left_m = min(place.xy.real - settings.track_until_m, room_m)
                off_rad = (lens.cx - seen.centroid_px[0]) / lens.fx
                velocity = complex(
                    min(_FORWARD_GAIN * max(left_m, 0.0), 1), _SIDEWAYS_GAIN * off_rad
                )
                arrived = view.X_OB @ place if left_m < 0.15 and abs(off_rad) < 0.25 else None
                robot.fold(gazing(place))
            if arrived is not None or robot.running_s - seen_s > _LOST_S:
                break
            top_m_s = settings.speed_m_s * robot.guard.speed_scale
            velocity /= max(1.0, abs(velocity) / top_m_s)
            robot.wanted_twist = np.array([velocity.real, velocity.imag, 0.0])
            yield "track"
        robot.requests = {}
        robot.watch(SLAM)
        return arrived

    def _align(self, color: Color, X_OP: LevelPose) -> Steps[LevelPose]:
        """Once to stand square to the brick, and once more, with a better view, to close in."""
        robot, assumed = self.robot, None
        for distance_m in STANDOFF_M, STATION_M:
            X_BP = yield from self._measure(color, X_OP, roughly=assumed is None)
            X_OP, here = robot.X_OB @ X_BP, (yield from self._fix("align", assumed))
            plate = here @ X_BP
            goal = facing(plate.xy, long_side(plate, here.xy), distance_m)
            robot.fold(gazing(goal.inverse() @ plate))
            self._docked = distance_m == STATION_M
            yield from self._turn_drive_turn(here, goal, "align")
            assumed = goal
        return X_OP

    def _measure(self, color: Color, X_OP: LevelPose, *, roughly: bool) -> Steps[LevelPose]:
        """A brick's plate. Along the row it may be hidden, but then others give its heading."""
        robot = self.robot
        for _ in range(3):
            expected = robot.X_OB.inverse() @ X_OP
            robot.fold(gazing(LevelPose(complex(min(abs(expected.xy), 2.2)), expected.z)))
            view = (yield from handling.steady_look(robot, "align")).view
            if same := [plate.pose for plate in view.plates if plate.color == color]:
                return min(same, key=expected.distance)
            if view.plates and roughly:
                nearest = min(view.plates, key=lambda plate: abs(plate.pose.xy))
                return expected._replace(yaw=nearest.pose.yaw)
            ahead = [place.xy.real for place in self._loose(view).values() if _in_the_way(place)]
            if min(ahead, default=0.0) > STANDOFF_M + _STEP_M:  # Too far for a plate's pose.
                yield from shuffle(robot, robot.X_OB @ LevelPose(complex(_STEP_M)), "align")
        raise GiveUp("plate_not_found")

    def _place(self, slot: int) -> Steps[None]:
        robot, wall = self.robot, self.wall
        yield from self._undock("carry")
        here = yield from self._fix("carry")
        # The previous brick; for the first of a layer, the one that it will rest on.
        references = wall.references(slot)
        laid = [each for each in references if each.slot is not None]
        beside = [each for each in laid if each.point.z == wall.plate(slot).z]
        reference = (beside or laid or references)[0]
        X_LS = wall.station(slot, reference, (wall.X_ML.inverse() @ here).xy.imag)
        station = wall.X_ML @ X_LS
        yield from self._turn_drive_turn(here, backed_off(station), "carry")
        self._docked = True
        here = yield from self._fix("carry", backed_off(station))
        yield from self._turn_drive_turn(here, station, "carry")
        if not (yield from handling.holds_brick(robot, "carry")):  # Or all later bricks are lost.
            yield from handling.release(robot, "recover")
            raise GiveUp("brick_dropped")
        robot.watch()
        X_BL = station.inverse() @ wall.X_ML
        for glance_m in (0.0, *GLANCES_M):
            target = X_BL @ LevelPose(complex(glance_m)) @ wall.aim(slot, reference)
            robot.point(handling.viewpoint_holding(target, wall.plate(slot)))
            found = register((yield from handling.steady_look(robot, "place")), wall, X_BL)
            X_BL = found.X_BL
            if found.has_line and not arm_absorbs(LevelPose(), X_BL @ X_LS):
                X_OL = robot.X_OB @ X_BL
                yield from shuffle(robot, X_OL @ X_LS, "place")
                X_BL = robot.X_OB.inverse() @ X_OL
                continue
            if reference.slot is None and found.has_length:
                break
            if reference.slot is not None and reference.slot in found.plates:
                seen = found.plates[reference.slot].pose
                seen = seen._replace(z=reference.point.z, yaw=half_turns_off(seen.yaw, X_BL.yaw))
                X_BL = seen @ reference.point.inverse()
                break
        else:
            raise GiveUp("wall_not_found")
        self._X_OL = robot.X_OB @ X_BL
        if robot.fix is not None and robot.fix.status == "tracking":
            wall.X_ML = robot.fix.pose @ X_BL
        yield from handling.lay(robot, X_BL @ wall.plate(slot), "place")
        wall.laid[slot] = wall.plate(slot)

    def _fix(self, state: str, assumed: LevelPose | None = None) -> Steps[LevelPose]:
        """SLAM's pose of the base at rest. Without one, the trial fails unless one is assumed."""
        robot = self.robot
        yield from robot.until(lambda: robot.base_still, state, 20.0, "base_stuck")
        since_ns, until_s = robot.now_ns, robot.running_s + _LOST_S
        while robot.running_s < until_s:
            if (fix := robot.fix) and fix.captured_ns >= since_ns and fix.status != "lost":
                return fix.pose
            yield state
        if assumed is None:
            raise GiveUp("slam_lost")
        return assumed

    def _turn_drive_turn(self, here: LevelPose, goal: LevelPose, state: str) -> Steps[None]:
        """Each piece needs a pose to start from, but for those of the last short step in."""
        if abs(goal.xy - here.xy) > 0.1:
            bearing = cmath.phase(goal.xy - here.xy)
            yield from self._move(lambda at: wrapped(bearing - at.yaw), here, state, turning=True)
            here = yield from self._fix(state, here._replace(yaw=bearing) if self._docked else None)
            yield from self._move(lambda at: (at.inverse() @ goal).xy, here, state, turning=False)
            here = yield from self._fix(state, goal._replace(yaw=bearing) if self._docked else None)
        yield from self._move(lambda at: wrapped(goal.yaw - at.yaw), here, state, turning=True)

    def _move(
        self, left_at: Callable[[LevelPose], complex], here: LevelPose, state: str, *, turning: bool
    ) -> Steps[None]:
        """One turn or one drive. Without poses it runs on by the clock, and ends unchecked."""
        robot, settings = self.robot, self.robot.settings.paper
        axis, used, left = 2 if turning else 0, robot.fix, complex(left_at(here))
        for _ in robot.within(120.0, "slam_lost"):
            if (fix := robot.fix) is not used and fix is not None and fix.status != "lost":
                since = robot.twist[axis] * to_s(robot.now_ns - fix.captured_ns)
                used, left = fix, left_at(fix.pose) - since
            if abs(left.real) < 0.02:
                return
            top = math.radians(settings.turn_deg_s) if turning else settings.speed_m_s
            braking = sheet.TURN_ACCELERATION_RAD_S2 if turning else sheet.ACCELERATION_M_S2
            twist = np.zeros(3)
            twist[axis] = docking_speed(left.real, top * robot.guard.speed_scale, braking / 2)
            if not turning and left.real > 0.5 and fix is used:
                twist[2] = 0.8 * cmath.phase(left) * robot.guard.speed_scale
            robot.wanted_twist = twist
            yield state
            left -= robot.twist[axis] * robot.period_s


def _in_the_way(place: LevelPose) -> bool:
    return abs(place.xy.imag) < _IN_THE_WAY_M[1]
