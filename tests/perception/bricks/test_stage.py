import numpy as np
import pytest

from twinyard.assets.bricks.brick_body import brick_looks
from twinyard.assets.bricks.labels import NUMBER
from twinyard.assets.bricks.surroundings import floor_link, mat, obstacles, walls_link
from twinyard.assets.shipped import shipped_model
from twinyard.core.codec import decode, encode
from twinyard.core.errors import DeviceError
from twinyard.core.messages import Frame, Message
from twinyard.core.pose import inverse, nearest_symmetric, placed, pose, separation
from twinyard.perception.bricks.messages import TrackBrick
from twinyard.perception.bricks.stage import BrickStage
from twinyard.sim.bricks.masks import LabelledScene
from twinyard.sim.depth_settings import DepthCameraSettings
from twinyard.sim.devices.camera import renderer_for
from twinyard.sim.devices.depth_camera import DepthSensor
from twinyard.sim.render.scene import Item, Lighting

CAMERA = DepthCameraSettings(focal_scale=306 / 320)
# Four red bricks that touch, and a green and a blue one, along y.
BRICKS = [
    *(("red", y, z) for z in (0.1, 0.3) for y in (0, 0.315)),
    ("green", -0.465, 0.1),
    ("blue", 1.08, 0.1),
]
X_WB = np.array([placed((0, y, z), (0, 0, 90)) for _, y, z in BRICKS])


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(0)
    items = [
        Item(v, node, 0) for node, (color, *_) in enumerate(BRICKS) for v in brick_looks(color)
    ]
    rest = [*floor_link(rng, False).visuals, *walls_link(rng, (14, 9), 0.3, False).visuals]
    rest += [visual.moved(placed((0, -0.8, 0), (0, 0, 90))) for visual in mat(2.5)]
    for index, obstacle in enumerate(obstacles().values()):
        rest += [visual.moved(pose((3, index - 2, 0))) for visual in obstacle.visuals]
    items += [Item(visual, len(BRICKS), 0) for visual in rest]
    return LabelledScene(items, {node: color for node, (color, *_) in enumerate(BRICKS)})


@pytest.fixture
def stage():
    return BrickStage(shipped_model("bricks"), "wrist", CAMERA.lens, 0)


def camera(distance, down_deg, turn_deg=0):
    return placed((-distance, 0.2, 1.1), (-90 - down_deg, 0, turn_deg - 90))


def shot(scene, X_WC, index=0, renderer="twinyard", bricks=X_WB):
    picture = renderer_for(CAMERA, renderer).draw(
        scene.scene, np.array([*bricks, pose()]), X_WC, Lighting(), depth=True, mask=True
    )
    depth = DepthSensor(CAMERA.lens, CAMERA).measure(picture.depth_m, index)
    frame = Frame(captured_ns=index, delivered_ns=index, rgb=picture.rgb, depth_m=depth)
    return frame, scene.labels(picture.mask)[..., NUMBER]


def true_number(brick, numbers):
    x, y = brick.centroid_px.round().astype(int)
    return numbers[y, x]


@pytest.mark.parametrize(
    ("renderer", "distance"), [("twinyard", 2.2), ("twinyard", 5), ("bullet", 2.2)]
)
def test_touching_bricks_come_apart(scene, stage, renderer, distance):
    frame, numbers = shot(scene, camera(distance, 18), renderer=renderer)
    seen = [brick for brick in stage.process(frame).bricks if brick.area_px >= 100]
    assert sorted(true_number(brick, numbers) for brick in seen) == [1, 2, 3, 4, 5, 6]
    for brick in seen:
        number = true_number(brick, numbers)
        assert brick.color == BRICKS[number - 1][0]
        assert brick.area_px == pytest.approx((numbers == number).sum(), rel=0.2)


def test_a_site_with_no_bricks_shows_none(scene, stage):
    for turn in range(-40, 41, 20):
        frame, _ = shot(scene, camera(1.5, 15, turn), bricks=pose((0, 0, -9)) @ X_WB)
        assert stage.process(frame).bricks == ()


@pytest.mark.parametrize("renderer", ["twinyard", "bullet"])
def test_plates_seen_from_above_give_their_poses(scene, stage, renderer):
    X_WC = camera(0.15, 78)
    X_WC = X_WC @ placed(rpy_deg=(0, 0, 10))
    seen = stage.process(shot(scene, X_WC, renderer=renderer)[0])
    plates = [brick.plate for brick in seen.bricks if brick.plate and brick.color == "red"]
    assert len(plates) == 2
    for plate in plates:
        truths = inverse(X_WC) @ X_WB @ pose((0, 0, 0.1))
        distance, angle = min(separation(nearest_symmetric(plate.X_CP, X, 2), X) for X in truths)
        assert distance < 0.002
        assert np.degrees(angle) < 1
    assert encode(decode(encode(seen), Message)) == encode(seen)


@pytest.mark.parametrize(("lower", "offset"), [(5, 0.17), (5, 0.24), (4, 0.2), (1, 0.13)])
def test_a_brick_that_lies_across_a_plate_keeps_its_own(scene, stage, lower, offset):
    bricks = pose((0, 0, -9)) @ X_WB
    bricks[0], bricks[lower] = X_WB[2], X_WB[0] @ pose((offset, 0, 0))
    for side in (-0.05, 0.05, 0.15):
        X_WC = placed((-0.1, side, 1.1), (-172, 0, -85))
        truth = inverse(X_WC) @ bricks[0] @ pose((0, 0, 0.1))
        seen = stage.process(shot(scene, X_WC, bricks=bricks)[0]).bricks
        assert min(separation(b.plate.X_CP, truth)[0] for b in seen if b.plate) < 0.002


@pytest.mark.parametrize("wanted", [1, 3, 4])
def test_one_of_four_alike_is_tracked_through_a_swerving_approach(scene, stage, wanted):
    frame, numbers = shot(scene, camera(5, 18))
    first = [true_number(brick, numbers) for brick in stage.process(frame).bricks]
    request = TrackBrick(captured_ns=0, index=first.index(wanted))
    for index in range(1, 12):
        frame, numbers = shot(scene, camera(5 - 0.28 * index, 18, 14 * np.sin(index * 0.8)), index)
        stage.hear({}, request)
        seen = stage.process(frame)
        assert true_number(seen.bricks[seen.tracked], numbers) == wanted
    stage.hear({}, None)
    assert stage.process(frame).tracked is None


def test_a_brick_that_is_taken_away_is_lost(scene, stage):
    first = stage.process(shot(scene, camera(2.2, 18))[0])
    stage.hear({}, TrackBrick(captured_ns=0, index=[b.color for b in first.bricks].index("green")))
    bricks = X_WB.copy()
    bricks[4, 2, 3] = -9
    assert stage.process(shot(scene, camera(2.2, 18), 1, bricks=bricks)[0]).tracked is None


def test_odd_requests_and_frames(scene, stage):
    rgb = shot(scene, camera(2.2, 18))[0].rgb
    for request in (TrackBrick(captured_ns=-5, index=0), TrackBrick(captured_ns=0, index=99)):
        stage.hear({}, request)
        seen = stage.process(Frame(captured_ns=0, delivered_ns=0, rgb=rgb))
        assert seen.tracked is None
        assert {(brick.p_C, brick.plate) for brick in seen.bricks} == {(None, None)}
    with pytest.raises(DeviceError, match="320 x 100, but its lens is given for 320 x 240"):
        stage.process(Frame(captured_ns=0, delivered_ns=0, rgb=rgb[:100]))
