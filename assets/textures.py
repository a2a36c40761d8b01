"""Procedural textures. Scenarios and training draw from separate families, on purpose."""

from collections.abc import Callable

import cv2
import numpy as np

from ..core.arrays import Array, Image

SIZE = 256


def scenery_texture(rng: np.random.Generator) -> Image:
    """A surface of the kind found on an airfield. No network is ever trained on these."""
    families = (concrete, riveted_panels, corrugated_sheet, camouflage, brickwork)
    return families[rng.integers(len(families))](rng)


def ground_texture(rng: np.random.Generator) -> Image:
    """A few metres of open ground, from above. No network is ever trained on these."""
    families = (grass, asphalt, soil, concrete, paving)
    return families[rng.integers(len(families))](rng)


def floor_texture(rng: np.random.Generator) -> Image:
    """A metre or two of a floor indoors. No network is ever trained on these."""
    families = (floorboards, carpet, terrazzo, paving, concrete)
    return families[rng.integers(len(families))](rng)


def training_texture(rng: np.random.Generator) -> Image:
    """An abstract pattern, varied enough that a network learns to ignore what is behind a part."""
    families: tuple[Callable[[np.random.Generator], Image], ...]
    families = (_scattered_shapes, _scattered_shapes, _colour_noise, _checks, _plain)
    return families[rng.integers(len(families))](rng)


def concrete(rng: np.random.Generator) -> Image:
    shade = rng.uniform(125, 175) + 7 * _clouds(rng, 4) + 5 * _clouds(rng, 32)
    shade += rng.normal(0, 4, (SIZE, SIZE))
    shade[:2] = shade[:, :2] = 70  # The joints between slabs.
    return _to_image(shade[..., None] * (1.0, 0.99, rng.uniform(0.9, 1.0)))


def riveted_panels(rng: np.random.Generator) -> Image:
    paint = rng.uniform(150, 235) * rng.uniform(0.92, 1.0, 3)
    image = _to_image(paint + 4 * _clouds(rng, 6)[..., None])
    seam, rivet = (0.5 * paint).tolist(), (0.68 * paint).tolist()
    for at in range(0, SIZE, int(rng.choice([128, 256]))):
        image[at] = image[:, at] = seam
        for along in range(4, SIZE, 8):
            for center in ((at + 5, along), (along, at + 5)):
                cv2.circle(image, center, 1, rivet, -1, cv2.LINE_AA)
    return image


def corrugated_sheet(rng: np.random.Generator) -> Image:
    ridges = np.sin(np.arange(SIZE) * 2 * np.pi * rng.integers(6, 20) / SIZE)
    shade = 1 + 0.16 * ridges + 0.05 * _clouds(rng, 5)
    return _to_image(shade[..., None] * rng.uniform(90, 190) * rng.uniform(0.7, 1.0, 3))


def camouflage(rng: np.random.Generator) -> Image:
    palette = rng.uniform(60, 190, (3, 1)) * rng.uniform(0.75, 1.0, (3, 3))
    return _to_image(palette[np.digitize(_clouds(rng, 5) + 0.3 * _clouds(rng, 16), (-0.4, 0.4))])


