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
import signal
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from twinyard.core.interfaces import Decision
from twinyard.core.messages import JointTarget
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.rig_file import load_rig
from twinyard.runner.assembly import simulated
from twinyard.runner.episode import Episode
from twinyard.runner.guarding import guard_inline
from twinyard.runner.hardware.run import HardwareRun
from twinyard.scenarios.loader import load

SCENARIO = "refuel"
TWINYARD = [sys.executable, "-m", "twinyard.runner"]
SWEEP_RAD_S = 0.25
BRAKE_WITHIN_MS = 200
SIGNALS = {"ctrl-c": signal.SIGINT, "sigterm": signal.SIGTERM, "kill -9": signal.SIGKILL}
IN_CONTROLLER = ("exception", "hang")
AT_THE_DEVICE = {
    "garbage on the state link": "arm.state garbage",
    "garbage on the motion link": "arm.motion garbage",
    "frozen camera": "forward_camera freeze",
    "cut link": "arm.motion cut",
    "e-stop": "arm estop",
}
UNRAMPED = ("cut link", "e-stop")
IN_FLIGHT = {
    "garbage on the link": "autopilot garbage",
    "silent angle sensor": "swing_sensor cut",
    "frozen camera": "down_camera freeze",
    "pilot's switch": "autopilot mode position",
}
HOVER_WINDOW_S = 5.0
# By scenario: the body that travels, the metric of success, and that of accuracy.
ERRANDS = {
    "bricks/one": ("chassis", "bricks_placed", "place_error_mm"),
    "dock": ("ohmni", "docked", "lateral_error_mm"),
    "homing": ("drone", "arrived", "position_error_mm"),
}
TO_THE_GUARD = {"kill -9 of the guard": signal.SIGKILL, "stalled guard": signal.SIGSTOP}


class Emulator:
    def __init__(self, folder, *options, scenario):
        self.folder, self.rig, self._log = folder, folder / "rig.yaml", folder / "bytes.jsonl"
        command = [*TWINYARD, "emulate", scenario, "--rig", self.rig, "--log", self._log, "--json"]
        self.process = spawn(*command, "--truth", folder / "truth.jsonl", *options)
        while not self.rig.exists():
            assert self.process.poll() is None, "the emulator did not start"
            time.sleep(0.05)

    def act(self, line):
        print(line, file=self.process.stdin, flush=True)

    def finish(self):
        self.process.send_signal(signal.SIGINT)
        return json.loads(self.process.communicate()[0])

    def points(self):
        """Each trajectory point's time of arrival and first joint's speed, from the byte log."""
        rows = []
        for entry in map(json.loads, self._log.read_text().splitlines()):
            frame = bytes.fromhex(entry.get("hex", ""))
            if entry["link"] == "arm.motion" and len(frame) == 152:
                rows.append((entry["time_s"], *struct.unpack_from("<f", frame, 72)))
        return np.array(rows)

    def arrivals(self, message_id):
        """When each MAVLink frame of a type arrived."""
        entries = map(json.loads, self._log.read_text().split("\n")[:-1])
        frames = (each for each in entries if each["link"].endswith("mavlink") and "hex" in each)
        return np.array([f["time_s"] for f in frames if f["hex"][14:20] == f"{message_id:02x}0000"])

    def path(self, body):
        """Rows of time, x, y and z."""
        entries = map(json.loads, (self.folder / "truth.jsonl").read_text().split("\n")[:-1])
        return np.array([(entry["time_s"], *entry[body]) for entry in entries])


