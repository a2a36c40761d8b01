"""`doctor`."""

from collections.abc import Sequence

import typer

from .options import AsJson, Hardware
from .output import print_json

app = typer.Typer()


@app.command()
def doctor(hardware: Hardware = None, as_json: AsJson = False) -> None:
    """Check that this installation can run every task, or else each link of a rig."""
    from ..doctor import Check, diagnose

    checks: Sequence[Check]
    if hardware is None:
        checks = diagnose()
    else:
        from ..hardware.links import check_links

        checks = check_links(hardware)
    healthy = all(check.status != "failed" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            print(f"{check.status:<6}  {check.name:<{width}}  {check.detail}")
    raise typer.Exit(0 if healthy else 3 if hardware else 1)
