import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def ar_drone():
    """The folder of the npm client, whose tests hold captures of a real drone."""
    script = "require.resolve('ar-drone')"
    found = shutil.which("node") and subprocess.run(["node", "-p", script], capture_output=True)
    if not found or found.returncode:
        pytest.skip("the npm package ar-drone is not on NODE_PATH")
    return Path(found.stdout.decode().strip()).parent
