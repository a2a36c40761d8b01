"""The three mobile robots on their emulators."""

import json
import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from emulated import IN_CONTROLLER, SIGNALS, TWINYARD, begin_trouble, emulator, spawn, spawn_runner

# By scenario: the body that travels, the metric of success, and that of accuracy.
ERRANDS = {
    "bricks/one": ("chassis", "bricks_placed", "place_error_mm"),
    "dock": ("ohmni", "docked", "lateral_error_mm"),
    "homing": ("drone", "arrived", "position_error_mm"),
}
TO_THE_GUARD = {"kill -9 of the guard": signal.SIGKILL, "stalled guard": signal.SIGSTOP}
AT_THE_DEVICE = {
    "bricks/one": {
        "garbage": "base garbage",
        "frozen camera": "front_camera freeze",
        "cut link": "base cut",
        "e-stop": "base estop",
    },
    "dock": {
        "garbage": "base garbage",
        "frozen camera": "down_camera freeze",
        "cut link": "base cut",
    },
    "homing": {
        "garbage": "drone.navdata garbage",
        "frozen camera": "front_camera freeze",
        "cut link": "drone.navdata cut",
    },
}


def errands(args):
    runs, (_, success, accuracy) = [], ERRANDS[args.scenario]
    network = "--delay-ms", args.delay_ms, "--jitter-ms", args.jitter_ms
    for seed in range(args.first, args.first + args.seeds):
        with emulator("--seed", seed, *network, scenario=args.scenario) as twin:
            out = twin.folder / "run"
            options = "--hardware", twin.rig, "--arm", "--seed", seed, "--out", out, "--json"
            summary = json.loads(spawn(*TWINYARD, "run", args.scenario, *options).communicate()[0])
            truth = twin.finish()
            replayed = spawn(*TWINYARD, "replay", out)
            replayed.communicate()
        metrics = truth["metrics"]
        sound = summary["ending"] == "finished" and not metrics["collisions"]
        runs.append(
            {
                "seed": seed,
                "passed": bool(sound and metrics[success]),
                **{key: metrics[key] for key in (accuracy, "collisions")},
                **{key: summary[key] for key in ("ending", "reason", "sim_time_s", "late_periods")},
                "emulator_lag_s": truth["worst_lag_s"],
                "replays": replayed.returncode == 0,
            }
        )
        print(runs[-1], file=sys.stderr)
    return {"ok": all(run["passed"] and run["replays"] for run in runs), "runs": runs}


def guard_of(runner):
    children = Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text().split()
    return next(int(x) for x in children if "safety" in Path(f"/proc/{x}/cmdline").read_text())


def speeds_along(path):
    """Over the ground, each across the 0.2 s that end at a row from the fifth on."""
    steps = path[4:] - path[:-4]
    return np.hypot(steps[:, 1], steps[:, 2]) / steps[:, 0] if len(steps) else np.zeros(1)


def stop_errand_once(scenario, cause):
    """The mission is cut short as the robot passes 0.3 m/s. A drone is at rest once it is down."""
    body = ERRANDS[scenario][0]
    with emulator(scenario=scenario) as twin, ExitStack() as stack:
        if cause in IN_CONTROLLER:
            runner = spawn_runner("troubled-mission", scenario, twin.rig, "--trouble", cause)
        else:
            options = "--hardware", twin.rig, "--arm", "--out", twin.folder / "run"
            runner = spawn(*TWINYARD, "run", scenario, *options)
        stack.callback(runner.kill)
        while (speed := speeds_along(twin.path(body))[-1]) < 0.3:
            assert runner.poll() is None, "the run ended before the robot got up to speed"
            time.sleep(0.05)
        victim, cause_s = guard_of(runner) if cause in TO_THE_GUARD else runner.pid, time.time()
        if cause in IN_CONTROLLER:
            cause_s = begin_trouble(runner)
        elif cause in AT_THE_DEVICE[scenario]:
            twin.act(AT_THE_DEVICE[scenario][cause])
        else:
            os.kill(victim, (SIGNALS | TO_THE_GUARD)[cause])
        time.sleep(10.0 if body == "drone" else 3.5)
        if cause == "stalled guard":
            os.kill(victim, signal.SIGCONT)
        status = runner.wait(40)
        truth, path = twin.finish(), twin.path(body)
    after = path[path[:, 0] >= cause_s]
    away_m = np.linalg.norm(after[:, 1:] - after[-1, 1:], axis=1)
    return {
        "speed_mm_s": 1e3 * speed,
        "rest_ms": 1e3 * (after[np.flatnonzero(away_m > 0.005)[-1] + 1, 0] - cause_s),
        "travel_mm": 1e3 * np.linalg.norm(after[:, 1:3] - after[0, 1:3], axis=1).max(),
        "wrong_end": bool(speeds_along(path)[-1] > 0.005 or truth["metrics"]["collisions"])
        or truth["devices"].get("drone", {}).get("phase", "landed") != "landed",
        "exit_status": status,
    }


def errand_stops(args):
    table = {}
    for cause in args.cause or (
        *SIGNALS,
        *IN_CONTROLLER,
        *TO_THE_GUARD,
        *AT_THE_DEVICE[args.scenario],
    ):
        trials = [stop_errand_once(args.scenario, cause) for _ in range(args.repeats)]
        table[cause] = {key: round(float(max(t[key] for t in trials))) for key in trials[0]}
        print(cause, table[cause], file=sys.stderr)
    excused = "cut link" if args.scenario == "dock" else None  # Nothing can stop that robot then.
    ok = not any(row["wrong_end"] for cause, row in table.items() if cause != excused)
    return {"ok": ok, "worst_of": args.repeats, "causes": table}
