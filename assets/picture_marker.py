"""A marker made from one picture of it, with the ways in which its prints may differ."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Array, Image
from ..core.errors import InputError
from ..core.images import read_image
from .marker import Marker
from .textures import training_texture
from .visual import Material, Visual

SIGN_RADIUS_M = 0.5  # Only its size in the image matters.
SMALLEST_PX = 16

_SIDE = 256  # Of a board's texture.
_SIGN_PX = 72  # The sign's radius in it.
_METRES_PER_PX = SIGN_RADIUS_M / _SIGN_PX
_WIDEST_BOARD = 1.6  # Half its side, in radii of the sign.
_INK = 24  # A pixel this many grey levels from the background is part of the sign.
_UNLIKE = 0.4  # The share of the sign in which a look-alike differs, at any turn.
_Y, _X = np.indices((_SIDE, _SIDE)) - (_SIDE - 1) / 2
_RADII = np.hypot(_X, _Y) / _SIGN_PX


def read_marker(path: Path) -> Marker:
    """Named after its file. What is transparent takes a shade that sets the rest off."""
    rgb = read_image(path)
    stored = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is not None and stored.shape == (*rgb.shape[:2], 4):
        opacity = (stored[..., 3:] / (65535 if stored.dtype == np.uint16 else 255)).astype(
            np.float32
        )
        dark = (opacity * rgb).mean() <= 160 * opacity.mean()
        rgb = (opacity * rgb + (1 - opacity) * (255 if dark else 0)).round().astype(np.uint8)
    try:
        return picture_marker(path.stem, rgb)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def picture_marker(name: str, rgb: Image) -> Marker:
    """The picture shows it from straight ahead. A plain margin is not part of the sign."""
    if min(rgb.shape[:2]) < SMALLEST_PX:
        raise InputError(f"a marker's picture needs at least {SMALLEST_PX} pixels a side")
    sign, half_sides = _centred_sign(rgb)
    return Marker(
        name=name,
        visuals=_board(sign, 1.2 * half_sides),
        sign_radius_m=SIGN_RADIUS_M,
        radius_m=_WIDEST_BOARD * SIGN_RADIUS_M,
        symmetric=_difference(sign, np.ascontiguousarray(sign[::-1, ::-1])) < 0.05,
        look_alike=lambda rng: _printed(_look_alike(sign, rng), half_sides, rng),
        varied=partial(_printed, sign, half_sides),
    )


def _centred_sign(rgb: Image) -> tuple[Image, Array]:
    """On its background at the standard size; and half its width and height, in its radii."""
    rim = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    background = np.median(rim, axis=0).round()
    ink = _ink(rgb, background)
    left, top, width, height = cv2.boundingRect(ink.astype(np.uint8))
    if min(width, height) < SMALLEST_PX / 2:
        raise InputError("the picture shows no sign that stands out from its background in grey")
    inked = np.s_[top : top + height, left : left + width]
    ink, rgb = ink[inked], rgb[inked]
    outline = np.concatenate(
        cv2.findContours(ink.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )
    radius = np.linalg.norm(outline[:, 0] - (width - 1, height - 1) / np.array(2), axis=1).max()
    half_sides = np.array([width, height]) / (2 * radius + 1)
    x, y = np.maximum(1, (half_sides * _SIGN_PX).round()).astype(int).tolist()
    sign = np.full((_SIDE, _SIDE, 3), background, np.uint8)
    middle = _SIDE // 2
    sign[middle - y : middle + y, middle - x : middle + x] = cv2.resize(
        rgb, (2 * x, 2 * y), interpolation=cv2.INTER_AREA
    )
    return sign, half_sides


def _grey(rgb: Image) -> NDArray[np.int16]:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.int16)


def _ink(rgb: Image, background: Array) -> NDArray[np.bool_]:
    """Detectors see no colour, so this goes by grey."""
    return np.asarray(abs(_grey(rgb) - _grey(background.astype(np.uint8)[None, None])) > _INK)


def _difference(sign: Image, other: Image) -> float:
    """The pixels in which they differ, over those that either has ink in."""
    inked = _ink(sign, sign[0, 0]) | _ink(other, sign[0, 0])
    differing = abs(_grey(sign) - _grey(other)) > max(_INK, np.ptp(_grey(sign)) / 3)
    return float(differing.sum() / inked.sum())


def _turned(sign: Image, angle_deg: float) -> Image:
    turn = cv2.getRotationMatrix2D(((_SIDE - 1) / 2,) * 2, angle_deg, 1)
    return np.asarray(cv2.warpAffine(sign, turn, sign.shape[:2], borderMode=cv2.BORDER_REPLICATE))


def _look_alike(sign: Image, rng: np.random.Generator) -> Image:
    """Its middle, its rim or all of it is swapped for other strokes in the same ink."""
    paper, ink = sign[0, 0], sign[_ink(sign, sign[0, 0])]
    color = ink[rng.integers(len(ink))].tolist()
    for _ in range(3):
        strokes = np.full_like(sign, paper)
        for _ in range(rng.integers(5)):
            ends = (_SIDE / 2 + _SIGN_PX * rng.uniform(-0.8, 0.8, (2, 2))).astype(int).tolist()
            width = int(rng.integers(4, 22))
            if rng.random() < 0.7:
                cv2.line(strokes, ends[0], ends[1], color, width, cv2.LINE_AA)
            else:
                centre = ends[0] if rng.random() < 0.4 else [_SIDE // 2] * 2
                cv2.circle(strokes, centre, int(rng.integers(8, _SIGN_PX)), color, width)
        edge = rng.uniform(0.6, 0.8)
        kept = [edge < _RADII, edge < _RADII, edge > _RADII, _RADII < 0][rng.integers(4)]
        other = np.where(kept[..., None], sign, strokes)
        if all(_difference(sign, _turned(other, 90 * turn)) > _UNLIKE for turn in range(4)):
            return other
    return np.full_like(sign, paper)


def _printed(sign: Image, half_sides: Array, rng: np.random.Generator) -> Sequence[Visual]:
    """Bolder or thinner, faded and stained, on a board of any margin, perhaps with a frame."""
    spread = cv2.dilate if rng.random() < 0.5 else cv2.erode
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (1 + 2 * int(rng.integers(3)),) * 2)
    image = np.asarray(spread(sign, reach), np.uint8)
    half_sides = np.minimum(half_sides + rng.uniform(0.04, 0.55), _WIDEST_BOARD)
    if rng.random() < 0.6:
        frame = np.minimum(half_sides + rng.uniform(0.03, 0.25), _WIDEST_BOARD)
        outside = (abs(_X) > half_sides[0] * _SIGN_PX) | (abs(_Y) > half_sides[1] * _SIGN_PX)
        image[outside], half_sides = 255 * rng.random() ** 2, frame
    fading, stains = 0.65 * rng.random() ** 2, 0.2 * rng.random() ** 2
    faded = cv2.addWeighted(image, 1 - fading, np.full_like(sign, sign[0, 0]), fading, 0)
    dirt = cv2.resize(training_texture(rng), (_SIDE, _SIDE))
    return _board(np.asarray(cv2.addWeighted(faded, 1 - stains, dirt, stains, 0)), half_sides)


def _board(texture: Image, half_sides: Array) -> Sequence[Visual]:
    corners_px = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half_sides * _SIGN_PX
    board = Visual(
        vertices=np.column_stack([corners_px * _METRES_PER_PX, [0.002] * 4]).astype(np.float32),
        normals=np.tile(np.array([0, 0, 1], np.float32), (4, 1)),
        faces=np.array([(0, 1, 2), (0, 2, 3)], np.int32),
        uv=(0.5 + corners_px * (1, -1) / _SIDE).astype(np.float32),
        material=Material(color=(0.9, 0.9, 0.9), specular=0.05, texture=texture),
        casts_shadow=False,
    )
    return [board]


def cross_picture() -> Image:
    """A black cross in a ring on white, like the landing target of MBZIRC 2017."""
    y, x = abs(np.indices((512, 512)) - 255.5) / 240
    radii = np.hypot(x, y)
    ink = ((radii > 0.82) & (radii < 1)) | ((np.minimum(x, y) < 0.09) & (np.maximum(x, y) < 0.72))
    return np.repeat(np.where(ink, 15, 255).astype(np.uint8)[..., None], 3, axis=2)
