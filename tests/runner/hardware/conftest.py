import json
import signal
import subprocess
import sys
import time

import pytest


class EmulatorProcess:
    """`twinyard emulate`, as a user would start it."""

    def __init__(self, folder, scenario, *options):
        folder.mkdir()
        self.rig, self._log = folder / "rig.yaml", folder / "bytes.jsonl"
        arguments = ["emulate", scenario, "--rig", self.rig, "--log", self._log, "--json", *options]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "twinyard.runner", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)

    def log(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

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
            emulator.process.kill()
