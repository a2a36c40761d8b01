import math
from dataclasses import replace

import numpy as np
import pytest

from twinyard.assets.facades import facade
from twinyard.assets.meshes import box, painted
from twinyard.assets.visual import Material
from twinyard.core.errors import InputError
from twinyard.core.level_pose import LevelPose
from twinyard.core.messages import JointState
from twinyard.core.pose import placed
from twinyard.perception.slam.rgbd_slam import RgbdSlam
from twinyard.perception.slam.stages import ArmCamera, FusedSlamStage, VisualSlamStage


def visual(hall):
    return VisualSlamStage("front", hall.lens, hall.X_BC)


def fused(hall, **options):
    return FusedSlamStage("front", hall.lens, hall.X_BC, **options)


def follow(hall, stage, alter=lambda frame: frame, **motion):
    """Each frame's fix, with its errors in metres and degrees."""
    fixes = []
    for heard in hall.drive(**motion):
        if isinstance(stage, FusedSlamStage):
            stage.hear(heard, None)
        fix = stage.process(alter(hall.frame()))
        fixes.append((fix, *hall.error(fix)))
    return fixes


def covered(frame):
    return replace(frame, rgb=np.full_like(frame.rgb, 120))


def billboard(size, at):
    picture = Material(color=(1, 1, 1), texture=facade(np.random.default_rng(3), True))
    return [painted(picture, box(size, at), tile_m=0.9)]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_camera_alone_follows_a_circle_and_closes_its_loop(hall_of, seed):
    hall = hall_of(seed=seed)
    stage = visual(hall)
    fixes = follow(hall, stage) + follow(hall, stage, forward=0.4, turn=0.5, seconds=14)
    assert all(fix.status == "tracking" and off_m < 0.2 for fix, off_m, _ in fixes)
    fix, off_m, off_deg = fixes[-1]
    assert fix.loops >= 1 and off_m < 0.04 and off_deg < 0.6


def test_a_camera_alone_is_lost_on_a_blank_wall_and_finds_itself_again(hall_of):
    hall = hall_of(blank_share=0.45, seed=2)
    stage = visual(hall)
    fixes = follow(hall, stage) + follow(hall, stage, turn=0.5, seconds=13.6)
    statuses = [fix.status for fix, _, _ in fixes]
    assert statuses[0] == statuses[-1] == "tracking" and statuses.count("lost") > 10
    assert fixes[-1][0].relocalisations == 1 and fixes[-1][1] < 0.05


def test_a_camera_that_is_carried_off_relocalises(hall_of):
    hall = hall_of()
    stage = visual(hall)
    follow(hall, stage)
    follow(hall, stage, turn=0.5, seconds=6)
    hall.X_WB, hall.twist = LevelPose(0.5 - 0.4j, 0, 0.7), np.zeros(3)
    fix, off_m, off_deg = follow(hall, stage, seconds=0.2)[-1]
    assert fix.relocalisations == 1 and off_m < 0.15 and off_deg < 2


def test_another_hall_is_not_taken_for_this_one(hall_of):
    hall, other = hall_of(), hall_of(seed=5)
    stage = visual(hall)
    follow(hall, stage, turn=0.5, seconds=6)
    other.now_ns = hall.now_ns
    assert {fix.status for fix, _, _ in follow(other, stage, turn=1, seconds=6)} == {"lost"}


@pytest.mark.parametrize("blank_share", [0.45, 1.0])
def test_wheels_and_gyro_carry_the_pose_past_blank_walls(hall_of, blank_share):
    hall = hall_of(blank_share, seed=2)
    stage = fused(hall)
    fixes = follow(hall, stage, seconds=2) + follow(hall, stage, forward=0.8, turn=0.8, seconds=16)
    assert stage.reckoning.bias_rad_s == pytest.approx(hall.bias_rad_s, abs=4e-4)
    assert "coasting" in {fix.status for fix, _, _ in fixes}
    assert all(off_m < 0.12 and off_deg < 1.2 for _, off_m, off_deg in fixes)
    assert math.degrees(hall.X_OB.angle(hall.X_WB)) > 15  # What the wheels alone would say.


def test_a_moving_thing_that_fills_the_view_does_not_drag_the_pose(hall_of):
    hall = hall_of(prop=billboard((0.1, 1.8, 1.2), (2.0, 0, 0.6)))
    stage = fused(hall)
    follow(hall, stage)
    for _ in range(12):
        hall.X_WP @= LevelPose(0.2j)
        assert follow(hall, stage, forward=0.25, seconds=0.4)[-1][1] < 0.08


