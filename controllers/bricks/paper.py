"""The paper's state machine: search, track, align, grasp and place, once for each brick.

Alignment and placing steer by the front camera's SLAM alone. Wheel odometry only steps the search,
backs the base out, and tells the wall's bricks from those of the piles.
"""

import cmath
import math
from collections.abc import Callable

import numpy as np

from ...assets.bricks import datasheet as sheet
from ...assets.bricks.brick import HEIGHT_M, Color
from ...assets.bricks.kinematics import CARRY, SEARCH
from ...assets.ur5 import WRIST_1_M
from ...core.clock import to_s
from ...core.level_pose import LevelPose, wrapped
from ...perception.bricks.messages import TrackBrick
from ..mission import GiveUp, Steps
from . import handling
from .builder import Builder, gazing
from .driving import back_out, closing_speed, shuffle
from .registration import register
from .robot import BRICKS, SLAM, Robot, pose_of_fix
from .views import View, half_turns_off
from .wall import STANDOFF_M, STATION_M, backed_off, facing, long_side

_WALL_M = 1.5  # A brick nearer than this to the wall's line is taken to be part of it.
_FORWARD_GAIN, _SIDEWAYS_GAIN = 0.8, 1.5  # Per second; and m/s for each radian off the centre.
_LOST_S = 2.0  # The wait for a brick to be found again, or for SLAM to relocalise.
_IN_THE_WAY_M = (1.2, 0.5)  # Tracking also ends with any brick this near: ahead, and aside.
_FATAL = ("arm_stuck", "no_frames", "magnet_dead", "magnet_stuck")


