"""Measures both margins of the default tolerances: against other CPUs, and against real changes.

python benchmarks/regression.py payload --seeds 8
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from twinyard.runner.regression.suite import regress
from twinyard.scenarios.loader import load
from twinyard.scenarios.registry import get_task, shipped_scenarios

OTHER_CPU = Path(__file__).parents[1] / "tests" / "runner" / "regression" / "other_cpu.py"


def refuel_changes(scenario: Any) -> dict[str, float]:
    world, controller = scenario.world, scenario.controller
    method = controller.method
    return {
        f"controller.{method}.gain_per_s": getattr(controller, method).gain_per_s * 1.1,
        "controller.speed_m_s": controller.speed_m_s * 1.1,
        "world.nozzle.along_mm": world.nozzle.along_mm + 5,
        "world.adapter.along_mm": world.adapter.along_mm + 5,
        "devices.arm.command_lag_s": scenario.devices.arm.command_lag_s + 0.1,
    }


def payload_changes(scenario: Any) -> dict[str, Any]:
    best, step_m = scenario.controller.best, scenario.controller.mission.step_m
    return {
        "controller.best.stiffness": best.stiffness * 1.1,
        "controller.best.move_time_s": best.move_time_s * 1.1,
        "world.target_m.0": scenario.world.target_m[0] + 0.005,
        "controller.mission.step_m": [step_m[0] + 0.005, step_m[1]],
    }


CHANGES = {"refuel": refuel_changes, "payload": payload_changes}


def changes(file: Path) -> list[str]:
    template = load(file)
    return [f"{key}={new}" for key, new in CHANGES[template.task.name](template.draw()).items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=CHANGES)
    parser.add_argument("--seeds", type=int, default=8, help="of each scenario, from 0")
    parser.add_argument("--cpus", nargs="*", default=["all"], help="as other_cpu.py names them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), []
        os.chdir(folder)
        for name in shipped_scenarios(get_task(options.task)):
            untried = True
            for seed in range(options.seeds):
                file = Path(f"{name.replace('/', '-')}-{seed}.yaml")
                file.write_text(f"extends: {name}\nseed: {seed}\n")
                (case,) = regress([file], update=True).results
                if case.status != "recorded":
                    print(f"{file}: no reference: {case.problems[0]}", flush=True)
                    continue
                files.append(file)
                print(f"{file}: {case.reference.stat().st_size:,} bytes", *case.notes, flush=True)
                for change in changes(file) if untried else ():
                    (case,) = regress([file], overrides=[change]).results
                    share = f"{case.worst.share:.3g} of the tolerance of {case.worst.signal}"
                    print(f"  {change}: {case.status}, {share}", flush=True)
                untried = False
        for cpu in options.cpus:
            command = [sys.executable, OTHER_CPU, cpu, *files]
            for case in json.loads(subprocess.run(command, capture_output=True).stdout)["results"]:
                share = "{share:.3g} of the tolerance of {signal}".format(**case["worst"])
                print(f"{cpu}: {case['scenario']}: {case['status']}, {share}", flush=True)
                print(*(f"    {problem}\n" for problem in case["problems"]), sep="", end="")


if __name__ == "__main__":
    main()
