"""`run`."""

import typer

from .options import AsJson, Out, Overrides, ScenarioName, Seed
from .output import print_json

app = typer.Typer()


@app.command()
def run(
    scenario: ScenarioName,
    seed: Seed = None,
    overrides: Overrides = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Run a scenario, record it, and judge it against its requirements."""
    from ...scenarios.loader import load

    template = load(scenario, overrides or ())
    drawn = template.draw(seed)

    from .. import run as runs  # Only now: bad input is refused before the simulator loads.
    from .display import print_summary, progress_bar

    try:
        with progress_bar(template, drawn) as show:
            summary = runs.run(template, seed=seed, out=out, observers=[show])
    except runs.RunInterrupted as interruption:
        summary = interruption.summary
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)
    raise typer.Exit(summary.exit_status)
