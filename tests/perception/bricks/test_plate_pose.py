import math

import numpy as np
import pytest

from twinyard.assets import meshes
from twinyard.assets.bricks.brick import PLATE_M
from twinyard.assets.bricks.brick_body import brick_looks
from twinyard.assets.materials import WHITE
from twinyard.core.pose import inverse, nearest_symmetric, placed, pose, to_rotvec, transform
from twinyard.perception.bricks.plate_pose import PlateLocator, principal_pose
from twinyard.sim.bricks.masks import LabelledScene
from twinyard.sim.depth_settings import DepthCameraSettings
from twinyard.sim.devices.camera import renderer_for
from twinyard.sim.devices.depth_camera import DepthSensor
from twinyard.sim.render.scene import Item, Lighting

X_BP = pose((0, 0, 0.1))
AWAY = pose((0, 0, -100))


class Bench:
    """One green brick, a floor and a bar that can hide part of it, before a D435."""

    def __init__(self, **camera):
        settings = DepthCameraSettings(focal_scale=306 / 320, **camera)
        items = [Item(visual, 0, 0) for visual in brick_looks("green")]
        items.append(Item(meshes.painted(WHITE, meshes.box((9, 9, 0.1), (0, 0, -0.2))), 1, 0))
        items.append(Item(meshes.painted(WHITE, meshes.box((0.06, 1, 0.01))), 2, 0))
        self.scene, self.renderer = LabelledScene(items, {0: "green"}), renderer_for(settings)
        self.sensor, self.locator = (
            DepthSensor(settings.lens, settings),
            PlateLocator(settings.lens),
        )

    def locate(self, X_WB, X_WC, seed=0, bar=AWAY, depth=None):
        nodes = np.array([X_WB, pose(), bar])
        picture = self.renderer.draw(
            self.scene.scene, nodes, X_WC, Lighting(), noise_seed=seed, depth=True, mask=True
        )
        labels = self.scene.labels(picture.mask) > 0
        depth = self.sensor.measure(picture.depth_m, seed) if depth is None else depth
        masks = labels[..., 0].copy(), labels[..., 2].copy()
        return self.locator.locate(picture.rgb, depth, *masks, (0, 0)), inverse(X_WC) @ X_WB @ X_BP


@pytest.fixture(scope="module")
def bench():
    return Bench(disparity_bias_px=0.05)


def camera(distance, slant_deg=0.0, yaw_deg=0.0, aside=(0.0, 0.0)):
    return X_BP @ placed(rpy_deg=(180 + slant_deg, 0, yaw_deg)) @ pose((*aside, -distance))


def tilted(rng):
    return placed(rpy_deg=(*rng.uniform(-5, 5, 2), 0))


def errors(X_CP, X_CT):
    """Along the plate's axes in mm, then about them in degrees."""
    X_TP = inverse(X_CT) @ nearest_symmetric(X_CP, X_CT, 2)
    return np.concatenate([1e3 * X_TP[:3, 3], np.degrees(to_rotvec(X_TP[:3, :3]))])


def test_pca_recovers_an_evenly_sampled_rectangle():
    grid = np.stack(np.meshgrid(*(np.linspace(-s / 2, s / 2, 9) for s in PLATE_M), 0), -1)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X_CP = placed(
            (*rng.normal(0, 0.1, 2), 1), (180 + rng.normal(0, 20), 9, rng.uniform(0, 360))
        )
        found = principal_pose(transform(X_CP, grid.reshape(-1, 3)))
        assert errors(found, X_CP) == pytest.approx(np.zeros(6), abs=1e-6)
        assert found[0, 0] >= 0


@pytest.mark.parametrize(
    ("distances", "slants", "most_mm", "most_deg"),
    [((0.45, 1.0), (0, 25), 1.5, 0.2), ((1.2, 2.0), (40, 60), 8, 1.0)],
)
def test_whole_plates(bench, distances, slants, most_mm, most_deg):
    rng, misses, sigmas = np.random.default_rng(1), [], []
    for seed in range(40):
        yaw = rng.uniform(0, 360) if seed % 2 else rng.normal(0, 0.5)  # Half lie along the pixels.
        X_WC = camera(rng.uniform(*distances), rng.uniform(*slants), yaw, rng.normal(0, 0.01, 2))
        plate, X_CT = bench.locate(tilted(rng), X_WC, seed)
        assert plate.whole
        misses.append(errors(plate.X_CP, X_CT))
        sigmas.append(plate.sigma * np.repeat([1e3, 180 / math.pi], 3))
    worst = np.abs(misses).max(axis=0)
    assert worst[:3].max() < most_mm
    assert worst[5] < most_deg
    assert np.abs(np.divide(misses, sigmas)).max() < 4


def test_a_cut_plate_pulls_pca_by_half_of_what_is_missing_and_the_fit_not_at_all(bench):
    edge_m = 0.6 * 160 / 306
    plate, X_CT = bench.locate(pose(), camera(0.6, aside=(edge_m - 0.125 + 0.06, 0)))
    assert not plate.whole
    assert abs(errors(plate.X_CP_pca, X_CT)[0]) == pytest.approx(30, abs=3)
    assert np.abs(errors(plate.X_CP, X_CT)[:2]).max() < 1


def test_cut_and_hidden_plates_are_right_or_left_out(bench):
    rng, misses = np.random.default_rng(2), []
    for seed in range(100):
        distance, bar = rng.uniform(0.45, 0.9), AWAY
        aside = rng.choice([-1, 1], 2) * rng.permutation([rng.uniform(0.7, 1), rng.random()])
        aside *= distance * np.array((0.52, 0.39))
        if seed % 3 == 0:
            bar = placed((*rng.uniform(-0.12, 0.12, 2), 0.15), (0, 0, rng.uniform(0, 180)))
            aside *= 0.3
        X_WC = camera(distance, rng.uniform(0, 20), rng.uniform(0, 360), aside)
        plate, X_CT = bench.locate(tilted(rng), X_WC, seed, bar)
        if plate is not None:
            misses.append(errors(plate.X_CP, X_CT))
    worst = np.abs(misses).max(axis=0)
    assert len(misses) >= 65
    assert worst[:3].max() < 4
    assert worst[5] < 0.7


def test_many_holes_and_a_distorting_lens():
    plate, X_CT = Bench(hole_share=0.6, k1=-0.1).locate(pose(), camera(0.7, 15, 30, (0.1, 0.1)))
    assert np.abs(errors(plate.X_CP, X_CT)[:3]).max() < 1.5


@pytest.mark.parametrize("reading", [0, math.nan, math.inf, 3.0])
def test_no_pose_without_a_believable_depth(bench, reading):
    depth = np.full((240, 320), reading, np.float32)
    assert bench.locate(pose(), camera(0.6), depth=depth)[0] is None
