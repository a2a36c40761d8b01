"""`trajectory export` and `trajectory error`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson
from .output import print_json

app = typer.Typer(name="trajectory", no_args_is_help=True, help="Trajectories in TUM format.")


@app.command()
def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Default: trajectories/ in the run's folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write SLAM's estimate, and each body's true path, as TUM files."""
    from ..trajectories import export_trajectories

    files = export_trajectories(run, out)
    if as_json:
        print_json({"files": files})
    else:
        print(*files, sep="\n")


@app.command()
def error(
    estimate: Annotated[Path, typer.Argument(metavar="ESTIMATE", help="A TUM file.")],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A TUM file.")],
    within_s: Annotated[
        float, typer.Option(min=0, help="The most that the times of a pair of poses may differ.")
    ] = 0.01,
    as_json: AsJson = False,
) -> None:
    """Measure the absolute trajectory error, after a rigid alignment."""
    from ...perception.slam.trajectory import read_tum, trajectory_error

    found = trajectory_error(read_tum(estimate), read_tum(truth), within_s)
    pairs, rmse_mm, max_mm = len(found.errors_m), 1e3 * found.rmse_m, 1e3 * max(found.errors_m)
    if as_json:
        print_json({"pairs": pairs, "ate_mm": rmse_mm, "max_mm": float(max_mm)})
    else:
        print(f"{rmse_mm:.3f} mm RMS and {max_mm:.3f} mm at most, over {pairs} pairs of poses")
