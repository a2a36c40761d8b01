"""What recording adds to a run: CPU time on all threads, and bytes. Prints JSON."""

import argparse
import json
import tempfile
import time
from pathlib import Path

from twinyard.runner.run import Run
from twinyard.scenarios.loader import Template, load


def timed(template: Template, out: Path | None) -> tuple[float, float]:
    started = time.process_time()
    with Run(template, out=out) as run:
        summary = run.drive()
    return time.process_time() - started, summary.sim_time_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default="refuel")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    template = load(options.scenario, options.set)
    plain, recorded = [], []
    with tempfile.TemporaryDirectory() as folder:
        for index in range(options.repeats):
            plain.append(timed(template, None))
            recorded.append(timed(template, Path(folder, str(index))))
        size = Path(folder, "0", "run.mcap").stat().st_size
    (plain_s, sim_time_s), (recorded_s, _) = min(plain), min(recorded)
    result = {"sim_time_s": sim_time_s, "plain_s": plain_s, "recording_s": recorded_s - plain_s}
    print(json.dumps({**result, "megabytes": size / 1e6}))


if __name__ == "__main__":
    main()
