import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest


class EmulatorProcess:
    """`twinyard emulate`, as a user would start it."""

    def __init__(self, folder, scenario, *options):
        folder.mkdir()
        self.rig, self._log = folder / "rig.yaml", folder / "bytes.jsonl"
        self._truth, self._truths, self._parsed_bytes = folder / "truth.jsonl", [], 0
        files = "--rig", self.rig, "--log", self._log, "--truth", self._truth
        arguments = ["emulate", scenario, *files, "--json", *options]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "twinyard.runner", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait_until(self, condition, runner=None):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline
            assert runner is None or runner.poll() is None, runner.stdout.read()[-2000:]
            time.sleep(0.05)

    def log(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

    def truths(self):
        """Where each body has been, at 20 Hz. Only what is new is parsed, to spare the cores."""
        with self._truth.open("rb") as file:
            file.seek(self._parsed_bytes)
            for line in file.read().split(b"\n")[:-1]:
                self._parsed_bytes += len(line) + 1
                self._truths.append(json.loads(line))
        return self._truths

    def path(self, body, last=0):
        return np.array([row[body] for row in self.truths()[-last:]]).reshape(-1, 3)

    def height(self, body):
        return self.path(body, 1)[:, 2].sum()

    def speed(self, body):
        """Over the ground, in the last 0.3 s."""
        path = self.path(body, 7)[:, :2]
        return np.linalg.norm(path[-1] - path[0]) / 0.3 if len(path) else 0.0

    def received(self, link):
        return [bytes.fromhex(x["hex"]) for x in self.log() if x["link"] == link and "hex" in x]

    def act(self, line):
        def done():
            return sum(entry.get("event") == line.split()[1] for entry in self.log())

        before = done()
        print(line, file=self.process.stdin, flush=True)
        self.wait_until(lambda: done() > before)

    def finish(self):
        self.process.send_signal(signal.SIGINT)
        output, _ = self.process.communicate(timeout=30)
        assert self.process.returncode == 0
        return json.loads(output)


@pytest.fixture
def emulate(tmp_path):
    started = []

    def start(scenario, *options):
        started.append(EmulatorProcess(tmp_path / f"emulator{len(started)}", scenario, *options))
        started[-1].wait_until(started[-1].rig.exists)
        return started[-1]

    yield start
    for emulator in started:
        with emulator.process:
            emulator.process.terminate()  # So that it removes its sockets.


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(scenario, twin, *options):
        arguments = ["run", scenario, "--hardware", twin.rig, "--out", tmp_path / "run", "--json"]
        command = [sys.executable, "-m", "twinyard.runner", *map(str, arguments), *options]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for runner in started:
        with runner:
            runner.kill()
