from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh

from twinyard.core.lens import Lens
from twinyard.core.pose import placed, transform
from twinyard.sim.render.renderer import Renderer
from twinyard.sim.render.tiny import TinyRenderer
from twinyard.sim.render.visibility import NEAR_M

BOTH = pytest.mark.parametrize("kind", [Renderer, TinyRenderer])
ZERO = np.zeros(3)


def opencv_pixels(lens, points):
    k, points = np.pad(lens.distortion, (0, 5)), points.reshape(-1, 1, 3)
    if lens.model == "fisheye":
        return cv2.fisheye.projectPoints(points, ZERO, ZERO, lens.matrix, k[:4])[0][:, 0]
    return cv2.projectPoints(points, ZERO, ZERO, lens.matrix, k[:5])[0][:, 0]


def spot_errors(studio, lens, coverage, **options):
    """Centroids of small squares all over the image, less those of OpenCV's outlines."""
    rng = np.random.default_rng(0)
    grid = np.meshgrid(np.arange(20, lens.width - 20, 36), np.arange(20, lens.height - 20, 36))
    centres = np.stack(grid, axis=-1).reshape(-1, 2)
    centres = centres[lens.rays(centres)[:, 2] > 0.15]  # OpenCV's fisheye stops at 90 degrees.
    angles = rng.uniform(0, 7, (len(centres), 1)) - np.arange(4) * np.pi / 2
    corners = centres[:, None] + 9 * np.stack((np.cos(angles), np.sin(angles)), axis=-1)
    corners = lens.rays(corners + rng.uniform(-1, 1, (len(centres), 1, 2)))
    corners *= rng.uniform(0.2, 3, (len(centres), 1, 1))
    image = coverage(studio.draw([studio.quad(square) for square in corners], lens, **options))
    errors = []
    for (u, v), square in zip(centres, corners, strict=True):
        outline = np.linspace(square, np.roll(square, -1, axis=0), 16, axis=1)
        window = image[v - 16 : v + 17, u - 16 : u + 17].astype(float)
        expected = (opencv_pixels(lens, outline) - (u - 16, v - 16)).astype(np.float32)
        seen, drawn = cv2.moments(window), cv2.moments(expected)
        errors.append([seen[m] / seen["m00"] - drawn[m] / drawn["m00"] for m in ("m10", "m01")])
    return np.array(errors)


@pytest.mark.parametrize("blur_px", [0.0, 0.6])
def test_spots_lie_where_opencv_projects_them(studio, lens, blur_px):
    errors = spot_errors(
        studio, lens, lambda p: studio.linear(p.rgb[..., 1]), antialias=True, blur_px=blur_px
    )
    assert np.linalg.norm(errors, axis=1).mean() < 0.025
    assert np.abs(errors.mean(axis=0)).max() < 0.005


@BOTH
def test_masks_have_no_half_pixel_bias(studio, lens, kind):
    errors = spot_errors(studio, lens, lambda picture: picture.mask >= 0, kind=kind)
    assert np.abs(errors.mean(axis=0)).max() < 0.05


@pytest.mark.parametrize("axis", [0, 1])
def test_an_aligned_edge_has_eight_unbiased_levels(studio, axis):
    lens, shifts = Lens.assumed(32, 32), (np.arange(32) + 0.5) / 32
    edges = []
    for shift in shifts:
        wall = studio.wall(1, **{("right", "bottom")[axis]: shift / 32})
        light = studio.linear(studio.draw([wall], lens, antialias=True).rgb[..., 0])
        edges.append(light.sum(axis=1 - axis).mean() - 16)
    assert np.abs(edges - shifts).max() < 1 / 16
    assert abs(np.mean(edges - shifts)) < 0.003


@BOTH
def test_depth_is_metres_along_the_axis(studio, kind):
    picture = studio.draw([studio.wall(1, right=0.001)], kind=kind)
    assert picture.depth_m.dtype == np.float32 and picture.mask.dtype == np.int32
    np.testing.assert_allclose(picture.depth_m[:, :302], 1, rtol=1e-4)
    assert (picture.mask[:, :302] == 0).all()
    assert (picture.depth_m[:, 302:] == 0).all() and (picture.mask[:, 302:] == -1).all()


@pytest.mark.parametrize("antialias", [False, True])
def test_a_room_round_the_camera_has_exact_depth_and_no_cracks(studio, lens, antialias):
    room = trimesh.creation.box((20, 6, 0.7)).subdivide().subdivide()
    room.invert()
    X_WC = placed((1, -2, 0.2), (100, 25, -70))
    picture = studio.draw([studio.solid(room)], lens, X_WC, antialias=antialias)
    rays = studio.rays(lens)
    rays_W = rays @ X_WC[:3, :3].T
    ranges = ((np.sign(rays_W) * (10, 3, 0.35) - X_WC[:3, 3]) / rays_W).min(axis=-1)
    assert (picture.rgb == 255).all()
    np.testing.assert_allclose(picture.depth_m, ranges * rays[..., 2], rtol=1e-3, atol=5e-4)


def test_masks_match_rays_cast_at_a_tangle_of_triangles(studio, lens):
    """Slivers, crossings and corners behind the camera, against Möller and Trumbore's test."""
    rng = np.random.default_rng(2)
    corners = rng.normal(0, 1, (150, 1, 3)) + rng.normal(0, 1, (150, 3, 3)) * rng.choice(
        (0.02, 0.2, 1), (150, 3, 1)
    )
    visuals = [
        replace(studio.quad((*three, three[0])), faces=np.array([(0, 1, 2)], np.int32))
        for three in corners
    ]
    rays = studio.rays(lens)[::5, ::7]
    a, ab, ac = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    det = rays @ np.cross(ac, ab).T
    u, v = rays @ np.cross(ac, -a).T / det, rays @ np.cross(-a, ab).T / det
    ranges = (ac * np.cross(-a, ab)).sum(axis=1) / det
    hits = (det > 0) & (u >= 0) & (v >= 0) & (u + v <= 1) & (ranges > NEAR_M)
    expected = np.where(hits.any(axis=-1), np.where(hits, ranges, np.inf).argmin(axis=-1), -1)
    assert len(np.unique(expected)) > 5
    assert (studio.draw(visuals, lens).mask[::5, ::7] != expected).mean() < 5e-4


def test_backs_and_what_is_too_near_are_not_drawn(studio):
    turned_away = studio.floor(9, z=0.5)
    picture = studio.draw([studio.wall(NEAR_M / 2), turned_away, studio.wall(1)])
    assert (picture.mask == 2).all()


def test_a_different_triangle_at_nearly_every_sample(studio):
    ball = trimesh.creation.icosphere(5, 1.0)
    ball.vertices = transform(placed((0, 0, 1.5)), ball.vertices)
    assert (
        studio.draw([studio.solid(ball)], Lens.assumed(16, 16), antialias=True).rgb == 255
    ).all()


def test_more_fragments_than_were_allowed_for(studio):
    slats = [studio.wall(1, x, x + 1 / 512) for x in np.arange(-0.6, 0.6, 1 / 512).round(6)]
    picture = studio.draw(slats, Lens.assumed(128, 128), antialias=True)
    assert (picture.rgb == 255).all()
