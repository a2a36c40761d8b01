"""Times Twinyard's renderer against TinyRenderer and MuJoCo, on one scene and one core.

Every side draws the same triangles, texture and camera path, taking turns frame by frame. A time
is the median from posing the scene to holding the pixels. Needs the `bench` extra and EGL.
"""

import os

os.environ.update(
    MUJOCO_GL="egl",
    LIBGL_ALWAYS_SOFTWARE="1",
    LP_NUM_THREADS="1",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
)

import argparse
import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import mujoco
import numpy as np
import pybullet
import trimesh

from twinyard.assets.visual import Material, Visual
from twinyard.core.arrays import Array, Image, Pose
from twinyard.core.lens import Lens
from twinyard.core.pose import inverse, placed, pose, to_quaternion
from twinyard.sim.render.renderer import Renderer, Sensor
from twinyard.sim.render.scene import Item, Lighting, Scene
from twinyard.sim.render.tiny import BulletScene

Draw = Callable[[Pose], Image]
LENS = Lens(width=640, height=480, fx=520.0, fy=520.0, cx=319.5, cy=239.5)
FISHEYE = replace(LENS, fx=400 / math.radians(100), fy=400 / math.radians(100), model="fisheye")
LIGHTING = Lighting()
IDEAL, REAL = Sensor(), Sensor(blur_px=0.6, shot_noise=0.01, read_noise=0.0005)
WARM_UP_FRAMES = 3


