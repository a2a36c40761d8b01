"""`model dataset`, `model train`, `prune`, `evaluate`, `publish` and `serve`."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from ...perception.pruning_goal import PruningGoal
from ...perception.serving.settings import ServerSettings, read_policies
from . import part, photographs
from .model_options import Data, Effort, Name, NewFolder, Seed, Weights, progress_bars, show
from .options import AsJson

app = typer.Typer(name="model", help="Rebuild, judge and serve the networks.", no_args_is_help=True)
app.add_typer(part.app)
app.add_typer(photographs.app)

PublishTo = Annotated[
    Path | None,
    typer.Option("--publish", metavar="REPOSITORY", help="Publish it, if no worse on --test."),
]
Test = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Frames that training has not seen, to judge by.")
]
ServedAs = Annotated[
    str | None, typer.Option("--as", metavar="NAME", help="Its name in the repository.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]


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

    with progress_bars() as progress:
        make_dataset(name, out, frames=frames, seed=seed, progress=progress)
    show({"model": name, "frames": frames, "folder": out}, as_json)


@app.command()
def train(
    name: Name,
    data: Data,
    out: NewFolder,
    effort: Effort = 1.0,
    seed: Seed = 0,
    repository: PublishTo = None,
    test: Test = None,
    as_json: AsJson = False,
) -> None:
    """Train a model's networks and write them as ONNX. Needs the `train` extra."""
    from ...scenarios.models import train_model

    _check_publishing(name, data, repository, test)
    with progress_bars() as progress:
        train_model(name, data, out, effort=effort, seed=seed, progress=progress)
    _publish_and_show(name, out, repository, test, {"folder": out}, as_json)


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
    repository: PublishTo = None,
    test: Test = None,
    as_json: AsJson = False,
) -> None:
    """Retrain under penalties, remove channels and fine-tune. Needs the `train` extra."""
    from ...scenarios.models import prune_model

    goal = PruningGoal(saving=saving, sparsity=sparsity, energy=energy)
    _check_publishing(name, data, repository, test)
    with progress_bars() as progress:
        sizes = prune_model(
            name, data, weights, out, goal=goal, effort=effort, seed=seed, progress=progress
        )
    _publish_and_show(name, out, repository, test, {"folder": out, **sizes}, as_json)


@app.command()
def evaluate(
    name: Name,
    data: Data,
    weights: Weights = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled frames."""
    from ...scenarios.models import evaluate_model

    with progress_bars() as progress:
        scores = evaluate_model(name, data, weights, progress=progress)
    show({"model": name, **scores}, as_json)


@app.command()
def publish(
    name: Name,
    repository: Annotated[Path, typer.Argument(help="The folder that `model serve` watches.")],
    weights: Weights = None,
    test: Test = None,
    served_as: ServedAs = None,
    as_json: AsJson = False,
) -> None:
    """Add a version to a repository, if it scores no worse than the current one on --test."""
    _publish_and_show(name, weights, repository, test, {}, as_json, served_as)


@app.command()
def serve(
    repository: Annotated[Path, typer.Argument(help="Holds MODEL/NUMBER/NETWORK.onnx.")],
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets other machines in, with no login.")
    ] = ServerSettings.host,
    http_port: Port = ServerSettings.http_port,
    grpc_port: Port = ServerSettings.grpc_port,
    versions: Annotated[
        list[str] | None,
        typer.Option(metavar="[MODEL=]POLICY", help="latest, latest:N, all, or 3,5. Repeatable."),
    ] = None,
    workers: Annotated[int, typer.Option(help="Processes.")] = ServerSettings.workers,
    max_batch: Annotated[
        int, typer.Option(help="Requests that a worker takes at once.")
    ] = ServerSettings.max_batch,
    batch_wait_ms: Annotated[
        float, typer.Option(help="On a busy server, how long a request waits for others.")
    ] = ServerSettings.batch_wait_ms,
    max_queue: Annotated[
        int, typer.Option(help="Requests held at once; more are refused.")
    ] = ServerSettings.max_queue,
    max_wait_s: Annotated[
        float, typer.Option(help="Refuse new requests while one has queued this long.")
    ] = ServerSettings.max_wait_s,
    max_request_mb: Annotated[
        float, typer.Option(help="Larger requests are refused.")
    ] = ServerSettings.max_request_mb,
    poll_s: Annotated[
        float, typer.Option(help="How often to look for new versions.")
    ] = ServerSettings.poll_s,
    stall_s: Annotated[
        float, typer.Option(help="The longest that a worker or an upload may take.")
    ] = ServerSettings.stall_s,
    as_json: AsJson = False,
) -> None:
    """Serve a repository's models over REST and gRPC until Ctrl-C. Needs the `serve` extra."""
    from ...scenarios.serving import serve_models

    settings = ServerSettings(
        host=host,
        http_port=http_port,
        grpc_port=grpc_port,
        policies=read_policies(versions or ()),
        workers=workers,
        max_batch=max_batch,
        batch_wait_ms=batch_wait_ms,
        max_queue=max_queue,
        max_wait_s=max_wait_s,
        max_request_mb=max_request_mb,
        poll_s=poll_s,
        stall_s=stall_s,
    )
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%F %T", level=logging.INFO)
    serve_models(repository, settings, on_ready=lambda addresses: show(addresses, as_json))


def _check_publishing(name: str, data: Path, repository: Path | None, test: Path | None) -> None:
    """Before the training, so that a slip costs no time."""
    from ...scenarios.serving import servable_recipe

    if (repository is None) != (test is None):
        raise InputError("--publish and --test go together")
    if test is not None:
        servable_recipe(name)
        if not test.is_dir():
            raise InputError(f"{test}: is not a folder made by `twinyard model dataset`")
        if test.resolve() == data.resolve():
            raise InputError("--test must be other frames than --data; make it with another --seed")


def _publish_and_show(
    name: str,
    weights: Path | None,
    repository: Path | None,
    test: Path | None,
    result: Mapping[str, object],
    as_json: bool,
    served_as: str | None = None,
) -> None:
    from ...scenarios.serving import publish_model

    if repository is None:
        show({"model": name, **result}, as_json)
        return
    with progress_bars() as progress:
        outcome = publish_model(
            name, repository, weights, test, served_as=served_as, progress=progress
        )
    show({"model": name, **result, **asdict(outcome)}, as_json)
    if not outcome.published:
        typer.echo(f"not published: it scores below version {outcome.current_version}", err=True)
        raise typer.Exit(1)
