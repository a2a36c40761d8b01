import numpy as np
import pytest

from twinyard.assets.bricks.labels import MaskedFrame
from twinyard.assets.shipped import shipped_model
from twinyard.core.errors import InputError
from twinyard.core.images import write_image
from twinyard.perception.bricks.dataset import read_masked_dataset
from twinyard.perception.bricks.evaluation import evaluate
from twinyard.perception.bricks.segmenter import BrickSegmenter
from twinyard.perception.pruning_goal import PruningGoal
from twinyard.scenarios.brick_recipe import BRICKS
from twinyard.scenarios.models import evaluate_model, make_dataset, prune_model, train_model
from twinyard.sim.bricks.training_frames import brick_frames


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bricks") / "data"
    make_dataset("bricks", folder, frames=24, seed=3)
    return folder


def test_a_data_set_reads_back_exactly(data):
    for example, frame in zip(read_masked_dataset(data), brick_frames(24, 3), strict=True):
        read = example.read()
        assert (read.rgb == frame.rgb).all()
        assert (read.labels == frame.labels).all()
        assert read.follows == frame.follows


def test_the_shipped_model_scores_on_widely_randomised_frames(data):
    assert BRICKS.score(evaluate_model("bricks", data)) > 75


def test_a_miss_and_a_wrong_colour_score_nothing():
    """Labels are the network's own answer, then spoilt in known ways."""
    model = shipped_model("bricks")
    segmenter = BrickSegmenter(model)
    found, rgb = max(
        ((segmenter.segment(frame.rgb), frame.rgb) for frame in brick_frames(8, 3)),
        key=lambda pair: sum(each.area_px >= 100 for each in pair[0].instances),
    )
    colors = np.zeros(256, np.uint8)
    for each in found.instances:
        colors[each.number] = 1 + ["red", "green", "blue"].index(each.color)
    labels = np.dstack([found.numbers, colors[found.numbers], found.plates]).astype(np.uint8)
    perfect = evaluate(model, [MaskedFrame(rgb, labels), MaskedFrame(rgb, labels, follows=True)])
    assert perfect["mask_miou"] == perfect["box_miou"] == perfect["tracking_miou"] == 100
    count, largest = perfect["bricks"] / 2, found.mask(0)
    labels[largest, 1] = labels[largest, 1] % 3 + 1
    spoilt = evaluate(model, [MaskedFrame(rgb, labels)])
    assert spoilt["mask_miou"] == pytest.approx(100 * (count - 1) / count)
    assert evaluate(model, [MaskedFrame(0 * rgb, labels)])["box_miou"] == 0


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.full((240, 320, 3), (1, 9, 0), np.uint8), "green must be"),
        (np.full((240, 320, 3), (1, 1, 255), np.uint8), "blue must be"),
        (np.zeros((24, 32, 3), np.uint8), "not the same size"),
    ],
)
def test_bad_labels_are_named(tmp_path, labels, cause):
    make_dataset("bricks", tmp_path, frames=1)
    write_image(tmp_path / "labels" / "000001.png", labels)
    with pytest.raises(InputError, match=f"000001.png: {cause}"):
        evaluate_model("bricks", tmp_path)


@pytest.mark.parametrize("size", [(240, 424), (37, 51), (1, 1)])
def test_the_predictor_takes_any_size(size):
    results = BRICKS.predictor(shipped_model("bricks"))(np.zeros((*size, 3), np.uint8))
    assert results["boxes"].shape == (0, 4)
    assert results["masks"].shape == (0, *size)


@pytest.mark.slow
def test_training_and_pruning_give_a_smaller_model_that_finds_bricks(data, tmp_path):
    train_model("bricks", data, tmp_path / "whole", effort=0.01)
    goal = PruningGoal(saving=0.1)
    sizes = prune_model("bricks", data, tmp_path / "whole", tmp_path / "cut", goal=goal, effort=0)
    scores = evaluate_model("bricks", data, tmp_path / "cut")
    assert scores["modelled_energy"] <= 0.9 * sizes["modelled_energy_before"]
    assert scores["mask_miou"] > 15  # After 210 steps; untrained, it finds nothing.
