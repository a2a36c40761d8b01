"""The true state of the nozzle on the adapter."""

import math

from ...assets.refuel.adapter import SYMMETRY
from ...assets.refuel.nozzle import END_PLAY, LOCK_TURN_RAD, SIDE_PLAY, X_NM
from ...core.arrays import Pose
from ...core.level_matrix import heading_of
from ...core.pose import inverse, nearest_symmetric, turn_z
from ..world import World

_SHORT_OF_HOME_RAD = math.radians(6)  # Even so, each lug lies wholly behind its hook.


def seat_on_adapter(world: World) -> Pose:
    """X_PM: the nozzle's seat in the adapter's mating frame."""
    return inverse(world.pose_of("adapter")) @ world.pose_of("nozzle") @ X_NM


def is_locked(world: World) -> bool:
    """The ring is inside the collar, deeper than the hooks, and the collar is turned home."""
    X_PM = seat_on_adapter(world)
    home = turn_z(LOCK_TURN_RAD)
    R_HM = (inverse(home) @ nearest_symmetric(X_PM, home, SYMMETRY))[:3, :3]
    x, y, z = X_PM[:3, 3]
    inside = math.hypot(x, y) < 2 * SIDE_PLAY and abs(z) < END_PLAY + 0.0005
    return bool(inside and abs(heading_of(R_HM)) < _SHORT_OF_HOME_RAD)
