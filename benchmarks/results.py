"""Reruns every campaign that the docs quote, and prints each one's figures.

Campaigns go under `--out`, and resume if they were cut short. Name some to run only those.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pybullet_data

COLUMNS = ("count", "mean", "p50", "p95", "max")
METHODS = "--sweep controller.method=best,paper"
IIWA = Path(pybullet_data.getDataPath(), "kuka_iiwa", "model.urdf")
CAMPAIGNS = {
    "connect": "connect --runs 40 --seed 100",
    "connect-ur5": "connect --runs 40 --seed 100 --set cell.arm.urdf=../shared/data/urdf/ur5.urdf",
    "connect-iiwa": f"connect --runs 40 --seed 100 --set cell.arm.urdf={IIWA}",
    "refuel": "refuel --runs 200",
    "refuel-paper": "refuel/paper --runs 40",
    "refuel-hard": "refuel/hard --runs 100",
    "payload": "payload --runs 200",
    "payload-baselines": "payload --runs 40 --sweep controller.method=paper,pid",
    "bricks": "bricks --runs 50 --seed 100",
    "bricks-paper": "bricks/paper --runs 20 --seed 100",
    "bricks-paper-textured": "bricks/paper --runs 20 --seed 100 --set world.blank_share=0",
    "bricks-hard": "bricks/hard --runs 10 --seed 300",
    "payload-step": f"payload/step --runs 100 {METHODS},pid",
    "payload-disturbance": f"payload/disturbance --runs 40 {METHODS},pid",
    "dock": f"dock --runs 300 {METHODS},fixed",
    "dock-hard": "dock/hard --runs 30",
    "homing": f"homing --runs 100 {METHODS}",
    "homing-detour": "homing/detour --runs 20",
    **{
        f"bullet-{name.split('/')[0]}": f"{name} --runs 20 --set world.renderer=bullet"
        for name in ("refuel", "payload", "bricks/one", "dock", "homing")
    },
}


def show(title, result):
    print(f"\n{title}: {result['passed']} of {result['runs']} pass; endings {result['endings']}")
    print(f"  {'':22}" + "".join(f"{column:>10}" for column in COLUMNS))
    for name, figures in result["metrics"].items():
        if figures["count"]:
            print(f"  {name:22}" + "".join(f"{figures[column]:10.4g}" for column in COLUMNS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CAMPAIGNS))
    parser.add_argument("--out", type=Path, default=Path("runs/results"))
    parser.add_argument("--jobs", help="default: one for each core")
    options = parser.parse_args()
    for name in options.names or CAMPAIGNS:
        command = [sys.executable, "-m", "twinyard.runner", "campaign", *CAMPAIGNS[name].split()]
        command += ["--min-pass-rate", "0", "--json", "--out", options.out / name]
        command += ["--jobs", options.jobs] if options.jobs else []
        summary = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        for result in summary["variants"] or [summary]:
            show(f"{name} {result.get('label', '')}", result)
