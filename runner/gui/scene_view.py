"""The twin in the page's 3D view: its meshes, camera frusta, trails and a ghost."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import viser

from ...core.arrays import Array, Pose
from ...core.pose import to_quaternion
from ...scenarios.presentation import Presentation
from ...sim.devices.camera import SimCamera
from ...sim.rig import SimRig
from .glb import to_glb
from .history import Track

ROOT = "/twin"
_BACKDROP = (22, 28, 38)
_FOG = (2, 3, 5)  # The same colour: viser takes this one as linear.
_TRAIL_COLORS = ((255, 193, 69), (76, 209, 135), (199, 155, 255), (255, 122, 112))
_TRAIL_S, _TRAIL_POINTS = 60.0, 400
_FOLLOW_SHARE = 0.45  # Of the overview's distance.
_STILL = 2e-5  # A smaller change of pose is not worth sending.


def wxyz(X: Pose) -> Array:
    return to_quaternion(X)[[3, 0, 1, 2]]


class Figure:
    """Some of a twin's nodes, which are posed all at once."""

    def __init__(
        self, scene: viser.SceneApi, path: str, twin: SimRig, names: Collection[str], ghost: bool
    ) -> None:
        visuals = defaultdict(list)
        for item in twin.world.scene.items:
            if twin.world.node_names[item.node] in names:
                visuals[item.node].append(item.visual)
        packed: dict[tuple[int, ...], bytes] = {}  # Copies, such as a hose's pieces, pack once.
        self.handles: dict[int, viser.GlbHandle] = {}
        for node, own in visuals.items():
            if (key := tuple(map(id, own))) not in packed:
                packed[key] = to_glb(own, ghost=ghost)
            self.handles[node] = scene.add_glb(
                f"{path}/{node}", packed[key], cast_shadow=not ghost, receive_shadow=not ghost
            )
        self._shown = np.zeros((len(twin.world.node_names), 4, 4))

    def place(self, poses: Array) -> None:
        """`poses` are those of all the twin's nodes."""
        moved = np.abs(poses[: len(self._shown)] - self._shown).max(axis=(1, 2)) > _STILL
        for node in np.flatnonzero(moved).tolist():
            self._shown[node] = X = poses[node]
            if handle := self.handles.get(node):
                handle.position, handle.wxyz = X[:3, 3], wxyz(X)


class SceneView:
    def __init__(self, server: viser.ViserServer, presentation: Presentation) -> None:
        self._server, self._scene, self._presentation = server, server.scene, presentation
        self._root = self._scene.add_frame(ROOT, show_axes=False)
        self._following: str | None = None
        self._target = np.array(presentation.overview.target)
        self._light()
        self._aim(server.initial_camera)
        server.initial_camera.near = 0.05  # Leaves depth precision for paint on the ground.
        server.initial_camera.fov = math.radians(presentation.overview.field_deg * 1.25)

    def load(self, twin: SimRig, only: Collection[str] | None = None) -> None:
        """Show this twin in place of the last. With `only`, those nodes on a bare grid."""
        self._root.remove()
        self._root = self._scene.add_frame(ROOT, show_axes=False)
        self._names = list(twin.world.node_names)
        drawn = self._names if only is None else only
        self._figure = Figure(self._scene, f"{ROOT}/nodes", twin, drawn, ghost=False)
        self._trails: dict[str, viser.LineSegmentsHandle] = {}
        if only is not None:
            shown = [name in only for name in self._names]
            if any(shown):
                self._target[:2] = twin.world.node_poses()[shown, :2, 3].mean(axis=0)
                self._aim(self._server.initial_camera)
            lines: dict[str, Any] = {"cell_color": (44, 51, 63), "section_color": (70, 82, 102)}
            self._scene.add_grid(f"{ROOT}/floor", 40, 40, fade_distance=14, **lines)
        for name, camera in twin.devices.items():
            if isinstance(camera, SimCamera) and camera.link in drawn:
                self._add_frustum(name, camera)
        self.place(twin.world.node_poses())

    def add_ghost(self, twin: SimRig, names: Collection[str]) -> Figure:
        return Figure(self._scene, f"{ROOT}/ghost", twin, names, ghost=True)

    def place(self, poses: Array, *, visible: bool = True) -> None:
        self._figure.place(poses)
        self._root.visible = visible
        # The world moves under the camera, which so stays the user's to orbit.
        followed = self._following in self._names
        node = self._names.index(self._following) if self._following and followed else None
        self._root.position = np.zeros(3) if node is None else -poses[node, :3, 3]

    def follow(self, body: str | None) -> None:
        self._following = body
        self._aim(self._server.initial_camera)
        for client in self._server.get_clients().values():
            self._aim(client.camera)

    def draw_trails(self, paths: Mapping[str, Track], now_s: float) -> None:
        for index, (name, path) in enumerate(paths.items()):
            points = path.between(now_s - _TRAIL_S, now_s)[1]
            points = points[:: -(1 + len(points) // _TRAIL_POINTS)]
            segments = np.stack((points[:-1], points[1:]), axis=1).astype(np.float32)
            visible = len(points) > 1 and np.ptp(points, axis=0).max() > 0.01
            if name in self._trails:
                self._trails[name].visible = bool(visible)
                if visible:
                    self._trails[name].points = segments
            elif visible:
                color = _TRAIL_COLORS[index % len(_TRAIL_COLORS)]
                self._trails[name] = self._scene.add_line_segments(
                    f"{ROOT}/trails/{index}", segments, color, thickness=2, thickness_units="screen"
                )

    def _aim(self, camera: Any) -> None:
        view = self._presentation.overview
        offset = np.subtract(view.eye, view.target)
        eye, target = self._target + offset, self._target.copy()
        if self._following is not None:
            eye, target = offset * _FOLLOW_SHARE, np.zeros(3)
        camera.position = eye
        camera.look_at = target

    def _add_frustum(self, name: str, camera: SimCamera) -> None:
        lens = camera.lens
        self._scene.add_camera_frustum(
            f"{ROOT}/nodes/{self._names.index(camera.link)}/{name}",
            fov=2 * math.atan(lens.height / 2 / lens.fy),
            aspect=lens.width / lens.height,
            scale=0.09,
            thickness=1.5,
            thickness_units="screen",
            color=(0, 200, 255),
            position=camera.X_LC[:3, 3],
            wxyz=wxyz(camera.X_LC),
            cast_shadow=False,
        )

    def _light(self) -> None:
        """A studio light from the viewer's side. The cameras' pictures have the scenario's."""
        scene, view = self._scene, self._presentation.overview
        x, y, _ = offset = np.subtract(view.eye, view.target)
        distance = float(np.linalg.norm(offset))
        scene.configure_default_lights(False)
        scene.configure_environment_map("city", environment_intensity=0.45)
        key = (x - 0.9 * y, y + 0.9 * x, 1.1 * distance)
        scene.add_light_directional(
            "/key", color=(255, 244, 228), intensity=2.6, cast_shadow=True, position=key
        )
        scene.add_light_hemisphere("/fill", sky_color=(120, 145, 200), intensity=0.6)
        scene.set_background_image(np.full((2, 2, 3), _BACKDROP, np.uint8), "png")
        scene.configure_fog(1.1 * distance, 4.0 * distance, color=_FOG)
