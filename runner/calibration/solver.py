"""Least squares on prediction errors, and which parameters a log can determine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import least_squares

from ...core.arrays import Array
from ...scenarios.schema import Scenario
from .parameters import Parameter, with_values
from .windows import Windows, rms

_STEP = 0.01  # Of a parameter's scale, for derivatives: well above the twin's own graininess.
_WORST_SIGMA = 0.2  # Of its scale. Less sure than this, a parameter is left as it was.
_LONGEST_FILTER = 12  # Samples.
_EFFECT = 1e-3  # The least change of the errors, over their size, that counts as an effect.


@dataclass(frozen=True, kw_only=True)
class Fitted:
    before: float
    after: float
    sigma: float | None  # From how the windows disagree. A wrong model's bias is not in it.
    determined: bool
    note: str = ""


def fit_parameters(
    scenario: Scenario,
    parameters: Sequence[Parameter],
    windows: Windows,
    horizon_s: float,
    *,
    whiten: bool,
) -> dict[str, Fitted]:
    """Drops the least determined parameter, and fits again, until all that are left are sure."""
    free, few = list(parameters), windows.at_most(20)
    results: dict[str, Fitted] = {}
    # Short predictions first: over a long one, a wrong period is a whole swing out.
    values, _ = _adjust(
        scenario, free, _scan(scenario, free, few, horizon_s / 4), few, horizon_s / 4
    )
    while free:
        values, _ = _adjust(scenario, free, values, windows, horizon_s)
        values, sigmas = _adjust(scenario, free, values, windows, horizon_s, whiten=whiten)
        worst = max(free, key=lambda each: sigmas[each.key] / each.scale(values[each.key]))
        sigma, found = sigmas[worst.key], values[worst.key]
        if sigma <= _WORST_SIGMA * worst.scale(found):
            break
        note = f"this log cannot determine it: it gives {found:.3g} ± {sigma:.2g}"
        if math.isinf(sigma):
            note = "it has no effect on this log, or none that the others do not also have"
        results[worst.key] = Fitted(
            before=worst.start, after=worst.start, sigma=None, determined=False, note=note
        )
        free.remove(worst)
        del values[worst.key]
    for each in free:
        value = float(f"{values[each.key]:.5g}")
        at_limit = min(value - each.low, each.high - value) < 1e-3 * each.scale(value)
        results[each.key] = Fitted(
            before=each.start,
            after=value,
            sigma=sigmas[each.key],
            determined=True,
            note="at the limit of its range" if at_limit else "",
        )
    return {each.key: results[each.key] for each in parameters}


def _scan(
    scenario: Scenario, free: Sequence[Parameter], windows: Windows, horizon_s: float
) -> dict[str, float]:
    """Tries each at twice its size. A lag below one step, say, has no slope to follow."""

    def cost(values: Mapping[str, float]) -> float:
        errors = windows.errors(with_values(scenario, values), horizon_s)
        return math.prod(rms(each) + 1e-9 for each in errors.values())

    values = {each.key: each.start for each in free}
    least = cost(values)
    for each in free:
        trial = values | {each.key: min(each.high, each.start + each.scale(each.start))}
        if (tried := cost(trial)) < 0.95 * least:
            values, least = trial, tried
    return values


def _adjust(
    scenario: Scenario,
    free: Sequence[Parameter],
    values: Mapping[str, float],
    windows: Windows,
    horizon_s: float,
    *,
    whiten: bool = False,
) -> tuple[dict[str, float], dict[str, float]]:
    """The best values and their standard errors. Each quantity counts by its present error."""
    keys = [each.key for each in free]
    scales = np.array([each.scale(values[each.key]) for each in free])
    low, high = np.array([(each.low, each.high) for each in free]).T / scales
    sizes: dict[str, float] = {}
    filters: dict[str, Array] = {}
    known: dict[bytes, Array] = {}

    def misses(x: Array) -> Array:
        if x.tobytes() not in known:
            trial = with_values(scenario, dict(zip(keys, x * scales, strict=True)))
            errors = windows.errors(trial, horizon_s)
            for name in errors if whiten else ():
                if name not in filters:
                    filters[name] = _whitening_filter(errors[name])
                errors[name] = (
                    sliding_window_view(errors[name], len(filters[name]), 1) @ filters[name]
                )
            rows = [
                each.reshape(len(windows), -1) / sizes.setdefault(name, rms(each) + 1e-9)
                for name, each in errors.items()
            ]
            known.clear()
            known[x.tobytes()] = np.nan_to_num(np.hstack(rows).ravel(), nan=1e3).clip(-1e3, 1e3)
        return known[x.tobytes()]

    def slopes(x: Array) -> Array:
        here, steps = misses(x), np.where(x + _STEP < high, _STEP, -_STEP)
        moved = (misses(x + step) - here for step in np.diag(steps))
        return np.asarray(np.column_stack(list(moved)) / steps)

    start = np.clip([values[key] for key in keys] / scales, low + 1e-6, high - 1e-6)
    best = least_squares(
        misses, start, slopes, (low, high), loss="soft_l1", ftol=1e-3, xtol=3e-4, max_nfev=15
    )
    sigmas = _standard_errors(best.jac, best.fun, len(windows)) * scales
    found, spread = (
        dict(zip(keys, each.tolist(), strict=True)) for each in (best.x * scales, sigmas)
    )
    return found, spread


def _whitening_filter(errors: Array) -> Array:
    """Takes from each error what the ones before it foretell.

    A window's start is only as good as the noisy readings, and its error lingers. Counted afresh
    at every sample, it would drown the brief effect of a delay.
    """
    order = min(_LONGEST_FILTER, errors.shape[1] // 4)
    rows = sliding_window_view(errors, order + 1, axis=1).reshape(-1, order + 1)
    return np.asarray(np.r_[-np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0], 1.0])


def _standard_errors(slopes: Array, misses: Array, windows: int) -> Array:
    """By leaving out each window in turn, since the errors within one are not independent."""
    count = slopes.shape[1]
    J, r = slopes.reshape(windows, -1, count), misses.reshape(windows, -1, 1)
    normals, pulls = J.mT @ J, J.mT @ r
    whole = normals.sum(axis=0) + 1e-12 * len(misses) * np.eye(count)
    shifts = np.linalg.solve(whole - normals, pulls.sum(axis=0) - pulls)[..., 0]
    sigmas = np.sqrt((windows - 1) * shifts.var(axis=0))
    # What a parameter does that no mix of the others can.
    own_effect = 1 / np.sqrt(np.diag(np.linalg.inv(whole)) * len(misses))
    total_effect = np.sqrt(np.diag(whole) / len(misses))
    return np.where(own_effect > np.maximum(_EFFECT, 0.02 * total_effect), sigmas, np.inf)
