import numpy as np
import pytest

from twinyard.assets.materials import RED
from twinyard.assets.meshes import box, painted
from twinyard.perception.obstacles import ObstacleStage


@pytest.mark.parametrize(
    ("size", "at", "in_the_way"),
    [
        ((0.2, 0.3, 0.2), (3.1, 0.6, 0.1), True),  # A brick.
        ((0.2, 0.3, 0.02), (3.1, 0.6, 0.01), False),  # A board that the base can roll over.
        ((0.2, 0.3, 0.1), (3.1, 0.6, 1.2), True),  # A beam at the height of the arm.
    ],
)
def test_a_scan_finds_what_is_in_the_way_and_not_the_floor(hall_of, size, at, in_the_way):
    hall = hall_of(prop=[painted(RED, box(size, at))])
    scan = ObstacleStage("front", hall.lens, hall.X_BC).process(hall.frame())
    hits = (complex(*scan.origin_m) + scan.hit_m * np.exp(1j * scan.bearings_rad))[scan.hit_m > 0]
    near = hits[hits.real < 4.5]
    assert (len(near) >= 5) if in_the_way else not len(near)
    assert (np.abs(near - (3 + 0.6j)) < 0.25).all()
    assert np.median(hits.real) == pytest.approx(5, abs=0.25)  # The wall.
    assert (scan.free_m > 2.4).all()
