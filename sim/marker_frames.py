"""Renders markers and look-alikes from the air, with boxes from the truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..assets import meshes
from ..assets.marker import Marker, RandomLooks
from ..assets.visual import Visual
from ..core.arrays import Array, Pose
from ..core.labels import BoxedFrame
from ..core.lens import Lens
from ..core.pose import from_rotvec, inverse, placed, pose, transform, turn_z
from ..core.randomness import stream
from .devices.camera import renderer_for
from .randomising import log_uniform, random_material, random_solid, refinished, tinted_lighting
from .render.scene import Item, Scene
from .settings import CameraSettings

SEEN_SHARE = 0.4  # A marker must be found if its centre is in the image and this much shows.

_FRAMES_PER_SCENE = 8
_PLACES, _SOLIDS = 12, 3
# The nodes after the places on the ground. An item's instance is its node.
_GROUND, _CARRIED, _FIRST_SOLID = range(_PLACES, _PLACES + 3)
_AWAY = pose((0, 0, -1000))
_ACROSS = np.linspace(-1, 1, 9) / math.sqrt(2)
_GRID = np.stack(np.meshgrid(_ACROSS, _ACROSS, 0), axis=-1).reshape(-1, 3)
_CIRCLE = np.pad(meshes.arc(1, 0, math.tau, 65), ((0, 0), (0, 1)))


def training_ground(rng: np.random.Generator) -> Sequence[Visual]:
    slab = meshes.box((200, 200, 0.01), (0, 0, -0.005))
    tile_m = log_uniform(rng, 0.5, 10)
    return [meshes.painted(random_material(rng), slab, tile_m=tile_m, casts_shadow=False)]


@dataclass(frozen=True, kw_only=True)
class AerialViews:
    """How a downward camera may see the ground. Pairs are ranges."""

    width_px: int
    height_px: int
    focal_px: tuple[float, float]
    height_m: tuple[float, float]
    slant: bool = False  # The height is measured along the line of sight.
    tilt_deg: float  # The most.
    least_px: tuple[float, float] = (0.0, 0.0)  # A box with shorter sides need not be found.
    carried: RandomLooks | None = None  # What hangs in view, in the frame of its pivot.
    pivot_m: tuple[float, float] = (0.0, 0.0)  # How far that pivot is beside the camera.
    ground: RandomLooks = training_ground


def marker_frames(
    marker: Marker, views: AerialViews, count: int, seed: int
) -> Iterator[BoxedFrame]:
    """A box is as large as the image of the sign's circle, and centred on that of its centre.

    Under perspective that is not quite the tightest box, whose middle can be pixels off.
    """
    rng = stream(seed, f"frames.{marker.name}")
    for index in range(count):
        if index % _FRAMES_PER_SCENE == 0:
            renderer = renderer_for(_random_camera(rng, views))
            genuine = rng.random(_PLACES) < 0.5
            scene = _random_scene(rng, marker, views, genuine)
        X_WC = _random_view(rng, views)
        to_sun = np.array([*rng.normal(0, 0.8, 2), 1.0])
        nodes = _random_layout(rng, marker, views, renderer.lens, X_WC, to_sun)
        lighting = tinted_lighting(rng, to_sun).scaled(log_uniform(rng, 0.12, 1.8))
        noise_seed = int(rng.integers(2**31))
        picture = renderer.draw(scene, nodes, X_WC, lighting, noise_seed=noise_seed, mask=True)
        assert picture.mask is not None
        X_CM = {int(node): inverse(X_WC) @ nodes[node] for node in np.flatnonzero(genuine)}
        yield BoxedFrame(picture.rgb, *_labels(marker, views, renderer.lens, X_CM, picture.mask))


def _labels(
    marker: Marker, views: AerialViews, lens: Lens, X_CM: dict[int, Pose], mask: NDArray[np.int32]
) -> tuple[Array, NDArray[np.bool_]]:
    boxes, seen = [], []
    for node, X in X_CM.items():
        points = lens.project(transform(X, marker.sign_radius_m * _GRID))
        circle = lens.project(transform(X, marker.sign_radius_m * _CIRCLE))
        if not np.isfinite(circle).all():
            continue
        within = (points > -0.5) & (points < (lens.width - 0.5, lens.height - 0.5))
        inside = np.asarray(within.all(axis=1))
        x, y = np.round(points[inside]).astype(int).T
        showing, middle = np.count_nonzero(mask[y, x] == node), len(points) // 2
        if showing:
            half = np.ptp(circle, axis=0) / 2
            boxes.append([*points[middle] - half, *points[middle] + half])
            large = (np.sort(2 * half) >= views.least_px).all()
            seen.append(large and inside[middle] and showing >= SEEN_SHARE * len(points))
    return np.reshape(boxes, (-1, 4)), np.array(seen, bool)


def _random_camera(rng: np.random.Generator, views: AerialViews) -> CameraSettings:
    return CameraSettings(
        width_px=views.width_px,
        height_px=views.height_px,
        focal_scale=rng.uniform(*views.focal_px) / max(views.width_px, views.height_px),
        k1=rng.uniform(-0.11, 0.12),
        blur_px=rng.uniform(0.2, 1.2),
        shot_noise=log_uniform(rng, 0.004, 0.025),
        read_noise=log_uniform(rng, 0.0002, 0.0012),
        shadows=bool(rng.random() < 0.8),
        antialias=bool(rng.random() < 0.7),
    )


def _random_scene(
    rng: np.random.Generator, marker: Marker, views: AerialViews, genuine: NDArray[np.bool_]
) -> Scene:
    makers = (marker.varied if is_marker else marker.look_alike for is_marker in genuine)
    signs = [make(rng) if make else marker.visuals for make in makers]
    looks = [[_repainted(rng, visual) for visual in sign] for sign in signs]
    carried = views.carried(rng) if views.carried else []
    looks += [list(views.ground(rng)), [refinished(rng, visual, 0.6) for visual in carried]]
    for _ in range(_SOLIDS):
        looks.append([random_solid(rng, marker.radius_m * rng.uniform(0.05, 0.8, 3), pose())])
    return Scene(Item(visual, node, node) for node, own in enumerate(looks) for visual in own)


def _repainted(rng: np.random.Generator, visual: Visual) -> Visual:
    """A sign keeps its texture, which may be all that there is of it."""
    material = visual.material
    plain = refinished(rng, replace(visual, material=replace(material, texture=None)), 0.25)
    return replace(plain, material=replace(plain.material, texture=material.texture))


def _random_view(rng: np.random.Generator, views: AerialViews) -> Pose:
    tilt = math.radians(views.tilt_deg) * rng.random() ** 1.5
    place, height_m = rng.uniform(-10, 10, 2), rng.uniform(*views.height_m)
    X_WC = pose((*place, height_m * math.cos(tilt * views.slant))) @ _any_yaw(rng)
    return X_WC @ pose(rotation=from_rotvec((math.pi + tilt, 0, 0))) @ _any_yaw(rng)


def _random_layout(
    rng: np.random.Generator,
    marker: Marker,
    views: AerialViews,
    lens: Lens,
    X_WC: Pose,
    to_sun: Array,
) -> Array:
    """Every node's pose. Most frames are crowded, since each then teaches more."""
    nodes = np.tile(_AWAY, (_FIRST_SOLID + _SOLIDS, 1, 1))
    nodes[_GROUND] = pose()
    tries = 40 if rng.random() < 0.75 else rng.integers(1, 4)
    pixels = rng.uniform(-0.04, 1.04, (tries, 2)) * (lens.width, lens.height)
    rays = lens.rays(pixels) @ X_WC[:3, :3].T
    spots = X_WC[:3, 3] - rays * X_WC[2, 3] / rays[:, 2:]
    spots[rays[:, 2] > -0.15] = np.nan  # At the horizon, or above it.
    if views.carried and rng.random() < 0.85:
        pivot = transform(X_WC @ _any_yaw(rng), (rng.uniform(*views.pivot_m), 0, 0))
        nodes[_CARRIED] = placed(pivot, (*rng.normal(0, 3, 2), rng.uniform(0, 360)))
        if rng.random() < 0.6:  # As when hovering over it.
            spots[0] = (*pivot[:2] + rng.normal(0, 0.2 * marker.radius_m, 2), 0)
    taken: list[list[float]] = []
    for spot in spots[np.isfinite(spots).all(axis=1)].tolist():
        if all(math.dist(spot, other) > 2 * marker.radius_m for other in taken):
            taken.append(spot)
    for node, spot in zip(rng.permutation(_PLACES), taken, strict=False):
        nodes[node] = pose(spot) @ _any_yaw(rng)
    # One solid may stand on the ground. The rest shade it from above, as the aircraft does.
    for solid in range(_SOLIDS):
        if taken and rng.random() < 0.6:
            spot = taken[rng.integers(len(taken))] + rng.normal(0, marker.radius_m, 3) * (1, 1, 0)
            lift = to_sun * (X_WC[2, 3] + marker.radius_m) * (solid > 0)
            nodes[_FIRST_SOLID + solid] = pose(spot + lift, from_rotvec(rng.normal(0, 2, 3)))
    return nodes


def _any_yaw(rng: np.random.Generator) -> Pose:
    return turn_z(rng.uniform(0, math.tau))
