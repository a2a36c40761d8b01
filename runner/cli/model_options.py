"""What the `model` commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from .output import print_json

Name = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="Such as nozzle, a part's file or a marker's picture."),
]
Data = Annotated[Path, typer.Option(metavar="DIR", help="From `model dataset` or `model import`.")]
NewFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="N")]
Effort = Annotated[float, typer.Option(min=0, max=100, help="Multiplies the steps.")]
Weights = Annotated[Path | None, typer.Option(metavar="DIR", help="In place of the shipped model.")]


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int], None]]:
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


def show(result: dict[str, object], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    for key, value in result.items():
        print(f"{key}: {value:.4g}" if isinstance(value, float) else f"{key}: {value}")
