"""Seven electromagnets on a plate that floats on foam.

Pressed on a brick, the foam pushes back at each magnet, so the pad lies flush on a tilted one. It
takes hold only when all seven touch and most are on the steel. The foam then joins brick and tool
as a spring in six directions, in the pose in which they met, until the pull is too much.
"""

import math
from collections.abc import Mapping

import numpy as np

from ...assets.bricks.brick import HEIGHT_M, PLATE_M, WIDTH_M, BrickKind
from ...assets.bricks.datasheet import MAGNETS, TOOL_M
from ...assets.bricks.robot import TOOL_LINK
from ...core.arrays import Array, Pose
from ...core.compiled import compiled
from ...core.level_matrix import heading_of
from ...core.messages import Command, MagnetCommand, MagnetState
from ...core.pose import inverse, pose, pose_entries, transform
from ..bullet import bullet
from ..rig import SimDevice
from ..sleeping import Sleepers
from ..world import World
from .settings import MagnetSettings

# Estimates for the foam.
_PRESS_N_M, _PRESS_N_S_M = 3000.0, 45.0
_SHEAR_N_M, _SHEAR_N_S_M = 2500.0, 22.0
_BEND_NM_RAD = 15.0
_STEEPEST_RAD = math.radians(10)
_DEEPEST_M = 0.03
_FEWEST_ON_STEEL = 4
_SHEAR_SHARE = 0.5  # Of the holding force: the friction between magnets and plate.
_PEEL_M = 0.04  # A moment pulls the outer magnets off as a force at this radius would.
_POINTS = np.array([(x, y, 0.0) for x, y in MAGNETS])
_SURVEY_STEPS = 8  # The bricks near the pad are listed this often,
_NEAR_M = 0.1  # out to here.


