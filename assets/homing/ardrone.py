"""The AR.Drone 2.0 in its indoor hull."""

from functools import cache

from ..body import Box, Link
from ..materials import ANODISED, BLUE, GLASS, ORANGE, RUBBER
from ..meshes import box, cylinder, hull, lathe, painted
from . import datasheet


@cache
def ardrone() -> Link:
    reach = datasheet.ROTOR_OFFSET_M
    hubs = [(x * reach, y * reach) for x in (1, -1) for y in (1, -1)]
    ring = [(0.116, 0.01), (0.134, 0.01), (0.134, 0.045), (0.116, 0.045), (0.116, 0.01)]
    ducts = [lathe(ring, (x, y, 0), sections=16) for x, y in hubs]
    beams = [box((0.36, 0.012, 0.012), (0, 0, -0.01), (0, 0, turn)) for turn in (45, -45)]
    legs = [cylinder(0.011, 0.075, (x, y, -0.0175), sections=6) for x, y in hubs]
    blades = [box((0.2, 0.018, 0.003), (x, y, 0.025), (0, 0, 900 * x * y + 40)) for x, y in hubs]
    nose = datasheet.CAMERA_AHEAD_M - 0.006
    body = hull(
        box((0.22, 0.085, 0.075), (-0.02, 0, 0.01)), box((0.01, 0.03, 0.03), (nose - 0.005, 0, 0))
    )
    return Link(
        name="drone",
        mass=datasheet.MASS_KG,
        inertia=datasheet.INERTIA,
        colliders=[Box(datasheet.HULL_M)],
        visuals=(
            painted(ORANGE, *ducts[:2]),
            painted(BLUE, *ducts[2:]),
            painted(ANODISED, body, *beams, *legs),
            painted(RUBBER, *blades),
            painted(GLASS, box((0.004, 0.016, 0.016), (nose, 0, 0))),
        ),
    )
