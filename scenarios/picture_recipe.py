"""The recipe for a marker that is known by one picture, and is sought in any photograph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..assets.marker import Marker
from ..assets.payload.ground import ground
from ..assets.picture_marker import cross_picture, picture_marker, read_marker
from ..assets.visual import Visual
from ..sim.marker_frames import AerialViews, training_ground
from .marker_recipe import MarkerRecipe


def _any_ground(rng: np.random.Generator) -> Sequence[Visual]:
    return ground(rng) if rng.random() < 0.3 else training_ground(rng)


# Each frame stands for one tile of a photograph, in which the sign is 20 to 120 pixels wide.
_VIEWS = AerialViews(
    width_px=192,
    height_px=144,
    focal_px=(150, 260),
    height_m=(2.2, 7.0),
    slant=True,
    tilt_deg=74,
    least_px=(7, 20),
    ground=_any_ground,
)


def picture_recipe(marker: Marker) -> MarkerRecipe:
    """A thin neck and a short training, since its boxes need not be exact to a pixel."""
    return MarkerRecipe(
        marker, _VIEWS, shrink=1.5, neck=(0, 2, 2), steps=3000, pruning_steps=3000, any_scale=True
    )


def recipe_of(path: Path) -> MarkerRecipe:
    return picture_recipe(read_marker(path))


CROSS = picture_recipe(picture_marker("cross", cross_picture()))