def brickwork(rng: np.random.Generator) -> Image:
    y, x = np.mgrid[:SIZE, :SIZE]
    x = (x + 32 * (y // 32 % 2)) % SIZE
    bricks = rng.uniform(0.75, 1.1, (8, 4, 1)) * (rng.uniform(120, 190), 95, 75)
    mortar = (y % 32 < 3) | (x % 64 < 3)
    return _to_image(np.where(mortar[..., None], 185.0, bricks[y // 32, x // 64]))


def grass(rng: np.random.Generator) -> Image:
    dryness = np.clip(rng.uniform(0, 0.7) + 0.2 * _clouds(rng, 5), 0, 1)[..., None]
    color = (1 - dryness) * (62, 105, 45) + dryness * (150, 140, 85)
    shade = rng.uniform(0.8, 1.2) + 0.08 * _clouds(rng, 40) + rng.normal(0, 0.1, (SIZE, SIZE))
    return _to_image(color * shade[..., None])


def asphalt(rng: np.random.Generator) -> Image:
    shade = rng.uniform(55, 110) + 5 * _clouds(rng, 4) + rng.normal(0, 6, (SIZE, SIZE))
    shade[np.abs(_clouds(rng, 4)) < 0.015] *= 0.6  # Cracks.
    if rng.random() < 0.5:  # The lines of parking bays.
        shade[:7] = shade[: SIZE // 2, :7] = 205
    return _to_image(shade[..., None] * (0.98, 1.0, 1.03))


def soil(rng: np.random.Generator) -> Image:
    furrows = rng.uniform(0, 0.15) * np.sin(np.arange(SIZE) * 2 * np.pi * 8 / SIZE)
    shade = 1 + furrows + 0.08 * _clouds(rng, 6) + 0.08 * _clouds(rng, 64)
    return _to_image(shade[..., None] * rng.uniform(90, 200) * np.array((1.0, 0.82, 0.62)))


def paving(rng: np.random.Generator) -> Image:
    y, x = np.mgrid[:SIZE, :SIZE]
    slabs = rng.uniform(0.85, 1.1, (8, 8, 1)) * rng.uniform(120, 180) * (1.0, 0.95, 0.9)
    joints = (y % 32 < 2) | (x % 32 < 2)
    return _to_image(np.where(joints[..., None], 70.0, slabs[y // 32, x // 32]))


def floorboards(rng: np.random.Generator) -> Image:
    y, x = np.mgrid[:SIZE, :SIZE]
    x = (x + rng.integers(0, SIZE, 16)[y // 16]) % SIZE
    shade = rng.uniform(0.8, 1.1, (16, 2))[y // 16, x // 128] + rng.normal(0, 0.03, (SIZE, 1))
    shade[(y % 16 == 0) | (x % 128 == 0)] *= 0.6
    return _to_image(shade[..., None] * rng.uniform(90, 215) * np.array((1.0, 0.76, 0.52)))


def carpet(rng: np.random.Generator) -> Image:
    squares = np.kron(rng.uniform(0.88, 1.12, (4, 4)), np.ones((SIZE // 4, SIZE // 4)))
    shade = squares + rng.normal(0, 0.09, (SIZE, SIZE))
    return _to_image(shade[..., None] * rng.uniform(45, 160) * rng.uniform(0.6, 1.0, 3))


def terrazzo(rng: np.random.Generator) -> Image:
    chips = np.digitize(_clouds(rng, 64), (-1.0, 1.1))
    palette = np.array([[0.45], [1.0], [1.15]]) * rng.uniform(0.88, 1.0, (3, 3))
    return _to_image(rng.uniform(150, 225) * palette[chips])


def _scattered_shapes(rng: np.random.Generator) -> Image:
    image = _colour_noise(rng) if rng.random() < 0.5 else _plain(rng)
    for _ in range(rng.integers(8, 90)):
        color = _colour(rng).tolist()
        center, size = rng.integers(0, SIZE, 2), int(rng.integers(3, 40))
        width = -1 if rng.random() < 0.6 else int(rng.integers(1, 8))
        corners = (center + rng.integers(-size, size, (rng.integers(3, 7), 2))).astype(np.int32)
        if rng.random() < 0.35:
            cv2.circle(image, center.tolist(), size, color, width, cv2.LINE_AA)
        elif width < 0:
            cv2.fillConvexPoly(image, cv2.convexHull(corners), color, cv2.LINE_AA)
        else:
            cv2.polylines(image, [corners], False, color, width, cv2.LINE_AA)
    return image


def _colour_noise(rng: np.random.Generator) -> Image:
    layers = (_clouds(rng, int(rng.integers(2, 64)))[..., None] for _ in range(3))
    return _to_image(_colour(rng) + sum(layer * (_colour(rng) - 128) * 0.4 for layer in layers))


def _checks(rng: np.random.Generator) -> Image:
    y, x = np.mgrid[:SIZE, :SIZE] // rng.integers(4, 128, (2, 1, 1))
    return _to_image(np.array([_colour(rng), _colour(rng)])[(x + y) % 2])


def _plain(rng: np.random.Generator) -> Image:
    return _to_image(np.broadcast_to(_colour(rng), (SIZE, SIZE, 3)))


def _colour(rng: np.random.Generator) -> Array:
    color: Array = rng.uniform(10, 255) * rng.uniform(rng.uniform(0.2, 1), 1, 3)
    return color


def _clouds(rng: np.random.Generator, cells: int) -> Array:
    """Smooth noise that tiles, with about unit spread."""
    grid = np.pad(rng.normal(size=(cells, cells)), 2, mode="wrap")
    margin = round(2 * SIZE / cells)
    side = SIZE + 2 * margin
    smooth = cv2.resize(grid, (side, side), interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth[margin : margin + SIZE, margin : margin + SIZE], dtype=float)


def _to_image(values: Array) -> Image:
    return np.ascontiguousarray(np.clip(values, 0, 255), dtype=np.uint8)
