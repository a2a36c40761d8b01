import json

import cv2
import numpy as np
import pytest

from twinyard.assets.dock.datasheet import BASE, BASE_POINTS, DOCK, DOCK_POINTS, SKELETONS
from twinyard.assets.shipped import shipped_model
from twinyard.assets.textures import floor_texture
from twinyard.core.errors import InputError
from twinyard.core.images import read_image
from twinyard.core.messages import Frame
from twinyard.perception.crops import to_points
from twinyard.perception.dataset import read_skeleton_dataset, write_skeleton_dataset
from twinyard.perception.dock.stage import KeypointStage, own_base
from twinyard.perception.heatmaps import cell_centers, encode
from twinyard.perception.skeletons.detector import Found, SkeletonDetector
from twinyard.perception.skeletons.evaluation import OKS_SIGMA, keypoint_map
from twinyard.perception.skeletons.fields import STRIDE, assemble, encode_fields
from twinyard.scenarios.dock.models import OHMNI
from twinyard.scenarios.models import evaluate_model, make_dataset, train_model
from twinyard.sim.dock.frames import ohmni_frames

CELLS = cell_centers(30, 40, STRIDE)


@pytest.fixture(scope="module")
def frames():
    return list(ohmni_frames(24, 5, floor_texture))


@pytest.fixture(scope="module")
def stage():
    return KeypointStage(shipped_model("ohmni"), "down_camera", 0)


def look(stage, rgb):
    return stage.process(Frame(captured_ns=0, delivered_ns=0, rgb=rgb))


def ideal_planes(skeleton, figures):
    classes = np.zeros(len(figures), np.intp)
    maps = np.stack([encode(points, classes, 1, CELLS, STRIDE)[:3] for points in figures.T])
    heat = maps[:, 0].clip(1e-6, 1 - 1e-6)
    maps[:, 0] = np.log(heat / (1 - heat))
    starts, ends = np.transpose(skeleton.limbs)
    return maps, encode_fields(figures[:, starts], figures[:, ends], CELLS)


@pytest.mark.parametrize(("skeleton", "points"), [(BASE, BASE_POINTS), (DOCK, DOCK_POINTS)])
def test_matching_takes_apart_figures_that_stand_in_a_row(skeleton, points):
    rng = np.random.default_rng(0)
    shape = 110 * to_points(points[:, :2] - points[:, :2].mean(axis=0))
    for _ in range(40):
        turn = np.exp(1j * rng.uniform(0, 2 * np.pi))
        row = 1j * rng.uniform(55, 70) * np.arange(-1, 2)[:, None]
        figures = complex(*rng.uniform((140, 110), (180, 130))) + turn * (shape + row)
        found, scores = assemble(skeleton, *ideal_planes(skeleton, figures))
        assert len(found) == 3 and (scores > 0.6).all()
        assert abs(found[:, None] - figures).max(axis=2).min(axis=0).max() < 1e-3


def test_keypoints_with_no_field_between_them_make_no_figure():
    maps, fields = ideal_planes(BASE, 150 + 120j + 110 * to_points(BASE_POINTS[None, :, :2]))
    assert assemble(BASE, maps, 0 * fields)[0].shape == (0, 4)


def test_map_follows_the_closed_form_of_oks():
    square = 100.0 * np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    shift = 100 * 2 * OKS_SIGMA * np.sqrt(-2 * np.log(0.77))  # Passes six of the ten thresholds.
    found = [[Found("base", square + np.array([shift, 0]), np.ones(4), 0.9)]]
    assert keypoint_map([[(square, True)]], found) == pytest.approx(0.6)
    assert keypoint_map([[(square, True)]], [[]]) == 0
    assert keypoint_map([[(square, False)]], found) is None


def test_the_shipped_model_finds_its_own_base_among_others(frames, stage):
    errors, crowded = [], 0
    for frame in frames:
        view = look(stage, frame.rgb)
        errors.append(np.linalg.norm(view.base_px[:, :2] - frame.figures[0].points_px, axis=1))
        crowded += len(view.other_bases_px) > 0
    assert crowded >= 6
    assert np.mean(errors) < 0.3 and np.max(errors) < 1.5


def test_a_base_straight_ahead_or_behind_is_not_taken_for_its_own():
    own = np.array([(290, 300), (350, 300), (302, 380), (338, 380)], float)
    middle = own.mean(axis=0)
    others = [(own - middle) * 0.9 + middle + (0, rows) for rows in (-120, 100)]
    found = [Found("base", points, np.ones(4), 0.8) for points in (*others, own)]
    assert own_base(found, 640) is found[-1]
    assert own_base([Found("base", own + np.array([150, 0]), np.ones(4), 0.9)], 640) is None


def test_a_larger_frame_gives_the_same_keypoints(frames, stage):
    small = look(stage, frames[0].rgb)
    large = look(stage, cv2.resize(frames[0].rgb, (1280, 960), interpolation=cv2.INTER_CUBIC))
    assert large.centred(large.base_px) == pytest.approx(small.centred(small.base_px), abs=0.3)


@pytest.mark.parametrize("shape", [(480, 640), (1, 1), (3, 4000), (333, 517), (900, 40)])
def test_a_blank_frame_of_any_size_shows_nothing(shape):
    answer = OHMNI.predictor(shipped_model("ohmni"))(np.full((*shape, 3), 90, np.uint8))
    assert answer["keypoints"].shape == (0, 4, 2)


def test_photographs_of_other_things_show_no_robot_and_no_dock(shared_data, stage):
    for path in sorted((shared_data / "backgrounds").iterdir()):
        view = look(stage, cv2.resize(read_image(path), (640, 480)))
        assert view.base_px is None and not (view.dock_scores > 0.3).any(), path.name


def test_a_model_of_other_skeletons_is_refused():
    with pytest.raises(InputError, match="does not find the base"):
        SkeletonDetector(shipped_model("ohmni"), [BASE])


def test_a_data_set_reads_back_and_a_point_with_no_place_is_refused(frames, tmp_path):
    write_skeleton_dataset(tmp_path, SKELETONS, frames[:3])
    for example, frame in zip(read_skeleton_dataset(tmp_path, SKELETONS), frames, strict=False):
        for read, made in zip(example.figures, frame.figures, strict=True):
            assert (read.kind, read.seen.tolist()) == (made.kind, made.seen.tolist())
            assert read.points_px == pytest.approx(made.points_px, abs=1e-3)
    index = json.loads((tmp_path / "annotations.json").read_text())
    index["annotations"][0]["keypoints"][:3] = 0, 0, 0
    (tmp_path / "annotations.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="annotation 1 needs a place"):
        read_skeleton_dataset(tmp_path, SKELETONS)


@pytest.mark.slow
def test_the_model_holds_on_a_renderer_that_it_was_not_trained_on(tmp_path):
    write_skeleton_dataset(tmp_path, SKELETONS, ohmni_frames(6, 3, floor_texture, "bullet"))
    scores = evaluate_model("ohmni", tmp_path)
    assert scores["found_rate"] == 1 and scores["mean_error_px"] < 0.6


@pytest.mark.slow
def test_training_makes_a_model_that_runs(tmp_path):
    make_dataset("ohmni", tmp_path / "data", frames=12)
    train_model("ohmni", tmp_path / "data", tmp_path / "model", effort=0)
    assert evaluate_model("ohmni", tmp_path / "data", tmp_path / "model")["frames"] == 12
