from dataclasses import replace

import numpy as np
import pytest
import trimesh

from twinyard.assets.visual import Material
from twinyard.core.lens import Lens
from twinyard.core.pose import placed, transform
from twinyard.sim.render.renderer import Renderer
from twinyard.sim.render.scene import Lighting
from twinyard.sim.render.tiny import TinyRenderer


def textured(texture):
    return Material(color=(1, 1, 1), texture=np.asarray(texture, np.uint8))


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("shininess", [2, 60])
def test_a_ball_is_lit_as_the_formula_says(studio, antialias, shininess):
    lens, X_WC = Lens.assumed(160, 160), studio.looking((2, 1, 1.5), (0, 0, 0))
    light = Lighting(direction=(2, -1, 2))
    material = Material(color=(0.6, 0.3, 0.1), specular=0.3, shininess=shininess)
    ball = studio.solid(trimesh.creation.icosphere(4), material)
    picture = studio.draw([ball], lens, X_WC, light, antialias=antialias)

    rays = studio.rays(lens)
    normals = transform(X_WC, rays * (picture.depth_m / rays[..., 2])[..., None])
    views = -rays @ X_WC[:3, :3].T
    halfway = views + light.to_sun
    halfway /= np.linalg.norm(halfway, axis=-1, keepdims=True)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    facing, up = np.clip(normals @ light.to_sun, 0, 1)[..., None], (normals[..., 2:] + 1) / 2
    gloss = np.clip((normals * halfway).sum(axis=-1, keepdims=True), 0, 1) ** shininess
    diffuse = up * light.ambient + (1 - up) * light.ground + facing * light.sun
    expected = diffuse * material.color + 0.3 * gloss * np.minimum(8 * facing, 1) * light.sun
    inner = (picture.mask == 0) & ((normals * views).sum(axis=-1) > 0.3)
    assert inner.sum() > 8000
    np.testing.assert_allclose(studio.linear(picture.rgb)[inner], expected[inner], atol=0.012)
    np.testing.assert_allclose(studio.linear(picture.rgb[0, 0]), light.sky, atol=0.005)


@pytest.mark.parametrize("kind", [Renderer, TinyRenderer])
def test_textures_are_rgb_upright_and_repeat(studio, kind):
    colors = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (128, 128, 128)]])
    material = textured(np.kron(colors, np.ones((15, 21, 1))))
    wall = studio.wall(1, -0.5, 0.5, -0.5, 0.5, material=material, repeats=2)
    rgb = studio.draw([wall], Lens.assumed(64, 64), kind=kind).rgb
    np.testing.assert_allclose(rgb[8::16, 8::16], np.tile(colors, (2, 2, 1)), atol=2)


def test_one_texel_a_pixel_gives_the_texture_back(studio):
    texture = np.random.default_rng(0).integers(60, 256, (32, 32, 3))
    wall = studio.wall(1, -0.5, 0.5, -0.5, 0.5, material=textured(texture), repeats=2)
    rgb = studio.draw([wall], Lens.assumed(64, 64)).rgb
    np.testing.assert_allclose(rgb, np.tile(texture, (2, 2, 1)), atol=1)


def test_magnified_texels_blend_across_the_seam(studio):
    wall = studio.wall(
        1, -0.5, 0.5, -0.5, 0.5, material=textured(np.eye(2)[..., None] * (255, 255, 255))
    )
    light = studio.linear(studio.draw([wall], Lens.assumed(64, 64)).rgb[..., 0])
    wave = np.abs((np.arange(64) - 15.5) % 64 / 32 - 1)
    np.testing.assert_allclose(
        light, np.outer(wave, wave) + np.outer(1 - wave, 1 - wave), atol=0.01
    )


def test_a_fine_pattern_fades_to_its_mean_light(studio, lens):
    checks = np.indices((64, 64)).sum(axis=0)[..., None] % 2 * [255, 255, 255]
    floor = studio.floor(30, material=textured(checks), repeats=1500)
    picture = studio.draw([floor], lens, studio.looking((0, 0, 1.5), (3, 1, 0)))
    np.testing.assert_allclose(studio.linear(picture.rgb)[picture.mask == 0], 0.5, atol=0.01)


def test_texture_follows_perspective(studio):
    ramp = np.broadcast_to(np.arange(256)[None, :, None], (4, 256, 3))
    lens, X_WC = Lens.assumed(160, 120), studio.looking((-1, 0, 0.4), (0, 0.1, 0))
    picture = studio.draw([studio.floor(2, material=textured(ramp))], lens, X_WC)
    rays = studio.rays(lens)
    x = transform(X_WC, rays * (picture.depth_m / rays[..., 2])[..., None])[..., 0]
    inner = (picture.mask == 0) & (x < 1)
    np.testing.assert_allclose(picture.rgb[inner, 0], (x[inner] + 2) * 64 - 0.5, atol=1.5)


