"""The brick network's figures, on one core. Prints JSON.

  accuracy   mIoU, time and plate poses on frames from closed-loop runs, which it records
  sharing    one network against three separate ones, in time and memory
  ablation   three widths, and augmentations added in turn, on short and equal budgets

Whatever is already in the folder is used again.
"""

import argparse
import json
import multiprocessing
import os
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import numpy as np

from twinyard.assets.bricks.brick import HEIGHT_M
from twinyard.assets.bricks.labels import NUMBER, MaskedFrame
from twinyard.assets.shipped import shipped_model
from twinyard.core.pose import inverse, nearest_symmetric, pose, to_rotvec
from twinyard.perception.bricks import layout
from twinyard.perception.bricks.dataset import read_masked_dataset, write_masked_dataset
from twinyard.perception.bricks.evaluation import evaluate
from twinyard.perception.onnx_model import OnnxModel
from twinyard.scenarios.models import new_folder

SEPARATE = {"detection": ["masks", "colors"], "plates": ["masks"], "tracking": ["tracked"]}
ABLATION_FRAMES, PAPERS_FRAMES = 1400, 70
NEAR_M = 1.1  # Grasping and placing look from closer than this.


def closed_loop_frames(seed, overrides, log):
    """Every frame that the brick stage gets in one run. Its times and pose errors go in `log`."""
    from twinyard.runner.assembly import simulated
    from twinyard.runner.episode import Episode
    from twinyard.scenarios.loader import load
    from twinyard.sim.bricks.masks import LabelledScene
    from twinyard.sim.render.renderer import Renderer, Sensor

    template = load("bricks/nominal", overrides)
    with Episode(template.task, template.draw(seed), simulated) as episode:
        site, stage = episode.parts.truth, episode.parts.perception.stages["bricks"]
        world, camera = site.world, site.devices[stage.camera]
        colors = {world.node_names.index(name): kind.color for name, kind in site.bricks.items()}
        labelled = LabelledScene(world.scene.items, colors)
        plain = Renderer(camera.lens, Sensor(), shadows=False, antialias=False)
        sample, process, truths, ready = camera.sample, stage.process, {}, []
        previous_ns = -np.inf

        def sample_with_truth(captured_ns, delivered_ns):
            truths[captured_ns] = world.node_poses(), camera.pose()
            return sample(captured_ns, delivered_ns)

        def process_and_label(frame):
            nonlocal previous_ns
            start = time.process_time()
            seen = process(frame)
            log["stage_ms"].append(1e3 * (time.process_time() - start))
            nodes, X_WC = truths[frame.captured_ns]
            picture = plain.draw(labelled.scene, nodes, X_WC, world.lighting, mask=True)
            labels = labelled.labels(picture.mask)
            follows = frame.captured_ns - previous_ns < 1.5e9 / camera.rate_hz
            ready.append(MaskedFrame(frame.rgb, labels, bool(follows)))
            previous_ns = frame.captured_ns
            X_CP = inverse(X_WC) @ nodes[list(colors)] @ pose((0, 0, HEIGHT_M / 2))
            for brick in seen.bricks:
                if brick.plate is not None and labels[..., NUMBER].any():
                    log_pose(brick.plate, X_CP, log)
            return seen

        camera.sample, stage.process = sample_with_truth, process_and_label
        while episode.ending is None:
            episode.step()
            yield from ready
            ready.clear()
        log["metrics"].append(episode.metrics())


def log_pose(plate, X_CT, log):
    nearest = X_CT[np.linalg.norm(X_CT[:, :3, 3] - plate.X_CP[:3, 3], axis=1).argmin()]
    kind = f"{'near' if nearest[2, 3] < NEAR_M else 'far'}_{'whole' if plate.whole else 'cut'}"
    for name, X_CP in (("fit", plate.X_CP), ("pca", plate.X_CP_pca)):
        X_TP = inverse(nearest) @ nearest_symmetric(X_CP, nearest, 2)
        log[f"{kind}_{name}_mm"].append(1e3 * float(np.linalg.norm(X_TP[:3, 3])))
        log[f"{kind}_{name}_yaw_deg"].append(abs(float(np.degrees(to_rotvec(X_TP[:3, :3])[2]))))


def recorded_runs(options):
    folders = []
    for seed in range(options.seed, options.seed + options.runs):
        folders.append(folder := options.folder / "-".join(["run", str(seed), *options.set]))
        if not folder.exists():
            with new_folder(folder) as scratch:
                log = defaultdict(list)
                write_masked_dataset(scratch, closed_loop_frames(seed, options.set, log))
                (scratch / "log.json").write_text(json.dumps(log))
    return folders


def frames_of(folders, share=1.0):
    """That share of each run, in clips of 15 frames."""
    for folder in folders:
        for index, example in enumerate(read_masked_dataset(folder)):
            period = round(15 / share)
            if index % period < 15:
                follows = example.follows and (share == 1 or index % period > 0)
                yield replace(example, follows=follows).read()


