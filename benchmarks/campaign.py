"""Measures a campaign's speed-up from a second job, and its memory over many runs.

Both go through the command line. Speed-up is the ratio of whole commands' wall times, so it needs
two idle cores. Memory is each process's resident size, sampled as the runs end.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

PLUGINS = Path(__file__).resolve().parents[1] / "tests" / "plugins"
CASES = {
    "turntable": ["turntable"],
    # Still builds the cell, teaches, loads the networks and servos on a few frames.
    "short-refuel": ["refuel", "--set", "timeout_s=0.5"],
    "refuel": ["refuel"],
}


def start(case: str, runs: int, jobs: int, out: Path) -> psutil.Popen:
    options = ["--runs", str(runs), "--jobs", str(jobs), "--out", str(out), "--min-pass-rate", "0"]
    command = [sys.executable, "-m", "twinyard.runner", "campaign", *CASES[case], *options]
    path = os.pathsep.join(filter(None, [str(PLUGINS), os.environ.get("PYTHONPATH")]))
    return psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": path})


def finish(campaign: psutil.Popen, out: Path) -> None:
    if campaign.wait() or json.loads((out / "summary.json").read_text())["retries"]:
        sys.exit("the campaign failed or replaced a worker, so the measurement is void")


def speed_up(case: str, runs: int, scratch: Path) -> None:
    seconds = {}
    for jobs in (1, 2):
        started_s, out = time.perf_counter(), scratch / str(jobs)
        finish(start(case, runs, jobs, out), out)
        seconds[jobs] = time.perf_counter() - started_s
    same = (scratch / "1/runs.csv").read_bytes() == (scratch / "2/runs.csv").read_bytes()
    print(f"{runs} runs of {case}: {seconds[1]:.1f} s on 1 job, {seconds[2]:.1f} s on 2")
    print(f"Speed-up {seconds[1] / seconds[2]:.2f}; results {'identical' if same else 'DIFFER'}")


def memory(case: str, runs: int, scratch: Path) -> None:
    campaign = start(case, runs, 1, scratch)
    print(f"{case}: runs ended, campaign MB, worker MB")
    for share in (0.1, 0.25, 0.5, 0.75, 0.98):
        ended = max(1, int(share * runs))
        while not (scratch / f"variant-0/seed-{ended - 1}.json").exists():
            if campaign.poll() is not None:
                sys.exit("the campaign ended early")
            time.sleep(0.02)
        sizes = [each.memory_info().rss / 1e6 for each in (campaign, *campaign.children())]
        print(f"{ended:6}", *(f"{size:8.1f}" for size in sizes), flush=True)
    finish(campaign, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed-up", "memory"])
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--runs", type=int, help="Default: 40 for speed-up, 1,000 for memory.")
    options = parser.parse_args()
    measure, runs = (memory, 1000) if options.measure == "memory" else (speed_up, 40)
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.case, options.runs or runs, Path(scratch))


if __name__ == "__main__":
    main()