def spawn(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([str(part) for part in command], text=True, **pipes)


@contextmanager
def emulator(*options, scenario=SCENARIO):
    with tempfile.TemporaryDirectory() as folder:
        started = Emulator(Path(folder), *options, scenario=scenario)
        try:
            yield started
        finally:
            started.process.terminate()


def missions(args):
    runs = []
    for seed in range(args.first, args.first + args.seeds):
        network = "--delay-ms", args.delay_ms, "--jitter-ms", args.jitter_ms
        with emulator("--seed", seed, *network) as twin:
            out = twin.folder / "run"
            options = "--hardware", twin.rig, "--arm", "--seed", seed, "--out", out, "--json"
            summary = json.loads(spawn(*TWINYARD, "run", SCENARIO, *options).communicate()[0])
            truth = twin.finish()
            replayed = spawn(*TWINYARD, "replay", out)
            replayed.communicate()
        runs.append(
            {
                "seed": seed,
                **{key: truth["metrics"][key] for key in ("locked", "collisions", "peak_force_n")},
                **{key: summary[key] for key in ("ending", "reason", "sim_time_s", "late_periods")},
                "abrupt_halts": truth["devices"]["arm"]["abrupt_halts"],
                "emulator_lag_s": truth["worst_lag_s"],
                "replays": replayed.returncode == 0,
            }
        )
        print(runs[-1], file=sys.stderr)
    locked = sum(run["locked"] and run["ending"] == "finished" for run in runs)
    replays = sum(run["replays"] for run in runs)
    return {
        "ok": locked == replays == len(runs),
        "locked": locked,
        "replays": replays,
        "runs": runs,
    }


class Sweep:
    """Turns the first joint at a steady speed, heedless of the guard, and watches the nozzle."""

    def __init__(self, trouble, seconds):
        self._trouble, self._seconds = trouble, seconds
        self._position, self._periods = None, 0

    def step(self, now_ns, inbox):
        if self._position is None:
            self._position = inbox["arm"][-1].position_rad if "arm" in inbox else None
            return Decision(state="start")
        self._periods += 1
        if self._periods == 75:
            print(time.time(), flush=True)
            if self._trouble == "exception":
                raise RuntimeError("on purpose")
            while self._trouble == "hang":
                pass
        left_s = self._seconds - 0.02 * self._periods
        velocity = np.zeros_like(self._position)
        velocity[0] = SWEEP_RAD_S * np.clip(min(self._periods / 25, 2 * left_s), 0, 1)
        self._position = self._position + 0.02 * velocity
        command = JointTarget(
            position_rad=self._position, velocity_rad_s=velocity, expires_ns=now_ns + 10**8
        )
        return Decision(
            state="start", commands={"arm": command}, stages={"nozzle"}, finished=left_s < 0
        )


def sweep(args):
    """The runner that `stops` and `slow-stage` start."""
    with HardwareRun(load(SCENARIO), args.rig, arm=True, out=args.rig.parent / "run") as run:
        run.episode.controller.step = Sweep(args.trouble, seconds=5.0).step
        stage = run.episode.parts.perception.stages["nozzle"]
        process = stage.process

        def slowly(frame):
            deadline = time.monotonic() + args.stage_ms / 1000
            while time.monotonic() < deadline:  # In Python, so it competes for the interpreter.
                pass
            return process(frame)

        stage.process = slowly
        sys.exit(run.drive().exit_status)


def stop_once(cause, arm, options):
    with emulator(*options) as twin, ExitStack() as stack:
        devices = load_rig(twin.rig).devices
        joints, camera = (
            stack.enter_context(closing(devices[name].build()))
            for name in ("arm", "forward_camera")
        )
        bring_up(joints)
        if cause == "frozen camera":
            camera.watched = True
            bring_up(camera)
        runner = spawn(sys.executable, __file__, "sweep", twin.rig, "--trouble", cause)
        stack.callback(runner.kill)
        cause_s = float(runner.stdout.readline())
        if cause not in IN_CONTROLLER:
            time.sleep(np.random.default_rng().uniform(0, 0.1))  # At any phase of any period.
            cause_s = time.time()
            runner.send_signal(SIGNALS[cause]) if cause in SIGNALS else twin.act(
                AT_THE_DEVICE[cause]
            )
        time.sleep(0.1)
        readings = joints.read()
        if joints.fault:  # The garbage reached this listener too.
            joints = stack.enter_context(closing(devices["arm"].build()))
            bring_up(joints)
        status = runner.wait(30)
        time.sleep(1.5)
        epoch_s = time.time() - time.monotonic()
        if cause == "frozen camera":
            settings = camera.settings
            age_s, _ = settings.limits.ages_s(settings.rate_hz, settings.calibration.latency_s)
            cause_s = epoch_s + camera.read()[-1].captured_ns / 1e9 + age_s
        readings += joints.read()
        earlier = sum(epoch_s + state.captured_ns / 1e9 <= cause_s for state in readings)
        states = readings[earlier - 1 :]  # From the last reading before the cause.
        truth, points = twin.finish(), twin.points()
    tool = np.array([arm.forward(state.position_rad)[:3, 3] for state in states])
    away_m = np.linalg.norm(tool - tool[-1], axis=1)
    rest = states[np.flatnonzero(away_m > 1e-4)[-1] + 1] if away_m.max() > 1e-4 else states[0]
    braking = points[(points[:, 0] >= cause_s) & (points[:, 1] < 0.999 * SWEEP_RAD_S), 0]
    return {
        "braking_ms": 1e3 * (braking[0] - cause_s) if len(braking) else None,
        "rest_ms": 1e3 * (epoch_s + rest.captured_ns / 1e9 - cause_s),
        "distance_mm": 1e3 * away_m[0],
        "tool_speed_mm_s": 1e3 * SWEEP_RAD_S * np.hypot(*tool[0, :2]),
        "abrupt_halts": truth["devices"]["arm"]["abrupt_halts"],
        "exit_status": status,
    }


def stops(args):
    template = load(SCENARIO)
    arm, table = template.task.wire(template.draw()).arms["arm"], {}
    network = "--delay-ms", args.delay_ms, "--jitter-ms", args.jitter_ms
    for cause in args.cause or (*SIGNALS, *IN_CONTROLLER, *AT_THE_DEVICE):
        trials = [stop_once(cause, arm, network) for _ in range(args.repeats)]
        columns = {key: [trial[key] for trial in trials] for key in trials[0]}
        table[cause] = {k: None if None in v else round(float(max(v))) for k, v in columns.items()}
        print(cause, table[cause], file=sys.stderr)
    ramped = [row for cause, row in table.items() if cause not in UNRAMPED]
    ok = all(
        row["braking_ms"] is not None and row["braking_ms"] <= BRAKE_WITHIN_MS for row in ramped
    )
    return {"ok": ok, "worst_of": args.repeats, "causes": table}


def slow_stage(args):
    with emulator() as twin:
        runner = spawn(sys.executable, __file__, "sweep", twin.rig, "--stage-ms", args.stage_ms)
        runner.communicate()
        truth, points = twin.finish(), twin.points()
        summary = json.loads((twin.folder / "run" / "summary.json").read_text())
    gaps_ms = 1e3 * np.diff(points[1:, 0])  # The first point is sent as the rig is armed.
    halts = truth["devices"]["arm"]["abrupt_halts"]
    return {
        "ok": summary["ending"] == "finished" and not summary["late_periods"] and not halts,
        "points": len(points),
        "median_gap_ms": round(float(np.median(gaps_ms)), 1),
        "longest_gap_ms": round(float(gaps_ms.max()), 1),
        "late_periods": summary["late_periods"],
        "abrupt_halts": halts,
    }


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


def cruise(args):
    """The runner that `flight-stops` starts: the mission, with trouble after 3 s."""
    with HardwareRun(load("payload"), args.rig, arm=True, out=args.rig.parent / "run") as run:
        step, announced = run.episode.controller.step, []

        def troubled(now_ns, inbox):
            decision = step(now_ns, inbox)
            if now_ns > 3e9 and decision.commands and not announced:
                announced.append(print(time.time(), flush=True))
                if args.trouble == "exception":
                    raise RuntimeError("on purpose")
                while args.trouble == "hang":
                    pass
            return decision

        run.episode.controller.step = troubled
        sys.exit(run.drive().exit_status)


def stop_flight_once(cause, firmware):
    with emulator("--firmware", firmware, scenario="payload") as twin, ExitStack() as stack:
        runner = spawn(sys.executable, __file__, "cruise", twin.rig, "--trouble", cause)
        stack.callback(runner.kill)
        cause_s = float(runner.stdout.readline())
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
        options = "--hardware", twin.rig, "--arm", "--out", twin.folder / "run"
        runner = spawn(*TWINYARD, "run", scenario, *options)
        stack.callback(runner.kill)
        while (speed := speeds_along(twin.path(body))[-1]) < 0.3:
            assert runner.poll() is None, "the run ended before the robot got up to speed"
            time.sleep(0.05)
        victim, cause_s = guard_of(runner) if cause in TO_THE_GUARD else runner.pid, time.time()
        os.kill(victim, (SIGNALS | TO_THE_GUARD)[cause])
        time.sleep(9.0 if body == "drone" else 3.0)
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
    for cause in args.cause or ("ctrl-c", "kill -9", *TO_THE_GUARD):
        trials = [stop_errand_once(args.scenario, cause) for _ in range(args.repeats)]
        table[cause] = {key: round(float(max(t[key] for t in trials))) for key in trials[0]}
        print(cause, table[cause], file=sys.stderr)
    ok = not any(row["wrong_end"] for row in table.values())
    return {"ok": ok, "worst_of": args.repeats, "causes": table}


class Playback:
    """A rig that costs next to nothing, so that what is timed is the guard."""

    def __init__(self, devices):
        self.devices, self.now_ns, self.inbox, self.written = devices, 0, {}, {}

    def watch(self, cameras):
        pass

    def read(self):
        return self.inbox

    def write(self, commands):
        self.written = commands


def guard(args):
    box = "limits.arm={workspace_min_m: [-1.8, -1.8, 0.2], workspace_max_m: [1.8, 1.8, 2.4]}"
    template, ticks = load(SCENARIO, [box]), []
    with Episode(template.task, template.draw(), simulated) as episode:
        while episode.ending is None:
            ticks.append(episode.step())
        rig = Playback(episode.parts.truth.devices)
    guarded, changed = guard_inline(rig, episode.scenario, episode.wiring), 0
    inboxes = [{k: v for k, v in tick.inbox.items() if k in rig.devices} for tick in ticks]
    start_s = time.process_time()
    for tick, inbox in zip(ticks, inboxes, strict=True):
        rig.now_ns, rig.inbox = tick.now_ns, inbox
        guarded.read()
        guarded.watch(frozenset())
        guarded.write(tick.decision.commands)
        changed += rig.written.get("arm") is not tick.decision.commands.get("arm")
    cost_us = 1e6 * (time.process_time() - start_s) / len(ticks)
    return {"ok": cost_us < 40, "periods": len(ticks), "limited": changed, "us": round(cost_us, 1)}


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
        (cruise, {}),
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
    for name in ("sweep", "cruise"):
        commands.choices[name].add_argument("rig", type=Path)
        commands.choices[name].add_argument("--trouble")
    args = parser.parse_args()
    result = args.action(args)
    print(json.dumps(result, indent=2))
    sys.exit(not result["ok"])


if __name__ == "__main__":
    main()
