"""The same scenes drawn by PyBullet's TinyRenderer: slow, but an independent check.

Its geometry agrees with ours. Its light only resembles ours: it shades 8-bit gamma-encoded
colours, has one ambient level, no highlights or mip maps, and faint, coarse shadows.
"""

import tempfile
import weakref
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pybullet as bullet

from ...core.arrays import Array, Pose
from ...core.images import LINEAR_FROM_SRGB
from ...core.lens import Lens
from ...core.pose import inverse, pose, to_quaternion
from .compiling import Buffer
from .lanes import LANES
from .renderer import Picture
from .scene import NORMAL, UV, Lighting, Scene
from .sensor import Sensor, develop
from .visibility import NEAR_M

_FAR_M = 1000.0
_GAMMA = 2.2
_MESH_TRIANGLES = 2700  # PyBullet takes at most 8,192 vertices a mesh on macOS.
_TO_OPENGL = np.diag((1.0, -1.0, -1.0, 1.0))
# Rotations into the sides of a cube, the front first. Each looks along its last row.
_CUBE = np.array(
    [np.roll(np.diag((1.0, s, s)), -turn, axis=1) for s in (1, -1) for turn in range(3)]
)


class BulletScene:
    """A scene's meshes in a PyBullet client of their own."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._client = bullet.connect(bullet.DIRECT)
        weakref.finalize(self, bullet.disconnect, self._client)
        self._nodes: list[int] = []  # By body.
        instances = []
        textures: dict[int, int] = {}
        for item, chunk in zip(scene.items, scene.first_chunks, strict=False):
            material = item.visual.material
            if material.texture is not None and id(material.texture) not in textures:
                textures[id(material.texture)] = self._load_texture(material.texture)
            triangles = scene.surfaces.vertices[chunk * LANES :][: len(item.visual.faces)]
            color = (*np.interp(material.color, LINEAR_FROM_SRGB, np.linspace(0, 1, 256)), 1.0)
            for start in range(0, len(triangles), _MESH_TRIANGLES):
                mesh = triangles[start : start + _MESH_TRIANGLES].reshape(-1, 8)
                self._add_mesh(mesh, color, textures.get(id(material.texture), -1))
                self._nodes.append(item.node)
                instances.append(item.instance)
        self.instances = np.array([*instances, -1], np.int32)  # By body; body -1 is nothing.

    def _load_texture(self, image: Buffer) -> int:
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "texture.png"))
            cv2.imwrite(path, image[..., ::-1])
            return int(bullet.loadTexture(path, physicsClientId=self._client))

    def _add_mesh(self, mesh: Buffer, color: tuple[float, ...], texture: int) -> None:
        shape = bullet.createVisualShape(
            bullet.GEOM_MESH,
            vertices=mesh[:, :NORMAL].tolist(),
            normals=mesh[:, NORMAL:UV].tolist(),
            uvs=(mesh[:, UV:] * (1, -1)).tolist(),  # Its v runs upwards.
            indices=list(range(len(mesh))),
            rgbaColor=color,
            physicsClientId=self._client,
        )
        body = bullet.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=self._client)
        if texture >= 0:
            bullet.changeVisualShape(
                body, -1, textureUniqueId=texture, physicsClientId=self._client
            )

    def place(self, node_poses: Array) -> None:
        for body, X in enumerate(node_poses[self._nodes]):
            bullet.resetBasePositionAndOrientation(body, X[:3, 3], to_quaternion(X), self._client)

    def capture(
        self, pinhole: Lens, X_CW: Pose, lighting: Lighting, shadows: bool
    ) -> tuple[Buffer, Buffer, Buffer]:
        """RGBA in which 255 stands for `_brightest`, the depth buffer, and each pixel's body."""
        w, h, near, far = pinhole.width, pinhole.height, NEAR_M, _FAR_M
        # TinyRenderer samples at whole viewport coordinates, counted from the bottom left.
        projection = np.array(
            [
                [2 * pinhole.fx / w, 0, 1 - 2 * pinhole.cx / w, 0],
                [0, 2 * pinhole.fy / h, 2 * (pinhole.cy + 1) / h - 1, 0],
                [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)],
                [0, 0, -1, 0],
            ]
        )
        peak = max(float(_brightest(lighting).mean()), 1e-12)
        ambient = max(1 - float(np.mean(lighting.sun)) / peak, 0.0) ** (1 / _GAMMA)
        _, _, rgba, depth, bodies = bullet.getCameraImage(
            w,
            h,
            (_TO_OPENGL @ X_CW).T.ravel(),
            projection.T.ravel(),
            lightDirection=lighting.to_sun,
            lightDistance=5.0,
            lightAmbientCoeff=ambient,
            lightDiffuseCoeff=1 - ambient,
            lightSpecularCoeff=0.0,
            shadow=shadows,
            renderer=bullet.ER_TINY_RENDERER,
            physicsClientId=self._client,
        )
        # A PyBullet built without NumPy returns flat tuples.
        return (
            np.asarray(rgba, np.uint8).reshape(h, w, 4),
            np.asarray(depth, np.float32).reshape(h, w),
            np.asarray(bodies, np.int32).reshape(h, w),
        )


