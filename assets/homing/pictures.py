"""Pictures to hang on walls."""

import cv2
import numpy as np

from ...core.arrays import Image
from ..materials import RECESS
from ..meshes import box, painted
from ..visual import Material, Visual

_SIZE_PX = (288, 192)
_TILE_PX = 48
_LARGEST_PX = 1024
_FRAME_M, _DEPTH_M = 0.025, 0.004


def painting(rng: np.random.Generator) -> Image:
    """Shapes in a palette of its own, which gives it a histogram of its own."""
    palette = rng.permutation(np.linspace(25, 240, 6) + rng.uniform(-20, 15, 6))[:, None]
    palette = np.clip(palette * rng.uniform(0.65, 1.25, (6, 3)), 0, 255)
    shares = rng.dirichlet(np.full(6, 2.5))
    image = np.full((*_SIZE_PX[::-1], 3), palette[0], np.uint8)
    for size in np.geomspace(70, 10, 70):
        colour = palette[rng.choice(6, p=shares)].tolist()
        centre = rng.uniform((0, 0), _SIZE_PX)
        if rng.random() < 0.35:
            cv2.circle(image, centre.astype(int).tolist(), int(0.6 * size), colour, -1, cv2.LINE_AA)
        else:
            corners = (centre + rng.uniform(-size, size, (4, 2))).astype(np.int32)
            cv2.fillConvexPoly(image, cv2.convexHull(corners), colour, cv2.LINE_AA)
    return image


def shuffled(image: Image, rng: np.random.Generator) -> Image:
    """With every tile in another's place: another picture, of the same histogram."""
    height, width = image.shape[:2]
    across, down = _SIZE_PX[0] // _TILE_PX, _SIZE_PX[1] // _TILE_PX
    even = cv2.resize(image, _SIZE_PX, interpolation=cv2.INTER_AREA)
    tiles = even.reshape(down, _TILE_PX, across, _TILE_PX, 3).swapaxes(1, 2)
    tiles = tiles.reshape(-1, _TILE_PX, _TILE_PX, 3).copy()
    order = rng.permutation(len(tiles))
    tiles[order] = tiles[np.roll(order, 1)]
    mixed = tiles.reshape(down, across, _TILE_PX, _TILE_PX, 3).swapaxes(1, 2).reshape(even.shape)
    return np.asarray(cv2.resize(mixed, (width, height)), np.uint8)


def within_texture_size(image: Image) -> Image:
    scale = _LARGEST_PX / max(image.shape[:2])
    if scale >= 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def framed(image: Image, width_m: float, height_m: float) -> list[Visual]:
    """As large as fits in that size, frame included. It faces -x, with its back at the origin."""
    rows, columns = image.shape[:2]
    pixel_m = min((width_m - 2 * _FRAME_M) / columns, (height_m - 2 * _FRAME_M) / rows)
    y, z, x = columns * pixel_m / 2, rows * pixel_m / 2, -_DEPTH_M - 0.001
    canvas = Visual(
        vertices=np.array([(x, y, z), (x, y, -z), (x, -y, -z), (x, -y, z)], np.float32),
        normals=np.array([(-1, 0, 0)] * 4, np.float32),
        uv=np.array([(0, 0), (0, 1), (1, 1), (1, 0)], np.float32),
        faces=np.array([(0, 1, 2), (0, 2, 3)], np.int32),
        material=Material(color=(0.95, 0.95, 0.95), texture=np.ascontiguousarray(image)),
        casts_shadow=False,
    )
    frame = box((_DEPTH_M, 2 * (y + _FRAME_M), 2 * (z + _FRAME_M)), (-_DEPTH_M / 2, 0, 0))
    return [canvas, painted(RECESS, frame, casts_shadow=False)]
