import shlex

import numpy as np
import pytest
from scipy.stats import binomtest

from twinyard.runner.campaign.explanation import suspects
from twinyard.runner.campaign.plan import describe, load_variants
from twinyard.runner.campaign.results import _cell
from twinyard.runner.campaign.statistics import mcnemar_p, spread, wilson_interval
from twinyard.scenarios.loader import load


@pytest.mark.parametrize(("passed", "runs"), [(0, 1), (0, 20), (7, 20), (198, 200), (200, 200)])
def test_intervals_and_paired_tests_agree_with_scipy(passed, runs):
    test = binomtest(passed, runs)
    assert wilson_interval(passed, runs) == pytest.approx(test.proportion_ci(method="wilson"))
    assert mcnemar_p(passed, runs - passed) == pytest.approx(test.pvalue)
    assert mcnemar_p(0, 0) == 1


def test_spread():
    found = spread(range(101))
    assert (found.mean, found.p50, found.p95, found.max, found.sum) == (50, 50, 95, 100, 5050)
    assert spread([]).mean is None


def draws(seed):
    rng = np.random.default_rng(seed)
    return {f"p{index}": rng.uniform(-1, 1, 200) for index in range(50)}


@pytest.mark.parametrize(
    ("region", "fails"),
    [
        ("low", lambda x: x <= np.sort(x)[2]),
        ("high", lambda x: x > 0.7),
        ("outer", lambda x: abs(x) > 0.9),
        ("middle", lambda x: abs(x) < 0.1),
    ],
)
def test_the_guilty_parameter_is_found_among_fifty(region, fails):
    drawn = draws(1)
    first, second, *_ = suspects(drawn, fails(drawn["p17"]))
    assert (first.parameter, first.region, first.significant) == ("p17", region, True)
    assert not second.significant


def test_chance_failures_rarely_accuse_anything():
    failed = np.arange(200) < 10
    assert sum(suspects(draws(seed), failed)[0].significant for seed in range(40)) <= 4
    assert suspects(draws(0), [False] * 200) == suspects(draws(0), [True] * 200) == []


def test_text_is_never_a_spreadsheet_formula():
    assert [_cell(each) for each in ("=1+1", " @x", -1.5, "ok")] == ["'=1+1", "' @x", -1.5, "ok"]


def test_swept_values_may_hold_commas(turntable):
    sweeps = ["world.lamp_offset_mm=[1,2,3], [4,5,6]", "timeout_s=1e-1,{uniform: [2, 3]}"]
    drawn = [each.draw() for each in load_variants(turntable, (), sweeps).values()]
    assert [each.world.lamp_offset_mm[0] for each in drawn] == [1, 1, 4, 4]
    assert drawn[0].timeout_s == 0.1 and 2 < drawn[1].timeout_s < 3


def test_a_command_holds_from_another_folder(turntable, tmp_path, monkeypatch):
    (tmp_path / "it's $mine.yaml").write_text(f"extends: {turntable}\n")
    monkeypatch.chdir(tmp_path)
    template = load("it's $mine.yaml", ["taught.folder=goals"])
    _, _, path, *options = shlex.split(describe("", template).command(5))
    monkeypatch.chdir(tmp_path.parent)
    assert load(path, options[1:-2:2]).draw(5) == template.draw(5)