def _brightest(lighting: Lighting) -> Array:
    light: Array = np.add(lighting.ambient, lighting.ground) / 2 + lighting.sun
    return light


class _View(NamedTuple):
    """A pinhole picture from which some of a lens's pixels are resampled."""

    pinhole: Lens
    X_VC: Pose
    pixels: Buffer  # Which of the lens's pixels.
    sources: Buffer  # (height, width, 2): where they are in this view.
    depth_gain: Buffer  # From z in this view to z in the camera.


def _views(lens: Lens, scale: int) -> list[_View]:
    rays = lens.rays(np.stack(np.meshgrid(range(lens.width), range(lens.height)), axis=-1))
    sides = np.argmax(rays @ _CUBE[:, 2].T, axis=-1) * (lens.model == "fisheye")
    fx, fy = lens.fx * scale, lens.fy * scale
    views = []
    for side in np.unique(sides):
        pixels = sides == side
        rays_V = rays[pixels] @ _CUBE[side].T
        points = rays_V[:, :2] / rays_V[:, 2:] * (fx, fy)
        centre = scale - 1 - points.min(axis=0)
        width, height = np.ceil((points + centre).max(axis=0) - 1e-6).astype(int) + scale
        sources = np.zeros((lens.height, lens.width, 2), np.float32)
        sources[pixels] = points + centre
        pinhole = Lens(width=width, height=height, fx=fx, fy=fy, cx=centre[0], cy=centre[1])
        gain = rays[pixels, 2] / rays_V[:, 2]
        views.append(_View(pinhole, pose(rotation=_CUBE[side]), pixels, sources, gain))
    return views


class TinyRenderer:
    """Stands in for `Renderer`, in one thread. Anti-aliasing draws at twice the size."""

    def __init__(self, lens: Lens, sensor: Sensor, *, shadows: bool, antialias: bool) -> None:
        self.lens, self.sensor, self.shadows = lens, sensor, shadows
        self._taps = np.array((0.25, 0.5, 0.25) if antialias else (1.0,))
        self._views = _views(lens, 2 if antialias else 1)
        self._loaded: BulletScene | None = None

    def draw(
        self,
        scene: Scene,
        node_poses: Array,
        X_WC: Pose,
        lighting: Lighting,
        *,
        noise_seed: int = 0,
        depth: bool = False,
        mask: bool = False,
    ) -> Picture:
        if self._loaded is None or self._loaded.scene is not scene:
            self._loaded = BulletScene(scene)
        # TinyRenderer aims its shadow map at the origin, so the origin goes to the camera.
        X_OW = pose(-X_WC[:3, 3])
        self._loaded.place(X_OW @ np.reshape(node_poses, (-1, 4, 4)))
        height, width = self.lens.height, self.lens.width
        radiance = np.empty((height, width, 3), np.float32)
        depths = np.empty((height, width), np.float32)
        instances = np.empty((height, width), np.int32)
        for pinhole, X_VC, pixels, sources, depth_gain in self._views:
            X_VO = X_VC @ inverse(X_OW @ X_WC)
            rgba, buffer, bodies = self._loaded.capture(pinhole, X_VO, lighting, self.shadows)
            light = (LINEAR_FROM_SRGB[rgba[..., :3]] * _brightest(lighting)).astype(np.float32)
            light[bodies < 0] = lighting.sky
            smooth = cv2.sepFilter2D(light, -1, self._taps, self._taps)
            x, y = sources[..., 0], sources[..., 1]
            seen = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            np.copyto(radiance, seen, where=pixels[..., None])

            column, row = np.rint(sources[pixels]).astype(int).T
            z = _FAR_M * NEAR_M / (_FAR_M - (_FAR_M - NEAR_M) * buffer[row, column].astype(float))
            depths[pixels] = np.where(bodies[row, column] < 0, 0.0, z * depth_gain)
            instances[pixels] = self._loaded.instances[bodies[row, column]]
        rgb = develop(self.sensor, radiance, noise_seed)
        return Picture(rgb, depths if depth else None, instances if mask else None)
