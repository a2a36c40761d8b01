import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from twinyard.assets.shipped import shipped_model
from twinyard.core.errors import InputError
from twinyard.perception.serving.publishing import publish
from twinyard.perception.serving.repository import version_folders
from twinyard.scenarios.serving import publish_model


def altered(folder, change):
    """The shipped helipad detector, with the bias of its last layer changed."""
    model = onnx.load(shipped_model("helipad") / "detector.onnx")
    last = next(node for node in model.graph.node if model.graph.output[0].name in node.output)
    bias = next(each for each in model.graph.initializer if each.name == last.input[2])
    values = onnx.numpy_helper.to_array(bias) + np.float32(change)
    bias.CopyFrom(onnx.numpy_helper.from_array(values, bias.name))
    folder.mkdir()
    onnx.save(model, folder / "detector.onnx")
    return folder


def test_only_a_model_that_is_no_worse_is_published(tmp_path, helipad_frames, twinyard):
    models = tmp_path / "models"
    assert publish_model("helipad", models).version == 1
    with pytest.raises(InputError, match="give test frames"):
        publish_model("helipad", models)
    assert publish_model("helipad", models, test=helipad_frames).version == 2

    (models / "helipad/2/detector.onnx").write_bytes(b"ruined")  # So 1 is what a server offers.
    worse = altered(tmp_path / "worse", 0.5)
    done = twinyard(
        "model",
        "publish",
        "helipad",
        models,
        "--weights",
        worse,
        "--test",
        helipad_frames,
        "--json",
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["published"], result["current_version"]) == (1, False, 1)
    assert result["score"] < result["current_score"]
    assert {path.name for path in (models / "helipad").iterdir()} <= {
        ".lock",
        ".published.2",
        "1",
        "2",
    }


def test_a_broken_or_foreign_model_is_refused(tmp_path):
    shutil.copytree(shipped_model("adapter"), tmp_path / "part")
    (tmp_path / "part/points.onnx").unlink()
    for name, weights, cause in [
        ("helipad", altered(tmp_path / "nan", np.nan), "nan: fails on a blank input.*not finite"),
        ("helipad", tmp_path / "absent", "absent: is not a folder of .onnx files"),
        ("adapter", tmp_path / "part", "part/points.onnx: cannot load"),
        ("adapter", shipped_model("nozzle"), "finds the nozzle"),
    ]:
        with pytest.raises(InputError, match=cause):
            publish_model(name, tmp_path / "models", weights)
        assert not version_folders(tmp_path / "models" / name)


def test_publishers_at_once_never_lower_the_score(tmp_path):
    def score(folder):
        return float((folder / "net.onnx").read_text())

    def attempt(value):
        (weights := tmp_path / f"trained-{value}").mkdir()
        (weights / "net.onnx").write_text(str(value))
        return publish(weights, tmp_path / "model", score, score)

    with ThreadPoolExecutor(6) as trainings:
        outcomes = list(trainings.map(attempt, [3, 1, 5, 2, 6, 4]))
    scores = [score(folder) for _, folder in sorted(version_folders(tmp_path / "model").items())]
    assert scores == sorted(each.score for each in outcomes if each.published)
    assert scores[-1] == 6


def test_training_checks_how_it_will_publish_before_it_starts(tmp_path, helipad_frames, twinyard):
    train = [
        "model",
        "train",
        "helipad",
        "--data",
        helipad_frames,
        "--out",
        "new",
        "--publish",
        "m",
    ]
    assert "go together" in twinyard(*train).stderr
    assert "other frames" in twinyard(*train, "--test", helipad_frames).stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_short_training_is_kept_but_not_published(tmp_path, helipad_frames, twinyard):
    publish_model("helipad", tmp_path / "models")
    shutil.copytree(helipad_frames, tmp_path / "data")
    done = twinyard(
        *("model", "train", "helipad", "--data", "data", "--out", "new", "--effort", 0),
        *("--publish", "models", "--test", helipad_frames),
    )
    assert done.returncode == 1, done.stderr
    assert (tmp_path / "new/detector.onnx").is_file()
    assert list(version_folders(tmp_path / "models/helipad")) == [1]


def test_a_name_keeps_its_model_and_a_number_its_weights(tmp_path):
    publish_model("helipad", tmp_path)
    with pytest.raises(InputError, match="holds another model"):
        publish_model("adapter", tmp_path, served_as="helipad")
    shutil.rmtree(tmp_path / "helipad" / "1")
    assert publish_model("helipad", tmp_path).version == 2
