"""Times every task and command on one core, at the usual size and at ten times it.

  tasks     whole recorded runs from Python, split into their parts
  large     the same with ten times the duration, pixels, bricks or landmarks
  envs      Gymnasium's steps and resets
  commands  the command line, from start to exit
  memory    resident size over an hour of simulated time, and over 1,000 resets

Name some to run only those. It needs idle cores.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from twinyard.runner.threads import THREAD_VARIABLES

os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))

import gymnasium
import numpy as np

from twinyard.runner.envs import env_id
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load

TASKS = {"refuel": 3, "connect": 3, "payload": 3, "bricks": 1, "dock": 6, "homing": 3}  # Runs.
PARTS = ("set-up", "physics", "rendering", "perception", "control", "recording", "other")
ENV_STEPS = 500
TWINYARD = Path(sys.executable).with_name("twinyard")


class Stopwatch:
    """Books each moment to the innermost part that is running."""

    def __init__(self):
        self.seconds, self._inner_s = Counter(), 0.0

    def timed(self, part, call):
        def timed_call(*args):
            outer_s, self._inner_s, start = self._inner_s, 0.0, time.thread_time()
            result = call(*args)
            spent_s = time.thread_time() - start
            self.seconds[part] += spent_s - self._inner_s
            self._inner_s = outer_s + spent_s
            return result

        return timed_call

    def wrap(self, part, owner, method):
        setattr(owner, method, self.timed(part, getattr(owner, method)))

    def attach(self, episode):
        rig = episode.parts.truth
        self.wrap("physics", rig, "advance")
        self.wrap("perception", episode.parts.perception, "exchange")
        self.wrap("control", episode.events, "step")
        self.wrap("control", episode.parts.rig, "write")
        for device in rig.devices.values():
            if device.on_demand:
                self.wrap("rendering", device, "sample")
        for calls in (episode.observers, rig.world.after_step):
            for index, call in enumerate(calls):
                if call.__qualname__.startswith("Recorder."):
                    calls[index] = self.timed("recording", call)


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def timed_runs(scenario, *overrides, runs=1):
    """Simulated seconds over the CPU seconds of all threads, with set-up and recording."""
    template, watch = load(scenario, overrides), Stopwatch()
    with Run(load(scenario, [*overrides, "timeout_s=3"])) as warming:
        warming.drive()
    simulated_s, passed, start, own_start = 0.0, 0, time.process_time(), time.thread_time()
    for seed in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            with watch.timed("set-up", partial(Run, template, seed, out=Path(folder)))() as run:
                watch.attach(run.episode)
                summary = run.drive()
            simulated_s, passed = simulated_s + summary.sim_time_s, passed + bool(summary.passed)
    spent_s = time.process_time() - start
    watch.seconds["recording"] += spent_s - (time.thread_time() - own_start)  # Its own thread.
    watch.seconds["other"] = spent_s - watch.seconds.total()
    return {
        "passed": f"{passed} of {runs}",
        "simulated, s": simulated_s / runs,
        "times real time": simulated_s / spent_s,
        **{f"{part}, %": round(100 * watch.seconds[part] / spent_s) for part in PARTS},
    }


def tasks(only):
    return {name: timed_runs(name, runs=runs) for name, runs in TASKS.items() if only(name)}


def large_building():
    """As the generator would make it, past its own limits: 60 rooms and 120 landmarks."""
    from twinyard.sim.homing import layout

    names = ("alpha", *(f"picture_{number}" for number in range(120)))
    with mock.patch.object(layout, "GENERATED_NAMES", names):
        grid = layout.Generator.model_construct(columns=10, rows=6, loops=1)
        return layout.generated(grid, np.random.default_rng(0)).model_dump_json(exclude_none=True)


def large(only):
    wall = " / ".join(["R R R R R R R R R R R R R R"] * 5)
    cases = {
        "payload, 10 x duration": ["payload", "controller.mission.hold_s=300", "timeout_s=400"],
        "payload, 10 x pixels": [
            "payload",
            *("devices.down_camera.width_px=1012", "devices.down_camera.height_px=759"),
        ],
        "bricks, 10 x bricks": ["bricks", f"controller.pattern={wall}", "timeout_s=300"],
        "homing, 10 x landmarks": ["homing", f"world.building={large_building()}"],
    }
    return {label: timed_runs(*case) for label, case in cases.items() if only(case[0])}


def timed_env(task, **options):
    with gymnasium.make(env_id(task), **options) as env:
        zero, resets_s = np.zeros(env.action_space.shape, np.float32), []
        for seed in range(4):
            start = time.process_time()
            env.reset(seed=seed)
            resets_s.append(time.process_time() - start)
        start, steps, ended = time.process_time(), 0, False
        while steps < ENV_STEPS and not ended:
            steps, ended = steps + 1, any(env.step(zero)[2:4])
        rate_hz = steps / (time.process_time() - start)
        return {
            "reset, ms": 1e3 * statistics.median(resets_s[1:]),
            "steps a second": rate_hz,
            "times real time": rate_hz / env.metadata["render_fps"],
        }


def envs(only):
    cases = {
        f"{task}, {observation}": (task, {"observation": observation})
        for task in TASKS
        for observation in ("state", "pixels")
    }
    cases["payload/step, state"] = "payload", {"scenario": "payload/step"}
    return {label: timed_env(task, **how) for label, (task, how) in cases.items() if only(task)}


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def command_s(folder, line, repeats=3):
    """The quickest wall time of the whole program."""
    times_s = []
    for _ in range(repeats):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "new.yaml").unlink(missing_ok=True)
        start = time.perf_counter()
        words = [TWINYARD, *line.split()]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        times_s.append(time.perf_counter() - start)
        if done.returncode > 1:
            sys.exit(f"twinyard {line}: {done.stderr}")
    return {"seconds": min(times_s)}


def first_step_s(folder, task):
    """Until `run` reports its first state."""
    times_s = []
    for _ in range(3):
        shutil.rmtree(folder / "out", ignore_errors=True)
        start, pipes = (
            time.perf_counter(),
            {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE},
        )
        with subprocess.Popen([TWINYARD, "run", task, "--out", "out"], cwd=folder, **pipes) as run:
            next(line for line in run.stderr if b" 0.0 s " in line)
            times_s.append(time.perf_counter() - start)
            run.terminate()
            run.stderr.read()
    return {"seconds": min(times_s)}


def commands(only):
    long = "--set controller.mission.hold_s=200 --set timeout_s=300"
    quick = ["--help", "list", "new refuel new.yaml", "doctor"]
    quick += [f"check {task}" for task in TASKS if only(task)]
    once = [
        "run payload/step --out short",
        f"run payload/step {long} --out long",
        *(f"{verb} {run}" for verb in ("replay", "report") for run in ("short", "long")),
        "compare short short",
        "compare long long",
        "regress payload/step",
        "campaign payload/step --runs 4 --jobs 1 --out out",
        "campaign payload/step --runs 40 --jobs 1 --out out",
    ]
    with scratch_folder() as folder:
        rows = {line: command_s(folder, line) for line in quick}
        for task in filter(only, TASKS):
            rows[f"run {task}, to its first step"] = first_step_s(folder, task)
        return rows | {line: command_s(folder, line, repeats=1) for line in once}


def memory(only):
    hour = ["controller.mission.hold_s=3600", "timeout_s=3700"]
    marks = {"an hour of payload": [], "1,000 resets of payload": []}
    with scratch_folder() as folder, Run(load("payload", hour), out=folder) as run:
        for quarter in range(5):
            while run.episode.ending is None and run.episode.now_ns < (60 + 885 * quarter) * 1e9:
                run.episode.step()
            marks["an hour of payload"].append(resident_mb())
    with gymnasium.make(env_id("payload")) as env:
        for seed in range(1001):
            env.reset(seed=seed)
            if seed in (20, 250, 500, 750, 1000):
                marks["1,000 resets of payload"].append(resident_mb())
    columns = "early, MB", "a quarter", "half", "three quarters", "end"
    return {label: dict(zip(columns, sizes, strict=True)) for label, sizes in marks.items()}


def print_table(title, rows):
    columns = list(next(iter(rows.values()), {}))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label, row in rows.items():
        cells = (
            f"{float(f'{each:.3g}'):g}" if isinstance(each, float) else str(each)
            for each in row.values()
        )
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main():
    jobs = {job.__name__: job for job in (tasks, large, envs, commands, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--task", action="append", choices=TASKS, help="only these")
    parser.add_argument("--json", action="store_true")
    options, results = parser.parse_args(), {}
    for name in options.jobs or jobs:
        results[name] = jobs[name](lambda task: task in (options.task or TASKS))
        if not options.json:
            print_table(name, results[name])
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