def build_scene(detail: float = 1.0) -> tuple[Scene, Array]:
    """Sixteen objects on a tiled floor. Their triangles grow with the square of `detail`."""
    rng = np.random.default_rng(0)
    tiles = np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 60 + 140, np.ones((64, 64)))
    texture = (tiles + rng.normal(0, 8, tiles.shape))[..., None] * (1.0, 0.96, 0.9)
    corners = np.array([(-6, -6, 0), (6, -6, 0), (6, 6, 0), (-6, 6, 0)], np.float32)
    floor = Visual(
        vertices=corners,
        normals=np.tile(np.float32((0, 0, 1)), (4, 1)),
        faces=np.array([(0, 1, 2), (0, 2, 3)], np.int32),
        uv=corners[:, :2] / 2,
        material=Material(color=(1, 1, 1), texture=texture.astype(np.uint8)),
    )
    items, poses = [Item(floor, 0, 0)], [pose()]
    rings, around = round(22 * detail), round(24 * detail)
    shapes = (
        trimesh.creation.uv_sphere(0.18, count=(rings, around // 2)),
        trimesh.creation.torus(0.15, 0.055, rings, around),
    )
    for n in range(16):
        mesh = shapes[(n + n // 4) % 2]
        visual = Visual(
            vertices=mesh.vertices.astype(np.float32),
            normals=mesh.vertex_normals.astype(np.float32),
            faces=mesh.faces.astype(np.int32),
            material=Material(color=tuple(rng.uniform(0.05, 0.8, 3)), specular=0.3, shininess=40),
        )
        items.append(Item(visual, n + 1, n + 1))
        poses.append(placed((n % 4 / 2 - 0.75, n // 4 / 2 - 0.75, 0.21), rng.uniform(0, 90, 3)))
    return Scene(items), np.array(poses)


def orbit(turn: float) -> Pose:
    eye = np.array((1.9 * math.cos(turn), 1.9 * math.sin(turn), 1.5 + 0.2 * math.sin(2 * turn)))
    forward, right = -eye / np.linalg.norm(eye), (-math.sin(turn), math.cos(turn), 0.0)
    return pose(eye, np.column_stack((right, np.cross(forward, right), forward)))


def ours(
    scene: Scene,
    poses: Array,
    *,
    quality: bool,
    lens: Lens = LENS,
    sensor: Sensor = IDEAL,
    geometry: bool = False,
) -> Draw:
    draw = Renderer(lens, sensor, shadows=quality, antialias=quality).draw
    return lambda X_WC: draw(scene, poses, X_WC, LIGHTING, depth=geometry, mask=geometry).rgb


def tiny(scene: Scene, poses: Array) -> Draw:
    """PyBullet's own call alone, without the resampling and sensor that Twinyard adds to it."""
    loaded = BulletScene(scene)
    loaded.place(poses)
    return lambda X_WC: loaded.capture(LENS, inverse(X_WC), LIGHTING, shadows=False)[0][..., :3]


def mujoco_model(scene: Scene, poses: Array, quality: bool) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = LENS.width, LENS.height
    spec.visual.quality.offsamples = 4 if quality else 0
    spec.visual.quality.shadowsize = 1024  # A sixteenth of its default's texels, in its favour.
    spec.visual.headlight.active = 0
    spec.stat.extent = 2.0  # Fits the shadow map to the objects.
    spec.worldbody.add_camera(fovy=math.degrees(2 * math.atan(LENS.height / 2 / LENS.fy)))
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=3 * LIGHTING.to_sun,
        dir=-LIGHTING.to_sun,
        diffuse=LIGHTING.sun,
        specular=LIGHTING.sun,
        ambient=LIGHTING.ambient,
        castshadow=quality,
    )
    for item in scene.items:
        name, visual, look = f"item{item.node}", item.visual, item.visual.material
        mesh = spec.add_mesh(
            name=name,
            uservert=visual.vertices.ravel(),
            usernormal=visual.normals.ravel(),
            userface=visual.faces.ravel(),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
        )
        material = spec.add_material(
            name=name,
            rgba=(*np.power(look.color, 1 / 2.2), 1),
            specular=look.specular,
            shininess=look.shininess / 128,
        )
        if look.texture is not None:
            height, width, _ = look.texture.shape
            flat = mujoco.mjtTexture.mjTEXTURE_2D
            texture = spec.add_texture(name=name, type=flat, width=width, height=height, nchannel=3)
            texture.data = look.texture.tobytes()
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
            mesh.usertexcoord = visual.uv.ravel()
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=name,
            material=name,
            pos=poses[item.node, :3, 3],
            quat=np.roll(to_quaternion(poses[item.node]), 1),
            contype=0,
            conaffinity=0,
        )
    return spec.compile()


def mujoco_side(scene: Scene, poses: Array, *, quality: bool) -> Draw:
    model = mujoco_model(scene, poses, quality)
    data, renderer = mujoco.MjData(model), mujoco.Renderer(model, LENS.height, LENS.width)
    mujoco.mj_forward(model, data)
    flags, flag = renderer.scene.flags, mujoco.mjtRndFlag
    flags[flag.mjRND_SHADOW] = quality
    flags[flag.mjRND_REFLECTION] = flags[flag.mjRND_SKYBOX] = flags[flag.mjRND_HAZE] = False

    def draw(X_WC: Pose) -> Image:
        data.cam_xpos[0], data.cam_xmat[0] = X_WC[:3, 3], (X_WC[:3, :3] * (1, -1, -1)).ravel()
        renderer.update_scene(data, camera=0)
        return renderer.render()

    return draw


def median_times(sides: dict[str, Draw], frames: int, pictures: Path | None) -> dict[str, float]:
    """In ms of CPU time, which counts a driver's threads and not other programs."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for frame in range(-WARM_UP_FRAMES, frames):
        X_WC = orbit(math.tau * frame / frames + 0.4)
        for name, draw in sides.items():
            start = time.process_time()
            rgb = draw(X_WC)
            times[name].append(time.process_time() - start)
            if pictures and frame == 0:
                cv2.imwrite(str(pictures / f"{name}.png"), rgb[..., ::-1])
    return {name: 1e3 * float(np.median(all_[WARM_UP_FRAMES:])) for name, all_ in times.items()}


def measure(frames: int, pictures: Path | None) -> dict[str, object]:
    world, dense = build_scene(), build_scene(math.sqrt(10))
    large = Lens(width=2024, height=1518, fx=1644.5, fy=1644.5, cx=1011.5, cy=758.5)
    peers = {
        "ours_with_depth_and_mask": ours(*world, quality=False, geometry=True),
        "tiny": tiny(*world),
        "ours": ours(*world, quality=False),
        "mujoco": mujoco_side(*world, quality=False),
        "ours_quality": ours(*world, quality=True),
        "mujoco_quality": mujoco_side(*world, quality=True),
    }
    fisheye = ours(*world, quality=True, sensor=REAL, lens=FISHEYE)
    variants = {
        "camera": ours(*world, quality=True, sensor=REAL, lens=replace(LENS, distortion=(-0.1,))),
        # From as much nearer as its lens is shorter, so that the objects fill as much of it.
        "camera_fisheye": lambda X: fisheye(pose(X[:3, 3] * FISHEYE.fx / LENS.fx, X[:3, :3])),
        "camera_10x_triangles": ours(*dense, quality=True, sensor=REAL),
        "camera_10x_pixels": ours(*world, quality=True, sensor=REAL, lens=large),
    }
    ms = median_times(peers, frames, pictures) | median_times(variants, frames, pictures)
    ratios = {
        "vs_tiny": ms["tiny"] / ms["ours_with_depth_and_mask"],
        "vs_mujoco": ms["mujoco"] / ms["ours"],
        "vs_mujoco_quality": ms["mujoco_quality"] / ms["ours_quality"],
        "fisheye_cost": ms["camera_fisheye"] / ms["camera"],
        "cost_of_10x_triangles": ms["camera_10x_triangles"] / ms["camera"],
        "cost_of_10x_pixels": ms["camera_10x_pixels"] / ms["camera"],
    }
    return {
        "triangles": sum(len(item.visual.faces) for item in world[0].items),
        "frames": frames,
        **{name: round(ratio, 2) for name, ratio in ratios.items()},
        **{f"{name}_ms": round(value, 2) for name, value in ms.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--frames", type=int, default=40, help="frames in the camera's orbit")
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="save each side's picture")
    options = parser.parse_args()
    if not pybullet.isNumpyEnabled():
        parser.error("this PyBullet was built without NumPy, which would slow the peer unfairly")
    if options.frames < 1:
        parser.error("--frames must be at least 1")
    if options.pictures:
        options.pictures.mkdir(parents=True, exist_ok=True)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    result = measure(options.frames, options.pictures)
    lines = (f"{name:30} {value}" for name, value in result.items())
    print(json.dumps(result) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
