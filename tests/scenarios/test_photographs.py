import json
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from twinyard.assets.picture_marker import cross_picture, picture_marker, read_marker
from twinyard.assets.shipped import shipped_model
from twinyard.core.errors import InputError
from twinyard.core.images import write_image
from twinyard.scenarios.models import evaluate_model, make_dataset, train_model
from twinyard.scenarios.photographs import detect_in_photographs, fine_tune_model, import_dataset

RING = 480 / 512  # Of the cross's picture.


def pasted(path, size, places):
    """A photograph with the cross at each (left, top, side). Returns their centres."""
    rng = np.random.default_rng(0)
    rgb = cv2.resize(rng.integers(60, 160, (12, 12, 3), np.uint8), size)
    for left, top, side in places:
        rgb[top - side // 8 : top + 9 * side // 8, left - side // 8 : left + 9 * side // 8] = 255
        small = cv2.resize(cross_picture(), (side, side), interpolation=cv2.INTER_AREA)
        rgb[top : top + side, left : left + side] = small
    write_image(path, rgb)
    return [(left + (side - 1) / 2, top + (side - 1) / 2) for left, top, side in places]


def letter(background=255, ink=0):
    rgb = np.full((200, 300, 3), background, np.uint8)
    rgb[40:120, 50:70] = rgb[100:120, 50:110] = ink
    return rgb


def test_a_picture_s_sign_is_what_stands_out_from_its_margin():
    marker = picture_marker("L", letter())
    (board,) = marker.visuals
    assert not marker.symmetric
    assert picture_marker("cross", cross_picture()).symmetric
    # The L is 60 x 80 pixels, so it fits a circle of 50; the board is a fifth larger.
    expected = 1.2 * marker.sign_radius_m * np.array([0.6, 0.8])
    np.testing.assert_allclose(board.vertices.max(axis=0)[:2], expected, rtol=0.02)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_transparent_background_sets_the_sign_off(ink, tmp_path):
    rgba = np.dstack([np.full((200, 300, 3), ink, np.uint8), letter(0, 255)[..., 0]])
    cv2.imwrite(str(tmp_path / "logo.png"), rgba)
    found, plain = read_marker(tmp_path / "logo.png"), picture_marker("L", letter(255 - ink, ink))
    assert found.name == "logo"
    np.testing.assert_equal(found.visuals[0].material.texture, plain.visuals[0].material.texture)


@pytest.mark.parametrize(
    ("rgb", "message"), [(letter(ink=250), "no sign"), (letter()[:9], "at least 16 pixels")]
)
def test_a_useless_picture_is_refused(rgb, message, tmp_path):
    write_image(tmp_path / "logo.png", rgb)
    with pytest.raises(InputError, match=rf"logo\.png: .*{message}"):
        make_dataset(str(tmp_path / "logo.png"), tmp_path / "data", frames=1)


@pytest.mark.parametrize(
    ("size", "places"),
    [
        ((640, 360), [(50, 60, 32), (300, 50, 260)]),
        ((300, 2400), [(100, 2000, 90)]),
        ((80, 80), [(10, 10, 60)]),
        ((3, 1), []),
    ],
)
def test_the_cross_is_found_at_any_size_in_a_photograph_of_any_size(size, places, tmp_path):
    centers = pasted(tmp_path / "a.png", size, places)
    (result,) = detect_in_photographs("cross", [tmp_path / "a.png"], tmp_path / "out")
    found = sorted(result["detections"], key=lambda each: each["center_px"])
    for each, center, (*_, side) in zip(found, centers, places, strict=True):
        np.testing.assert_allclose(each["center_px"], center, atol=0.03 * side)
        np.testing.assert_allclose(np.diff(each["box_px"][::2]), RING * side, rtol=0.12)
    assert cv2.imread(str(result["drawing"])).shape[1::-1] == size


def test_the_cross_is_found_in_photographs_from_real_drones(shared_data):
    script = Path(__file__).parents[2] / "benchmarks" / "landing_target.py"
    scores = runpy.run_path(str(script))["measure"](shared_data)
    assert scores["found"] >= 18
    assert scores["false_detections"] <= 1


def test_the_command_keeps_the_order_of_its_images_and_takes_a_folder(twinyard, tmp_path):
    (center,) = pasted(tmp_path / "b.png", (200, 150), [(40, 30, 80)])
    pasted(tmp_path / "a.png", (200, 150), [])
    done = twinyard("model", "detect", shipped_model("cross"), "b.png", "a.png", "b.png", "--json")
    images = json.loads(done.stdout)["images"]
    assert [(each["image"], len(each["detections"])) for each in images] == [
        ("b.png", 1),
        ("a.png", 0),
        ("b.png", 1),
    ]
    assert images[0]["detections"][0]["center_px"] == pytest.approx(center, abs=2)
    assert len({(tmp_path / each["drawing"]).stat().st_ino for each in images}) == 3


def test_a_part_s_model_gives_its_keypoints(tmp_path):
    make_dataset("adapter", tmp_path / "data", frames=3)
    coco = json.loads((tmp_path / "data" / "annotations.json").read_text())
    label = coco["annotations"][0]
    path = tmp_path / "data" / coco["images"][label["image_id"] - 1]["file_name"]
    ((found,),) = (
        r["detections"] for r in detect_in_photographs("adapter", [path], tmp_path / "o")
    )
    points = np.reshape(label["keypoints"], (-1, 3))[:, :2] - 0.5
    assert found["center_px"] == pytest.approx(points.mean(axis=0), abs=2)
    assert len(found["keypoints_px"]) == len(points)


def test_what_cannot_be_read_is_named_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "text.jpg").write_text("not a picture")
    for name, message in [("text.jpg", "not a whole image"), ("absent.jpg", "is not a file")]:
        with pytest.raises(InputError, match=f"{name}: {message}"):
            detect_in_photographs("cross", [tmp_path / name], tmp_path / "out")
    with pytest.raises(InputError, match="finds the helipad, not the cross"):
        detect_in_photographs("cross", [], tmp_path / "out", shipped_model("helipad"))
    assert not (tmp_path / "out").exists()


