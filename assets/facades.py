"""Pictures of walls and smooth floors. No two walls are alike. No network is trained on them."""

import cv2
import numpy as np

from ..core.arrays import Array, Image

WALL_PX = 256
_WOOD_AND_CARD = np.array((1.0, 0.8, 0.58))


def facade(rng: np.random.Generator, outdoors: bool) -> Image:
    """A few metres of wall with things on it, the floor at the bottom edge."""
    kinds = (_masonry, _windows, _posters) if outdoors else (_shelves, _posters, _windows, _masonry)
    image = np.empty((WALL_PX, WALL_PX, 3), np.uint8)
    image[:] = paint(rng)
    kinds[rng.integers(len(kinds))](rng, image)
    for x in range(0, WALL_PX, 32):  # Signs, sockets and boxes, low down.
        _sign(rng, image, x + int(rng.integers(12)), int(rng.integers(175, 234)), 22)
    return image


def paint(rng: np.random.Generator) -> list[int]:
    """A pale wall paint, in sRGB."""
    return [int(code) for code in rng.uniform(175, 225) * _tint(rng, 0.92)]


def smooth_floor(rng: np.random.Generator, outdoors: bool) -> Image:
    """Resin or vinyl indoors, screed or fine asphalt outdoors: stains and grain, but no joints."""
    if outdoors:
        colour, grain = rng.uniform(75, 170) * np.array((1.0, 0.99, rng.uniform(0.9, 1.04))), 3.0
    else:
        colour, grain = rng.uniform(110, 190) * _tint(rng, 0.85), 1.5
    spectrum = np.fft.rfft2(rng.normal(size=(WALL_PX, WALL_PX)))
    cycles = np.hypot(*np.meshgrid(np.fft.rfftfreq(WALL_PX), np.fft.fftfreq(WALL_PX))) * WALL_PX
    stains = np.fft.irfft2(spectrum / (2 + cycles) ** 2)
    shade = 4 * (stains - stains.mean()) / stains.std() + rng.normal(0, grain, stains.shape)
    return np.asarray(np.clip(colour + shade[..., None], 0, 255), np.uint8)


def _tint(rng: np.random.Generator, weakest: float) -> Array:
    """Any hue but purple, which is kept for markings."""
    tint = rng.uniform(weakest, 1.0, 3)
    tint[1] = max(tint[1], tint[::2].min())
    return tint


def _muted(rng: np.random.Generator, darkest: float = 25, lightest: float = 240) -> list[float]:
    return [float(code) for code in rng.uniform(darkest, lightest) * _tint(rng, 0.7)]


def _fill(image: Image, x: int, y: int, width: int, height: int, colour: list[float]) -> None:
    image[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = colour


def _sign(rng: np.random.Generator, image: Image, x: int, y: int, size: int) -> None:
    width, height = rng.integers(size // 2, size + 1, 2)
    dark = rng.random() < 0.5
    paper, ink = (_muted(rng, 20, 80), _muted(rng, 200, 250))[:: 1 if dark else -1]
    _fill(image, x, y, width, height, paper)
    for _ in range(2 + size // 8):
        across, down = rng.integers(2, max(size // 4, 4), 2)
        left, top = rng.integers(1, (max(width - across, 2), max(height - down, 2)))
        _fill(image, x + left, y + top, across, down, ink)


def _posters(rng: np.random.Generator, image: Image) -> None:
    for _ in range(rng.integers(14, 22)):
        x, y = rng.integers(0, WALL_PX - 40, 2)
        _sign(rng, image, x, y, int(rng.integers(28, 60)))


def _shelves(rng: np.random.Generator, image: Image) -> None:
    image[20:] = _muted(rng, 30, 70)
    steel, pitch = _muted(rng, 120, 200), int(rng.integers(36, 52))
    for shelf in range(WALL_PX - 6, 50, -pitch):
        _fill(image, 0, shelf, WALL_PX, 3, steel)
        x = int(rng.integers(10))
        while x < WALL_PX:
            width, height = int(rng.integers(8, 30)), int(rng.integers(10, pitch - 6))
            card = (rng.uniform(120, 220) * _WOOD_AND_CARD).tolist()
            _fill(image, x, shelf - height, width, height, card if x % 2 else _muted(rng, 100))
            _fill(image, x + 2, shelf - height + 3, width // 3, height // 4, _muted(rng))
            x += width + int(rng.integers(2, 14))


def _windows(rng: np.random.Generator, image: Image) -> None:
    frame = _muted(rng, 200, 250)
    for top in (20, 100, 170):
        x = int(rng.integers(4, 30))
        while x < WALL_PX - 30:
            width, height = rng.integers(24, 56, 2)
            y = top + int(rng.integers(16))
            _fill(image, x, y, width, height, _muted(rng, 25, 80))
            _fill(image, x, y, width // 2, int(rng.integers(height)), _muted(rng, 90, 170))
            _fill(image, x + width // 2, y, 2, height, frame)
            _fill(image, x, y + int(rng.integers(height)), width, 2, frame)
            x += width + int(rng.integers(8, 30))


def _masonry(rng: np.random.Generator, image: Image) -> None:
    stone, y = _tint(rng, 0.85), 0
    while y < WALL_PX:
        height, x = int(rng.integers(10, 22)), -int(rng.integers(20))
        while x < WALL_PX:
            width = int(rng.integers(12, 40))
            _fill(image, x, y, width - 1, height - 1, (rng.uniform(60, 220) * stone).tolist())
            x += width
        y += height
    for _ in range(3):  # Cables and cracks.
        line = np.cumsum(rng.integers(-30, 31, (6, 2)), axis=0) + rng.integers(WALL_PX, size=2)
        cv2.polylines(image, [line.astype(np.int32)], False, _muted(rng, 20, 60), 1, cv2.LINE_AA)
