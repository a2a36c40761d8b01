import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.runner.calibration.twin import calibrate_twin
from twinyard.runner.recording.reader import Recording
from twinyard.runner.run import run
from twinyard.scenarios.loader import load

LAG = "devices.arm.command_lag_s"


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    out = tmp_path_factory.mktemp("twin") / "run"
    run("turntable", overrides=[f"{LAG}=0.09", "controller.gain_per_s=1.5"], out=out)
    return out


def test_a_lag_is_recovered_and_what_has_no_effect_is_left(turned, tmp_path):
    out = tmp_path / "fitted.yaml"
    result = calibrate_twin(
        "turntable", [turned], [LAG, "world.light_level"], horizon_s=0.3, out=out
    )
    assert result.parameters[LAG].after == pytest.approx(0.09, rel=0.03)
    assert not result.parameters["world.light_level"].determined
    miss = result.prediction_error["arm.position_rad"]
    assert miss.after < miss.before / 10
    assert "extends: turntable" in out.read_text() and "light_level" not in out.read_text()
    assert load(out).draw().devices.arm.command_lag_s == result.parameters[LAG].after
    with pytest.raises(InputError, match="never overwritten"):
        calibrate_twin("turntable", [turned], [LAG], out=out)


def test_a_table_of_commands_and_readings_serves_as_well(turned, tmp_path):
    rows, measured = [], None
    for tick in Recording(turned).ticks():
        measured = tick.inbox.get("arm", [measured])[-1]
        if "arm" in tick.decision.commands:
            rows.append((tick.now_ns / 1e9, *tick.decision.commands["arm"].position_rad))
    readings = [
        (m.delivered_ns / 1e9, *m.position_rad) for _, m in Recording(turned).readings("arm")
    ]
    times, wanted = np.transpose(rows)
    table = np.column_stack([times, wanted, np.interp(times, *np.transpose(readings))])
    header = "Time (s);arm.command.position_rad;Encoder"
    np.savetxt(path := tmp_path / "log.csv", table, delimiter=";", header=header, comments="")
    columns = ["arm.position_rad=encoder"]
    result = calibrate_twin("turntable", [path], [LAG], horizon_s=0.3, columns=columns)
    assert result.parameters[LAG].after == pytest.approx(0.09, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": ["devices.arm.command_lag"]}, "did you mean devices.arm.command_lag_s"),
        ({"horizon_s": 5}, "too short"),
        ({"scenario": "payload", "fit": ["world.drag"]}, "is a run of turntable"),
    ],
)
def test_what_cannot_be_fitted_is_refused(turned, options, message):
    with pytest.raises(InputError, match=message):
        calibrate_twin(**{"scenario": "turntable", "logs": [turned], "fit": [LAG]} | options)


@pytest.mark.slow
@pytest.mark.parametrize(("kg", "metres", "seconds"), [(0.37, 1.22, 0.04), (0.22, 0.8, 0.025)])
def test_a_hidden_mass_length_and_delay_are_recovered(tmp_path, kg, metres, seconds):
    hidden = {
        "world.payload_kg": kg,
        "world.cable_m": metres,
        "devices.autopilot.latency_s": seconds,
    }
    run("payload/step", overrides=[f"{k}={v}" for k, v in hidden.items()], out=tmp_path / "run")
    result = calibrate_twin("payload/step", [tmp_path / "run"], list(hidden))
    found = {key: each.after for key, each in result.parameters.items()}
    assert found == pytest.approx(hidden, rel=0.03)


@pytest.mark.slow
def test_a_real_swing_is_predicted_on_a_flight_that_was_not_fitted(shared_data):
    flights = shared_data / "slung_load"
    result = calibrate_twin(
        "payload/step",
        [flights / "flight_15.csv"],
        ["world.cable_m", "world.drag"],
        tests=[flights / "flight_16.csv"],
        overrides=["world.payload_kg=0.462", "world.pivot_m=0"],
        columns=["autopilot.position_m=0,1,2", "payload.position_m=14,15,16"],
        rate_hz=30,
    )
    assert result.parameters["world.cable_m"].after == pytest.approx(3.159, rel=0.03)
    assert result.prediction_error["swing_deg"].after_at_horizon < 2.7


@pytest.mark.parametrize("load_at", ["0,0,3", "0,-3,0", "0,0,-3000"])
def test_a_flight_in_other_axes_or_units_is_refused(tmp_path, load_at):
    (path := tmp_path / "log.csv").write_text(f"0,0,0,{load_at}\n" * 900)
    columns = ["autopilot.position_m=0,1,2", "payload.position_m=3,4,5"]
    with pytest.raises(InputError, match="in metres, with z up"):
        calibrate_twin("payload", [path], ["world.cable_m"], columns=columns, rate_hz=30)
