import math

import numpy as np
import pytest
import trimesh

from twinyard.assets.visual import Material, Visual
from twinyard.core.lens import Lens
from twinyard.core.pose import placed, pose
from twinyard.sim.render.renderer import Renderer, Sensor
from twinyard.sim.render.scene import Item, Lighting, Scene

SKEWED = {"width": 640, "height": 480, "fx": 480, "fy": 510, "cx": 301.3, "cy": 255.8}
WIDE = 400 / math.radians(100)
LENSES = {
    "pinhole": Lens(**SKEWED),
    "odd size": Lens(width=333, height=251, fx=300, fy=290, cx=160.0, cy=130.4),
    "barrel": Lens(**SKEWED, distortion=(-0.1,)),
    "ar drone": Lens(
        width=640,
        height=360,
        fx=569.88,
        fy=568.01,
        cx=331.40,
        cy=135.88,
        distortion=(-0.5266, 0.2744, 0.0211, -0.0064),
    ),
    "fisheye": Lens(
        **SKEWED | {"fx": WIDE, "fy": WIDE}, distortion=(0.02, -0.01, 0.002), model="fisheye"
    ),
}


class Studio:
    """Builds small scenes and draws them."""

    white = Material(color=(1, 1, 1))
    even_light = Lighting(sun=(0, 0, 0), ambient=(1, 1, 1), ground=(1, 1, 1), sky=(0, 0, 0))

    def quad(self, corners, material=white, repeats=1, **options):
        """Corners run anticlockwise from the texture's top left, as seen from the front."""
        corners = np.array(corners, np.float32)
        normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
        return Visual(
            vertices=corners,
            normals=np.tile(normal / np.linalg.norm(normal), (4, 1)),
            faces=np.array([(0, 1, 2), (0, 2, 3)], np.int32),
            uv=np.array([(0, 0), (0, 1), (1, 1), (1, 0)], np.float32) * repeats,
            material=material,
            **options,
        )

    def wall(self, z, left=-50, right=50, top=-50, bottom=50, **options):
        """Faces a camera at the origin."""
        corners = (left, top, z), (left, bottom, z), (right, bottom, z), (right, top, z)
        return self.quad(corners, **options)

    def floor(self, half, z=0.0, **options):
        corners = (-half, half, z), (-half, -half, z), (half, -half, z), (half, half, z)
        return self.quad(corners, **options)

    def solid(self, mesh, material=white):
        return Visual(
            vertices=mesh.vertices.astype(np.float32),
            normals=mesh.vertex_normals.astype(np.float32),
            faces=mesh.faces.astype(np.int32),
            material=material,
        )

    def looking(self, eye, target):
        forward = np.subtract(target, eye) / math.dist(target, eye)
        right = np.cross(forward, (0, 0, 1))
        right /= np.linalg.norm(right)
        return pose(eye, np.column_stack((right, np.cross(forward, right), forward)))

    def draw(
        self,
        visuals,
        lens=LENSES["pinhole"],
        X_WC=None,
        lighting=even_light,
        *,
        kind=Renderer,
        shadows=False,
        antialias=False,
        noise_seed=0,
        **sensor,
    ):
        scene = Scene(Item(visual, 0, n) for n, visual in enumerate(visuals))
        renderer = kind(lens, Sensor(**sensor), shadows=shadows, antialias=antialias)
        X_WC = pose() if X_WC is None else X_WC
        return renderer.draw(
            scene, pose()[None], X_WC, lighting, noise_seed=noise_seed, depth=True, mask=True
        )

    def linear(self, rgb):
        code = rgb / 255
        return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)

    def rays(self, lens):
        return lens.rays(np.stack(np.meshgrid(range(lens.width), range(lens.height)), axis=-1))


@pytest.fixture(scope="session")
def studio():
    return Studio()


@pytest.fixture(params=LENSES)
def lens(request):
    return LENSES[request.param]


@pytest.fixture(scope="session")
def yard(studio):
    """A scene, its poses, and a camera among its objects, over a floor that passes behind it."""
    rng = np.random.default_rng(0)
    texture = np.kron(rng.integers(40, 255, (4, 4, 3)), np.ones((16, 16, 1))).astype(np.uint8)
    items = [Item(studio.floor(4, material=Material(color=(1, 1, 1), texture=texture)), 0, 100)]
    shapes = trimesh.creation.icosphere(4, 0.2), trimesh.creation.torus(0.2, 0.06, 24, 12)
    poses = [pose()]
    for n in range(1, 13):
        material = Material(color=tuple(rng.uniform(0.1, 0.9, 3)))
        items.append(Item(studio.solid(shapes[n % 4 > 0], material), n, 100 + n))
        poses.append(placed(rng.uniform((-1, -1, 0), (1, 1, 0.5)), rng.uniform(0, 180, 3)))
    return Scene(items), np.array(poses), studio.looking((1.1, 0.4, 0.8), (0, 0, 0.1))