def shadow_share(studio, visuals, lens, X_WC, light):
    """How much of the sunlight each pixel loses, and where it is in the world."""
    sun = replace(light, ambient=(0, 0, 0), ground=(0, 0, 0), sky=(0, 0, 0), sun=(1, 1, 1))
    lit, shaded = (studio.draw(visuals, lens, X_WC, sun, shadows=on) for on in (False, True))
    rays = studio.rays(lens)
    points = transform(X_WC, rays * (lit.depth_m / rays[..., 2])[..., None])
    full, left = (studio.linear(picture.rgb[..., 0]) for picture in (lit, shaded))
    return np.where(full > 0.15, 1 - left / np.maximum(full, 0.15), np.nan), points


@pytest.mark.parametrize("direction", [(0, 0, 1), (0.5, -0.3, 0.8), (-0.8, 0.4, 0.45)])
def test_a_near_shadow_is_right_to_millimetres_in_a_wide_scene(studio, direction):
    light, lens = Lighting(direction=direction), Lens.assumed(640, 480)
    slant = light.to_sun / light.to_sun[2]
    plate = studio.floor(0.04).moved(placed(slant * 0.8))  # Out of the camera's view.
    far_wall = studio.wall(0, -3, 3, 0, 1).moved(placed((0, 9, 0), (90, 0, 0)))
    X_WC = studio.looking((0.1, -0.3, 0.1), (0, 0, 0))
    share, points = shadow_share(studio, [studio.floor(10), plate, far_wall], lens, X_WC, light)
    outside = np.abs(points[..., :2]).max(axis=-1) - 0.04
    floor = np.isfinite(share) & (points[..., 1] < 6)
    assert (share[floor & (outside < -0.003)] > 0.99).all()
    assert (share[floor & (outside > 0.003)] < 0.01).all()
    assert outside[share > 0.5].max() > -0.001 and (floor & (outside > 3)).any()


def test_far_things_cast_shadows_too(studio, lens):
    roof, X_WC = studio.floor(1, z=2), studio.looking((-4, 0, 0.5), (-2, 0, 0))
    light = Lighting(direction=(0, 0, 1))
    share, points = shadow_share(studio, [studio.floor(10), roof], lens, X_WC, light)
    outside = np.where(np.isfinite(share), np.abs(points[..., :2]).max(axis=-1) - 1, np.nan)
    assert share[outside < -0.1].min() > 0.99 and share[outside > 0.1].max() < 0.01


@pytest.mark.parametrize("direction", [(1, 0, 0.2), (0, -1, 1), (-1, 1, 0.5), (0.3, 0.2, -1)])
def test_a_convex_part_does_not_shadow_itself(studio, direction):
    ball, lens = studio.solid(trimesh.creation.icosphere(3, 0.07)), Lens.assumed(640, 480)
    X_WC = studio.looking((0.15, -0.15, 0.05), (0, 0, 0))
    share, _ = shadow_share(studio, [ball], lens, X_WC, Lighting(direction=direction))
    assert np.nanmax(share) < 0.02


def test_an_item_may_cast_no_shadow(studio):
    visuals = [studio.floor(5), studio.floor(5, z=2, casts_shadow=False)]
    X_WC, lens = studio.looking((0, 0, 1), (1, 0, 0)), Lens.assumed(64, 48)
    assert np.nanmax(shadow_share(studio, visuals, lens, X_WC, Lighting())[0]) == 0


def test_a_face_seen_edge_on_does_not_move_the_shadows(studio):
    """Beside such a face, its plane passes through the camera: no place to centre a map on."""
    lens, light = Lens.assumed(160, 160), Lighting(direction=(0.5, 0.3, -1))
    visuals = [studio.wall(2), studio.wall(1.5, 0.3, 0.5, 0.2, 0.5)]
    # Its far and near edges lie either side of one column of samples, off the pixels' centres.
    near, far = (-10.5625 + 0.001) / 160, (-10.5625 - 0.001) / 160 * 1.9
    corners = [(far, -0.2, 1.9), (near, -0.2, 1), (near, 0.2, 1), (far, 0.2, 1.9)]
    fins = [studio.quad(side, casts_shadow=False) for side in (corners, corners[::-1])]
    without, with_fin = (
        studio.draw(visuals + more, lens, lighting=light, shadows=True, antialias=True).rgb[:, 80:]
        for more in ([], fins)
    )
    assert np.abs(without.astype(int) - with_fin).max() <= 8
