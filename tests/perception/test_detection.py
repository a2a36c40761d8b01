from pathlib import Path

import numpy as np
import pytest

from twinyard.assets.payload.ground import distractor, ground, helipad
from twinyard.assets.payload.load import cable_looks, load_looks
from twinyard.assets.shipped import shipped_model
from twinyard.core.images import read_image
from twinyard.core.pose import inverse, placed, pose, transform
from twinyard.perception.dataset import BoxedExample
from twinyard.perception.detection.detector import STRIDE, MarkerDetector, cut_by_edge, decode
from twinyard.perception.detection.evaluation import mean_average_precision
from twinyard.perception.detection.symmetry import centered
from twinyard.perception.detection.targets import encode
from twinyard.perception.heatmaps import cell_centers
from twinyard.sim.devices.camera import renderer_for
from twinyard.sim.lighting import lighting_of
from twinyard.sim.render.scene import Item, Scene
from twinyard.sim.settings import CameraSettings, WorldSettings


@pytest.fixture(scope="module")
def detector():
    return MarkerDetector(shipped_model("helipad"))


def view(rng, sign, cable_m=1.0, away_m=(0.0, 0.0), width_px=320):
    """A frame from 3 m up, with the load `away_m` from over the sign, and the sign's pixel."""
    settings = CameraSettings(width_px=width_px, height_px=240, focal_scale=230 / width_px)
    looks = [ground(rng), sign, cable_looks(cable_m), load_looks()]
    scene = Scene(Item(visual, node, node) for node, own in enumerate(looks) for visual in own)
    x, y = away_m + rng.normal(0, 0.02, 2)
    turned = placed(rpy_deg=(0, 0, rng.uniform(0, 360)))
    nodes = np.array([pose(), turned, pose((x, y, 3)), pose((x, y, 3 - cable_m))])
    X_WC = placed((x + 0.07, y, 3), (180 + rng.normal(0, 3), rng.normal(0, 3), 0))
    light = WorldSettings(
        light_level=rng.uniform(0.2, 1.5), light_elevation_deg=rng.uniform(30, 90)
    )
    picture = renderer_for(settings).draw(scene, nodes, X_WC, lighting_of(light))
    return picture.rgb, settings.lens.project(transform(inverse(X_WC), (0, 0, 0)))


def centers(boxes):
    return (boxes[:, :2] + boxes[:, 2:]) / 2


@pytest.mark.parametrize("seed", range(10))
def test_decoding_undoes_encoding(seed):
    rng = np.random.default_rng(seed)
    middles = rng.uniform(0, (40, 90), (2, 2)) + np.array([(0, 0), (80, 0)])
    halves = rng.uniform(6, 30, (2, 2))
    boxes = np.hstack([middles - halves, middles + halves])
    output = encode(boxes, np.ones(2, bool), cell_centers(12, 16, STRIDE))[:5]
    output[0] = 20 * output[0] - 10
    found, _ = decode(output, 0.5)
    np.testing.assert_allclose(found[found[:, 2].argsort()], boxes, atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_symmetry_finds_the_centre_of_a_partly_covered_pattern(seed):
    rng = np.random.default_rng(seed)
    center = rng.uniform(90, 110, 2)
    y, x = np.mgrid[:200, :200] - center[::-1, None, None]
    radius = np.hypot(x, y)
    grey = (40 + np.clip(5 - abs(radius - 35), 0, 1) * 180).astype(np.uint8)
    grey[(x > 15) & (y > -10)] = 130
    guess = np.tile(center + rng.uniform(-3, 3, 2), 2) + np.array([-40, -40, 40, 40])
    np.testing.assert_allclose(centers(centered(grey, guess)[None])[0], center, atol=0.5)


def test_map_averages_over_overlaps_and_ignores_what_barely_shows():
    truth = np.array([(0.0, 0, 100, 100), (200, 0, 300, 100)])
    examples = [BoxedExample(Path(), truth, np.array([True, False]))]
    narrow = np.array([(200.0, 0, 300, 100), (0, 0, 72, 100)])  # Passes 5 of the 10 thresholds.
    assert mean_average_precision(examples, [(narrow, np.array([0.9, 0.8]))]) == pytest.approx(0.5)
    assert mean_average_precision(examples, [(truth[:1], np.ones(1))]) == pytest.approx(1)
    assert mean_average_precision(examples, [(truth[:0], np.ones(0))]) == 0


@pytest.mark.parametrize(
    ("cable_m", "bias_px"), [(0.5, 0.8), (0.75, 0.25), (1.0, 0.25), (1.5, 0.25)]
)
def test_the_centre_is_unbiased_when_the_load_hides_part_of_the_marker(detector, cable_m, bias_px):
    rng, errors = np.random.default_rng(0), []
    for _ in range(40):
        rgb, center = view(rng, helipad(), cable_m)
        errors += list(centers(detector.detect(rgb)[0]) - center)
    assert len(errors) == 40 or (cable_m == 0.5 and len(errors) >= 20)  # Half of it is hidden.
    assert np.linalg.norm(np.mean(errors, axis=0)) < bias_px
    assert np.median(np.linalg.norm(errors, axis=1)) < 1


def test_look_alikes_are_not_taken_for_the_marker(detector):
    rng = np.random.default_rng(0)
    frames = (view(rng, distractor(rng), away_m=rng.uniform(-1, 1, 2))[0] for _ in range(150))
    assert sum(len(detector.detect(rgb)[0]) for rgb in frames) <= 1


@pytest.mark.parametrize("width_px", [320, 427])
@pytest.mark.parametrize("away_m", [0.5, 1.2])
def test_a_box_is_whole_and_says_when_the_edge_cuts_it(detector, away_m, width_px):
    rgb, center = view(np.random.default_rng(1), helipad(), away_m=(0, away_m), width_px=width_px)
    boxes, _ = detector.detect(rgb)
    assert cut_by_edge(boxes, width_px, 240).tolist() == [away_m > 1]
    np.testing.assert_allclose(centers(boxes)[0], center, atol=2)
    np.testing.assert_allclose(boxes[0, 2:] - boxes[0, :2], 230 * 0.8 * 2**0.5 / 3, rtol=0.1)


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_gives_no_boxes(detector, level):
    boxes, scores = detector.detect(np.full((240, 320, 3), level, np.uint8))
    assert (boxes.shape, scores.shape) == ((0, 4), (0,))


def test_photographs_of_other_things_give_no_boxes(detector, shared_data):
    photographs = sorted((shared_data / "backgrounds").iterdir())
    assert [len(detector.detect(read_image(path))[0]) for path in photographs] == [0] * 4
