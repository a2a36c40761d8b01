"""The Python side of `twinyard model publish` and `twinyard model serve`."""

import math
import pkgutil
import re
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..perception.model_choice import MODEL_NAME
from ..perception.onnx_model import OnnxModel
from ..perception.parts.detector import PartDetector
from ..perception.parts.layout import described_part
from ..perception.serving.publishing import Publication, publish
from ..perception.serving.repository import network_files
from ..perception.serving.servable import Predictor, Processing, Servable
from ..perception.serving.settings import ServerSettings
from .models import (
    Progress,
    ServableRecipe,
    find_recipe,
    is_file_model,
    quietly,
    recipe_names,
    usual_weights,
)


def publish_model(
    name: str,
    repository: Path,
    model: Path | None = None,
    test: Path | None = None,
    *,
    served_as: str | None = None,
    progress: Progress = quietly,
) -> Publication:
    """Publish the model in the folder `model`, or else its usual one, unless it is worse.

    It and the current version are both scored now, on the data set in `test`.
    """
    recipe, model = servable_recipe(name), model or usual_weights(name)
    served_as = served_as or (_subject_of(model) if is_file_model(name) else name)
    if not re.fullmatch(MODEL_NAME, served_as):
        raise InputError(f"{served_as!r} cannot name a served model; --as takes letters and digits")

    def check(folder: Path) -> None:
        Servable(folder, lambda folder, _: recipe.predictor(folder)).tried()

    def score(folder: Path) -> float:
        assert test is not None
        metrics = recipe.evaluate(folder, test, progress)
        try:
            return recipe.score({key: each for key, each in metrics.items() if each is not None})
        except KeyError:  # It found nothing that the metric could be measured on.
            return -math.inf

    return publish(model, repository / served_as, check, score if test else None)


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

    recipes = recipe_names()
    imports = {name: reference.partition(":")[0] for name, reference in recipes.items()}
    serve(repository, partial(processing, recipes), imports, settings or ServerSettings(), on_ready)


def processing(recipes: Mapping[str, str], name: str) -> Processing:
    """Finds the pre- and post-processing for versions of the model served as `name`."""
    return partial(_predictor, recipes, name)


def _predictor(
    recipes: Mapping[str, str], name: str, folder: Path, metadata: Mapping[str, str]
) -> Predictor | None:
    """Always installed code: a repository holds nothing that is run but its networks."""
    if part := described_part(metadata):
        return PartDetector(folder, part).predict
    if reference := recipes.get(name) or recipes.get(_subject(metadata)):
        recipe = pkgutil.resolve_name(reference)
        return recipe.predictor(folder) if isinstance(recipe, ServableRecipe) else None
    if "marker" in metadata:
        from ..perception.detection.detector import MarkerDetector
        from .marker_recipe import marker_predictor

        return marker_predictor(MarkerDetector(folder), any_scale=True)
    return None


def _subject(metadata: Mapping[str, str]) -> str:
    return metadata.get("part") or metadata.get("marker", "")


def _subject_of(model: Path) -> str:
    if not (files := network_files(model)):
        raise InputError(f"{model}: is not a folder of .onnx files")
    return _subject(OnnxModel(files[0]).metadata)
