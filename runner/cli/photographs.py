"""`model detect`, `model import` and `model fine-tune`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .model_options import Data, Effort, Name, NewFolder, Seed, Weights, progress_bars, show
from .options import AsJson, Out
from .output import print_json

app = typer.Typer()


@app.command()
def detect(
    name: Annotated[
        str, typer.Argument(metavar="MODEL", help="Such as cross, or a marker's trained folder.")
    ],
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Of any size.")],
    weights: Weights = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Run a model on photographs, and draw what it finds."""
    from ...scenarios.photographs import detect_in_photographs
    from ..run_folder import fresh_folder

    folder = out or fresh_folder(f"detect-{Path(name).stem}")
    try:
        with progress_bars() as progress:
            results = detect_in_photographs(name, images, folder, weights, progress=progress)
    except BaseException:
        if out is None:
            with suppress(OSError):
                folder.rmdir()
        raise
    if as_json:
        print_json({"model": name, "folder": folder, "images": results})
        return
    for result in results:
        found = (
            "({:.1f}, {:.1f}) scoring {:.2f}".format(*each["center_px"], each["score"])
            for each in result["detections"]
        )
        print(f"{result['image']}: {'; '.join(found) or 'nothing'}")
    print(f"drawn in {folder}")


@app.command("import")
def import_(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="COCO's JSON, from any tool.")],
    out: NewFolder,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Of the photographs. Default: the file's.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Give a category the model's name. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a data set from labelled photographs."""
    from ...scenarios.photographs import import_dataset

    renamed = {}
    for pair in rename or ():
        old, _, new = pair.rpartition("=")
        if not (old and new):
            raise InputError(f"--rename takes OLD=NEW, not {pair!r}")
        renamed[old] = new
    show({"folder": out, **import_dataset(source, out, images, renamed)}, as_json)


@app.command()
def fine_tune(
    name: Name,
    data: Data,
    out: NewFolder,
    weights: Weights = None,
    effort: Effort = 1.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model on, with labelled photographs. Needs the `train` extra."""
    from ...scenarios.photographs import fine_tune_model

    with progress_bars() as progress:
        fine_tune_model(name, data, out, weights, effort=effort, seed=seed, progress=progress)
    show({"model": name, "folder": out}, as_json)
