"""How `best` lays a brick once it stands at the wall: register, lay, check, and put right."""

import math

from ...assets.bricks.brick import KINDS
from ...core.level_pose import LevelPose
from ..mission import GiveUp, Steps
from . import handling
from .driving import shuffle, steer
from .registration import register, register_mat
from .robot import LOAD, MAT, SLAM, Robot
from .views import SeenPlate, edges_on_floor, half_turns_off
from .wall import GLANCES_M, Reference, Wall, arm_absorbs

_REFERENCE_WITHIN_M = 1.6
_RELAYS = 2


class Layer:
    def __init__(self, robot: Robot, wall: Wall) -> None:
        self._robot, self._wall = robot, wall
        self._moved: set[int] = set()  # Laid bricks that were later seen out of place.

    def drive_in(self, slot: int, side: float, state: str) -> Steps[None]:
        """On odometry, with the mat as soon as it shows: the map may be well out."""
        robot, wall = self._robot, self._wall
        reference = wall.references(slot)[0]
        station, X_OL = wall.station(slot, reference, side), robot.X_MO.inverse() @ wall.X_ML
        robot.watch(SLAM, LOAD, MAT)
        self._take_aim(slot, station.inverse(), reference)
        for _ in robot.within(60.0, "base_stuck"):
            for seen in robot.edges:
                X_OB = robot.odometry.at(seen.captured_ns)
                edges = edges_on_floor(seen, robot.camera_at(seen.captured_ns))
                if (X_BL := register_mat(edges, wall, X_OB.inverse() @ X_OL)) is not None:
                    X_OL = X_OB @ X_BL
            if steer(robot, X_OL @ station):
                break
            yield state
        wall.X_ML = robot.X_MO @ X_OL

    def _take_aim(
        self, slot: int, X_BL: LevelPose, reference: Reference, glance_m: float = 0.0
    ) -> None:
        target = X_BL @ LevelPose(complex(glance_m)) @ self._wall.aim(slot, reference)
        self._robot.point(handling.viewpoint_holding(target, self._wall.plate(slot)))

    def place(self, slot: int) -> Steps[None]:
        robot, wall = self._robot, self._wall
        X_BL = yield from self._locate(slot, "place")
        if robot.empty_frames >= 2:
            yield from handling.release(robot, "place")
            raise GiveUp("brick_dropped")
        robot.watch()
        if (yield from handling.lay(robot, X_BL @ wall.plate(slot), "place")):
            wall.laid[slot] = wall.plate(slot)  # The feel of it stands if its plate does not show.
        try:
            yield from self._check(slot, X_BL)
            yield from self._straighten()
        except GiveUp as setback:
            if setback.reason in handling.DEVICE_FAULTS:
                raise
            if robot.magnet_on:  # With a brick out of the wall, there is no safe way on.
                raise GiveUp("relay_failed") from None
        if slot not in wall.laid:
            raise GiveUp("brick_not_laid")

    def _straighten(self) -> Steps[None]:
        wall = self._wall
        while self._moved:
            moved = self._moved.pop()
            if not wall.covered(moved, KINDS[wall.slots[moved].color].length_m):
                yield from self._check(moved, (yield from self._locate(moved, "relay")))
                self._moved.discard(moved)

    def _locate(self, slot: int, state: str) -> Steps[LevelPose]:
        """Ends at the slot's station, and returns the wall's frame in the base's."""
        robot, wall = self._robot, self._wall
        load = [LOAD] if robot.magnet_on else []
        X_OL = robot.X_MO.inverse() @ wall.X_ML
        for glance_m in GLANCES_M * 2:
            near = [
                each
                for each in wall.references(slot)
                if abs(each.point.xy - wall.plate(slot).xy) < _REFERENCE_WITHIN_M
            ]
            sound = [each for each in near if each.slot not in self._moved]
            reference = (sound or wall.references(slot))[0]
            side = (X_OL.inverse() @ robot.X_OB).xy.imag
            station = X_OL @ wall.station(slot, reference, side)
            if not arm_absorbs(robot.X_OB, station):
                robot.watch(SLAM, *load)
                self._take_aim(slot, station.inverse() @ X_OL, reference)
                yield from shuffle(robot, station, state)
            robot.watch(*load)
            self._take_aim(slot, station.inverse() @ X_OL, reference, glance_m)
            look = yield from handling.steady_look(robot, state)
            found = register(look, wall, robot.X_OB.inverse() @ X_OL)
            self._moved |= found.askew - {slot}
            if found.has_line:
                X_OL = robot.X_OB @ found.X_BL
                wall.X_ML = robot.X_MO @ X_OL
            if not sound and reference.slot in found.askew:  # There is nothing better to go by.
                wall.laid[reference.slot] = found.X_BL.inverse() @ found.plates[reference.slot].pose
            if found.has_length and arm_absorbs(
                robot.X_OB, X_OL @ wall.station(slot, reference, side)
            ):
                return found.X_BL
        raise GiveUp("wall_not_found")

    def _check(self, slot: int, X_BL: LevelPose) -> Steps[None]:
        """Measures a laid brick, and lays it again while it is off."""
        robot, wall, limits = self._robot, self._wall, self._robot.settings.best
        wanted = X_BL @ wall.plate(slot)
        others = [X_BL @ plate for other, plate in wall.laid.items() if other != slot]

        def is_new(seen: SeenPlate) -> bool:
            """Not a neighbour's plate, even if that has been knocked."""
            near_m = seen.pose.distance(wanted)
            return all(seen.pose.distance(other) > min(near_m, 0.1) for other in others)

        for relays_left in range(_RELAYS, -1, -1):
            plate = yield from handling.find_plate(robot, is_new, wanted, "check")
            if plate is None:
                return
            lies = X_BL.inverse() @ plate.pose
            lies = wall.laid[slot] = lies._replace(z=wanted.z, yaw=half_turns_off(lies.yaw))
            off_mm = 1e3 * abs(plate.pose.xy - wanted.xy)
            level = abs(plate.pose.z - wanted.z) < 0.03
            square = abs(math.degrees(lies.yaw)) < limits.relay_above_deg
            if not relays_left or (off_mm < limits.relay_above_mm and level and square):
                break
            yield from handling.grasp(robot, plate.pose, "relay")
            yield from handling.reach(robot, handling.raised(robot.tool, 0.045), "relay")
            yield from handling.lay(robot, wanted, "relay")
