"""Renders a part under random views, light, finishes and clutter, labelled from the truth."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..assets import meshes
from ..assets.part import Part
from ..assets.visual import Visual
from ..core.arrays import Pose
from ..core.labels import LabelledFrame
from ..core.pose import from_quaternion, from_rotvec, inverse, pose, transform, turn_z
from ..core.randomness import stream
from .devices.camera import renderer_for
from .randomising import log_uniform, random_material, random_solid, refinished, tinted_lighting
from .render.scene import Item, Lighting, Scene
from .settings import CameraSettings

_FRAMES_PER_LENS = 10
_PART, _OTHER, _OCCLUDER = range(3)  # Instances.


def labelled_frames(
    part: Part, mounting: Sequence[Visual], roll_deg: float, count: int, seed: int
) -> Iterator[LabelledFrame]:
    """`mounting` is what the part is fixed to, in its frame. Rolls are within `roll_deg`."""
    rng = stream(seed, f"frames.{part.name}")
    for index in range(count):
        if index % _FRAMES_PER_LENS == 0:
            camera = _random_camera(rng)
            renderer = renderer_for(camera)
        present = rng.random() > 0.07
        X_CP = _random_view(rng, camera, part.face_radius, math.radians(roll_deg))
        items = _random_clutter(rng, part.face_radius)
        if present or rng.random() < 0.3:
            items += [Item(refinished(rng, v, 1.0), 0, _PART) for v in mounting]
        if present:
            items += [Item(refinished(rng, v, 0.3), 0, _PART) for v in part.visuals]
        X_WP = pose(rotation=from_quaternion(rng.normal(size=4)))  # So the sky is on any side.
        picture = renderer.draw(
            Scene(items),
            X_WP[None],
            X_WP @ inverse(X_CP),
            _random_lighting(rng, X_WP),
            noise_seed=int(rng.integers(2**31)),
            mask=True,
        )
        assert picture.mask is not None
        points = camera.lens.project(transform(X_CP, part.keypoints))
        x, y = np.round(points).astype(int).T
        inside = (x >= 2) & (y >= 2) & (x < camera.width_px - 2) & (y < camera.height_px - 2)
        uncovered = picture.mask[y * inside, x * inside] != _OCCLUDER
        yield LabelledFrame(picture.rgb, points, present & inside & uncovered)


def _random_camera(rng: np.random.Generator) -> CameraSettings:
    return CameraSettings(
        focal_scale=rng.uniform(0.72, 1.35),
        k1=rng.uniform(-0.11, 0.15),
        blur_px=rng.uniform(0.3, 1.2),
        shot_noise=log_uniform(rng, 0.004, 0.025),
        read_noise=log_uniform(rng, 0.0002, 0.0012),
    )


def _random_view(
    rng: np.random.Generator, camera: CameraSettings, radius: float, roll: float
) -> Pose:
    """Half of the views are close and nearly square on, as at the end of a servo."""
    lens = camera.lens
    close = rng.random() < 0.5
    distance = radius * (rng.uniform(2.8, 4.3) if close else log_uniform(rng, 2.8, 12))
    reach = np.array([lens.width, lens.height]) / 2 * (0.15 if close else 0.9)
    ray = lens.rays(np.array([lens.cx, lens.cy]) + rng.uniform(-reach, reach))
    tilt = from_rotvec([*rng.normal(0, 0.06 if close else 0.2, 2), 0])
    return pose(ray * distance, tilt) @ turn_z(rng.uniform(-roll, roll))


def _random_clutter(rng: np.random.Generator, radius: float) -> list[Item]:
    """A wall, solids behind and beside the part, and at times something in front of it."""
    depth = radius * log_uniform(rng, 1.0, 15)
    wall = meshes.box((12, 12, 0.01), (0, 0, depth), (0, 0, rng.uniform(0, 360)))
    tile = depth * log_uniform(rng, 1, 10)
    backdrop = meshes.painted(
        random_material(rng), wall, tile_m=tile, casts_shadow=rng.random() < 0.3
    )
    items = [Item(backdrop, 0, _OTHER)]
    for _ in range(rng.integers(0, 7)):
        size = radius * rng.uniform(0.2, 2.5, 3)
        at = turn_z(rng.uniform(0, math.tau)) @ (
            radius * rng.uniform(3, 7),
            0,
            depth * rng.random(),
            1,
        )
        X = pose(at[:3], from_rotvec(rng.normal(0, rng.choice([0.1, 2.0]), 3)))
        items.append(Item(random_solid(rng, size, X), 0, _OTHER))
    if rng.random() < 0.35:
        size = radius * np.array([rng.uniform(0.2, 1.2), rng.uniform(0.6, 3), 0.01])
        before = (
            radius * rng.uniform(0.25, 0.9) + size[0] / 2,
            0,
            -radius * log_uniform(rng, 0.01, 0.6),
        )
        X = turn_z(rng.uniform(0, math.tau)) @ pose(before)
        items.append(Item(random_solid(rng, size, X), 0, _OCCLUDER))
    return items


def _random_lighting(rng: np.random.Generator, X_WP: Pose) -> Lighting:
    toward_light = rng.normal(size=3) - (0, 0, 0.5)  # More often in front of the part than behind.
    lighting = tinted_lighting(rng, X_WP[:3, :3] @ toward_light / np.linalg.norm(toward_light))
    return lighting.scaled(
        log_uniform(rng, 0.018, 1.8) if rng.random() < 0.5 else rng.uniform(0.2, 1.7)
    )