class FoamMagnet(SimDevice):
    """Keeps its state when commands stop, and lets go when its power does."""

    def __init__(
        self,
        world: World,
        settings: MagnetSettings,
        bricks: Mapping[str, BrickKind],
        sleepers: Sleepers,
    ) -> None:
        super().__init__(settings)
        self.held: str | None = None
        self.pickups = 0
        self.supplied = True  # The site's own way to cut it, beside a fault's `powered`.
        self.wrench_W = np.zeros((2, 3))  # On the tool, about its centre of mass.
        self._world, self._bricks, self._sleepers = world, bricks, sleepers
        self._names = {world.handles[name].body: name for name in bricks}
        self._tool = world.handles[TOOL_LINK]
        self._face = np.array([0, 0, TOOL_M]) - self._tool.center_of_mass
        self._force_each_n = settings.holding_force_n / len(MAGNETS)
        self._on = False
        self._steps = 0
        self._near: list[str] = []
        self._on_brick = np.zeros((2, 3))
        self._seat: tuple[Array, Array, Array] = (np.zeros(3), np.eye(3), np.zeros(3))
        self._holding_n = 0.0

    @property
    def released(self) -> bool:
        """It is off because it was told to be."""
        return not self._on

    def sample(self, captured_ns: int, delivered_ns: int) -> MagnetState:
        return MagnetState(captured_ns=captured_ns, delivered_ns=delivered_ns, on=self._on)

    def accept(self, command: Command, now_ns: int) -> None:
        assert isinstance(command, MagnetCommand)
        self._on = command.on

    def actuate(self, now_ns: int) -> None:
        live = self._on and self.powered and self.supplied
        self._steps += 1
        surveying = self._steps % _SURVEY_STEPS == 0
        if self.held is not None and live and self._pull(self.held):
            if surveying:
                self._sleepers.wake(self.held)
            return
        self.held = None
        self.wrench_W[:] = 0
        if surveying:
            face = self._face_pose()[:3, 3]
            found = bullet.getOverlappingObjects(face - _NEAR_M, face + _NEAR_M, self._world.client)
            self._near = sorted(self._names[body] for body, _ in found or () if body in self._names)
        for name in self._near:
            if self._press(name, live):
                break

    def _face_pose(self) -> Pose:
        return self._world.pose_of(TOOL_LINK) @ pose((0, 0, TOOL_M))

    def _press(self, name: str, live: bool) -> bool:
        """The foam against a brick's top. Returns whether they touch."""
        X_WT, X_WK = self._face_pose(), self._world.pose_of(name)
        X_KT = inverse(X_WK) @ X_WT
        if not -_DEEPEST_M < X_KT[2, 3] - HEIGHT_M / 2 < _DEEPEST_M or X_KT[2, 2] > 0:
            return False
        points = transform(X_KT, _POINTS)
        over = (np.abs(points[:, :2]) < (self._bricks[name].length_m / 2, WIDTH_M / 2)).all(axis=1)
        depths = np.maximum(HEIGHT_M / 2 - points[:, 2], 0) * over
        if not depths.any():
            return False
        self._sleepers.wake(name)
        force = -X_WK[:3, 2] * _PRESS_N_M * depths.mean()
        at = transform(X_WK, depths @ points / depths.sum())
        tool_center = X_WT[:3, 3] - X_WT[:3, :3] @ self._face
        self._on_brick[:] = force, np.cross(at - X_WK[:3, 3], force)
        self.wrench_W[:] = -force, np.cross(tool_center - at, force)
        self._apply(name, X_WK[:3, 3].tolist(), tool_center.tolist())
        on_steel = (np.abs(points[:, :2]) < np.divide(PLATE_M, 2)).all(axis=1).sum()
        flush = depths.all() and -X_KT[2, 2] > math.cos(_STEEPEST_RAD)
        if live and flush and on_steel >= _FEWEST_ON_STEEL:
            self._take_hold(name, X_KT, int(on_steel))
        return True

    def _take_hold(self, name: str, X_KT: Pose, magnets: int) -> None:
        """The seat is the pad's pose on the brick: where it touched, and flat."""
        heading = heading_of(X_KT)
        cos, sin = math.cos(heading), math.sin(heading)
        inertia = next(body[0].inertia for body in self._world.bodies if body[0].name == name)
        critical = 2 * np.sqrt(_BEND_NM_RAD * np.array(inertia))
        self._seat = (
            np.array([*X_KT[:2, 3], HEIGHT_M / 2]),
            np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1.0]]),
            0.5 * critical,
        )
        self._holding_n = magnets * self._force_each_n
        self.held = name
        self.pickups += 1

    def _pull(self, name: str) -> bool:
        """The foam between the tool and a held brick. Returns whether the magnets hold."""
        client, body = self._world.client, self._world.handles[name].body
        tool = bullet.getLinkState(self._tool.body, self._tool.index, 1, 1, client)
        center, xyzw = bullet.getBasePositionAndOrientation(body, client)
        strain = _foam(
            np.array(pose_entries(*tool[:2]) + pose_entries(center, xyzw)).reshape(2, 4, 4),
            np.array(tool[6:8] + bullet.getBaseVelocity(body, client)),
            self._face,
            *self._seat,
            self.wrench_W,
            self._on_brick,
        )
        if strain > self._holding_n:
            return False
        self._apply(name, center, tool[0])
        return True

    def _apply(self, name: str, brick_center: list[float], tool_center: list[float]) -> None:
        client, frame = self._world.client, bullet.WORLD_FRAME
        for handle, center, wrench in (
            (self._world.handles[name], brick_center, self._on_brick),
            (self._tool, tool_center, self.wrench_W),
        ):
            force, torque = wrench.tolist()
            bullet.applyExternalForce(handle.body, handle.index, force, center, frame, client)
            bullet.applyExternalTorque(handle.body, handle.index, torque, frame, client)


@compiled
def _foam(
    poses: Array,
    twists: Array,
    face: Array,
    seat: Array,
    R_KS: Array,
    bend_damping: Array,
    on_tool: Array,
    on_brick: Array,
) -> float:
    """Fills both wrenches, and returns the holding force that they need.

    `poses` and `twists` are of the tool's centre of mass, then the brick K's. S is the seat.
    """
    R_WT, R_WK = poses[0, :3, :3].copy(), poses[1, :3, :3].copy()
    to_face, to_seat = R_WT @ face, R_WK @ seat
    stretch = poses[0, :3, 3] + to_face - poses[1, :3, 3] - to_seat
    rate = twists[0] + np.cross(twists[1], to_face) - twists[2] - np.cross(twists[3], to_seat)
    stretch_K, rate_K = stretch @ R_WK, rate @ R_WK
    force = _SHEAR_N_M * stretch_K + _SHEAR_N_S_M * rate_K
    force[2] = _PRESS_N_M * stretch_K[2] + _PRESS_N_S_M * rate_K[2]
    turn = R_WK.T @ R_WT @ R_KS.T
    bend = np.array([turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]]) / 2
    moment = _BEND_NM_RAD * bend + bend_damping * ((twists[1] - twists[3]) @ R_WK)
    on_brick[0] = R_WK @ force
    on_brick[1] = R_WK @ moment + np.cross(to_seat, on_brick[0])
    on_tool[0] = -on_brick[0]
    on_tool[1] = -(R_WK @ moment) + np.cross(to_face, on_tool[0])
    sliding = math.hypot(force[0], force[1]) / _SHEAR_SHARE
    return float(force[2] + max(sliding, math.hypot(moment[0], moment[1]) / _PEEL_M))
