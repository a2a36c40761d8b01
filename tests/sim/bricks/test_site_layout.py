import math
from collections import Counter

import numpy as np
import pytest

from twinyard.sim.bricks.layout import lay_out
from twinyard.sim.bricks.settings import BricksWorld, Piles


@pytest.mark.parametrize("seed", range(25))
def test_the_piles_stand_as_asked_and_inside_the_site(seed):
    rng = np.random.default_rng(seed)
    distance, bearing, heading, wall_m = rng.uniform((3, -180, -180, 0.3), (8, 180, 180, 11))
    stock = dict(zip(("red", "green", "blue"), rng.integers(1, 20, 3).tolist(), strict=True))
    piles = Piles(distance_m=distance, bearing_deg=bearing, heading_deg=heading, tilt_deg=5)
    layout = lay_out(BricksWorld(scenery=seed, piles=piles), wall_m, stock)

    wall, row = (np.linspace(*line, 400) for line in (layout.wall, layout.row))
    assert np.linalg.norm(wall[:, None] - row, axis=2).min() == pytest.approx(distance, abs=0.002)
    x, y = layout.X_WR[:2, 3] - (wall_m / 2, 0)
    assert math.degrees(math.atan2(y, x)) == pytest.approx(bearing)
    assert Counter(s.color for s in layout.stacks for _ in range(s.count)) == stock
    for stack in layout.stacks:
        assert stack.X_WS[2, 2] >= math.cos(math.radians(5))
    for point in (*wall[::399], *row[::399], *layout.obstacles):
        assert (layout.corners[0] < point).all()
        assert (point < layout.corners[1]).all()
