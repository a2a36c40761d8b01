"""`model dataset`, `model train`, `model prune` and `model evaluate`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ...perception.pruning_goal import PruningGoal
from .options import AsJson
from .output import print_json

app = typer.Typer(name="model", help="Rebuild and judge the networks.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="MODEL", help="Such as nozzle or helipad.")]
Data = Annotated[Path, typer.Option(metavar="DIR", help="A folder made by `model dataset`.")]
NewFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="N")]
Effort = Annotated[float, typer.Option(min=0, max=100, help="Multiplies the steps.")]


@app.command()
def dataset(
    name: Name,
    out: NewFolder,
    frames: Annotated[int, typer.Option(min=1, max=100_000, metavar="N")] = 5000,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Render frames and label them from the simulator's truth, in COCO format."""
    from ...scenarios.models import make_dataset

    with _progress() as progress:
        make_dataset(name, out, frames=frames, seed=seed, progress=progress)
    _show({"model": name, "frames": frames, "folder": out}, as_json)


@app.command()
def train(
    name: Name,
    data: Data,
    out: NewFolder,
    effort: Effort = 1.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model's networks and write them as ONNX. Needs the `train` extra."""
    from ...scenarios.models import train_model

    with _progress() as progress:
        train_model(name, data, out, effort=effort, seed=seed, progress=progress)
    _show({"model": name, "folder": out}, as_json)


@app.command()
def prune(
    name: Name,
    data: Data,
    weights: Annotated[Path, typer.Option(metavar="DIR", help="A folder made by `model train`.")],
    out: NewFolder,
    saving: Annotated[
        float, typer.Option(help="The share of modelled energy to remove.")
    ] = PruningGoal.saving,
    sparsity: Annotated[
        float, typer.Option(help="Multiplies the sparsity penalty; 0 turns it off.")
    ] = PruningGoal.sparsity,
    energy: Annotated[
        float, typer.Option(help="Multiplies the energy-aware penalty; 0 turns it off.")
    ] = PruningGoal.energy,
    effort: Effort = 1.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Retrain under penalties, remove channels and fine-tune. Needs the `train` extra."""
    from ...scenarios.models import prune_model

    goal = PruningGoal(saving=saving, sparsity=sparsity, energy=energy)
    with _progress() as progress:
        sizes = prune_model(
            name, data, weights, out, goal=goal, effort=effort, seed=seed, progress=progress
        )
    _show({"model": name, "folder": out, **sizes}, as_json)


@app.command()
def evaluate(
    name: Name,
    data: Data,
    weights: Annotated[
        Path | None, typer.Option(metavar="DIR", help="In place of the shipped model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled frames."""
    from ...scenarios.models import evaluate_model

    with _progress() as progress:
        scores = evaluate_model(name, data, weights, progress=progress)
    _show({"model": name, **scores}, as_json)


@contextmanager
def _progress() -> Iterator[Callable[[str, int], None]]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    jobs: dict[str, TaskID] = {}

    def advance(job: str, total: int) -> None:
        if job not in jobs:
            jobs[job] = bars.add_task(job, total=total)
        bars.advance(jobs[job])

    console = Console(stderr=True)
    with Progress(console=console, disable=not console.is_terminal) as bars:
        yield advance


def _show(result: dict[str, object], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    for key, value in result.items():
        print(f"{key}: {value:.4g}" if isinstance(value, float) else f"{key}: {value}")
