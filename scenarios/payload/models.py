"""The recipe of the helipad's detector."""

from collections.abc import Sequence

import numpy as np

from ...assets.payload.datasheet import DETECTOR_WIDTH_PX
from ...assets.payload.ground import helipad_marker
from ...assets.payload.load import cable_looks, load_looks
from ...assets.visual import Visual
from ...core.pose import pose
from ...sim.marker_frames import AerialViews
from ..marker_recipe import MarkerRecipe


def _slung_load(rng: np.random.Generator) -> Sequence[Visual]:
    length_m = rng.uniform(0.45, 1.6)
    load = (visual.moved(pose((0, 0, -length_m))) for visual in load_looks())
    return [*cable_looks(length_m), *load]


HELIPAD = MarkerRecipe(
    helipad_marker(),
    AerialViews(
        width_px=DETECTOR_WIDTH_PX,
        height_px=240,
        focal_px=(205, 255),
        height_m=(1.45, 5.1),
        tilt_deg=22,
        carried=_slung_load,
        pivot_m=(0.04, 0.1),
    ),
    shrink=2.5,
)
