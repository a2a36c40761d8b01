"""The real drivers against the emulator, in real time. Needs two idle cores.

    python benchmarks/hardware.py missions --seeds 10 [--delay-ms 50 --jitter-ms 20]
    python benchmarks/hardware.py stops --repeats 5
    python benchmarks/hardware.py slow-stage --stage-ms 500
    python benchmarks/hardware.py guard
    python benchmarks/hardware.py flights --seeds 3 [--firmware ardupilot] [--delay-ms 20]
    python benchmarks/hardware.py flight-stops --repeats 3 [--firmware ardupilot]
    python benchmarks/hardware.py errands dock --seeds 5 [--delay-ms 10 --jitter-ms 10]
    python benchmarks/hardware.py errand-stops dock --repeats 2

Each prints one JSON object, and exits 1 if what it must show does not hold.
"""

import argparse
import json
import os
import sys
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from emulated import troubled_mission
from emulated_arm import guard, missions, slow_stage, stops, sweep
from emulated_errands import ERRANDS, errand_stops, errands
from emulated_flight import flight_stops, flights


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    network = {"--delay-ms": 0, "--jitter-ms": 0}
    for action, numbers in (
        (missions, {"--seeds": 10, "--first": 0, **network}),
        (stops, {"--repeats": 5, **network}),
        (slow_stage, {"--stage-ms": 500}),
        (guard, {}),
        (sweep, {"--stage-ms": 0}),
        (flights, {"--seeds": 3, "--first": 0, **network}),
        (flight_stops, {"--repeats": 3}),
        (troubled_mission, {}),
        (errands, {"--seeds": 5, "--first": 0, **network}),
        (errand_stops, {"--repeats": 2}),
    ):
        command = commands.add_parser(action.__name__.replace("_", "-"))
        command.set_defaults(action=action)
        for name, default in numbers.items():
            command.add_argument(name, type=int, default=default)
    for name in ("errands", "errand-stops"):
        commands.choices[name].add_argument("scenario", choices=ERRANDS)
    for name in ("stops", "flight-stops", "errand-stops"):
        commands.choices[name].add_argument("--cause", action="append")
    for name in ("flights", "flight-stops"):
        commands.choices[name].add_argument(
            "--firmware", choices=("px4", "ardupilot"), default="px4"
        )
    commands.choices["troubled-mission"].add_argument("scenario")
    for name in ("sweep", "troubled-mission"):
        commands.choices[name].add_argument("rig", type=Path)
        commands.choices[name].add_argument("--trouble")
    args = parser.parse_args()
    result = args.action(args)
    print(json.dumps(result, indent=2))
    sys.exit(not result["ok"])


if __name__ == "__main__":
    main()
