"""`regress`, `replay` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import InputError
from ..gui.options import DEFAULT_PORT, GuiOptions
from .gui import Ghost, Gui, NoBrowser, Paused, Port
from .options import AsJson, Overrides
from .output import print_json

if TYPE_CHECKING:
    from ..compare import CompareResult

app = typer.Typer()

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]

_MOST_DIFFERENCES = 10


@app.command()
def regress(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Files, folders or names. Default: all shipped."),
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Record the references.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For plots. Default: one under runs/.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Rerun scenarios and compare each with its recorded reference."""
    from ..regression import suite
    from ..regression.junit import check_junit_path, write_junit

    if junit:
        check_junit_path(junit)
    result = suite.regress(
        paths or (),
        update=update,
        overrides=overrides or (),
        out=out,
        on_result=lambda case: print(suite.report(case)),
    )
    if junit:
        write_junit(junit, result)
    if as_json:
        print_json(result)
    else:
        statuses = [case.status for case in result.results]
        print(", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses))))
    raise typer.Exit(result.exit_status)


@app.command()
def replay(
    run: RunFolder,
    overrides: Overrides = None,
    tolerance: Annotated[
        float, typer.Option(metavar="X", help="Absolute and relative, on each number.")
    ] = 1e-6,
    perception: Annotated[
        bool, typer.Option(help="Rerun perception too, if every frame was recorded.")
    ] = True,
    gui: Gui = False,
    ghost: Ghost = None,
    port: Port = DEFAULT_PORT,
    no_browser: NoBrowser = False,
    paused: Paused = False,
    as_json: AsJson = False,
) -> None:
    """Feed a run's recorded inputs to today's controller; report the first command that differs."""
    if gui and (overrides or as_json):
        raise InputError("--gui shows the run as it was recorded, and takes no --set or --json")
    if gui:
        from ..gui.playback import replay_in_browser

        replay_in_browser(run, ghost, GuiOptions(port=port, browser=not no_browser, paused=paused))
        return
    if ghost or paused:
        raise InputError("--ghost and --paused need --gui")

    from .. import replay as replays

    result = replays.replay(
        run, overrides=overrides or (), tolerance=tolerance, perception=perception
    )
    if as_json:
        print_json(result)
    else:
        seen = (
            f"{result.frames} frames perceived again" if result.frames else "perception as recorded"
        )
        verdict = "SAME" if result.passed else "DIFFERS"
        print(f"{verdict}  {run}: {result.periods} periods replayed, {seen}")
        if result.cut_short:
            print("    the recording breaks off: its run was killed, or the file is not whole")
        for difference in filter(None, (result.perception_difference, result.difference)):
            print(f"    {difference.describe(('recorded', 'today'))}")
        if result.difference and result.rounding_from_s is not None:
            print(
                f"    the answers parted at {result.rounding_from_s:.3f} s in their last digits"
                " alone, as on another CPU;\n    with no plant to answer it, a controller may"
                " magnify that. Try where the run was recorded, or rerun it and use `compare`."
            )
    raise typer.Exit(0 if result.passed else 1)


@app.command()
def compare(
    first: RunFolder,
    second: RunFolder,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw an overlay.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Compare two runs, simulated or real, aligned by mission state."""
    from .. import compare as comparing

    result = comparing.compare(first, second, overrides=overrides or (), plot=plot)
    if as_json:
        print_json(result)
    else:
        _print_comparison(result)
    raise typer.Exit(0 if result.passed else 1)


def _print_comparison(result: CompareResult) -> None:
    from ..verdict import shown

    names = [*result.metrics, *result.timing, *(row.state for row in result.states), "metric"]
    width = max(map(len, names))
    print(
        f"{'state':<{width}}  {'first':>10}  {'second':>10}  worst signal: share of its tolerance"
    )
    for row in result.states:
        durations = "".join(f"  {seconds:8.2f} s" for seconds in row.duration_s)
        worst = next((gap for gap in row.gaps if not gap.signal.startswith("state/")), None)
        gap = f"  {worst.signal}: {worst.share:.0%}" if worst and worst.share >= 0.005 else ""
        print(f"{row.state:<{width}}{durations}{gap}")
    for heading, rows in (("timing", result.timing), ("metric", result.metrics)):
        print(f"\n{heading:<{width}}  {'first':>10}  {'second':>10}")
        for name, (a, b) in rows.items():
            print(f"{name:<{width}}  {shown(a):>10}  {shown(b):>10}")
    print(f"\n{'SAME' if result.passed else 'DIFFERS'}  {result.runs[0]} and {result.runs[1]}")
    lines = [each.describe(("first", "second")) for each in result.differences]
    if (more := len(lines) - _MOST_DIFFERENCES) > 0:
        lines[_MOST_DIFFERENCES:] = [f"and {more} more differences (see --json)"]
    lines += [f"changed: {change}" for change in result.changes]
    if result.not_compared:
        lines.append(f"in one run only, so not compared: {', '.join(result.not_compared)}")
    if result.plot:
        lines.append(f"plot: {result.plot}")
    for line in lines:
        print(f"    {line}")
