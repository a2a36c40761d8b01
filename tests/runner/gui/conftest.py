import os
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from twinyard.runner.recording.reader import Recording


@pytest.fixture
def needs():
    """Skips without a program, except in CI, where `make test` has installed them all."""

    def require(*programs):
        if missing := [name for name in programs if not shutil.which(name)]:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
                f"needs {' and '.join(missing)}, as installed by `make gui-test-tools`"
            )

    return require


@pytest.fixture
def browser(needs):
    needs("chromium")
    helpers = Path(__file__).parents[3] / "benchmarks" / "browser.py"
    return SimpleNamespace(**runpy.run_path(str(helpers)))


@pytest.fixture
def recorded():
    """Every message of a run, byte for byte."""
    return lambda folder: list(Recording(folder).messages())
