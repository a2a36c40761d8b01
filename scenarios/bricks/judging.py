"""The truth about a site: which bricks lie in their places, and what has hit what."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...assets.bricks.brick import HEIGHT_M
from ...assets.bricks.pattern import Slot
from ...assets.bricks.robot import CHASSIS, TOOL_LINK
from ...core.clock import to_ns
from ...core.pose import nearest_symmetric, separation
from ...sim.bricks.site import Site
from ...sim.bullet import bullet
from ..task import COLLISION_N

_WITHIN_M, _WITHIN_RAD = 0.02, math.radians(3)
_LAID_WITHIN_M = 0.14  # Nearer than this, a brick was meant for that place and no other.
_RESTING = 0.02  # m/s and rad/s.
_BRAKING_NS = to_ns(4.0)
_UPRIGHT = 0.7  # A contact whose normal is nearer to the vertical than this carries weight.


@dataclass(frozen=True)
class Laid:
    brick: str
    error_m: float
    error_rad: float
    resting: bool

    @property
    def counts(self) -> bool:
        return self.resting and self.error_m <= _WITHIN_M and self.error_rad <= _WITHIN_RAD


def laid_bricks(site: Site, slots: Sequence[Slot]) -> dict[int, Laid]:
    """By slot, the brick of its colour that is at it. The world's frame is the wall's."""
    world, names = site.world, list(site.bricks)
    poses, colors = world.poses_of(names), np.array([kind.color for kind in site.bricks.values()])
    laid = {}
    for index, slot in enumerate(slots):
        distances = np.linalg.norm(poses[:, :3, 3] - slot.X_LB[:3, 3], axis=1)
        nearest = int(np.where(colors == slot.color, distances, np.inf).argmin())
        if distances[nearest] < _LAID_WITHIN_M and colors[nearest] == slot.color:
            name = names[nearest]
            errors = separation(nearest_symmetric(poses[nearest], slot.X_LB, 2), slot.X_LB)
            speed = np.abs(bullet.getBaseVelocity(world.handles[name].body, world.client)).max()
            laid[index] = Laid(name, *errors, bool(speed < _RESTING) and name != site.magnet.held)
    return laid


class Collisions:
    """Looks at every physics step, since an impact lasts less than a control period.

    The tool may press on a brick, and a held brick may bear on what is under it. Nothing else may
    touch the robot or the held brick.
    """

    def __init__(self, site: Site) -> None:
        self.pairs: set[frozenset[str]] = set()
        self.avoidable: set[frozenset[str]] = set()
        self.last_ns = -1
        self._let_go: tuple[str, int] = ("", 0)  # The brick last held, and when.
        self._site, self._world = site, site.world
        self._names = {(link.body, link.index): name for name, link in site.world.handles.items()}
        self._robot = site.world.handles[CHASSIS].body
        site.world.after_step.append(self._after_step)

    def _after_step(self) -> None:
        world, held = self._world, self._site.magnet.held
        points = bullet.getContactPoints(self._robot, physicsClientId=world.client)
        if held is not None:
            self._let_go = held, world.now_ns
            points += bullet.getContactPoints(
                world.handles[held].body, physicsClientId=world.client
            )
        if not points:
            return
        forces: dict[frozenset[str], float] = {}
        for point in points:
            ours, other = self._names[point[1], point[3]], self._names[point[2], point[4]]
            upward = point[7][2] > _UPRIGHT
            pressing = ours == TOOL_LINK and other in self._site.bricks and upward
            bearing = ours == held and (upward or self._is_beneath(other, held))
            if not (pressing or bearing or (ours == held and point[2] == self._robot)):
                pair = frozenset((ours, other))
                forces[pair] = forces.get(pair, 0.0) + point[9]
        for pair, force in forces.items():
            if force > COLLISION_N:
                self.pairs.add(pair)
                self.last_ns = world.now_ns
                brick, then_ns = self._let_go
                falling = held is None and brick in pair and not self._site.magnet.released
                if not (falling and world.now_ns - then_ns < _BRAKING_NS):
                    self.avoidable.add(pair)

    def _is_beneath(self, other: str, held: str) -> bool:
        """An end that lands just on the edge of a brick below gets a level normal."""
        held_z, other_z = (self._world.place_of(name)[0][2] for name in (held, other))
        return other in self._site.bricks and held_z - other_z > HEIGHT_M - 0.002
