"""The Python side of `twinyard model publish` and `twinyard model serve`."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..assets.shipped import shipped_model
from ..core.errors import InputError
from ..perception.serving.publishing import Publication, publish
from ..perception.serving.settings import ServerSettings
from .models import Progress, ServableRecipe, find_recipe, quietly, recipe_names


def publish_model(
    name: str,
    repository: Path,
    model: Path | None = None,
    test: Path | None = None,
    *,
    progress: Progress = quietly,
) -> Publication:
    """Publish the model in the folder `model`, or else the shipped one, unless it is worse.

    It and the current version are both scored now, on the data set in `test`.
    """
    from ..perception.serving.servable import Servable

    recipe, reference = servable_recipe(name), recipe_names()[name]

    def score(folder: Path) -> float:
        assert test is not None
        metrics = recipe.evaluate(folder, test, progress)
        try:
            return recipe.score({key: each for key, each in metrics.items() if each is not None})
        except KeyError:  # It found nothing that the metric could be measured on.
            return -math.inf

    return publish(
        model or shipped_model(name),
        repository / name,
        check=lambda folder: Servable(folder, reference).tried(),
        score=score if test else None,
    )


def servable_recipe(name: str) -> ServableRecipe:
    if not isinstance(recipe := find_recipe(name), ServableRecipe):
        raise InputError(f"the recipe of {name!r} needs `predictor` and `score` to be published")
    return recipe


def serve_models(
    repository: Path,
    settings: ServerSettings | None = None,
    *,
    on_ready: Callable[[dict[str, Any]], None] = print,
) -> None:
    """Serve until SIGINT or SIGTERM. Call it from the main thread, under a `__main__` guard."""
    if not all(map(find_spec, ("aiohttp", "grpc", "uvloop"))):
        raise InputError("serving needs Twinyard's `serve` extra: pip install 'twinyard[serve]'")
    from ..perception.serving.server import serve

    serve(repository, recipe_names(), settings or ServerSettings(), on_ready)
