from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pybullet
import pytest

from twinyard.assets.visual import Material
from twinyard.core.errors import InputError
from twinyard.core.lens import Lens
from twinyard.core.pose import placed
from twinyard.sim.render.renderer import Renderer, Sensor
from twinyard.sim.render.scene import Item, Lighting, Scene
from twinyard.sim.render.tiny import TinyRenderer

BOTH = pytest.mark.parametrize("kind", [Renderer, TinyRenderer])
SMALL = Lens.assumed(90, 70)
NOISY = Sensor(blur_px=0.6, shot_noise=0.01, read_noise=0.001)


def test_depth_masks_and_colours_agree_with_tinyrenderer(studio, yard, lens):
    ours, tiny = (
        kind(lens, Sensor(), shadows=False, antialias=False).draw(
            *yard, studio.even_light, depth=True, mask=True
        )
        for kind in (Renderer, TinyRenderer)
    )
    same, resampled = ours.mask == tiny.mask, bool(lens.distortion)
    error = np.abs(ours.depth_m - tiny.depth_m)[same & (ours.mask >= 0)]
    assert len(np.unique(ours.mask)) > 8
    assert same.mean() > (0.99 if resampled else 0.9999)
    assert np.quantile(error, 0.5 if resampled else 0.99) < 0.002
    assert np.abs(ours.rgb.astype(int) - tiny.rgb).mean() < 3


@BOTH
def test_a_picture_depends_on_its_arguments_alone(yard, kind):
    scene, poses, X_WC = yard
    draw = kind(SMALL, NOISY, shadows=True, antialias=True).draw
    first = draw(*yard, Lighting(), noise_seed=1, depth=True, mask=True)
    kept = [array.copy() for array in vars(first).values()]
    draw(Scene(scene.items[:3]), poses[::-1], X_WC, Lighting(direction=(1, 0, 1)), depth=True)
    again = draw(*yard, Lighting(), noise_seed=1, depth=True, mask=True)
    for picture in first, again:
        assert all(map(np.array_equal, vars(picture).values(), kept, strict=True))
    plain = draw(*yard, Lighting(), noise_seed=1)
    assert np.array_equal(plain.rgb, first.rgb) and plain.depth_m is None and plain.mask is None
    assert not np.array_equal(draw(*yard, Lighting(), noise_seed=2).rgb, first.rgb)


def test_threads_may_share_a_renderer(yard):
    renderer = Renderer(Lens.assumed(320, 240), NOISY, shadows=True, antialias=True)

    def frame(n):
        return renderer.draw(*yard, Lighting(direction=(n, 1, 2)), noise_seed=n).rgb

    with ThreadPoolExecutor(3) as pool:
        assert all(
            map(np.array_equal, list(pool.map(frame, range(9))), map(frame, range(9)), strict=True)
        )


def test_far_from_the_origin_the_picture_is_the_same(yard):
    scene, poses, X_WC = yard
    draw, away = Renderer(SMALL, Sensor(), shadows=True, antialias=True).draw, placed((9e4, 0, 0))
    here, there = draw(*yard, Lighting()), draw(scene, away @ poses, away @ X_WC, Lighting())
    assert np.abs(here.rgb.astype(int) - there.rgb).max() <= 1


@BOTH
@pytest.mark.parametrize("level", [0.0, 0.02])
def test_the_light_level_scales_the_picture(studio, yard, kind, level):
    draw = kind(SMALL, Sensor(), shadows=False, antialias=False).draw
    full, dim = (studio.linear(draw(*yard, Lighting().scaled(k)).rgb) for k in (1, level))
    np.testing.assert_allclose(dim, full * level, atol=6e-4)


@BOTH
def test_nothing_to_draw_gives_sky(studio, kind):
    faceless = replace(studio.wall(1), faces=np.zeros((0, 3), np.int32))
    for visuals in [], [faceless], [studio.wall(-1)]:
        light = Lighting(sky=(1, 0, 0))
        picture = studio.draw(visuals, SMALL, lighting=light, kind=kind, shadows=True)
        assert (picture.rgb == (255, 0, 0)).all() and (picture.mask == -1).all()


def test_a_node_that_has_blown_up_leaves_the_rest_as_it_was(yard):
    scene, poses, X_WC = yard
    draw = Renderer(SMALL, Sensor(), shadows=True, antialias=True).draw
    expected = draw(Scene(scene.items[:-1]), poses, X_WC, Lighting()).rgb
    for value in np.nan, 1e25:
        broken = poses.copy()
        broken[-1, :3, 3] = value
        assert np.array_equal(draw(scene, broken, X_WC, Lighting()).rgb, expected)


def test_a_pybullet_without_numpy_gives_the_same_picture(yard, monkeypatch):
    draw = TinyRenderer(SMALL, Sensor(), shadows=False, antialias=False).draw
    expected, real = draw(*yard, Lighting()).rgb, pybullet.getCameraImage

    def flat(*args, **options):
        return [tuple(np.ravel(part).tolist()) for part in real(*args, **options)]

    monkeypatch.setattr(pybullet, "getCameraImage", flat)
    assert np.array_equal(draw(*yard, Lighting()).rgb, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"faces": np.array([(0, 1, 4)])}, "outside 0 to 3"),
        ({"vertices": np.full((4, 3), np.nan)}, "finite"),
        ({"material": Material(color=(1, 1, 1), texture=np.ones((2, 2)))}, "uint8"),
        ({"material": Material(color=(1, 1, 1), texture=np.ones((2, 2, 3))), "uv": None}, "uv"),
    ],
)
def test_a_broken_mesh_is_named(studio, change, message):
    items = [Item(studio.wall(1), 0, 0), Item(replace(studio.wall(1), **change), 0, 1)]
    with pytest.raises(InputError, match=f"item 1: .*{message}"):
        Scene(items)


def test_an_image_size_out_of_range_is_refused():
    with pytest.raises(InputError, match="16 to 8192"):
        Renderer(Lens.assumed(8, 640), Sensor(), shadows=False, antialias=False)
