"""How the slung load and its cable look."""

from collections.abc import Sequence
from functools import cache

from .. import meshes
from ..materials import ALUMINIUM, ANODISED, ORANGE, RUBBER
from ..visual import Visual

LOAD_SIZE = (0.11, 0.11, 0.11)  # Metres.
_CABLE_RADIUS_M = 0.002


@cache
def load_looks() -> Sequence[Visual]:
    """A strapped parcel, centred on its origin."""
    x, y, z = LOAD_SIZE
    straps = meshes.box((x + 0.002, 0.015, z + 0.002)), meshes.box((0.015, y + 0.002, z + 0.003))
    eye = meshes.cylinder(0.009, 0.012, (0, 0, z / 2 + 0.006), sections=8)
    return [
        meshes.painted(ORANGE, meshes.box(LOAD_SIZE)),
        meshes.painted(RUBBER, *straps),
        meshes.painted(ALUMINIUM, eye),
    ]


def cable_looks(length_m: float) -> Sequence[Visual]:
    """From the origin down -z."""
    cable = meshes.cylinder(_CABLE_RADIUS_M, length_m, (0, 0, -length_m / 2), sections=6)
    return [meshes.painted(ANODISED, cable)]
