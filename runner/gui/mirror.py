"""The process behind PyBullet's window: it draws collision shapes, and reports the mouse."""

import math
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection

import numpy as np

from ...assets.body import Link
from ...core.arrays import Array
from ...core.pose import inverse, to_quaternion, transform
from ...scenarios.presentation import Viewpoint
from ...sim.bullet import bullet, silenced
from ...sim.render.scene import Lighting
from ...sim.world import World
from .pacing import FRAME_S

type Point = tuple[float, ...]

_BUTTON_EVENT, _LEFT_BUTTON = 2, 0
_ORBIT_KEYS = {bullet.B3G_CONTROL, bullet.B3G_ALT}  # With these down, the mouse moves the camera.
_COLORS = ((0.25, 0.5, 0.9, 1), (0.95, 0.75, 0.2, 1), (0.35, 0.8, 0.55, 1), (0.9, 0.45, 0.4, 1))
_GROUND_COLOR = (0.55, 0.57, 0.6, 1)


@dataclass(frozen=True)
class Grab:
    link: str
    p_L: Point
    start_W: Point
    goal_W: Point
    distance_m: float  # From the eye.


def show_mirror(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run's process ends this one.
    with silenced(), suppress(EOFError, OSError, bullet.error):
        world = World(Lighting(), connection=bullet.GUI)
        pipe.send(True)
        mirror = Mirror(world, *pipe.recv())
        while True:
            pipe.send(mirror.poll())
            mirror.show(pipe.recv())
            time.sleep(FRAME_S / 2)


class Mirror:
    def __init__(self, world: World, links: Sequence[Link], poses: Array, view: Viewpoint) -> None:
        self._world, self._client = world, world.client
        self._names = [link.name for link in links]
        self._grab: Grab | None = None
        for feature in (bullet.COV_ENABLE_GUI, bullet.COV_ENABLE_MOUSE_PICKING):
            bullet.configureDebugVisualizer(feature, 0, physicsClientId=self._client)
        bullet.configureDebugVisualizer(
            bullet.COV_ENABLE_RENDERING, 0, physicsClientId=self._client
        )
        for index, (link, X_WL) in enumerate(zip(links, poses, strict=True)):
            world.add([link], X_WL, fixed=True)
            color = _COLORS[index % len(_COLORS)] if link.mass else _GROUND_COLOR
            body = world.handles[link.name].body
            bullet.changeVisualShape(body, -1, rgbaColor=color, physicsClientId=self._client)
        bullet.configureDebugVisualizer(
            bullet.COV_ENABLE_RENDERING, 1, physicsClientId=self._client
        )
        x, y, z = np.subtract(view.target, view.eye)
        yaw, pitch = math.atan2(-x, y), math.atan2(z, math.hypot(x, y))
        bullet.resetDebugVisualizerCamera(
            0.55 * math.hypot(x, y, z), *np.degrees([yaw, pitch]), view.target, self._client
        )

    def show(self, poses: Array) -> None:
        for name, X in zip(self._names, poses, strict=True):
            body = self._world.handles[name].body
            bullet.resetBasePositionAndOrientation(body, X[:3, 3], to_quaternion(X), self._client)

    def poll(self) -> tuple[Grab | None, str]:
        """What the mouse holds, and the keys struck since the last call."""
        keys = bullet.getKeyboardEvents(self._client)
        for kind, x, y, button, state in bullet.getMouseEvents(self._client):
            if kind == _BUTTON_EVENT and button == _LEFT_BUTTON:
                pressed = state & bullet.KEY_WAS_TRIGGERED and _ORBIT_KEYS.isdisjoint(keys)
                self._grab = self._pick(*self._ray(x, y)) if pressed else None
            elif self._grab is not None:
                eye, direction = self._ray(x, y)
                goal_W = _rounded(eye + direction * self._grab.distance_m)
                self._grab = replace(self._grab, goal_W=goal_W)
        struck = (key for key, state in keys.items() if state & bullet.KEY_WAS_TRIGGERED)
        return self._grab, "".join(chr(key) for key in struck if 0 <= key < 128)

    def _ray(self, x: float, y: float) -> tuple[Array, Array]:
        width, height, view, projection = bullet.getDebugVisualizerCamera(self._client)[:4]
        X_WC = np.linalg.inv(np.reshape(view, (4, 4)).T)
        ray_C = ((2 * x / width - 1) / projection[0], (1 - 2 * y / height) / projection[5], -1.0)
        return X_WC[:3, 3], X_WC[:3, :3] @ ray_C / math.hypot(*ray_C)

    def _pick(self, eye: Array, direction: Array) -> Grab | None:
        body, _, _, p_W, _ = bullet.rayTest(
            eye, eye + 100 * direction, physicsClientId=self._client
        )[0]
        for links in self._world.bodies:
            if links[0].mass and self._world.handles[name := links[0].name].body == body:
                p_L = transform(inverse(self._world.pose_of(name)), p_W)
                return Grab(name, _rounded(p_L), _rounded(p_W), _rounded(p_W), math.dist(eye, p_W))
        return None


def _rounded(point: Array) -> Point:
    return tuple(np.round(point, 4).tolist())
