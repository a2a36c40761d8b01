import cv2
import numpy as np
import pytest

from twinyard.assets.bricks.surroundings import walls_link
from twinyard.core.pose import placed
from twinyard.sim.depth_settings import DepthCameraSettings
from twinyard.sim.devices.depth_camera import DepthSensor, SimDepthCamera
from twinyard.sim.render.scene import Lighting
from twinyard.sim.world import World

SETTINGS = DepthCameraSettings()
AS_RECORDED = DepthCameraSettings(width_px=848, height_px=480, focal_scale=425.773 / 848)


def measured(exact, seed=0, settings=SETTINGS):
    shape = settings.height_px, settings.width_px
    exact = np.broadcast_to(exact, shape).astype(np.float32)
    return DepthSensor(settings.lens, settings).measure(exact, seed)


@pytest.mark.parametrize(("range_m", "sigma_mm"), [(0.5, 0.98), (1.0, 3.7), (2.0, 15.0)])
def test_noise_follows_intels_formula(range_m, sigma_mm):
    depth = measured(range_m)
    assert 1e3 * depth[depth > 0].std() == pytest.approx(sigma_mm, rel=0.12)
    assert depth[depth > 0].mean() == pytest.approx(range_m, rel=0.002)
    assert 0.01 < (depth == 0).mean() < 0.06


def test_nothing_is_measured_out_of_range():
    assert not any(measured(range_m).any() for range_m in (0.0, 0.17, 14.0))


def test_a_near_thing_casts_a_hole_on_its_left():
    exact = np.full(320, 2.0)
    exact[150:200] = 0.5
    holes = (measured(exact) == 0).mean(axis=0)
    width_px = 306 * 0.05 * (1 / 0.5 - 1 / 2.0)
    assert (holes[:150] > 0.5).sum() == pytest.approx(width_px, abs=1.5)
    assert holes[128:148].min() > 0.99 and holes[202:].max() < 0.25


def test_it_is_like_a_real_d435(shared_data):
    """The real camera also moved between its frames, and its scene is full of fine mesh."""
    folder = shared_data / "rgbd" / "realsense"
    real = [cv2.imread(str(folder / f"depth_camera_image_{n}.png"), -1) / 1e3 for n in (200, 201)]
    scene = cv2.medianBlur(real[0].astype(np.float32), 5)
    twin = [measured(scene, seed, AS_RECORDED) for seed in (0, 1)]

    def statistics(first, second):
        """The noise and the step of depth at 2 to 2.5 m, and the likeness of errors 3 px apart."""
        far = (first > 2) & (first < 2.5) & (np.abs(first - second) < 0.1)
        errors = (first - second) * far / 2**0.5
        pairs = far[:, 3:] & far[:, :-3]
        likeness = np.corrcoef(errors[:, 3:][pairs], errors[:, :-3][pairs])[0, 1]
        return errors[far].std(), np.diff(np.unique(first[far])).mean(), likeness

    found, expected = statistics(*twin), statistics(*real)
    print(found, expected)
    assert found[0] == pytest.approx(expected[0], rel=0.25)
    assert found[1] == pytest.approx(expected[1], rel=0.02)
    assert found[2] == pytest.approx(expected[2], abs=0.15)


@pytest.mark.parametrize("renderer", ["twinyard", "bullet"])
def test_either_renderer_measures_a_wall(renderer):
    world = World(Lighting())
    world.add([walls_link(np.random.default_rng(0), (4, 6), 0.0, False)], np.eye(4), fixed=True)
    mount = {"link": "walls", "X_LC_drawn": placed((0, 0, 1.5), (-90, 0, -90))}
    camera = SimDepthCamera(world, SETTINGS, **mount, renderer=renderer, seed=0, name="camera")
    frame, again = camera.sample(0, 0), camera.sample(0, 0)
    world.close()
    assert np.median(frame.depth_m) == pytest.approx(2.0, abs=0.01) and frame.rgb.std() > 10
    np.testing.assert_array_equal(frame.depth_m, again.depth_m)
