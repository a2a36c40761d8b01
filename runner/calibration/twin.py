"""`calibrate twin`: fits a scenario's numbers to logs, and judges them on what was not fitted."""

import math
import os
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.whole_file import refuse_existing, write_new
from ...core.yaml_file import to_yaml
from ...scenarios.fitting import Predictor
from ...scenarios.loader import Template, load
from .logs import read_log
from .parameters import fittable, with_values
from .solver import Fitted, fit_parameters
from .windows import Windows, rms, window_starts_s

MOST_WINDOWS, FEWEST_WINDOWS = 60, 3  # To fit on.
MOST_TESTED = 400
_HELD_OUT_EVERY = 3
_WORST_GROWTH = 1.2  # Of the errors on what was held out. Noise alone moves them less.


@dataclass(frozen=True, kw_only=True)
class Miss:
    """RMS lengths of a quantity's error."""

    before: float
    after: float
    before_at_horizon: float
    after_at_horizon: float


@dataclass(frozen=True, kw_only=True)
class TwinCalibration:
    scenario: Path | None
    parameters: dict[str, Fitted]
    horizon_s: float
    fitted_windows: int
    tested_windows: int
    prediction_error: dict[str, Miss]  # On windows that were not fitted.


def calibrate_twin(
    scenario: str | Path,
    logs: Sequence[Path],
    fit: Sequence[str],
    *,
    out: Path | None = None,
    tests: Sequence[Path] = (),
    overrides: Sequence[str] = (),
    columns: Sequence[str] = (),
    rate_hz: float | None = None,
    horizon_s: float | None = None,
) -> TwinCalibration:
    """Without `tests`, every third window is held out. Distributions stand at their medians."""
    if out is not None:
        refuse_existing(out)
    for name, value, most in ("rate", rate_hz, 1e5), ("horizon", horizon_s, 60):
        if value is not None and not 0.1 <= value <= most:
            raise InputError(f"the {name} should be from 0.1 to {most:g}, not {value}")
    if shared := {each.resolve() for each in logs} & {each.resolve() for each in tests}:
        raise InputError(f"{shared.pop()}: a log that is fitted cannot also be the test")
    template = load(scenario, overrides)
    medians = {key: each.quantile(0.5) for key, each in template.distributions.items()}
    before = template.draw(values=medians)
    parameters = fittable(before, [key.strip() for each in fit for key in each.split(",")])

    make = pkgutil.resolve_name(template.task.predictor_class)
    read = [read_log(path, template.task, columns, rate_hz) for path in (*logs, *tests)]
    predictors: list[Predictor] = [make(log) for log in read]
    horizon_s = horizon_s or min(each.horizon_s for each in predictors)
    starts = [
        (p, window_starts_s(p, log, horizon_s)) for p, log in zip(predictors, read, strict=True)
    ]
    fitted, tested = Windows(starts[: len(logs)]), Windows(starts[len(logs) :])
    if not tests:
        tested = fitted.picked(lambda number: number % _HELD_OUT_EVERY == 1)
        fitted = fitted.picked(lambda number: number % _HELD_OUT_EVERY != 1)
    if len(fitted) < FEWEST_WINDOWS or not len(tested):
        cause = f"too short for {FEWEST_WINDOWS} windows of {horizon_s:g} s to fit, and one to test"
        raise InputError(f"{', '.join(log.name for log in read)}: {cause}")
    fitted, tested = fitted.at_most(MOST_WINDOWS), tested.at_most(MOST_TESTED)

    # Without commands, errors come from what was not modelled, and the long prediction is the aim.
    whiten = all(log.commands for log in read)
    results = fit_parameters(before, parameters, fitted, horizon_s, whiten=whiten)
    values = {key: each.after for key, each in results.items() if each.determined}
    old, new = (tested.errors(each, horizon_s) for each in (before, with_values(before, values)))
    if math.prod(rms(new[name]) / (rms(old[name]) + 1e-12) for name in old) > _WORST_GROWTH:
        gives = "it gives {:g}, but the fit predicts worse than before; check units and axes"
        for key, value in values.items():
            kept = results[key].before
            results[key] = Fitted(
                before=kept, after=kept, sigma=None, determined=False, note=gives.format(value)
            )
        values = {}
    if out is not None and values:
        write_new(out, _scenario_text(template, values, out))
    return TwinCalibration(
        scenario=out if values else None,
        parameters=results,
        horizon_s=horizon_s,
        fitted_windows=len(fitted),
        tested_windows=len(tested),
        prediction_error={
            name: Miss(
                before=rms(old[name]),
                after=rms(new[name]),
                before_at_horizon=rms(old[name][:, -1]),
                after_at_horizon=rms(new[name][:, -1]),
            )
            for name in old
        },
    )


def _scenario_text(template: Template, values: Mapping[str, float], out: Path) -> str:
    fitted = [f"{key}={value!r}" for key, value in values.items()]
    try:
        whole = load(template.name, [*template.overrides, *fitted]).tree
    except InputError as error:
        raise InputError(
            f"the fit gives {', '.join(fitted)}, but the scenario refuses that; "
            f"change the other key with --set:\n{error}"
        ) from None
    is_file = Path(template.name).absolute() == template.path
    parent = os.path.relpath(template.path, out.absolute().parent) if is_file else template.name
    changes = _changes(load(template.name).tree.plain(), whole.plain())
    text = to_yaml({"version": 1, "extends": parent, **changes})
    return f"# Fitted by `twinyard calibrate twin`: {', '.join(values)}.\n{text}"


def _changes(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)) or not old.keys() & new.keys():
        return new
    changed = {
        key: _changes(old.get(key), each) for key, each in new.items() if old.get(key) != each
    }
    return changed | dict.fromkeys(old.keys() - new.keys())