def accuracy(options):
    folders, pooled = recorded_runs(options), defaultdict(list)
    for folder in folders:
        for name, values in json.loads((folder / "log.json").read_text()).items():
            pooled[name] += values
    placed = [(run["bricks_placed"], run["bricks_total"]) for run in pooled.pop("metrics")]
    spreads = {
        name: {"count": len(values), "p50": np.median(values), "p95": np.percentile(values, 95)}
        for name, values in sorted(pooled.items())
    }
    return {**evaluate(options.model, frames_of(folders)), "placed": placed, **spreads}


def resident_mb():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def blank_inputs(network):
    shapes = {"images": (1, layout.FEATURES, 240, 320), "support": (1, 1, 60, 80)}
    return {spec.name: np.ones(shapes[spec.name], np.float32) for spec in network.signature.inputs}


def memory_mb(paths):
    """What the networks add to a process in which ONNX Runtime has already run one."""
    networks = [OnnxModel(paths[0])]
    networks[0].run(blank_inputs(networks[0]))
    before = resident_mb()
    for path in paths:
        networks.append(OnnxModel(path))
        for _ in range(3):
            networks[-1].run(blank_inputs(networks[-1]))
    return resident_mb() - before


def latencies_ms(paths):
    """The networks take turns, so that a busy spell slows them all."""
    networks, times_s = [OnnxModel(path) for path in paths], np.zeros((len(paths), 20, 10))
    inputs = [blank_inputs(network) for network in networks]
    for turn, index, repeat in np.ndindex(20, len(paths), 10):
        start = time.process_time()
        networks[index].run(inputs[index])
        times_s[index, turn, repeat] = time.process_time() - start
    return (1e3 * np.median(times_s, axis=(1, 2))).tolist()


def sharing(options):
    """Each separate network has its own backbone and only the layers that its task needs."""
    import onnx

    options.folder.mkdir(parents=True, exist_ok=True)
    shared = options.model / f"{layout.NETWORK}.onnx"
    whole, paths = onnx.load(shared), []
    for task, outputs in SEPARATE.items():
        inputs = list(layout.INPUTS[: 1 + (task == "tracking")])
        part = onnx.utils.Extractor(whole).extract_model(inputs, outputs)
        part.metadata_props.extend(whole.metadata_props)
        paths.append(options.folder / f"only-{task}.onnx")
        onnx.save(part, paths[-1])
    together, *apart = latencies_ms([shared, *paths])
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        shared_mb, separate_mb = pool.map(memory_mb, [[shared], paths])
    return {
        "shared": {"ms": together, "memory_mb": shared_mb},
        "separate": {"ms": sum(apart), "memory_mb": separate_mb},
        **{task: {"ms": ms} for task, ms in zip(SEPARATE, apart, strict=True)},
    }


def ablation(options):
    """As in the paper, the augmentations stretch 70 frames, and rendered scenes come last."""
    from twinyard.perception.bricks.samples import Augmentation, Samples
    from twinyard.perception.bricks.training import BrickTraining
    from twinyard.sim.bricks.training_frames import brick_frames

    frames = list(brick_frames(ABLATION_FRAMES, 0))
    few = frames[:: ABLATION_FRAMES // PAPERS_FRAMES][:PAPERS_FRAMES]
    shares = dict.fromkeys(asdict(Augmentation()), 0.0)
    trials = {"none": (few, Augmentation(**shares), 1.0)}
    for name in shares:
        shares[name] = 0.5
        trials[f"+{name}"] = few, Augmentation(**shares), 1.0
    trials["+scenes"] = frames, Augmentation(**shares), 1.0
    for more in (1.25, 1.5):  # Parameters go with the square of the width.
        trials[f"+scenes, {more} times the parameters"] = frames, Augmentation(**shares), more**0.5
    held_out, rows, paths = list(frames_of(recorded_runs(options), 0.1)), {}, []
    for index, (name, (given, augmentation, width)) in enumerate(trials.items()):
        model = options.folder / f"ablation-{options.steps}-{index}"
        if not model.exists():
            training = BrickTraining(Samples(given, 0, augmentation), 0, width=width)
            training.train(options.steps, lambda: None)
            with new_folder(model) as scratch:
                training.save(scratch)
        rows[name] = evaluate(model, held_out)
        paths.append(model / f"{layout.NETWORK}.onnx")
    for name, ms in zip(list(rows)[-3:], latencies_ms(paths[-3:]), strict=True):
        rows[name]["network_ms"] = ms
    return rows


def main():
    jobs = {job.__name__: job for job in (accuracy, sharing, ablation)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path, help="where frames and models are kept")
    parser.add_argument("--model", type=Path, default=shipped_model("bricks"))
    parser.add_argument("--seed", type=int, default=2001, help="of the first closed-loop run")
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--steps", type=int, default=400, help="of each training in the ablation")
    options = parser.parse_args()
    print(json.dumps(jobs[options.job](options)))


if __name__ == "__main__":
    main()
