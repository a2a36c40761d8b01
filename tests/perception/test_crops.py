import numpy as np
import pytest

from twinyard.perception.crops import Crop
from twinyard.perception.heatmaps import cell_centers, encode, peaks


@pytest.mark.parametrize("seed", range(20))
def test_a_spot_is_cut_out_where_the_transform_says(seed):
    rng = np.random.default_rng(seed)
    step = rng.uniform(0.4, 4) * np.exp(1j * rng.uniform(-np.pi, np.pi))
    crop = Crop(complex(*rng.uniform(200, 280, 2)), step, 64, 48)
    in_crop = np.array([complex(*rng.uniform(20, 28, 2))])
    spot = crop.to_image(in_crop)
    np.testing.assert_allclose(crop.from_image(spot), in_crop, atol=1e-9)
    image = 255 * np.exp(-(abs(cell_centers(480, 640, 1) - spot) ** 2) / (2 * (4 * abs(step)) ** 2))
    pixels = crop.cut(np.round(image).astype(np.uint8))
    weights = pixels - pixels.min()
    assert abs((weights * cell_centers(48, 64, 1)).sum() / weights.sum() - in_crop[0]) < 0.01


@pytest.mark.parametrize("seed", range(20))
def test_heatmaps_decode_to_the_points_that_made_them(seed):
    rng = np.random.default_rng(seed)
    points = np.array([20 + 20j, 70 + 30j, 40 + 70j]) + rng.uniform(-8, 8, (3, 2)) @ (1, 1j)
    target = encode(points, np.zeros(3, np.intp), 1, cell_centers(24, 24, 4), 4)
    found, _, _ = peaks(target[0], target[1:3], 4, most=3)
    np.testing.assert_allclose(np.sort_complex(found), np.sort_complex(points), atol=1e-4)
