"""Lets loose bodies that have come to rest drop out of the solver until something nears them."""

from collections.abc import Iterable

from .bullet import bullet
from .world import World


class Sleepers:
    """PyBullet wakes a body that a moving one comes close to, but not one that is pushed."""

    def __init__(self, world: World, names: Iterable[str]) -> None:
        self._world = world
        self._names = frozenset(names)
        for name in self._names:
            self._set(name, bullet.ACTIVATION_STATE_ENABLE_SLEEPING)
        world.after_step.append(self._wake_pushed)

    def wake(self, name: str) -> None:
        """For the next two seconds, and then for as long as it moves."""
        self._set(name, bullet.ACTIVATION_STATE_WAKE_UP)

    def rest(self) -> None:
        """Put all to sleep at once, when the world has settled."""
        for name in self._names:
            self._set(name, bullet.ACTIVATION_STATE_SLEEP)

    def _wake_pushed(self) -> None:
        for name, _ in self._world.pushes:
            if name in self._names:
                self.wake(name)

    def _set(self, name: str, state: int) -> None:
        body = self._world.handles[name].body
        bullet.changeDynamics(body, -1, activationState=state, physicsClientId=self._world.client)
