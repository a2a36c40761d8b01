"""What the arm does while the base stands still: look, press and lift, lower and let go."""

import cmath
import math
from collections.abc import Callable
from statistics import fmean

from ...assets.bricks import datasheet as sheet
from ...assets.bricks.brick import HEIGHT_M, WIDTH_M
from ...assets.bricks.kinematics import posture
from ...assets.ur5 import WRIST_1_M, WRIST_3_M
from ...core.arrays import Array
from ...core.errors import UnreachableError
from ...core.level_pose import LevelPose
from ...perception.bricks.site_messages import MatEdges
from ..mission import GiveUp, Steps
from .registration import Look
from .robot import BRICKS, LOAD, MAT, Robot
from .views import SeenPlate, View, edges_on_floor, half_turns_off

DEVICE_FAULTS = ("arm_stuck", "no_frames", "magnet_dead", "magnet_stuck")
ACROSS = -math.pi / 2  # The heading of a brick that lies across the robot's front.
CARRY_M = 0.8  # The magnet's height, at which a held brick clears the deck.
CARRIED_AT_M = 0.55  # And how far forward it is then.
CAMERA_ABOVE_M = sheet.TOOL_M + WRIST_3_M + sheet.CAMERA_UP_M  # Above the magnet's face.
_HIGHEST_VIEW_M = 1.05
_NEAREST_M, _FARTHEST_M = 0.3, 0.68  # Of the magnet from the arm's base, when looking.
_HOVER_M = 0.03  # Where the feel for contact begins.
_DEEPEST_M = 0.025  # And where it ends, below what was expected.
_FEELING_M_S, _PRESSING_M_S = 0.06, 0.02
_CLEAR_M = 0.06
_SQUARE_RAD = 0.1
_FOUND_WITHIN_M = 0.35
_SWITCH_S = 0.1  # For the magnets' field to rise or die away.
_PATIENCE_S = 15.0
_BUMP_N = 55.0  # Above what the force estimate drifts by in one move.
_SEATED_M = 0.015


def viewpoint(target: LevelPose, height_m: float, *, over: bool = False) -> LevelPose:
    """The magnet's pose that aims the camera at a point.

    It stays short of the point, with any brick across the robot's front. If it may pass `over`
    what is there, the brick turns with the arm, and so never hides more than the picture's foot.
    """
    offset = target.xy - sheet.ARM_FORWARD_M
    out = math.sqrt(max(abs(offset) ** 2 - WRIST_1_M**2, 0.01))
    pan = cmath.phase(offset) - math.atan2(WRIST_1_M, out)
    lead = (height_m + CAMERA_ABOVE_M - target.z) * math.tan(sheet.CAMERA_TILT_RAD)
    farthest = _FARTHEST_M - 0.6 * max(0.0, height_m - CARRY_M)
    out = min(max(out - sheet.CAMERA_OUT_M - lead, _NEAREST_M), farthest)
    xy = sheet.ARM_FORWARD_M + cmath.rect(1, pan) * complex(out, WRIST_1_M)
    if over:
        return LevelPose(xy, height_m, pan + ACROSS)
    x = min(xy.real, max(target.xy.real - WIDTH_M - 0.03, sheet.ARM_FORWARD_M + 0.26))
    return LevelPose(complex(x, xy.imag), height_m, ACROSS)


def view_height(target: LevelPose, *, holding: bool) -> float:
    return min(max(target.z + 0.3, CARRY_M if holding else 0.6), _HIGHEST_VIEW_M)


def viewpoint_holding(target: LevelPose, place: LevelPose) -> LevelPose:
    """With a brick in hand whose plate is to go to `place`."""
    return viewpoint(target, view_height(target, holding=True), over=_clears(place))


def _clears(place: LevelPose) -> bool:
    """Whether a carried brick passes over that place's neighbours."""
    return place.z + HEIGHT_M + _CLEAR_M < CARRY_M


def joints_for(goal: LevelPose) -> Array:
    try:
        return posture(goal.xy.real, goal.xy.imag, goal.z, goal.yaw)
    except UnreachableError:
        raise GiveUp("out_of_reach") from None


def raised(pose: LevelPose, by_m: float) -> LevelPose:
    return pose._replace(z=pose.z + by_m)


def reach(robot: Robot, goal: LevelPose, state: str, within_m: float = 0.003) -> Steps[None]:
    """Through what should be free space. If something is there, it goes back and gives up."""
    joints_for(goal)
    start, start_n, speed_m_s = robot.tool, robot.force_up_n, robot.settings.arm_speed_m_s
    robot.point(goal)
    bumped = False
    for _ in robot.within(_PATIENCE_S + 4 / speed_m_s, "arm_stuck"):
        if robot.arm_away_s * speed_m_s < within_m:
            break
        if not bumped and goal.z < start.z and robot.force_up_n - start_n > _BUMP_N:
            bumped = True
            robot.point(start)
        yield state
    if bumped:
        raise GiveUp("way_obstructed")


def steady_look(robot: Robot, state: str) -> Steps[Look]:
    """The bricks and the mat in the first frames that are taken with base and arm at rest."""
    patience_s = _PATIENCE_S + 2 / robot.settings.arm_speed_m_s
    yield from robot.until(lambda: robot.still, state, patience_s, "arm_stuck")
    since_ns, before = robot.now_ns, robot.stages
    robot.watch(*before, BRICKS, MAT)
    views: list[View] = []
    edges: list[MatEdges] = []

    def both_came() -> bool:
        views.extend(view for view in robot.views if view.sightings.captured_ns >= since_ns)
        edges.extend(each for each in robot.edges if each.captured_ns >= since_ns)
        return bool(views and edges)

    yield from robot.until(both_came, state, _PATIENCE_S, "no_frames")
    robot.watch(*before)
    return Look(views[-1], edges_on_floor(edges[-1], robot.camera_at(edges[-1].captured_ns)))


