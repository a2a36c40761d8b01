"""The package as users get it: installed elsewhere, and run away from the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def call(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_a_run_never_imports_torch(tmp_path):
    script = (
        "import sys; from twinyard.runner.run import run\n"
        "for name in ('refuel', 'payload'): run(name, overrides=['timeout_s=0.3'])\n"
        "print('onnxruntime' in sys.modules, 'torch' in sys.modules)"
    )
    assert call(sys.executable, "-c", script, cwd=tmp_path) == "True False\n"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_both_robots_outside_the_checkout(tmp_path, source):
    home = tmp_path / "my environment é"
    venv.create(home)
    python = home / "bin" / "python"
    site = Path(sysconfig.get_path("purelib", vars={"base": home}))
    # A path line lends this environment's libraries, but not its editable install.
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call("git", "clone", "--quiet", ROOT, "clone", cwd=tmp_path)
        call(sys.executable, "-m", "build", "--wheel", "--outdir", ".", "clone", cwd=tmp_path)
        package = next(tmp_path.glob("*.whl"))
    call(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", package, cwd=tmp_path)
    where = call(python, "-c", "import twinyard.sim as s; print(s.__file__)", cwd=tmp_path)
    assert where.startswith(str(home))
    for task in ("refuel", "payload"):
        assert json.loads(call(home / "bin" / "twinyard", "run", task, "--json", cwd=tmp_path))[
            "passed"
        ]
