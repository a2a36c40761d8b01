"""`list`, `new`, `check` and `schema`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from .options import AsJson, Overrides, ScenarioName, Seed
from .output import print_json

app = typer.Typer()


@app.command("list")
def list_scenarios(as_json: AsJson = False) -> None:
    """List the tasks and their shipped scenarios."""
    from ...scenarios.registry import catalogue

    tasks = catalogue()
    if as_json:
        scenarios = [entry for task in tasks for entry in task["scenarios"]]
        print_json({"tasks": tasks, "scenarios": scenarios})
        return
    width = max((len(entry["name"]) for task in tasks for entry in task["scenarios"]), default=0)
    for task in tasks:
        print(f"{task['name']}: {task['summary']}")
        for entry in task["scenarios"]:
            print(f"  {entry['name']:<{width}}  {entry['description']}")


@app.command()
def new(
    scenario: ScenarioName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to create.")],
    as_json: AsJson = False,
) -> None:
    """Start a scenario file of your own that extends SCENARIO."""
    from ...scenarios.starter import write_starter

    schema_file = write_starter(scenario, file)
    if as_json:
        print_json({"file": file, "schema": schema_file})
    else:
        print(f"Wrote {file}; editors validate it against {schema_file}.")
        print(f"Next: twinyard run {shlex.quote(str(file))}")


@app.command()
def check(
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO...", help="Files or names.")],
    seed: Seed = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Check scenarios without running them. With --json, print one resolved."""
    from ...scenarios.loader import load

    results: list[dict[str, Any]] = []
    for name in scenarios:
        try:
            template = load(name, overrides or ())
            resolved = template.draw(seed)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            results.append({"name": name, "ok": False, "error": str(error)})
            continue
        drawn = template.drawn(seed)
        results.append({"name": template.name, "ok": True, "scenario": resolved, "drawn": drawn})
        if not as_json:
            counts = f"distributions: {len(drawn)}, requirements: {len(resolved.require)}"
            print(f"ok  {template.name}  (task: {resolved.task}, {counts})")
    all_ok = all(result["ok"] for result in results)
    if as_json:
        print_json(results[0] if len(results) == 1 else {"ok": all_ok, "results": results})
    raise typer.Exit(0 if all_ok else InputError.exit_status)


@app.command()
def schema(scenario: ScenarioName, as_json: AsJson = False) -> None:
    """Print the JSON Schema of a task's scenario files, for editors."""
    from ...scenarios.json_schema import scenario_schema
    from ...scenarios.loader import load

    print_json(scenario_schema(load(scenario).task))
