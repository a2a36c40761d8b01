"""From rendered frames of the mat, and plates as a perfect network would give them."""

import math

import numpy as np
import pytest

from twinyard.assets.bricks import surroundings
from twinyard.assets.bricks.brick_body import brick_looks
from twinyard.assets.bricks.datasheet import WRIST_LENS
from twinyard.assets.bricks.kinematics import wrist_camera_pose
from twinyard.assets.bricks.pattern_file import parse_pattern
from twinyard.controllers.bricks import handling
from twinyard.controllers.bricks.registration import Look, register
from twinyard.controllers.bricks.views import View, edges_on_floor
from twinyard.controllers.bricks.wall import Wall
from twinyard.core.level_pose import LevelPose
from twinyard.core.messages import Frame
from twinyard.core.pose import inverse, pose, turn_z
from twinyard.perception.bricks.messages import BrickSightings, Plate, SeenBrick
from twinyard.perception.bricks.site_stages import MatStage
from twinyard.sim.render.renderer import Renderer, Sensor
from twinyard.sim.render.scene import Item, Lighting, Scene

FLOOR = surroundings.floor_link(np.random.default_rng(0), outdoors=False).visuals
RENDERER = Renderer(WRIST_LENS, Sensor(blur_px=0.6, shot_noise=0.01), shadows=True, antialias=True)


def matrix(level):
    return pose((level.xy.real, level.xy.imag, level.z)) @ turn_z(level.yaw)


def look_at(text, slot, side=-1, moved=None):
    """The wall as believed, the look from a slot's station, and the true X_BL."""
    wall = Wall(parse_pattern(text, "test"), 0.015)
    wall.laid = {earlier: wall.plate(earlier) for earlier in range(slot)}
    reference = wall.references(slot)[0]
    X_BL = (wall.station(slot, reference, side) @ LevelPose(0.02 + 0.03j, 0, 0.03)).inverse()
    target = X_BL @ wall.aim(slot, reference)
    tool = handling.viewpoint_holding(target, wall.plate(slot))
    X_BC = wrist_camera_pose(handling.joints_for(tool))
    X_CL = inverse(X_BC) @ matrix(X_BL)

    visuals, seen = [*FLOOR, *surroundings.mat(wall.length_m)], []
    for laid, plate in wall.laid.items():
        X_LP, color = matrix(plate @ (moved or {}).get(laid, LevelPose())), wall.slots[laid].color
        visuals += [visual.moved(X_LP @ pose((0, 0, -0.1))) for visual in brick_looks(color)]
        X_CP = X_CL @ X_LP
        pixel = WRIST_LENS.project(X_CP[:3, 3])
        if (pixel > 0).all() and (pixel < (320, 240)).all() and not wall.covered(laid):
            found = Plate(X_CP=X_CP, X_CP_pca=X_CP, sigma=np.full(6, 1e-3), whole=True)
            shape = {"box_px": pixel, "centroid_px": pixel, "area_px": 1, "outline_px": pixel}
            seen.append(SeenBrick(color=color, score=1, plate=found, **shape))
    scene = Scene([Item(visual, node=0, instance=0) for visual in visuals])
    picture = RENDERER.draw(scene, np.eye(4)[None], inverse(X_CL), Lighting(), depth=True)
    stamps = {"captured_ns": 0, "delivered_ns": 0}
    edges = MatStage("camera", 0).process(Frame(rgb=picture.rgb, depth_m=picture.depth_m, **stamps))
    sightings = BrickSightings(image_px=(320, 240), bricks=tuple(seen), **stamps)
    return wall, Look(View(LevelPose(), X_BC, sightings, False), edges_on_floor(edges, X_BC)), X_BL


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("slot", range(9))
def test_every_place_is_found_to_a_millimetre_or_two_from_a_poor_guess(slot, side):
    wall, look, X_BL = look_at("B B R R R G / G B R", slot, side)
    dx, dy, turn = np.random.default_rng(slot).uniform(-1, 1, 3) * (0.12, 0.2, 0.1)
    found = register(look, wall, LevelPose(complex(dy, dx), 0, turn) @ X_BL)
    assert found.has_length
    assert (found.X_BL @ wall.plate(slot)).distance(X_BL @ wall.plate(slot)) < 0.002
    assert found.X_BL.angle(X_BL) < math.radians(0.1)


@pytest.mark.parametrize("error_m", [-0.25, 0.25])
def test_a_row_of_like_bricks_is_not_mistaken_for_itself_shifted(error_m):
    wall, look, X_BL = look_at("R R R R R R R", 4)
    assert register(look, wall, X_BL @ LevelPose(error_m)).X_BL.distance(X_BL) < 0.002


def test_a_brick_that_was_knocked_is_reported_and_not_trusted():
    wall, look, X_BL = look_at("R R R R R R R", 4, moved={3: LevelPose(0.02 + 0.04j, 0, 0.1)})
    found = register(look, wall, X_BL)
    assert found.askew == {3}
    assert found.X_BL.distance(X_BL) < 0.003


def test_the_sides_of_the_mat_alone_do_not_tell_how_far_along_it_is():
    wall, look, X_BL = look_at("B B B B", 2)
    blind = View(
        LevelPose(),
        look.view.X_BC,
        BrickSightings(captured_ns=0, delivered_ns=0, image_px=(320, 240)),
        False,
    )
    found = register(Look(blind, look.edges), wall, X_BL)
    assert found.has_line
    assert not found.has_length


@pytest.mark.parametrize("slot", range(1, 7))
def test_the_foot_of_a_brick_is_not_taken_for_an_edge_of_the_mat(slot):
    wall, look, X_BL = look_at("R B G R B R G", slot, moved={slot - 1: LevelPose(0.25)})
    points = X_BL.inverse().xy + X_BL.inverse().facing * look.edges.points
    to_end = np.minimum(abs(points.real + 0.1), abs(points.real - wall.length_m - 0.1))
    assert len(points) > 30
    assert np.minimum(to_end, abs(abs(points.imag) - 0.2)).max() < 0.01


@pytest.mark.parametrize("slot", [0, 2])
def test_after_a_skid_the_wall_is_found_a_metre_from_its_place(slot):
    wall, look, X_BL = look_at("G R B", slot)
    found = register(look, wall, X_BL @ LevelPose(0.9 - 0.8j), within_m=2.0)
    assert found.has_length
    assert found.X_BL.distance(X_BL) < 0.003
