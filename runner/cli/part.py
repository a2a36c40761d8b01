"""`model part`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .options import AsJson
from .output import print_json

app = typer.Typer()


@app.command()
def part(
    mesh: Annotated[Path, typer.Argument(help="An STL, OBJ or GLB file.")],
    unit: Annotated[str, typer.Option(metavar="m|cm|mm|in", help="Of the mesh's numbers.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    facing: Annotated[
        str, typer.Option(metavar="AXIS", help="The mesh's axis that points out of the face.")
    ] = "+z",
    keypoint: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,Z", help="Five or more, in one plane. Default: chosen."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a part file and a servo scenario from a mesh."""
    from ...scenarios.own_part import MODEL, PART, PICTURE, SCENARIO, make_part

    try:
        points = [[float(each) for each in text.split(",")] for text in keypoint or ()]
    except ValueError:
        raise InputError("--keypoint: should be three numbers, as in 10,-4.5,0") from None
    axis = facing.lower() if len(facing) > 1 else f"+{facing.lower()}"
    made = make_part(mesh, out, unit=unit.lower(), facing=axis, keypoints=points or None)
    if as_json:
        return print_json({**made.model_dump(), "folder": out})
    print(f"{made.name}: {len(made.keypoints or ())} keypoints, symmetry {made.symmetry}")
    print(f"Check them in {out / PICTURE}. Then:")
    print(f"  twinyard model dataset {out / PART} --out {out / 'data'}")
    print(f"  twinyard model train {out / PART} --data {out / 'data'} --out {out / MODEL}")
    return print(f"  twinyard run {out / SCENARIO}")
