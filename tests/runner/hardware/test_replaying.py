import json

import pytest

from twinyard.runner.compare import compare
from twinyard.runner.replay import replay
from twinyard.runner.run import run


@pytest.mark.slow
def test_a_hardware_run_replays_and_compares_with_its_twin(emulate, twinyard, turntable, tmp_path):
    bearing = "world.bearing_deg=20"
    emulator = emulate(turntable, "--set", bearing)
    options = ["--hardware", emulator.rig, "--arm", "--set", "record.frame_rate_hz=all"]
    done = twinyard("run", turntable, *options, "--out", "real", "--json")
    assert json.loads(done.stdout)["ending"] == "finished"
    replayed = replay(tmp_path / "real", tolerance=0)
    assert replayed.passed and replayed.frames > 10

    twin = run(turntable, overrides=[bearing], out=tmp_path / "twin").folder
    for pair in ((twin, tmp_path / "real"), (tmp_path / "real", twin)):
        result = compare(*pair)
        assert [row.state for row in result.states] == ["look", "turn", "hold", "done"]
        assert "reading/arm/position_rad" in [gap.signal for gap in result.states[1].gaps]
        assert {"truth/table/position_m", "metric/aimed"} <= set(result.not_compared)
        assert not {each.signal for each in result.differences} & set(result.not_compared)
        assert None not in result.timing["arm/lag_s"]
