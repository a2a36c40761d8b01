"""Renders what an Ohmni's downward camera may see, with every base and dock labelled."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ...assets.dock import datasheet as sheet
from ...assets.dock import furniture
from ...assets.dock.ohmni import base_looks, fittings_looks, head_looks
from ...assets.dock.station import dock_looks
from ...assets.textures import training_texture
from ...assets.visual import Material, Visual
from ...core.arrays import Array, Pose
from ...core.labels import Figure, SkeletonFrame
from ...core.lens import Lens
from ...core.pose import from_rotvec, inverse, placed, pose, transform
from ...core.randomness import stream
from ..devices.camera import renderer_for
from ..randomising import log_uniform, random_solid, refinished, tinted_lighting
from ..render.scene import Item, Scene
from ..settings import CameraSettings

_FRAMES_PER_SCENE = 6
# The nodes. An item's instance is its node, but masts and wheels count as the floor.
_ROBOTS, _DOCKS, _STANDING, _LYING = range(3), range(3, 7), range(7, 14), range(14, 18)
_OWN, _FLOOR, _WALL, _HEADS = 0, 18, 19, range(20, 23)
_AWAY = pose((0, 0, -1000))
_ROBOT_MIDDLE = (-0.16, 0, 0)


def ohmni_frames(
    count: int,
    seed: int,
    textures: furniture.Textures = training_texture,
    renderer_kind: str = "twinyard",
) -> Iterator[SkeletonFrame]:
    """The first figure of each frame is the robot's own base."""
    rng = stream(seed, "frames.ohmni")
    for index in range(count):
        if index % _FRAMES_PER_SCENE == 0:
            renderer = renderer_for(_random_camera(rng), renderer_kind)
            scene = _random_scene(rng, textures)
        nodes = _random_layout(rng)
        error = pose(rng.normal(0, 0.003, 3), from_rotvec(rng.normal(0, 0.012, 3)))
        X_WC = nodes[_HEADS[_OWN]] @ sheet.X_HC @ error
        to_sun = np.array([*rng.normal(0, 0.7, 2), 1.0])
        lighting = tinted_lighting(rng, to_sun).scaled(log_uniform(rng, 0.1, 1.8))
        noise_seed = int(rng.integers(2**31))
        picture = renderer.draw(scene, nodes, X_WC, lighting, noise_seed=noise_seed, mask=True)
        assert picture.mask is not None
        yield SkeletonFrame(
            picture.rgb, _figures(renderer.lens, inverse(X_WC) @ nodes, picture.mask)
        )


def _figures(lens: Lens, X_CN: Array, mask: NDArray[np.int32]) -> list[Figure]:
    figures = []
    kinds = ((sheet.BASE, sheet.BASE_POINTS, _ROBOTS), (sheet.DOCK, sheet.DOCK_POINTS, _DOCKS))
    for skeleton, points, nodes in kinds:
        for node in nodes:
            pixels = lens.project(transform(X_CN[node], points))
            if not np.isfinite(pixels).all():
                continue
            inside = ((pixels > 0) & (pixels < (lens.width - 1, lens.height - 1))).all(axis=1)
            x, y = np.round(pixels).astype(int).T * inside
            seen = inside & (mask[y, x] == node)
            if seen.any():
                figures.append(Figure(skeleton.name, pixels, seen))
    return figures


def _random_camera(rng: np.random.Generator) -> CameraSettings:
    k1, width = rng.uniform(-0.03, 0.02), sheet.IMAGE_PX[0]
    x, y = rng.uniform(-10, 10, 2)
    return CameraSettings(
        model="fisheye",
        focal_scale=sheet.focal_px(rng.uniform(118, 163), width, k1) / width,
        k1=k1,
        center_offset_px=(x, y),
        blur_px=rng.uniform(0.3, 1.1),
        shot_noise=log_uniform(rng, 0.004, 0.025),
        read_noise=log_uniform(rng, 0.0002, 0.0012),
        shadows=bool(rng.random() < 0.85),
        antialias=bool(rng.random() < 0.85),
    )


