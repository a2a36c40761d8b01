"""An operator's hands on the world: a spring on a link, and mounts moved at a limited speed."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Array
from ..core.constants import GRAVITY
from ..core.pose import from_rotvec, pose, to_rotvec, transform
from .world import World

_RAMP_S = 0.1  # A mount takes this long to reach its top speed.
_CLOSING_RATE = 5.0  # Per second. Half of 1 / _RAMP_S, so braking never overshoots.
_ARRIVED = 1e-7  # In metres, and in radians.
_SPRING_RAD_S = 10.0  # The spring is scaled by the link's mass, so that it suits any robot.
_STRONGEST_PULL = 5 * GRAVITY


@dataclass
class _Move:
    """What is left of it."""

    shift: Array = field(default_factory=lambda: np.zeros(3))
    turn: Array = field(default_factory=lambda: np.eye(3))
    twist: Array = field(default_factory=lambda: np.zeros(6))
    top_speeds: tuple[float, float] = (0.0, 0.0)


@dataclass
class _Pull:
    link: str
    p_L: Array
    goal_W: Array
    until_ns: int
    mass: float
    last_p_W: Array


class Handling:
    def __init__(self, world: World) -> None:
        self._world = world
        self._moves: dict[str, _Move] = {}
        self._pull: _Pull | None = None
        world.before_step.append(self._act)

    def move(self, body: str, shift: Array, rotvec: Array, top_speeds: tuple[float, float]) -> None:
        """Add to where an anchored body's mount is heading. Speeds are in m/s and rad/s."""
        move = self._moves.setdefault(body, _Move())
        move.shift, move.turn = move.shift + shift, from_rotvec(rotvec) @ move.turn
        move.top_speeds = top_speeds

    def destination(self, body: str) -> Array:
        """Where the body's mount will come to rest."""
        X_WB, move = self._world.mounts[body], self._moves.get(body, _Move())
        return pose(X_WB[:3, 3] + move.shift, move.turn @ X_WB[:3, :3])

    def pull(self, link: str, p_L: Array, goal_W: Array, until_ns: int) -> None:
        mass = next(each.mass for body in self._world.bodies for each in body if each.name == link)
        p_W = transform(self._world.pose_of(link), p_L)
        held = self._pull
        if held is not None and held.link == link and np.array_equal(held.p_L, p_L):
            p_W = held.last_p_W
        self._pull = _Pull(link, p_L, goal_W, until_ns, mass, p_W)

    def _act(self) -> None:
        if self._pull is not None and self._world.now_ns < self._pull.until_ns:
            self._stretch(self._pull)
        else:
            self._pull = None
        self._moves = {body: move for body, move in self._moves.items() if self._carry(body, move)}

    def _stretch(self, pull: _Pull) -> None:
        p_W = transform(self._world.pose_of(pull.link), pull.p_L)
        velocity, pull.last_p_W = (p_W - pull.last_p_W) / self._world.step_s, p_W
        acceleration = _SPRING_RAD_S * (_SPRING_RAD_S * (pull.goal_W - p_W) - velocity)
        self._world.push(pull.link, pull.mass * _capped(acceleration, _STRONGEST_PULL), p_W)

    def _carry(self, body: str, move: _Move) -> bool:
        """One step of the way. Returns whether there is further to go."""
        world, left = self._world, np.concatenate((move.shift, to_rotvec(move.turn)))
        for part, speed in zip((slice(0, 3), slice(3, 6)), move.top_speeds, strict=True):
            change = _capped(_CLOSING_RATE * left[part], speed) - move.twist[part]
            move.twist[part] += _capped(change, speed * world.step_s / _RAMP_S)
        step = move.twist * world.step_s
        X_WB, turn = world.mounts[body], from_rotvec(step[3:])
        world.anchor(body, pose(X_WB[:3, 3] + step[:3], turn @ X_WB[:3, :3]))
        move.shift, move.turn = move.shift - step[:3], move.turn @ turn.T
        return bool(np.abs(left).max() + np.abs(step).max() > _ARRIVED)


def _capped(vector: Array, length: float) -> Array:
    return vector / max(1.0, math.hypot(*vector) / length)
