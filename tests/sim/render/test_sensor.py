import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.lens import Lens
from twinyard.sim.render.sensor import Sensor, develop


def developed(light, seed=0, **sensor):
    return develop(Sensor(**sensor), np.dstack([light] * 3), seed)


def test_every_code_survives_srgb_encoding(studio):
    codes = np.arange(256) + np.array([-0.45, 0, 0.45])[:, None]
    assert (developed(studio.linear(codes)) == np.arange(256)[:, None]).all()


def test_exposure_multiplies_light_and_white_saturates():
    assert developed(np.array([[0.0, 0.05, 9.0]]), exposure=4)[0, :, 0].tolist() == [0, 124, 255]


@pytest.mark.parametrize("sigma", [0.3, 0.6, 2.0])
def test_blur_keeps_the_light_and_has_the_stated_width(studio, sigma):
    for axes in (0, 1), (1, 0):
        line = np.zeros((41, 41))
        line[20] = 1
        light = studio.linear(developed(line.transpose(axes), blur_px=sigma)[..., 0])
        profile, offsets = light.transpose(axes).mean(axis=1), np.arange(41) - 20
        assert profile.sum() == pytest.approx(1, abs=0.01)
        assert profile @ offsets == pytest.approx(0, abs=1e-9)
        assert np.sqrt(profile @ offsets**2) == pytest.approx(sigma, rel=0.02)


def test_blur_does_not_darken_the_border():
    assert (developed(np.full((17, 21), 0.2), blur_px=10) == 124).all()


@pytest.mark.parametrize("level", [0.02, 0.4])
def test_noise_is_normal_with_shot_and_read_variance(studio, level):
    rgb = developed(np.full((240, 320), level), shot_noise=0.03, read_noise=0.002)
    z = (studio.linear(rgb) - level) / np.sqrt(0.03**2 * level + 0.002**2)
    assert z.mean() == pytest.approx(0, abs=0.01)
    assert z.std() == pytest.approx(1, abs=0.01)
    assert np.mean(z**4) == pytest.approx(3, abs=0.1)


def test_noise_has_no_pattern_within_or_between_frames():
    grey = np.full((128, 128), 0.3)
    planes = [
        plane
        for seed in (0, 1, 2**32, -1)
        for plane in np.moveaxis(developed(grey, seed, shot_noise=0.05), -1, 0)
    ]
    spectra = np.fft.rfft2([(plane - plane.mean()) / plane.std() for plane in planes])
    correlations = np.fft.irfft2(spectra[:, None] * spectra.conj()) / 128  # In sigmas, by shift.
    correlations[range(12), range(12), 0, 0] = 0
    assert np.abs(correlations).max() < 6


def test_negative_settings_are_refused():
    with pytest.raises(InputError, match="blur_px"):
        Sensor(blur_px=-1)


@pytest.mark.parametrize("sigma", [0.3, 0.6, 2.0, 10.0])
def test_a_picture_developed_while_drawn_matches_one_developed_whole(studio, sigma):
    lens, wall = Lens.assumed(45, 150), studio.wall(1, -0.1, 0.07, -0.3, 0.45)
    sensor = {"blur_px": sigma, "shot_noise": 0.02}
    picture = studio.draw([wall], lens, **sensor)
    assert np.abs(picture.rgb - developed(picture.mask + 1.0, **sensor).astype(int)).max() <= 1
