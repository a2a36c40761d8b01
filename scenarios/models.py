"""Rebuilding models: the Python side of `twinyard model`."""

import importlib.util
import pkgutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeAlias

from ..assets.shipped import shipped_model
from ..core.errors import InputError
from . import registry

Progress: TypeAlias = Callable[[str, int], None]  # One more step of a named job of that length.


class Recipe(Protocol):
    """How one model is made and judged."""

    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None: ...

    def train(
        self, data: Path, out: Path, effort: float, seed: int, progress: Progress
    ) -> None: ...

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]: ...


def _quietly(job: str, total: int) -> None:
    """The default progress report."""


def make_dataset(
    name: str, out: Path, *, frames: int = 5000, seed: int = 0, progress: Progress = _quietly
) -> None:
    """Render and label frames for the model `name`, into the new folder `out`."""
    recipe = _recipe(name)
    with _new_folder(out) as folder:
        recipe.write_dataset(folder, frames, seed, progress)


def train_model(
    name: str,
    data: Path,
    out: Path,
    *,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = _quietly,
) -> None:
    """Train on the data set in `data`, and write ONNX files into the new folder `out`."""
    recipe = _recipe(name)
    if importlib.util.find_spec("torch") is None:
        raise InputError("training needs PyTorch; install Twinyard with its `train` extra")
    with _new_folder(out) as folder:
        recipe.train(data, folder, effort, seed, progress)


def evaluate_model(
    name: str, data: Path, model: Path | None = None, *, progress: Progress = _quietly
) -> dict[str, float | None]:
    """Score the model in the folder `model`, or else the shipped one."""
    return _recipe(name).evaluate(model or shipped_model(name), data, progress)


def _recipe(name: str) -> Recipe:
    tasks = map(registry.get_task, registry.task_names())
    recipes = {key: path for task in tasks for key, path in task.models.items()}
    if name not in recipes:
        raise InputError(f"no model is called {name!r}; there are: {', '.join(recipes)}")
    recipe: Recipe = pkgutil.resolve_name(recipes[name])
    return recipe


@contextmanager
def _new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that takes the name `path` once it is whole."""
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path}: exists and is not an empty folder; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        folder = Path(scratch, "unfinished")
        folder.mkdir()
        yield folder
        folder.replace(path)
