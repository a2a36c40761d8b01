"""`doctor`."""

import typer

from .options import AsJson
from .output import print_json

app = typer.Typer()


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check that this installation can run every task."""
    from ..doctor import diagnose

    checks = diagnose()
    healthy = all(check.status != "failed" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            print(f"{check.status:<6}  {check.name:<{width}}  {check.detail}")
    raise typer.Exit(0 if healthy else 1)
