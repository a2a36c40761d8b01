"""The pruning ablation of the helipad's detector. Prints JSON.

It trains the networks on one core. Whatever is already in the folder is used again.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from twinyard.assets.payload.ground import ground
from twinyard.perception.crops import to_grey
from twinyard.perception.dataset import read_boxed_dataset
from twinyard.perception.detection.detector import MarkerDetector, whole_frame
from twinyard.perception.pruning_goal import PruningGoal
from twinyard.scenarios.models import (
    evaluate_model,
    make_dataset,
    new_folder,
    prune_model,
    train_model,
)
from twinyard.scenarios.payload.models import HELIPAD

GOALS = {
    "both": PruningGoal(),
    "none": PruningGoal(saving=0),
    "sparsity": PruningGoal(energy=0),
    "energy": PruningGoal(sparsity=0),
}


def write_held_out(out: Path) -> None:
    """Frames over the grounds of scenarios, which no network is trained on."""
    recipe = replace(HELIPAD, views=replace(HELIPAD.views, ground=ground))
    with new_folder(out) as folder:
        recipe.write_dataset(folder, 2000, 1, lambda job, total: None)


def prune(data: Path, trained: Path, goal: PruningGoal, out: Path) -> None:
    sizes = prune_model("helipad", data, trained, out, goal=goal)
    out.with_suffix(".json").write_text(json.dumps(sizes))


def train_from_scratch(shaped_like: Path, data: Path, out: Path) -> None:
    training = HELIPAD.training([data], 0, shaped_like)
    training.network.reset()
    training.train(HELIPAD.steps + HELIPAD.pruning_steps, lambda: None)
    with new_folder(out) as folder:
        training.save(folder, HELIPAD.marker, HELIPAD.shrink)


def latencies_ms(models: list[Path], held_out: Path) -> list[float]:
    """Of ONNX Runtime alone. The models take turns, so that a busy spell slows them all."""
    grey = to_grey(read_boxed_dataset(held_out, "helipad")[0].read())
    image = whole_frame(grey, HELIPAD.shrink).cut(grey)[None, None]
    sessions = [MarkerDetector(folder).model for folder in models]
    times_s = np.zeros((len(models), 40, 50))
    for turn, index, repeat in np.ndindex(40, len(models), 50):
        start = time.perf_counter()
        sessions[index](image)
        times_s[index, turn, repeat] = time.perf_counter() - start
    return (1e3 * np.median(times_s, axis=(1, 2))).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the data and the models are kept")
    folder = parser.parse_args().folder
    torch.set_num_threads(1)

    def made(name: str, make: Callable[[Path], object]) -> Path:
        if not (folder / name).exists():
            make(folder / name)
        return folder / name

    data = made("data", lambda out: make_dataset("helipad", out, frames=10_000))
    held_out = made("held_out", write_held_out)
    trained = made("trained", lambda out: train_model("helipad", data, out))
    models = [made(name, partial(prune, data, trained, goal)) for name, goal in GOALS.items()]
    models.append(made("scratch", lambda out: train_from_scratch(folder / "both", data, out)))
    models.append(trained)
    rows = {
        model.name: {**evaluate_model("helipad", held_out, model), "latency_ms": latency}
        for model, latency in zip(models, latencies_ms(models, held_out), strict=True)
    }
    for name in GOALS:
        rows[name] |= json.loads((folder / f"{name}.json").read_text())
    whole = rows["none"]
    for row in rows.values():
        row["map_points_lost"] = 100 * (whole["map"] - row["map"])
        row["energy_saved"] = 1 - row["modelled_energy"] / whole["modelled_energy"]
        row["latency_saved"] = 1 - row["latency_ms"] / whole["latency_ms"]
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
