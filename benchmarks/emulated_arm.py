"""The refuelling cell on its emulator."""

import json
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
from emulated import (
    BRAKE_WITHIN_MS,
    IN_CONTROLLER,
    SIGNALS,
    TWINYARD,
    emulator,
    spawn,
    spawn_runner,
)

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
SWEEP_RAD_S = 0.25
AT_THE_DEVICE = {
    "garbage on the state link": "arm.state garbage",
    "garbage on the motion link": "arm.motion garbage",
    "frozen camera": "forward_camera freeze",
    "cut link": "arm.motion cut",
    "e-stop": "arm estop",
}
UNRAMPED = ("cut link", "e-stop")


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
        runner = spawn_runner("sweep", twin.rig, "--trouble", cause)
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
        runner = spawn_runner("sweep", twin.rig, "--stage-ms", args.stage_ms)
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
