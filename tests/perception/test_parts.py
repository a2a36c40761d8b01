import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.special import erf

from twinyard.assets.refuel.adapter import adapter_part
from twinyard.assets.refuel.nozzle import nozzle_part
from twinyard.assets.shipped import shipped_model
from twinyard.assets.textures import scenery_texture
from twinyard.core.errors import InputError
from twinyard.core.images import read_image
from twinyard.core.messages import Frame
from twinyard.core.pose import placed, pose, separation, transform
from twinyard.core.taught_view import TaughtView
from twinyard.perception.parts.detector import PartDetector, model_files
from twinyard.perception.parts.edge_search import find_edges
from twinyard.perception.parts.stages import KeypointStage, PoseStage
from twinyard.sim.devices.camera import renderer_for
from twinyard.sim.render.scene import Item, Lighting, Scene
from twinyard.sim.settings import CameraSettings

CAMERA = CameraSettings(focal_scale=0.8, k1=0.08)
GOAL = pose((0, 0, 0.25))
LIGHT = Lighting(direction=(0.3, 0.4, -0.8))
each_part = pytest.mark.parametrize("part", [nozzle_part(), adapter_part()], ids=lambda p: p.name)


def frame(part, X_CP, lighting=LIGHT, at_ns=0, camera=CAMERA):
    scene = Scene(Item(visual, 0, 0) for visual in part.visuals)
    rgb = renderer_for(camera).draw(scene, X_CP[None], np.eye(4), lighting, noise_seed=at_ns).rgb
    return Frame(captured_ns=at_ns, delivered_ns=at_ns, rgb=rgb)


def stage(kind, part, image=None):
    view = TaughtView(
        camera="camera",
        image=frame(part, GOAL, at_ns=1).rgb if image is None else image,
        X_WT=np.eye(4),
        X_TP=GOAL,
        X_TC_drawn=placed((0.002, -0.003, 0.002), (0.8, -0.6, 1)),
    )
    return kind(PartDetector(shipped_model(part.name), part), part, view, latency_ns=0)


@pytest.mark.parametrize("seed", range(10))
def test_an_edge_is_measured_where_it_is_whatever_its_contrast(seed):
    rng = np.random.default_rng(seed)
    angle, offset = rng.uniform(0, math.tau), rng.uniform(-1, 1)
    normal = np.array([math.cos(angle), math.sin(angle)])
    y, x = np.mgrid[:64, :64] - 32.0
    step = erf((x * normal[0] + y * normal[1] - offset) / (0.7 * math.sqrt(2)))
    along = np.linspace(-15, 15, 40)[:, None] * (-normal[1], normal[0]) + 32
    for mean, contrast in ((0.5, 0.4), (0.01, -0.003)):
        image = (mean + contrast * step).astype(np.float32)
        found, _ = find_edges(image, along, np.tile(normal, (40, 1)), 2.0)
        assert found.mean() == pytest.approx(offset, abs=0.02)


@each_part
def test_the_pose_near_the_goal_is_right_with_an_unknown_lens_in_other_light(part):
    tracker = stage(PoseStage, part)
    X_CP = placed((0.0004, -0.0003, 0.2505), (0.3, -0.2, 0.4))
    dim = replace(LIGHT, direction=(-0.8, 0.1, -0.4)).scaled(0.08)
    sighting = tracker.process(frame(part, X_CP, dim))
    distance, angle = separation(sighting.X_TP, X_CP)
    assert sighting.precise
    assert distance < 1e-4
    assert math.degrees(angle) < 0.1


@each_part
@pytest.mark.parametrize(
    "camera",
    [
        CameraSettings(model="fisheye", focal_scale=0.45),
        CameraSettings(model="fisheye", focal_scale=0.7),
        CameraSettings(focal_scale=0.7, k1=-0.3, k2=0.1),
    ],
)
def test_a_fisheye_or_a_strong_barrel_is_learnt_from_the_goal_image(part, camera):
    tracker = stage(PoseStage, part, frame(part, GOAL, at_ns=1, camera=camera).rgb)
    X_CP = placed((0.0004, -0.0003, 0.2505), (0.3, -0.2, 0.4))
    distance, angle = separation(tracker.process(frame(part, X_CP, camera=camera)).X_TP, X_CP)
    assert distance < 1e-4
    assert math.degrees(angle) < 0.1


@each_part
def test_keypoints_lie_on_their_projections(part):
    X_CP = placed((0.03, -0.02, 0.35), (8, -6, 25))
    sighting = stage(KeypointStage, part).process(frame(part, X_CP))
    expected = CAMERA.lens.project(transform(X_CP, part.keypoints))
    assert np.linalg.norm(sighting.points_px - expected, axis=1).max() < 0.6


@pytest.mark.parametrize(("roll", "least"), [(55, 55), (65, -55), (175, 55)])
def test_the_adapter_is_labelled_for_the_shortest_turn_and_the_choice_is_kept(roll, least):
    tracker = stage(PoseStage, part := adapter_part())
    further = math.copysign(10, least)
    for at_ns, extra in enumerate((0, further)):
        sighting = tracker.process(
            frame(part, placed((0, 0, 0.3), (0, 0, roll + extra)), at_ns=at_ns)
        )
        seen = math.degrees(math.atan2(sighting.X_TP[1, 0], sighting.X_TP[0, 0]))
        assert seen == pytest.approx(least + extra, abs=1)


@each_part
def test_nothing_is_found_in_photographs_scenery_noise_or_darkness(part, shared_data):
    detector, rng = PartDetector(shipped_model(part.name), part), np.random.default_rng(0)
    images = [read_image(path) for path in sorted((shared_data / "backgrounds").iterdir())]
    images += [cv2.resize(scenery_texture(rng), (640, 480)) for _ in range(10)]
    images += [rng.integers(0, top, (480, 640, 3), np.uint8) for top in (1, 8, 256)]
    assert [detector.detect(image) for image in images] == [None] * len(images)


def test_a_goal_image_without_the_part_is_refused():
    with pytest.raises(InputError, match="teach again"):
        stage(PoseStage, adapter_part(), np.full((480, 640, 3), 90, np.uint8))


def test_a_truncated_missing_or_other_parts_model_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"finder\.onnx: cannot load"):
        PartDetector(tmp_path, adapter_part())
    for path in model_files(shipped_model("adapter")):
        (tmp_path / path.name).write_bytes(path.read_bytes()[:9999])
    with pytest.raises(InputError, match=r"finder\.onnx: cannot load"):
        PartDetector(tmp_path, adapter_part())
    with pytest.raises(InputError, match="finds the nozzle, not the adapter"):
        PartDetector(shipped_model("nozzle"), adapter_part())
