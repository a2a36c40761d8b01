"""What goes on at a site while the robot works: a passer-by, a dragged pile, a cut in supply."""

import math
from collections.abc import Sequence

import numpy as np

from ...assets.bricks.robot import CHASSIS
from ...assets.bricks.surroundings import walker
from ...core.arrays import Array
from ...core.clock import Ticker, to_ns
from ...core.pose import pose, turn_z
from ..handling import Handling
from ..sleeping import Sleepers
from ..world import World
from .layout import Layout
from .magnet import FoamMagnet
from .settings import Drop, PileShift

_RATE_HZ = 25
_PACE_M = 2.0  # To either side of the way.
_SHY_M = 1.5  # The walker comes no nearer to the robot than this.
_AWAY_M = 2.0  # A pile is dragged once the robot is this far from every stack.
_DRAG_M_S = 0.15
_CUT_NS = to_ns(0.3)


def _robot_at(world: World) -> Array:
    return np.array(world.place_of(CHASSIS)[0][:2])


class Walker:
    """Paces across the middle of the way to the piles. Does not get out of the robot's way."""

    def __init__(self, world: World, layout: Layout, speed_m_s: float) -> None:
        self._world = world
        self._ticker = Ticker(_RATE_HZ)
        self._middle = layout.gap.mean(axis=0)
        x, y = layout.gap[1] - layout.gap[0]
        self._heading = math.atan2(x, -y)
        self._across = np.array([math.cos(self._heading), math.sin(self._heading)])
        self._stride_m = speed_m_s / _RATE_HZ
        self._offset_m = max(
            (-_PACE_M, _PACE_M), key=lambda end: math.dist(self._spot(end), _robot_at(world))
        )
        world.add([walker().link("walker")], self._pose())
        for other in world.handles:
            if other == "floor" or other.startswith("obstacle"):  # People step round those.
                world.set_colliding("walker", other, False)
        world.anchor("walker", self._pose())
        world.after_step.append(self._walk)

    def _spot(self, offset_m: float) -> Array:
        spot: Array = self._middle + offset_m * self._across
        return spot

    def _pose(self) -> Array:
        return pose((*self._spot(self._offset_m), 0)) @ turn_z(self._heading)

    def _walk(self) -> None:
        if not self._ticker.fires(self._world.now_ns):
            return
        robot, ahead = _robot_at(self._world), self._offset_m + self._stride_m
        now, then = (math.dist(self._spot(offset), robot) for offset in (self._offset_m, ahead))
        if abs(ahead) > _PACE_M or then < min(now, _SHY_M):
            self._stride_m = -self._stride_m
        else:
            self._offset_m = ahead
            self._world.anchor("walker", self._pose())


class PileDrag:
    """The boards slide, and friction takes the stacks with them."""

    def __init__(
        self,
        world: World,
        layout: Layout,
        settings: PileShift,
        boards: Sequence[str],
        magnet: FoamMagnet,
        sleepers: Sleepers,
    ) -> None:
        self._world, self._boards, self._magnet, self._sleepers = world, boards, magnet, sleepers
        self._after = settings.after_bricks
        self._shift = layout.X_WR[:3, :2] @ settings.by_m
        self._ticker = Ticker(_RATE_HZ)
        self._handling = Handling(world)
        self._until_ns: int | None = None
        world.after_step.append(self._drag)

    def _drag(self) -> None:
        world = self._world
        if self._magnet.pickups < self._after or not self._ticker.fires(world.now_ns):
            return
        if self._until_ns is None:
            robot = _robot_at(world)
            if min(math.dist(world.mounts[b][:2, 3], robot) for b in self._boards) < _AWAY_M:
                return
            self._until_ns = world.now_ns + to_ns(math.hypot(*self._shift) / _DRAG_M_S + 1)
            for board in self._boards:
                self._handling.move(board, self._shift, np.zeros(3), (_DRAG_M_S, 1.0))
        if world.now_ns < self._until_ns:
            for board in self._boards:
                self._sleepers.wake(board)


class SupplyCut:
    def __init__(self, world: World, settings: Drop, magnet: FoamMagnet) -> None:
        self._world, self._settings, self._magnet = world, settings, magnet
        self._picked_at: Array | None = None
        self._until_ns: int | None = None
        world.after_step.append(self._watch)

    def _watch(self) -> None:
        if self._until_ns is not None:
            self._magnet.supplied = self._world.now_ns >= self._until_ns
        elif self._magnet.pickups >= self._settings.brick and self._magnet.held:
            robot = _robot_at(self._world)
            self._picked_at = robot if self._picked_at is None else self._picked_at
            if math.dist(robot, self._picked_at) >= self._settings.after_m:
                self._until_ns = self._world.now_ns + _CUT_NS
