"""Renders bricks as the robot's cameras may see them, with masks from the truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...assets.bricks.brick import COLORS, HEIGHT_M, KINDS, Color
from ...assets.bricks.brick_body import brick_looks
from ...assets.bricks.kinematics import ARM, looking, posture, wrist_camera_pose
from ...assets.bricks.labels import MaskedFrame
from ...assets.bricks.robot import robot_links
from ...assets.visual import Visual
from ...core.arrays import Array, Pose
from ...core.errors import UnreachableError
from ...core.level_matrix import heading_of
from ...core.pose import displaced, placed, pose, transform, turn_z
from ...core.randomness import stream
from ..devices.camera import renderer_for
from ..randomising import log_uniform, refinished, tinted_lighting
from ..render.scene import Item, Lighting
from ..settings import CameraSettings
from . import training_props as props
from .masks import LabelledScene
from .training_layouts import Layout, any_color, random_layout

_FRAMES_PER_LAYOUT, _FRAMES_PER_SCENE, _FRAMES_PER_CAMERA = 4, 12, 36
_AWAY = pose((0, 0, -1000))
_EACH_COLOR, _BOARDS, _CLUTTER = 20, 4, 10
_HELD = placed((0, 0, HEIGHT_M / 2), (180, 0, 0))  # A brick on the tool.

Nodes = dict[str, list[Pose]]


def brick_frames(count: int, seed: int) -> Iterator[MaskedFrame]:
    """One frame in eight follows the last by a small move, so that tracking can be scored."""
    rng = stream(seed, "frames.bricks")
    for index in range(count):
        if index % _FRAMES_PER_CAMERA == 0:
            renderer = renderer_for(_random_camera(rng))
        if index % _FRAMES_PER_SCENE == 0:
            looks = _random_looks(rng)
            scene = _labelled(looks)
        if index % _FRAMES_PER_LAYOUT == 0:
            layout = random_layout(rng)
            fixed = _furnished(rng, layout)
        follows = index % 8 == 7
        if not follows:
            X_WC, robot, held = _random_view(rng, layout)
            bricks = held + layout.bricks
            nodes = fixed | {color: [X for c, X in bricks if c == color] for color in COLORS}
            poses = _node_poses(looks, nodes | {"robot": robot})
            lighting = _random_light(rng)
        else:
            X_WC = displaced(X_WC, rng.normal(0, 0.03, 6))
        noise_seed = int(rng.integers(2**31))
        picture = renderer.draw(
            scene.scene, poses, X_WC, lighting, noise_seed=noise_seed, mask=True
        )
        yield MaskedFrame(picture.rgb, scene.labels(picture.mask), follows)


def _random_camera(rng: np.random.Generator) -> CameraSettings:
    return CameraSettings(
        width_px=320,
        height_px=240,
        focal_scale=rng.uniform(0.7, 1.1),
        k1=rng.uniform(-0.05, 0.05),
        blur_px=rng.triangular(0.3, 0.6, 0.8),
        shot_noise=log_uniform(rng, 0.005, 0.016),
        read_noise=log_uniform(rng, 0.0002, 0.001),
        shadows=bool(rng.random() < 0.85),
        antialias=bool(rng.random() < 0.85),
    )


def _random_light(rng: np.random.Generator) -> Lighting:
    light = tinted_lighting(rng, np.array([*rng.normal(0, 1, 2), 1.0]))
    if rng.random() < 0.5:  # Overcast or indoors, where a brick's faces are nearly alike.
        tint = rng.uniform(0.88, 1.12, 3)
        levels = rng.uniform((0.05, 0.45, 0.3), (0.45, 0.75, 0.55))
        sun, ambient, ground = (tuple((level * tint).tolist()) for level in levels)
        light = replace(light, sun=sun, ambient=ambient, ground=ground)
    return light.scaled(rng.uniform(0.3, 1.6))


def _random_looks(rng: np.random.Generator) -> dict[str, list[Sequence[Visual]]]:
    """By kind of thing, the visuals of each node. Bricks of one colour are painted alike."""
    looks: dict[str, list[Sequence[Visual]]] = {}
    plate = refinished(rng, brick_looks("red")[-1], 0.2).material
    for color in COLORS:
        faces, chamfers, top = brick_looks(color)
        faces = refinished(rng, faces, 0.3)
        r, g, b = np.multiply(faces.material.color, rng.uniform(0.3, 0.6))
        chamfers = replace(chamfers, material=replace(chamfers.material, color=(r, g, b)))
        looks[color] = [(faces, chamfers, replace(top, material=plate))] * _EACH_COLOR
    looks |= {
        "robot": [[refinished(rng, part, 0.3) for part in link.visuals] for link in robot_links()],
        "floor": [[props.floor(rng)]],
        "walls": [[props.hall_wall(rng)], [props.hall_wall(rng)]] * 2,
        "mat": [[props.mat(rng)]],
    }
    for color in COLORS:
        looks[f"{color} boards"] = [[props.board(rng, KINDS[color].length_m)]] * _BOARDS
    looks["clutter"] = [[props.look_alike(rng)] for _ in range(_CLUTTER // 2)]
    looks["clutter"] *= 2
    return looks


def _labelled(looks: dict[str, list[Sequence[Visual]]]) -> LabelledScene:
    nodes = [visuals for own in looks.values() for visuals in own]
    items = (Item(visual, node, node) for node, own in enumerate(nodes) for visual in own)
    colors = [color for color in COLORS for _ in range(_EACH_COLOR)]
    return LabelledScene(items, dict(enumerate(colors)))


def _node_poses(looks: dict[str, list[Sequence[Visual]]], nodes: Nodes) -> Array:
    rows = ((nodes[kind] + [_AWAY] * len(own))[: len(own)] for kind, own in looks.items())
    return np.array([X for row in rows for X in row])


def _furnished(rng: np.random.Generator, layout: Layout) -> Nodes:
    centres = np.array([X[:3, 3] for _, X in layout.bricks])
    spots = centres[rng.integers(len(centres), size=_CLUTTER)] + rng.normal(0, 2.2, (_CLUTTER, 3))
    clear = [spot for spot in spots if np.linalg.norm((centres - spot)[:, :2], axis=1).min() > 0.7]
    turn, walls = rng.uniform(0, math.tau), []
    for side in range(4):
        X = turn_z(turn + side * math.pi / 2)
        walls.append(X @ pose(((centres @ X[:3, 0]).max() + log_uniform(rng, 1, 9), 0, 0)))
    return {
        "floor": [pose()],
        "walls": walls,
        "mat": [layout.X_WM],
        **{f"{color} boards": [X for c, X in layout.boards if c == color] for color in COLORS},
        "clutter": [placed((x, y, 0), (0, 0, rng.uniform(0, 360))) for x, y, _ in clear],
    }


def _random_view(
    rng: np.random.Generator, layout: Layout
) -> tuple[Pose, list[Pose], list[tuple[Color, Pose]]]:
    """The camera, the robot's links and the brick that it holds. Some brick is nearly ahead."""
    color, X_WB = layout.bricks[rng.integers(len(layout.bricks))]
    aim = transform(X_WB, (rng.uniform(-0.5, 0.5) * KINDS[color].length_m, 0, HEIGHT_M / 2))
    kind = rng.choice(["down", "ahead", "free"], p=(0.27, 0.53, 0.2))
    if kind == "free":  # Any other mounting, the front camera's among them.
        rise = log_uniform(rng, 0.15, 1.4) + max(0, 0.2 - aim[2])
        reach = log_uniform(rng, 0.6, 8)
        down = math.degrees(math.atan2(rise, reach)) + rng.normal(0, 9)
        X_RC = placed((0, 0, aim[2] + rise), (-90 - down, 0, -90)) @ turn_z(rng.normal(0, 0.12))
        spot, links, X_RT = np.array((reach, rng.normal(0, 0.2) * reach)), [], None
    else:
        q = _random_posture(rng, aim[2])
        reach = log_uniform(rng, 1.0, 9)
        if kind == "ahead":
            below = math.atan2(wrist_camera_pose(q)[2, 3] - aim[2], reach) + rng.normal(0.08, 0.13)
            q = looking(q, below)
        X_RC, links, X_RT = wrist_camera_pose(q), [pose(), *ARM.link_poses(q)], ARM.forward(q)
        ray = X_RC[:3, :3] @ (rng.normal(0, 0.22), rng.uniform(-0.35, 0.25), 1)
        if kind == "down":
            reach = (X_RC[2, 3] - aim[2]) / max(-ray[2], 0.1)
        spot = (X_RC[:3, 3] + reach * ray)[:2]
    X_WR = pose((*aim[:2], 0)) @ turn_z(rng.uniform(0, math.tau))
    if kind == "down" and rng.random() < 0.6:  # Square to the brick, as when it is about to work.
        facing = heading_of(X_RC) + rng.choice(2) * math.pi + rng.normal(0, 0.1)
        X_WR = pose((*aim[:2], 0)) @ turn_z(heading_of(X_WB) - facing)
    X_WR = X_WR @ pose((*-spot, 0))
    held = []
    if X_RT is not None and rng.random() < 0.4:
        held.append((any_color(rng), X_WR @ X_RT @ pose((*rng.normal(0, 0.01, 2), 0)) @ _HELD))
    return X_WR @ X_RC, [X_WR @ X for X in links], held


def _random_posture(rng: np.random.Generator, top_m: float) -> Array:
    """With the magnet over bricks of that height, or as high as the arm goes."""
    while True:
        z = min(top_m + rng.uniform(0, 0.8), rng.uniform(0.8, 1.0))
        try:
            q = posture(rng.uniform(0.45, 0.9), rng.normal(0.1, 0.25), z)
        except UnreachableError:
            continue
        q[5] = rng.normal(0, 0.15) if rng.random() < 0.75 else rng.uniform(-math.pi, math.pi)
        return q
