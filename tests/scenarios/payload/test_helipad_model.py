import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from twinyard.assets import meshes
from twinyard.assets.payload.ground import ground
from twinyard.assets.visual import Material
from twinyard.core.errors import InputError
from twinyard.perception.dataset import read_boxed_dataset
from twinyard.scenarios.models import evaluate_model, make_dataset, prune_model, train_model
from twinyard.scenarios.payload.models import HELIPAD
from twinyard.sim.marker_frames import marker_frames


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("helipad")
    recipe = replace(HELIPAD, views=replace(HELIPAD.views, ground=ground))
    recipe.write_dataset(folder, 400, 7, lambda job, total: None)
    return folder


def test_boxes_go_round_the_sign_as_it_is_drawn():
    disc = meshes.painted(Material(color=(0.9, 0, 0)), meshes.cylinder(0.4, 0.002, sections=64))
    marker = replace(HELIPAD.marker, visuals=[disc], sign_radius_m=0.4, look_alike=lambda rng: [])
    floor = meshes.painted(Material(color=(0, 0.5, 0)), meshes.box((99, 99, 0.1), (0, 0, -0.05)))
    views = replace(HELIPAD.views, tilt_deg=0, carried=None, ground=lambda rng: [floor])
    misses = []
    for frame in marker_frames(marker, views, 24, seed=0):
        for box in frame.boxes_px[frame.seen]:
            left, top, right, bottom = np.round(box + np.array([-3, -3, 4, 4])).astype(int)
            if min(left, top, 320 - right, 240 - bottom) >= 0:
                patch = frame.rgb[top:bottom, left:right].astype(int)
                y, x = np.nonzero(patch[..., 0] > patch[..., 1])
                outline = np.array([x.min() - 0.5, y.min() - 0.5, x.max() + 0.5, y.max() + 0.5])
                misses.append(outline + np.array([left, top, left, top]) - box)
    assert len(misses) > 20
    assert np.abs(np.median(misses, axis=0)).max() < 0.4


def test_a_data_set_reads_back_as_it_was_labelled(data):
    frames = marker_frames(HELIPAD.marker, replace(HELIPAD.views, ground=ground), 10, seed=7)
    for frame, example in zip(frames, read_boxed_dataset(data, "helipad"), strict=False):
        assert frame.seen.tolist() == example.seen.tolist()
        np.testing.assert_allclose(example.boxes_px, frame.boxes_px, atol=1e-3)


def test_the_shipped_model_is_small_and_accurate_on_grounds_that_it_has_not_seen(data):
    import torch

    from twinyard.perception.detection.network import BoxNet
    from twinyard.perception.energy import modelled_energy

    scores = evaluate_model("helipad", data)
    assert scores["map"] > 0.86
    assert scores["modelled_energy"] <= 0.2 * modelled_energy(
        BoxNet(HELIPAD.neck), torch.zeros(1, 1, 96, 128)
    )


def test_detecting_needs_no_torch():
    code = "import sys, twinyard.scenarios.payload.models; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_what_cannot_be_pruned_is_named_and_leaves_nothing_behind(data, tmp_path):
    with pytest.raises(InputError, match="no recipe for pruning"):
        prune_model("nozzle", data, tmp_path, tmp_path / "out")
    with pytest.raises(InputError, match=r"detector\.npz: No such file"):
        prune_model("helipad", data, tmp_path, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_short_training_and_pruning_give_a_smaller_model_that_works(tmp_path, twinyard):
    data, trained, pruned = (tmp_path / name for name in ("data", "trained", "pruned"))
    make_dataset("helipad", data, frames=100)
    train_model("helipad", data, trained, effort=0.03)
    options = ["--data", data, "--weights", trained, "--out", pruned, "--effort", 0.12]
    done = twinyard("model", "prune", "helipad", *options, "--saving", 0.3, "--json")
    sizes, scores = json.loads(done.stdout), evaluate_model("helipad", data, pruned)
    assert sizes["energy_saved"] >= 0.3
    assert scores["modelled_energy"] == sizes["modelled_energy"]
    assert scores["map"] > 0.4
