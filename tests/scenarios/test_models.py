import json
import math
from pathlib import Path

import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.perception.dataset import read_dataset
from twinyard.scenarios.models import evaluate_model, make_dataset, train_model
from twinyard.scenarios.refuel.models import ADAPTER
from twinyard.sim.labelled_frames import labelled_frames


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets") / "adapter"
    make_dataset("adapter", folder, frames=40, seed=7)
    return folder


def test_a_data_set_reads_back_as_it_was_labelled(data):
    frames = labelled_frames(ADAPTER.part, ADAPTER.mounting, ADAPTER.roll_deg, 5, seed=7)
    for frame, example in zip(frames, read_dataset(data, "adapter", 6), strict=False):
        assert (frame.seen == example.seen).all()
        np.testing.assert_allclose(
            example.points_px[frame.seen], frame.points_px[frame.seen], atol=1e-4
        )
        assert np.abs(example.read().astype(int) - frame.rgb).mean() < 5


def test_the_shipped_model_is_accurate_on_frames_that_it_has_not_seen(data):
    scores = evaluate_model("adapter", data)
    assert scores["found_rate"] > 0.95
    assert scores["error_px_p50"] < 0.25


def test_nothing_is_overwritten_and_bad_input_is_named(data, tmp_path):
    with pytest.raises(InputError, match="not an empty folder"):
        make_dataset("adapter", data, frames=1)
    with pytest.raises(InputError, match="there are: nozzle, adapter"):
        make_dataset("adaptor", tmp_path / "new")
    with pytest.raises(InputError, match="no images of the category 'nozzle'"):
        evaluate_model("nozzle", data)
    coco = json.loads((data / "annotations.json").read_text())
    (tmp_path / "annotations.json").write_text(json.dumps({**coco, "info": {"twinyard_format": 2}}))
    with pytest.raises(InputError, match=r"annotations\.json: info\.twinyard_format"):
        evaluate_model("adapter", tmp_path)


def test_the_working_folder_or_a_link_can_be_filled_and_a_bad_place_is_named(tmp_path, monkeypatch):
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to("there")
    monkeypatch.chdir(tmp_path / "here")
    for out in (Path(), Path("../link")):
        make_dataset("adapter", out, frames=1)
        assert sorted(item.name for item in out.iterdir()) == ["annotations.json", "images"]
    with pytest.raises(InputError, match="cannot be written"):
        make_dataset("adapter", Path("annotations.json/below"), frames=1)


def test_an_effort_that_is_no_number_is_refused(data, tmp_path):
    with pytest.raises(InputError, match="effort"):
        train_model("adapter", data, tmp_path, effort=math.nan)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda first: [first, first], "a second adapter"),
        (lambda first: [{**first, "keypoints": [0, 0, 0, *[9, 9, 2] * 5]}], "every keypoint"),
        (lambda first: [{**first, "keypoints": [9, 9, 2] * 6}], "every keypoint"),
    ],
)
def test_hand_made_labels_that_would_train_wrongly_are_refused(data, tmp_path, change, cause):
    coco = json.loads((data / "annotations.json").read_text())
    coco["annotations"] = change(coco["annotations"][0])
    (tmp_path / "annotations.json").write_text(json.dumps(coco))
    with pytest.raises(InputError, match=cause):
        read_dataset(tmp_path, "adapter", 6)


@pytest.mark.slow
def test_a_short_training_gives_a_model_that_finds_the_part(tmp_path):
    make_dataset("adapter", tmp_path / "data", frames=150)
    train_model("adapter", tmp_path / "data", tmp_path / "model", effort=0.04)
    assert evaluate_model("adapter", tmp_path / "data", tmp_path / "model")["found_rate"] > 0.8
    assert b"site-packages" not in (tmp_path / "model" / "finder.onnx").read_bytes()