def _random_scene(rng: np.random.Generator, textures: furniture.Textures) -> Scene:
    def worn(visuals: Sequence[Visual]) -> list[Visual]:
        return [refinished(rng, visual, 0.3) for visual in visuals]

    looks: list[Sequence[Visual]] = [worn(base_looks()) for _ in _ROBOTS]
    looks += [worn(dock_looks()) for _ in _DOCKS]
    looks += [worn(furniture.standing_piece(rng).visuals) for _ in _STANDING[1:]]
    looks.append([random_solid(rng, rng.uniform(0.1, 0.5, 3), pose())])
    looks += [furniture.lying_piece(rng, 0.0005 + 0.0007 * n).visuals for n in range(len(_LYING))]
    papered = Material(color=(0.9, 0.9, 0.9), texture=textures(rng))
    looks.append([furniture.floor(rng, textures, log_uniform(rng, 0.5, 5))])
    looks.append(furniture.wall(rng, papered if rng.random() < 0.3 else furniture.paint(rng)))
    looks += [worn(head_looks()) for _ in _HEADS]
    items = [Item(visual, node, node) for node, own in enumerate(looks) for visual in own]
    items += [Item(visual, node, _FLOOR) for node in _ROBOTS for visual in worn(fittings_looks())]
    return Scene(items)


def _random_layout(rng: np.random.Generator) -> Array:
    """Every node's pose, with the robot's own base at the origin. Crowded frames teach more."""
    nodes = np.tile(_AWAY, (_HEADS.stop, 1, 1))
    nodes[_OWN] = pose()
    nodes[_FLOOR] = _anywhere(rng, 0, 5)
    X_BD = _first_dock(rng)
    nodes[_WALL] = X_BD @ pose((sheet.WALL_M, 0, 0))
    taken = [(np.array(_ROBOT_MIDDLE), 0.25), (transform(X_BD, (0.1, 0, 0)), 0.2)]
    if rng.random() < 0.9:
        nodes[_DOCKS[0]] = X_BD

    def put(node: int, X: Pose, middle: Sequence[float], radius: float) -> None:
        at = transform(X, middle)
        free = all(math.dist(at, other) > radius + size for other, size in taken)
        if free and transform(inverse(X_BD), at)[0] < sheet.WALL_M - 0.5 * radius:
            nodes[node] = X
            taken.append((at, radius))

    for node in _ROBOTS[1:]:
        if rng.random() < 0.6:
            put(node, _anywhere(rng, 0.4, 1.6), _ROBOT_MIDDLE, 0.25)
    put(_DOCKS[1], X_BD @ pose((0, rng.uniform(-2, 2), 0)), (0.1, 0, 0), 0.2)
    for node in _DOCKS[2:]:  # With no wall, but facing the camera as a dock on a wall does.
        X = _anywhere(rng, 0.4, 2.5)
        facing = math.degrees(math.atan2(X[1, 3], X[0, 3])) + rng.uniform(-80, 80)
        put(node, placed(X[:3, 3], (0, 0, facing)), (0.1, 0, 0), 0.2)
    for node in _STANDING:
        put(node, _anywhere(rng, 0.5, 2.6), (0, 0, 0), 0.28)
    for node in _LYING:
        nodes[node] = _anywhere(rng, 0, 2.2)
    for robot, head in zip(_ROBOTS, _HEADS, strict=True):
        nodes[head] = nodes[robot] @ sheet.head_pose(math.radians(rng.uniform(-11, 11)))
    return nodes


def _first_dock(rng: np.random.Generator) -> Pose:
    """X_BD. A third of the views are from the last stretch, where precision counts most."""
    if rng.random() < 0.35:
        gap = 0.6 * rng.random() ** 2 - 0.01
        at = (-sheet.NOSE_M - gap, rng.normal(0, 0.015 + 0.1 * gap), 0)
        return inverse(placed(at, (0, 0, rng.normal(0, 3 + 25 * gap))))
    distance, bearing = rng.uniform(0.5, 2.4), math.radians(rng.uniform(-70, 70))
    at = (min(-distance * math.cos(bearing), -0.25), distance * math.sin(bearing), 0)
    return inverse(placed(at, (0, 0, rng.normal(-math.degrees(bearing), 70))))


def _anywhere(rng: np.random.Generator, nearest: float, farthest: float) -> Pose:
    """Mostly ahead, where the camera sees farthest."""
    distance, side = rng.uniform(nearest, farthest), rng.normal(0, 1.4)
    at = (distance * math.cos(side), distance * math.sin(side), 0)
    return placed(at, (0, 0, rng.uniform(0, 360)))
