"""What the hardware benchmarks share: an emulator in its own process, and runners in trouble."""

import json
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from twinyard.runner.hardware.run import HardwareRun
from twinyard.scenarios.loader import load

TWINYARD = [sys.executable, "-m", "twinyard.runner"]
BRAKE_WITHIN_MS = 200
SIGNALS = {"ctrl-c": signal.SIGINT, "sigterm": signal.SIGTERM, "kill -9": signal.SIGKILL}
IN_CONTROLLER = ("exception", "hang")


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
def emulator(*options, scenario="refuel"):
    with tempfile.TemporaryDirectory() as folder:
        started = Emulator(Path(folder), *options, scenario=scenario)
        try:
            yield started
        finally:
            started.process.terminate()


def spawn_runner(*arguments):
    """One of this benchmark's own runners, which bring trouble with them."""
    return spawn(sys.executable, Path(__file__).with_name("hardware.py"), *arguments)


def troubled_mission(args):
    """At a line on standard input it says the time, and the trouble begins."""
    with HardwareRun(load(args.scenario), args.rig, arm=True, out=args.rig.parent / "run") as run:
        step, due = run.episode.controller.step, threading.Event()
        threading.Thread(target=lambda: (sys.stdin.readline(), due.set()), daemon=True).start()

        def troubled(now_ns, inbox):
            if due.is_set():
                due.clear()
                print(time.time(), flush=True)
                if args.trouble == "exception":
                    raise RuntimeError("on purpose")
                while args.trouble == "hang":
                    pass
            return step(now_ns, inbox)

        run.episode.controller.step = troubled
        sys.exit(run.drive().exit_status)


def begin_trouble(runner):
    """Returns when it began."""
    print(file=runner.stdin, flush=True)
    return float(runner.stdout.readline())
