import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# Installs the task `turntable` through its entry point, here and in every child process.
PLUGINS = str(Path(__file__).parent / "plugins")
sys.path.insert(0, PLUGINS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PLUGINS, os.environ.get("PYTHONPATH")]))

# `--hypothesis-profile=long` searches afresh, and for longer.
_UNTIMED = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("long", _UNTIMED, max_examples=2000)
settings.register_profile("default", _UNTIMED, derandomize=True)


@pytest.fixture(scope="session")
def turntable():
    """The name of a tiny real task: one joint turns its camera to a lamp, in 2 s of run time."""
    return "turntable"


@pytest.fixture
def twinyard(tmp_path):
    """Runs the command line in a process of its own, in `tmp_path`."""

    def call(*arguments, **options):
        command = [sys.executable, "-m", "twinyard.runner", *map(str, arguments)]
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 300} | options
        return subprocess.run(command, **options)

    return call


@pytest.fixture(scope="session")
def shared_data():
    """The third-party reference data that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party reference data (../shared/data) is absent")
    return folder
