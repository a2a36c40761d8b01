"""`campaign`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .options import AsJson, Overrides, ScenarioName
from .output import print_json

app = typer.Typer()


@app.command()
def campaign(
    scenario: ScenarioName,
    runs: Annotated[
        int, typer.Option(metavar="N", help="How many seeds to run; in a hunt, how many trials.")
    ],
    seed: Annotated[
        int | None, typer.Option(metavar="FIRST", help="The first seed. Default: the scenario's.")
    ] = None,
    overrides: Overrides = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Compare variants on the same seeds. Repeatable."),
    ] = None,
    hunt: Annotated[
        bool, typer.Option("--hunt", help="Search the ranges for the worst requirement margin.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="J", help="Runs at once. Default: every core, or every Dask thread."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder, or the one to resume. Default: one under runs/."
        ),
    ] = None,
    min_pass_rate: Annotated[
        float, typer.Option(metavar="RATE", help="Exit 1 under this share, from 0 to 1.")
    ] = 1.0,
    run_timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="A run that takes longer has hung. Default: 10 times timeout_s, at least 300.",
        ),
    ] = None,
    retries: Annotated[
        int, typer.Option(metavar="N", help="Further tries at a run that crashes or hangs.")
    ] = 2,
    as_json: AsJson = False,
) -> None:
    """Run many seeds of a scenario and sum them up. The same command resumes after a kill."""
    if not 0 <= min_pass_rate <= 1:
        raise InputError(f"--min-pass-rate should be from 0 to 1, got {min_pass_rate:g}")

    from ..campaign.run import run_campaign
    from .campaign_display import ProgressWatcher, print_campaign

    with ProgressWatcher() as watcher:
        summary = run_campaign(
            scenario,
            runs,
            seed=seed,
            overrides=overrides or (),
            sweeps=sweep or (),
            hunt=hunt,
            jobs=jobs,
            scheduler=scheduler,
            out=out,
            run_timeout_s=run_timeout,
            retries=retries,
            watcher=watcher,
        )
    if as_json:
        print_json(summary)
    else:
        print_campaign(summary, min_pass_rate)
    raise typer.Exit(0 if summary.reaches(min_pass_rate) else 1)