class PaperBuilder(Builder):
    """A trial that fails costs its brick: the next one goes for the same place in the wall."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._X_OL = LevelPose()
        self._mapped = False  # The wall has been put on SLAM's map.
        self._docked = False

    def build(self) -> Steps[None]:
        robot, wall = self.robot, self.wall
        X_BL = yield from self.find_mat()
        self._X_OL = robot.X_OB @ X_BL
        for self.trial in range(1, len(wall.slots) + 1):
            try:
                for state in self._lay(len(wall.laid)):
                    if robot.located and not self._mapped:
                        wall.X_ML, self._mapped = robot.X_MO @ self._X_OL, True
                    yield state
            except GiveUp as failure:
                if failure.reason in _FATAL:
                    raise
                yield from self._abandon()
        robot.fold(CARRY)
        if len(wall.laid) < len(wall.slots):
            raise GiveUp("bricks_lost")

    def _lay(self, slot: int) -> Steps[None]:
        robot, color = self.robot, self.wall.slots[slot].color
        yield from self._undock("search")
        for tries_left in range(2, -1, -1):
            request = yield from self._search(color)
            if (yield from self._track(request)):
                break
            if not tries_left:
                raise GiveUp("brick_lost")
        yield from self._align(color)
        robot.watch()
        ahead = LevelPose(complex(STATION_M, WRIST_1_M), 2 * HEIGHT_M)
        plate = yield from handling.find_plate(robot, color, ahead, 0.35, "align")
        if plate is None:
            raise GiveUp("plate_not_found")
        handling.joints_for(plate.pose)
        yield from handling.grasp(robot, plate.pose, "grasp")
        yield from handling.lift(robot, "grasp")
        yield from self._place(slot)

    def _abandon(self) -> Steps[None]:
        """Comes to rest, and puts down what it holds, away from the wall."""
        robot = self.robot
        robot.stop_arm()
        robot.requests = {}
        yield from robot.until(lambda: robot.base_still, "recover", 20.0, "base_stuck")
        if robot.magnet_on:
            yield from self._undock("recover")
            floor = LevelPose(complex(0.62, WRIST_1_M), HEIGHT_M, handling.ACROSS)
            yield from handling.lay(robot, floor, "recover")
            self._docked = True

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

    def _search(self, color: Color) -> Steps[TrackBrick]:
        robot = self.robot
        step = math.radians(robot.settings.paper.search_step_deg)
        robot.fold(SEARCH)
        for _ in range(math.ceil(2 * math.tau / step)):
            view = (yield from handling.steady_look(robot, "search")).view
            bricks = view.sightings.bricks
            if found := [index for index in self._loose(view) if bricks[index].color == color]:
                return TrackBrick(captured_ns=view.sightings.captured_ns, index=found[0])
            yield from shuffle(robot, robot.X_OB @ LevelPose(yaw=-step), "search")
        raise GiveUp("bricks_missing")

    def _track(self, request: TrackBrick) -> Steps[bool]:
        """Sideways by the mask's offset in the image, and forward by its distance."""
        robot, settings, lens = self.robot, self.robot.settings.paper, sheet.WRIST_LENS
        robot.watch(SLAM, BRICKS)
        robot.requests = {BRICKS: request}
        velocity, seen_s, arrived = 0j, robot.running_s, False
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
                velocity = complex(_FORWARD_GAIN * max(left_m, 0.0), _SIDEWAYS_GAIN * off_rad)
                arrived = left_m < 0.15 and abs(off_rad) < 0.15
                robot.fold(gazing(place))
            if arrived or robot.running_s - seen_s > _LOST_S:
                break
            top_m_s = settings.speed_m_s * robot.guard.speed_scale
            velocity /= max(1.0, abs(velocity) / top_m_s)
            robot.wanted_twist = np.array([velocity.real, velocity.imag, 0.0])
            yield "track"
        robot.requests = {}
        robot.watch(SLAM)
        return arrived

    def _align(self, color: Color) -> Steps[None]:
        """Once to stand square to the brick, and once more, with a better view, to close in."""
        robot = self.robot
        for distance_m in STANDOFF_M, STATION_M:
            for _ in range(3):
                view = (yield from handling.steady_look(robot, "align")).view
                if plates := [plate.pose for plate in view.plates if plate.color == color]:
                    break
            else:
                raise GiveUp("plate_not_found")
            here = yield from self._fix("align")
            plate = here @ min(plates, key=lambda each: abs(each.xy - distance_m))
            goal = facing(plate.xy, long_side(plate, here.xy), distance_m)
            robot.fold(gazing(goal.inverse() @ plate))
            self._docked = distance_m == STATION_M
            yield from self._turn_drive_turn(goal, "align")

    def _place(self, slot: int) -> Steps[None]:
        robot, wall = self.robot, self.wall
        yield from self._undock("carry")
        here = yield from self._fix("carry")
        # The previous brick; for the first of a layer, the one that it will rest on.
        references = wall.references(slot)
        laid = [each for each in references if each.slot is not None]
        previous = [
            each
            for each in laid
            if each.slot == slot - 1 and wall.slots[slot].x_m > each.point.xy.real
        ]
        reference = (previous or laid or references)[0]
        station = wall.X_ML @ wall.station(slot, reference, (wall.X_ML.inverse() @ here).xy.imag)
        yield from self._turn_drive_turn(backed_off(station), "carry")
        self._docked = True
        yield from self._turn_drive_turn(station, "carry")
        robot.watch()
        X_BL = station.inverse() @ wall.X_ML
        for _ in range(3):
            target = X_BL @ wall.aim(slot, reference)
            robot.point(handling.viewpoint(target, handling.view_height(target, holding=True)))
            found = register((yield from handling.steady_look(robot, "place")), wall, X_BL)
            X_BL = found.X_BL
            if reference.slot is None and found.has_length:
                break
            if reference.slot in found.plates:
                seen = found.plates[reference.slot].pose
                seen = seen._replace(z=reference.point.z, yaw=half_turns_off(seen.yaw, X_BL.yaw))
                X_BL = seen @ reference.point.inverse()
                break
        else:
            raise GiveUp("wall_not_found")
        self._X_OL = robot.X_OB @ X_BL
        if robot.fix is not None and robot.fix.status == "tracking":
            wall.X_ML = pose_of_fix(robot.fix) @ X_BL
        yield from handling.lay(robot, X_BL @ wall.plate(slot), "place")
        wall.laid[slot] = wall.plate(slot)

    def _fix(self, state: str) -> Steps[LevelPose]:
        """SLAM's pose of the base at rest."""
        robot = self.robot
        yield from robot.until(lambda: robot.base_still, state, 20.0, "base_stuck")
        since_ns = robot.now_ns
        yield from robot.until(
            lambda: robot.fix and robot.fix.captured_ns >= since_ns and robot.fix.status != "lost",
            *(state, _LOST_S, "slam_lost"),
        )
        assert robot.fix is not None
        return pose_of_fix(robot.fix)

    def _turn_drive_turn(self, goal: LevelPose, state: str) -> Steps[None]:
        here = yield from self._fix(state)
        if abs(goal.xy - here.xy) > 0.1:
            bearing = cmath.phase(goal.xy - here.xy)
            yield from self._move(lambda at: wrapped(bearing - at.yaw), here, state, turning=True)
            here = yield from self._fix(state)
            yield from self._move(lambda at: (at.inverse() @ goal).xy, here, state, turning=False)
            if self._docked and abs(wrapped(goal.yaw - bearing)) < 0.15:
                return  # The arm absorbs so little, and bricks may now fill the camera's view.
            here = yield from self._fix(state)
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
                used, left = fix, left_at(pose_of_fix(fix)) - since
            if abs(left.real) < 0.02:
                return
            top = math.radians(settings.turn_deg_s) if turning else settings.speed_m_s
            braking = sheet.TURN_ACCELERATION_RAD_S2 if turning else sheet.ACCELERATION_M_S2
            twist = np.zeros(3)
            twist[axis] = closing_speed(left.real, top * robot.guard.speed_scale, braking / 2)
            if not turning and left.real > 0.5 and fix is used:
                twist[2] = 0.8 * cmath.phase(left) * robot.guard.speed_scale
            robot.wanted_twist = twist
            yield state
            left -= robot.twist[axis] * robot.period_s


def _in_the_way(place: LevelPose) -> bool:
    return abs(place.xy.imag) < _IN_THE_WAY_M[1]