def test_someone_who_strolls_past_a_blank_wall_does_not_drag_the_pose(hall_of):
    """Slowly enough for each step to pass as wheel slip."""
    hall = hall_of(blank_share=1.0, prop=billboard((0.1, 0.45, 1.7), (3.5, -0.4, 0.85)))
    stage = fused(hall)
    follow(hall, stage)
    for _ in range(20):
        hall.X_WP @= LevelPose(0.025j)
        assert follow(hall, stage, forward=0.7, seconds=0.2)[-1][1] < 0.09


def test_a_thing_that_was_moved_closes_no_loop(hall_of):
    hall = hall_of(blank_share=1.0, prop=billboard((0.1, 1.5, 1.2), (2.0, 0, 0.6)))
    stage = fused(hall)
    follow(hall, stage)
    follow(hall, stage, turn=1, seconds=3)
    hall.X_WP = LevelPose(0.6j)
    assert max(off_m for _, off_m, _ in follow(hall, stage, turn=1, seconds=5)) < 0.08


def test_spinning_wheels_are_found_out(hall_of):
    hall = hall_of()
    stage = fused(hall)
    follow(hall, stage)
    fixes = follow(hall, stage, forward=0.5, seconds=3, grip=0.0)
    fixes += follow(hall, stage, forward=0.5, seconds=1)
    assert abs(hall.X_OB.xy - hall.X_WB.xy) > 1.2 and fixes[-1][1] < 0.1


def test_the_arms_camera_takes_over_from_a_covered_one_and_ignores_its_load(hall_of):
    X_BW = placed((0.4, 0, 1.1), (-95, 0, 0))
    hall = hall_of(prop=billboard((0.8, 0.05, 0.25), (0.4, 0.5, 0.95)))
    stage = fused(hall, wrist=ArmCamera("wrist", hall.lens, "arm", lambda q: X_BW))
    for heard in [hall.drive(), hall.drive(forward=0.6, seconds=5, grip=0.93)]:
        for readings in heard:
            hall.X_WP = hall.X_WB
            joints = [
                JointState(captured_ns=at, delivered_ns=at, position_rad=np.zeros(6))
                for at in (hall.now_ns, hall.now_ns + 40_000_000)
            ]
            stage.hear(readings | {"arm": joints, "wrist": [hall.frame(X_BW)]}, None)
            fix = stage.process(covered(hall.frame()))
    assert fix.status == "tracking"
    assert hall.error(fix)[0] < 0.12 < 0.25 < abs(hall.X_OB.xy - hall.X_WB.xy)


def test_a_stage_may_be_switched_off_while_the_base_rests(hall_of):
    hall = hall_of(blank_share=1.0)
    stage = fused(hall)
    follow(hall, stage, seconds=0.4)
    list(hall.drive(seconds=30))
    _, off_m, off_deg = follow(hall, stage, seconds=0.4)[-1]
    assert off_m < 0.005 and off_deg < 0.1


def test_a_full_map_makes_room_and_keeps_working(hall_of):
    hall = hall_of()
    stage = fused(hall)
    stage.slam = RgbdSlam(odometry=True, most_keyframes=8)
    fixes = follow(hall, stage) + follow(hall, stage, forward=0.8, turn=0.8, seconds=16)
    assert fixes[-1][0].keyframes == 8 and max(off_m for _, off_m, _ in fixes) < 0.15
    assert len(stage.slam.map.graph.within([0], 8)) == 8


def test_the_same_frames_give_the_same_poses(hall_of):
    def run():
        hall = hall_of()
        fixes = follow(hall, visual(hall), forward=0.3, turn=0.5, seconds=3)
        return [(*fix.position_m, fix.yaw_rad) for fix, _, _ in fixes]

    assert run() == run()


@pytest.mark.parametrize("stage_for", [visual, fused])
def test_unfit_frames_are_refused_and_bad_depths_ignored(hall_of, stage_for):
    hall = hall_of()
    frame = hall.frame()
    with pytest.raises(InputError, match="without depth"):
        stage_for(hall).process(replace(frame, depth_m=None))
    with pytest.raises(InputError, match="depth is 212 x 240"):
        stage_for(hall).process(replace(frame, depth_m=frame.depth_m[:, ::2]))
    for value in (np.nan, np.inf, 0.0):
        stage = stage_for(hall)
        follow(hall, stage, seconds=0.2)
        spoilt = np.full_like(frame.depth_m, value)
        fixes = follow(hall, stage, lambda f, z=spoilt: replace(f, depth_m=z), turn=0.5)
        assert np.isfinite([off_m for _, off_m, _ in fixes]).all()