def find_plate(
    robot: Robot, fits: Callable[[SeenPlate], bool], expected: LevelPose, state: str
) -> Steps[SeenPlate | None]:
    """Looks down at where a plate should be, and again if it was well off, or did not show."""
    plate, higher_m = None, 0.0
    for _ in range(3):
        height_m = min(view_height(expected, holding=False) + higher_m, _HIGHEST_VIEW_M)
        robot.fold(joints_for(viewpoint(expected, height_m)))
        look = yield from steady_look(robot, state)
        plates = filter(fits, look.view.plates)
        plate = min(plates, key=lambda each: each.pose.distance(expected), default=None)
        if plate is None or abs(plate.pose.xy - expected.xy) > _FOUND_WITHIN_M:
            plate, higher_m = None, higher_m + 0.1
        elif plate.pose.distance(expected) < 0.08:
            break
        else:
            expected = plate.pose
    return plate


def grasp(robot: Robot, plate: LevelPose, state: str) -> Steps[None]:
    """Ends with the magnet on, pressed on the plate."""
    plate = plate._replace(yaw=half_turns_off(plate.yaw, ACROSS))
    joints_for(raised(plate, -_DEEPEST_M))
    yield from reach(robot, raised(plate, 0.1), state, within_m=0.02)
    yield from reach(robot, raised(plate, _HOVER_M), state, within_m=0.006)
    robot.magnet_on = True
    yield from press(robot, plate, robot.settings.grasp_force_n, state)
    yield from robot.until(lambda: robot.magnet and robot.magnet.on, state, 2.0, "magnet_dead")
    yield from robot.pause(_SWITCH_S, state)


def press(robot: Robot, surface: LevelPose, force_n: float, state: str) -> Steps[float | None]:
    """Down until the force has risen by `force_n`. Returns the height above the surface at which
    it did, or None if nothing was felt.

    The estimate's error changes with the direction of motion, so the tare is taken on the way down.
    """
    tare: list[float] = []
    rise_n = 0.0
    for _ in robot.within(_PATIENCE_S, "arm_stuck"):
        height_m = robot.measured_tool.z - surface.z
        if not tare or height_m > _HOVER_M / 2:
            tare = [*tare[-3:], robot.force_up_n]
        rise_n += 0.7 * (robot.force_up_n - fmean(tare) - rise_n)
        if rise_n > force_n or height_m < 0.002 - _DEEPEST_M:
            break
        near = robot.tool.z < surface.z + 0.002
        robot.point(raised(surface, -_DEEPEST_M), _PRESSING_M_S if near else _FEELING_M_S)
        yield state
    robot.stop_arm()
    return height_m if rise_n > force_n else None


def lift(robot: Robot, state: str) -> Steps[None]:
    """Straight up until the brick is clear of the one beneath, and then on toward the deck."""
    start = robot.tool
    yield from reach(robot, raised(start, 0.15), state, within_m=0.03)
    robot.point(
        LevelPose(complex(CARRIED_AT_M, start.xy.imag), max(CARRY_M, start.z + 0.15), start.yaw)
    )


def holds_brick(robot: Robot, state: str) -> Steps[bool]:
    since_ns = robot.now_ns
    robot.watch(*robot.stages, LOAD)
    yield from robot.until(
        lambda: robot.load and robot.load.captured_ns >= since_ns, state, _PATIENCE_S, "no_frames"
    )
    return robot.load is not None and robot.load.held


def lay(robot: Robot, plate: LevelPose, state: str) -> Steps[bool]:
    """Brings the held brick's plate to a pose and lets go. Returns whether it was felt to seat."""
    plate = plate._replace(yaw=half_turns_off(plate.yaw, ACROSS))
    hover = raised(plate, _HOVER_M)
    joints_for(hover)
    if _clears(plate):
        if robot.tool.angle(plate) > _SQUARE_RAD:  # A long brick's end may be over the deck.
            yield from reach(robot, plate._replace(z=robot.tool.z), state, within_m=0.04)
        yield from reach(robot, raised(plate, HEIGHT_M + _CLEAR_M), state)
    elif abs(robot.tool.xy - plate.xy) > _CLEAR_M:  # In from the front.
        front = hover @ LevelPose(complex(0, -WIDTH_M - 0.04))
        yield from reach(robot, front._replace(z=max(front.z, robot.tool.z)), state, within_m=0.01)
        yield from reach(robot, front, state)
    yield from reach(robot, hover, state, within_m=0.004)
    height_m = yield from press(robot, plate, robot.settings.place_force_n, state)
    if height_m is None:
        yield from reach(robot, hover, state)
        raise GiveUp("no_support")
    yield from release(robot, state)
    yield from reach(robot, raised(robot.tool, _CLEAR_M - 0.01), state, within_m=0.02)
    return abs(height_m) < _SEATED_M


def release(robot: Robot, state: str) -> Steps[None]:
    robot.magnet_on = False
    yield from robot.until(lambda: robot.magnet and not robot.magnet.on, state, 2.0, "magnet_stuck")
    yield from robot.pause(_SWITCH_S, state)
