import json

import pytest

from twinyard.core.errors import InputError
from twinyard.perception.slam.trajectory import read_tum
from twinyard.runner.run import run
from twinyard.runner.trajectories import export_trajectories


def test_a_run_without_slam_exports_its_truth_and_overwrites_nothing(turntable, tmp_path):
    summary = run(turntable, out=tmp_path / "run")
    files = export_trajectories(tmp_path / "run")
    assert files and all(path.name.startswith("truth_") for path in files)
    assert read_tum(files[0]).times_s[-1] == pytest.approx(summary.sim_time_s, abs=0.06)
    files[0].write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        export_trajectories(tmp_path / "run")
    assert files[0].read_text() == "mine"


@pytest.mark.slow
def test_the_exported_files_give_the_runs_own_error(twinyard, tmp_path):
    summary = run("bricks/one", out=tmp_path / "run")
    assert twinyard("trajectory", "export", "run", "--out", "tum").returncode == 0
    answer = twinyard("trajectory", "error", "tum/slam.txt", "tum/truth_chassis.txt", "--json")
    assert json.loads(answer.stdout)["ate_mm"] == pytest.approx(summary.metrics["ate_mm"], abs=0.5)
