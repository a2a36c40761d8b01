"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson
from .output import print_json

app = typer.Typer()


@app.command()
def report(
    folder: Annotated[
        Path, typer.Argument(metavar="RUN", help="The folder of a run, a campaign or a sweep.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. Default: report.html in the folder."),
    ] = None,
    video: Annotated[
        bool, typer.Option("--video", help="Also write the run as an MP4, beside the page.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write one self-contained HTML page about a run or a campaign."""
    from ..report.write import write_report

    written = write_report(folder, out, video=video, force=force)
    if as_json:
        print_json(written)
    else:
        print(*filter(None, (written.page, written.video)), sep="\n")
