"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from .output import reserve_stdout

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A scenario file, or a name from `twinyard list`.")
]
Seed = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", help="Decides every draw and all noise."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one key of the scenario. Repeatable."),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="A new or empty folder. Default: one under runs/."),
]
Hardware = Annotated[
    Path | None,
    typer.Option("--hardware", metavar="RIG", help="The rig file of a real robot."),
]
Arm = Annotated[
    bool, typer.Option("--arm", help="Let --hardware move. Otherwise it is a shadow run.")
]
AsJson = Annotated[
    bool,
    typer.Option("--json", help="Print the result as one JSON object.", callback=reserve_stdout),
]
