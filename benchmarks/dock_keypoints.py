"""The Ohmni's keypoint model on frames with floors that no training frame has.

python benchmarks/dock_keypoints.py [--frames N] [--renderer bullet] [--weights DIR]
"""

import argparse
import json
import tempfile
from pathlib import Path

from twinyard.assets.dock.datasheet import SKELETONS
from twinyard.assets.textures import floor_texture
from twinyard.perception.dataset import write_skeleton_dataset
from twinyard.scenarios.models import evaluate_model
from twinyard.sim.dock.frames import ohmni_frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--renderer", choices=("twinyard", "bullet"), default="twinyard")
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()
    frames = ohmni_frames(arguments.frames, arguments.seed, floor_texture, arguments.renderer)
    with tempfile.TemporaryDirectory() as folder:
        write_skeleton_dataset(Path(folder), SKELETONS, frames)
        print(json.dumps(evaluate_model("ohmni", Path(folder), arguments.weights), indent=2))


if __name__ == "__main__":
    main()
