"""Feedback-error learning in `homing/approach`, against feedback alone.

python benchmarks/anticipation.py [compare] [draughts] [endure] [adapt] [--plot PNG]

compare   20 approaches, then 10 frozen trials, against baselines on the same trials
draughts  the same in the draughts of `homing/nominal`
endure    500 approaches in one flight; halfway, the tilt gain falls by 20%
adapt     trials after such a change, with and without 20 more approaches to learn from
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np

from twinyard.runner.run import Run
from twinyard.scenarios.homing.scoring import MissionLog
from twinyard.scenarios.loader import load

LEARNED, TRIALS, LONG = 20, 10, 500
TUNED = {  # By benchmarks/tune_homing.py.
    "pd": {"p": 3.71, "d": 4.75, "climb_p": 11.25, "climb_d": 3.0, "turn_p": 6.0},
    "gradient": {"p": 5.2, "d": 4.75, "climb_p": 9.0, "climb_d": 3.0, "turn_p": 6.0},
}
DRAUGHTS = "world.draught={steady_m_s: {uniform: [0, 0.25]}, gust_m_s: {uniform: [0.2, 0.5]}}"


def fly(seed, approaches, trials, *overrides):
    """Each approach's end time, error and feedback's share; and the largest learned weight."""
    practice = f"controller.practice={{approaches: {approaches}, trials: {trials}}}"
    template = load("homing/approach", [practice, "devices.drone.flight_time_s=1e6", *overrides])
    log, ends_s = MissionLog(), []

    def note_end(tick):
        ends_s.extend([tick.now_ns / 1e9] * (len(log.approaches) - len(ends_s)))

    with Run(template, seed) as run:
        summary = run.drive([log.observe, note_end])
        weights = run.episode.controller.weights
    rows = np.full((approaches + trials, 3), np.nan)  # A flight that ends early leaves NaN.
    for row, end_s, each in zip(rows, ends_s, log.approaches, strict=False):
        row[:] = end_s, each.error_px, each.feedback_pct
    if summary.metrics["collisions"]:
        rows[:] = np.nan
    return rows, max(
        np.abs(each).max() for each in (weights.direct, weights.hidden, weights.output)
    )


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis=axis))


def alone(seed, gains, *overrides):
    feedback = f"controller.feedback={json.dumps(gains)}"
    return fly(seed, 0, TRIALS, "controller.anticipate=false", feedback, *overrides)[0][:, 1]


def raised(factor):
    gains = load("homing/approach").draw().controller.feedback.model_dump(exclude={"law"})
    return {name: factor * gain for name, gain in gains.items()}


def compare(seeds, *overrides, every_baseline=True):
    dual = np.array([fly(seed, LEARNED, TRIALS, *overrides)[0] for seed in seeds])
    shares = dual[:, LEARNED:, 2].mean(axis=1)
    errors = {"dual": dual[:, LEARNED:, 1]}
    for law, gains in TUNED.items():
        errors[f"tuned {law}"] = [alone(s, {"law": law, **gains}, *overrides) for s in seeds]
    if every_baseline:
        errors["the dual's feedback"] = [alone(seed, raised(1)) for seed in seeds]
        errors["that, gain x 1.5"] = [alone(seed, raised(1.5)) for seed in seeds]
        # Matched: raised until the dual's own error would give the dual's whole command.
        pairs = zip(seeds, shares.tolist(), strict=True)
        errors["that, gain matched"] = [alone(seed, raised(100 / share)) for seed, share in pairs]
        print(f"  the matched gain is {np.mean(100 / shares):.1f} times the dual's, on average")
    ours = rms(errors["dual"], axis=1)
    for name, values in errors.items():
        each = rms(values, axis=1)
        flown = np.isfinite(each)
        line = f"  {name:20} finished {flown.sum()} of {len(seeds)}"
        if flown.any():
            line += f"  {rms(each[flown]):6.2f} px"
            line += f"  dual / this {rms(ours[flown]) / rms(each[flown]):.2f}"
            line += f", at worst {max(ours[flown] / each[flown]):.2f}"
        print(line)
    print(
        f"  feedback's share: {dual[:, 0, 2].mean():.0f}% at first, {shares.mean():.0f}% on trial"
    )
    return dual, min(rms(errors[f"tuned {law}"]) for law in TUNED)


def changed(at_s, factor):
    return f"devices.drone.gain_change={{at_s: {at_s}, factor: {factor}}}"


def endure(seed, at_s=2000):
    rows, weight = fly(seed, LONG, 0, changed(at_s, 0.8))
    change = int(np.searchsorted(rows[:, 0], at_s))
    spans = (20, 70), (change - 50, change), (change, change + 3), (change + 20, change + 70)
    for first, last in (*spans, (LONG - 50, LONG)):
        error, share = rms(rows[first:last, 1]), rows[first:last, 2].mean()
        print(f"  approaches {first + 1}-{last}: {error:.2f} px, feedback {share:.0f}%")
    print(f"  the gain changed in approach {change + 1}; the worst after the 20th: ", end="")
    print(f"{rows[20:, 1].max():.2f} px; the largest weight: {weight:.2f}")
    return rows, change


def adapt(seeds):
    before = [fly(seed, LEARNED, TRIALS)[0] for seed in seeds]
    cases = {"unchanged": np.array(before)}
    for factor in (0.8, 1.2):
        for name, count in (("frozen", LEARNED), ("learning on", 2 * LEARNED)):
            changes = [changed(rows[LEARNED - 1, 0], factor) for rows in before]
            flights = zip(seeds, changes, strict=True)
            cases[f"x {factor}, {name}"] = np.array(
                [fly(s, count, TRIALS, c)[0] for s, c in flights]
            )
    for name, rows in cases.items():
        error, share = rms(rows[:, -TRIALS:, 1]), rows[:, -TRIALS:, 2].mean()
        print(f"  {name:20} {error:.2f} px, feedback {share:.0f}%")


def plot(path, compared, endured):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.6), layout="constrained")
    (top, long_top), (bottom, long_bottom) = figure.subplots(2, 2, sharex="col", sharey="row")
    (dual, baseline_px), (rows, change) = compared, endured
    numbers = np.arange(1, LEARNED + TRIALS + 1)
    for column, short, long in ((1, top, long_top), (2, bottom, long_bottom)):
        short.plot(numbers, dual[:, :, column].T, color="#2c7dd6", alpha=0.2, linewidth=0.7)
        short.plot(numbers, dual[:, :, column].mean(axis=0), color="#2c7dd6", label="dual")
        short.axvspan(LEARNED + 0.5, numbers[-1], color="#8f99a8", alpha=0.15, label="frozen")
        long.plot(np.arange(1, LONG + 1), rows[:, column], color="#2c7dd6", linewidth=0.7)
        long.axvline(change + 1, color="#e5484d", linewidth=1, label="tilt gain falls by 20%")
        short.set_ylim(bottom=0)
    top.axhline(baseline_px, color="#1b2536", linestyle="--", label="tuned feedback alone")
    top.set(ylabel="RMS image error, px", title=f"{len(dual)} drones", ylim=(0, 1.5 * baseline_px))
    bottom.set(ylabel="Feedback's share, %", xlabel="Approach", ylim=(0, 100))
    long_top.set(title="One long flight")
    long_bottom.set(xlabel="Approach")
    top.legend(ncols=3, fontsize=8, frameon=False, loc="upper right")
    long_top.legend(fontsize=8, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["compare", "draughts", "endure", "adapt"])
    parser.add_argument("--plot", type=Path, help="needs compare and endure")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    experiments = {
        "compare": lambda: compare(range(6)),
        "draughts": lambda: compare(range(3), DRAUGHTS, every_baseline=False),
        "endure": lambda: endure(0),
        "adapt": lambda: adapt(range(2)),
    }
    results = {}
    for part in options.parts:
        print(part, flush=True)
        results[part] = experiments[part]()
    if options.plot:
        plot(options.plot, results["compare"], results["endure"])
