"""The slung load on its emulator."""

import json
import sys
import time
from contextlib import ExitStack

import numpy as np
from emulated import (
    BRAKE_WITHIN_MS,
    IN_CONTROLLER,
    SIGNALS,
    TWINYARD,
    begin_trouble,
    emulator,
    spawn,
    spawn_runner,
)

from twinyard.scenarios.loader import load

IN_FLIGHT = {
    "garbage on the link": "autopilot garbage",
    "silent angle sensor": "swing_sensor cut",
    "frozen camera": "down_camera freeze",
    "pilot's switch": "autopilot mode position",
}
HOVER_WINDOW_S = 5.0


def flights(args):
    """The hover's error is the load's true distance from the H, over our last 5 s of attitudes."""
    runs, network = [], ("--delay-ms", args.delay_ms, "--jitter-ms", args.jitter_ms)
    for seed in range(args.first, args.first + args.seeds):
        options = "--seed", seed, "--firmware", args.firmware, *network
        with emulator(*options, scenario="payload") as twin:
            out = twin.folder / "run"
            options = "--hardware", twin.rig, "--arm", "--seed", seed, "--out", out, "--json"
            summary = json.loads(spawn(*TWINYARD, "run", "payload", *options).communicate()[0])
            truth, path, sent = twin.finish(), twin.path("payload"), twin.arrivals(82)
            replayed = spawn(*TWINYARD, "replay", out)
            replayed.communicate()
        scenario = load("payload").draw(seed)
        hover = path[(path[:, 0] > sent[-1] - HOVER_WINDOW_S) & (path[:, 0] <= sent[-1]), 1:3]
        error_mm = 1e3 * np.sqrt(np.square(hover - scenario.world.target_m).sum(axis=1).mean())
        sound = not truth["metrics"]["slack"] and not truth["metrics"]["collisions"]
        runs.append(
            {
                "seed": seed,
                "passed": bool(summary["ending"] == "finished" and error_mm <= 50 and sound),
                "hover_error_mm": round(float(error_mm), 1),
                **{key: summary[key] for key in ("ending", "reason", "sim_time_s", "late_periods")},
                "peak_swing_deg": round(truth["metrics"]["peak_swing_deg"], 1),
                "longest_gap_ms": round(1e3 * float(np.diff(sent).max())),
                "left_in": truth["devices"]["autopilot"]["mode"],
                "emulator_lag_s": truth["worst_lag_s"],
                "replays": replayed.returncode == 0,
            }
        )
        print(runs[-1], file=sys.stderr)
    return {"ok": all(run["passed"] and run["replays"] for run in runs), "runs": runs}


def stop_flight_once(cause, firmware):
    with emulator("--firmware", firmware, scenario="payload") as twin, ExitStack() as stack:
        runner = spawn_runner("troubled-mission", "payload", twin.rig, "--trouble", cause)
        stack.callback(runner.kill)
        while len(twin.arrivals(82)) < 120:  # Two seconds of our attitudes.
            assert runner.poll() is None, "the run ended before the cruise"
            time.sleep(0.2)
        cause_s = begin_trouble(runner)
        if cause not in IN_CONTROLLER:
            time.sleep(np.random.default_rng().uniform(0, 0.1))
            cause_s = time.time()
            runner.send_signal(SIGNALS[cause]) if cause in SIGNALS else twin.act(IN_FLIGHT[cause])
        status = runner.wait(30)
        time.sleep(2.0)
        truth, path = twin.finish(), twin.path("quadrotor")
        attitudes, holds = twin.arrivals(82), twin.arrivals(84)
    after = path[path[:, 0] >= cause_s, 1:]
    held = holds[holds > max(attitudes[-1], cause_s)]
    # After the pilot's switch, what counts is when we fall silent.
    answer_s = max(attitudes[-1], holds[-1]) if cause == "pilot's switch" else held[0]
    autopilot = truth["devices"]["autopilot"]
    wanted_mode = "position" if cause == "pilot's switch" else "hold"
    return {
        "answer_ms": 1e3 * (answer_s - cause_s),
        "travel_mm": 1e3 * np.linalg.norm(after - after[0], axis=1).max(),
        "wrong_end": not autopilot["armed"] or autopilot["mode"] != wanted_mode,
        "exit_status": status,
    }


def flight_stops(args):
    table = {}
    for cause in args.cause or (*SIGNALS, *IN_CONTROLLER, *IN_FLIGHT):
        trials = [stop_flight_once(cause, args.firmware) for _ in range(args.repeats)]
        table[cause] = {key: round(float(max(t[key] for t in trials))) for key in trials[0]}
        print(cause, table[cause], file=sys.stderr)
    ages_ms = {"silent angle sensor": 180, "frozen camera": 390}  # Timed from the cause, not these.
    ok = all(
        row["answer_ms"] <= BRAKE_WITHIN_MS + ages_ms.get(cause, 0) and not row["wrong_end"]
        for cause, row in table.items()
    )
    return {"ok": ok, "worst_of": args.repeats, "causes": table}
