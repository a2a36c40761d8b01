import resource
import shutil
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from twinyard.core.errors import InputError
from twinyard.runner.compare import compare
from twinyard.runner.regression.suite import regress
from twinyard.runner.replay import replay
from twinyard.runner.report.write import write_report
from twinyard.runner.run import run
from twinyard.runner.trajectories import export_trajectories
from twinyard.scenarios.models import new_folder
from twinyard.scenarios.starter import write_starter


@contextmanager
def full_disk(largest_bytes):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_bytes, usual[1]))
    try:
        with patch("sys.dont_write_bytecode", True):  # Python would keep a cut one.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return run("turntable", out=tmp_path_factory.mktemp("run")).folder


@pytest.mark.parametrize(
    ("write", "room"),
    [
        (lambda recorded, out: run("turntable", out=out), 100),
        (lambda recorded, out: write_starter("turntable", out / "mine.yaml"), 100),
        (export_trajectories, 100),
        (lambda recorded, out: write_report(recorded, out / "page.html"), 10_000),
    ],
    ids=["run", "new", "trajectory", "report"],
)
def test_a_full_disk_leaves_nothing_in_the_way_of_the_next_try(recorded, tmp_path, write, room):
    write(recorded, tmp_path / "roomy")  # It also fills the caches.
    out = tmp_path / "full"
    with pytest.raises(InputError, match="cannot be written"), full_disk(room):
        write(recorded, out)
    assert not contents(out)
    write(recorded, out)
    assert len(contents(out)) == len(contents(tmp_path / "roomy"))


def test_a_run_whose_taught_data_does_not_fit_frees_its_folder(tmp_path, monkeypatch):
    def half_saved(taught, folder):
        folder.mkdir()
        (folder / "goal.png").touch()
        raise InputError("cannot be written")

    monkeypatch.setattr("twinyard.runner.run.save_taught", half_saved)
    with pytest.raises(InputError, match="cannot be written"):
        run("turntable", out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_spares_the_old_reference(tmp_path):
    write_starter("turntable", path := tmp_path / "mine.yaml")
    assert regress(path, update=True).passed
    before = contents(tmp_path)
    with full_disk(4000):
        (result,) = regress(path, update=True).results
    assert "reference.npz: cannot be written" in result.problems[0]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("exists", [False, True])
def test_work_whose_folder_was_filled_meanwhile_is_kept(tmp_path, exists):
    out = tmp_path / "model"
    if exists:
        out.mkdir()
    with pytest.raises(InputError, match="filled meanwhile") as refusal, new_folder(out) as folder:
        (folder / "weights").write_text("mine")
        out.mkdir(exist_ok=True)
        (out / "weights").write_text("theirs")
    kept = tmp_path / str(refusal.value).rpartition(" is in ")[2]
    assert contents(tmp_path) == {out / "weights": b"theirs", kept / "weights": b"mine"}


def test_spaces_and_accents_in_paths_change_nothing(recorded, tmp_path):
    folder = tmp_path / "essais d'été (2) %d #1 日本"
    shutil.copytree(recorded, folder / "première")
    second = run(folder / "première" / "scenario.yaml", out=folder / "deuxième").folder
    assert replay(second).passed and compare(recorded, second).passed
    assert write_report(second).page.parent == second
