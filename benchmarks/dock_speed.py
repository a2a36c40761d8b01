"""Times whole docking runs on one core, with set-up and recording: simulated over CPU seconds."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from twinyard.runner.threads import THREAD_VARIABLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    from twinyard.runner.run import run

    with tempfile.TemporaryDirectory() as folder:
        run("dock", out=Path(folder, "warm"))
        start = time.process_time()
        summaries = [run("dock", seed=seed, out=Path(folder, str(seed))) for seed in range(runs)]
        spent_s = time.process_time() - start
    result = {
        "runs": runs,
        "passed": sum(bool(summary.passed) for summary in summaries),
        "cpu_s_per_run": spent_s / runs,
        "times_real_time": sum(summary.sim_time_s for summary in summaries) / spent_s,
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