def test_an_exported_network_comes_back_ready_to_train(tmp_path):
    import torch

    from twinyard.perception.networks import patch_regressor
    from twinyard.perception.onnx_model import OnnxModel
    from twinyard.perception.stored_weights import load_exported

    path, images = shipped_model("nozzle") / "refiner.onnx", torch.randn(64, 1, 32, 32)
    expected = torch.tensor(OnnxModel(path)(images.numpy()))
    load_exported(network := patch_regressor(32, (24, 32, 48), 3), path, images)
    torch.testing.assert_close(network(images), expected, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(network.train()(images), expected, atol=0.05, rtol=0.01)
    with pytest.raises(InputError, match="another kind of network"):
        load_exported(patch_regressor(32, (8, 8), 3), path, images)


@pytest.mark.slow
def test_a_short_training_finds_a_marker_that_is_known_by_one_picture(tmp_path):
    write_image(picture := tmp_path / "L.png", letter())
    make_dataset(str(picture), tmp_path / "data", frames=400)
    train_model(str(picture), tmp_path / "data", tmp_path / "model", effort=0.15)
    assert evaluate_model(str(picture), tmp_path / "data")["map"] > 0.15  # Untrained, 0.


@pytest.mark.slow
def test_fine_tuning_learns_from_imported_photographs_and_does_not_forget(tmp_path):
    """They show the cross in negative, which no rendered frame does."""
    rng, coco = np.random.default_rng(0), {"images": [], "annotations": []}
    for index in range(12):
        left, top, side = rng.integers((20, 20, 40), (250, 120, 120)).tolist()
        pasted(path := tmp_path / f"{index}.png", (400, 300), [(left, top, side)])
        cv2.imwrite(str(path), 255 - cv2.imread(str(path)))
        coco["images"].append({"id": index, "file_name": path.name, "width": 400, "height": 300})
        edge = (1 - RING) * side / 2
        bbox = [left + edge, top + edge, RING * side, RING * side]
        coco["annotations"].append({"image_id": index, "category_id": 1, "bbox": bbox})
    (tmp_path / "coco.json").write_text(
        json.dumps(coco | {"categories": [{"id": 1, "name": "cross"}]})
    )
    photos, rendered, tuned = (tmp_path / name for name in ("photos", "rendered", "tuned"))
    import_dataset(tmp_path / "coco.json", photos)
    make_dataset("cross", rendered, frames=100, seed=5)
    fine_tune_model("cross", photos, tuned, effort=0.3)
    before, after = (
        evaluate_model("cross", photos, model)["found_rate"] for model in (None, tuned)
    )
    assert before < 0.5
    assert after == 1
    before, after = (evaluate_model("cross", rendered, model)["map"] for model in (None, tuned))
    assert after > before - 0.08


@pytest.mark.slow
def test_a_shipped_part_model_is_fine_tuned_without_losing_what_it_knew(tmp_path):
    make_dataset("adapter", data := tmp_path / "data", frames=30, seed=3)
    fine_tune_model("adapter", data, tmp_path / "tuned", effort=0.1)
    before, after = (evaluate_model("adapter", data, model) for model in (None, tmp_path / "tuned"))
    assert after["found_rate"] >= before["found_rate"] - 0.05
    assert before["error_px_p50"] != after["error_px_p50"] < 1.5 * before["error_px_p50"]
