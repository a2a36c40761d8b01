"""Starts real servers on loopback, ours and MLServer, for the tests and the benchmark."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

# These pin libraries that Twinyard's environment has at other versions, so each set gets its own.
# Left free, pip picks telemetry packages whose protobuf is too old for MLServer to import.
MLSERVER = (
    "mlserver==1.7.1",
    "onnxruntime",
    "opentelemetry-instrumentation-grpc==0.55b1",
    "opentelemetry-instrumentation-fastapi==0.55b1",
    "opentelemetry-exporter-otlp-proto-grpc==1.34.1",
    "setuptools<80",
    "uvloop==0.21.0",  # With later ones, its worker processes do not start.
)
CLIENTS = ("tritonclient[http,grpc]==2.76.0", "ovmsclient==2023.1")

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def peers_python():
    """MLServer runs on nothing later than 3.12. The system's own Python is often that old."""
    for name in ("python3.12", "python3.11"):
        for path in filter(None, (shutil.which(name), shutil.which(name, path=os.defpath))):
            if not subprocess.run(
                [path, "-m", "ensurepip", "--version"], capture_output=True
            ).returncode:
                return path
    raise RuntimeError("the peers need python3.12 or python3.11, with venv, on the PATH")


def environment(packages):
    """The `bin` folder of an environment with these, made once. Raises `RuntimeError` if not."""
    tag = sha256(repr(packages).encode()).hexdigest()[:8]
    folder = Path(tempfile.gettempdir(), f"twinyard-peer-{os.getuid()}-{tag}")
    if not (folder / "complete").exists():
        for command in (
            [peers_python(), "-m", "venv", folder],
            [folder / "bin/python", "-m", "pip", "install", *packages],
        ):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"cannot install {packages[0]}: {done.stderr.strip()[-200:]}")
        (folder / "complete").touch()
    return folder / "bin"


def wait_for(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"not so after {timeout_s} s")
        time.sleep(0.02)
    return result


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


@dataclass
class Server:
    process: subprocess.Popen
    rest: str
    grpc: str

    def request(self, path, body=None, headers=None):
        """The status and the body, as JSON if it is that."""
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        try:
            reply = _DIRECT.open(urllib.request.Request(self.rest + path, body, headers or {}))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            is_json = "json" in reply.headers.get("Content-Type", "")
            return reply.status, json.load(reply) if is_json else reply.read()

    def metric(self, name):
        lines = self.request("/metrics")[1].decode().splitlines()
        return int(dict(line.split() for line in lines).get(f"twinyard_{name}", 0))

    def workers(self):
        return list(map(int, re.findall(rb'pid="(\d+)"} 1', self.request("/metrics")[1])))

    def versions(self, model):
        return list(map(int, self.request(f"/v2/models/{model}")[1].get("versions", ())))


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, process_group=0, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def twinyard_server(repository, *options):
    command = [sys.executable, "-m", "twinyard.runner", "model", "serve", repository, "--json"]
    command += ["--http-port", "0", "--grpc-port", "0", *map(str, options)]
    with (
        tempfile.TemporaryDirectory() as scratch,  # A killed server leaves its copies behind.
        _running(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": scratch}
        ) as process,
    ):
        text = ""
        while not text.endswith("\n}\n"):
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"the server ended with status {process.wait()}")
            text += line
        addresses = json.loads(text)
        yield Server(process, addresses["rest"], addresses["grpc"])


@contextmanager
def mlserver(networks, *, workers=0, batch=0):
    """Serves each ONNX file under its name, with logging and metrics off."""
    program, ports = environment(MLSERVER) / "mlserver", free_ports(3)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        settings = {"host": "127.0.0.1", "debug": False, "parallel_workers": workers}
        settings |= dict(zip(("http_port", "grpc_port", "metrics_port"), ports, strict=True))
        (root / "settings.json").write_text(json.dumps(settings | {"metrics_endpoint": None}))
        for name, path in networks.items():
            (root / name).mkdir()
            shutil.copy(Path(__file__).with_name("mlserver_runtime.py"), root / name)
            model = {"name": name, "implementation": "mlserver_runtime.Onnx"}
            model |= {"parameters": {"uri": str(path), "version": "1"}}
            model |= {"max_batch_size": batch, "max_batch_time": 0.002 if batch else 0}
            (root / name / "model-settings.json").write_text(json.dumps(model))
        with _running([program, "start", root], cwd=root, stdout=subprocess.DEVNULL) as process:
            server = Server(process, f"http://127.0.0.1:{ports[0]}", f"grpc://127.0.0.1:{ports[1]}")

            def ready():
                if process.poll() is not None:
                    raise RuntimeError(f"MLServer ended with status {process.returncode}")
                with suppress(OSError):
                    return all(server.request(f"/v2/models/{n}/ready")[0] == 200 for n in networks)

            wait_for(ready, 180)
            yield server
