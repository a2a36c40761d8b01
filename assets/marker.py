"""The data sheet of a flat marker that a camera looks for on the ground."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .visual import Visual

type RandomLooks = Callable[[np.random.Generator], Sequence[Visual]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Marker:
    """It lies on z = 0, facing up, centred on the origin."""

    name: str
    visuals: Sequence[Visual]
    sign_radius_m: float  # Of the circle that holds its sign. A detector's box goes round that.
    radius_m: float  # Of the disc that holds all of it, or of any look-alike.
    symmetric: bool  # Whether it looks the same after half a turn.
    look_alike: RandomLooks  # Something similar that must not be taken for it.
    varied: RandomLooks | None = None  # Another print of it, if there is more to vary than paint.
