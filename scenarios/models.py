"""Rebuilding models: the Python side of `twinyard model`."""

import importlib.util
import math
import pkgutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, runtime_checkable

from ..assets.shipped import shipped_model
from ..core.arrays import Image
from ..core.errors import InputError
from ..perception.onnx_model import Tensors
from ..perception.pruning_goal import PruningGoal
from . import registry

type Progress = Callable[[str, int], None]  # One more step of a named job of that length.

# A model may also be named by a file that describes it. Each function takes the file's path.
FROM_FILES = {
    **dict.fromkeys((".yaml", ".yml"), f"{__package__}.own_part:recipe_of"),
    **dict.fromkeys(
        (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff"),
        f"{__package__}.picture_recipe:recipe_of",
    ),
}


class Recipe(Protocol):
    """How one model is made and judged."""

    def write_dataset(self, folder: Path, frames: int, seed: int, progress: Progress) -> None: ...

    def train(
        self, data: Path, out: Path, effort: float, seed: int, progress: Progress
    ) -> None: ...

    def evaluate(self, model: Path, data: Path, progress: Progress) -> dict[str, float | None]: ...


@runtime_checkable
class PrunableRecipe(Recipe, Protocol):
    def prune(
        self,
        model: Path,
        data: Path,
        out: Path,
        goal: PruningGoal,
        effort: float,
        seed: int,
        progress: Progress,
    ) -> dict[str, float]: ...


@runtime_checkable
class ServableRecipe(Recipe, Protocol):
    def predictor(self, model: Path) -> Callable[[Image], Tensors]:
        """From an RGB image to arrays with one row for each thing found, and none for nothing."""

    def score(self, metrics: Mapping[str, float]) -> float:
        """One figure from those of `evaluate`, higher for a better model. It gates publishing."""


def reported[Item](
    items: Iterable[Item], job: str, total: int, progress: Progress
) -> Iterator[Item]:
    for item in items:
        yield item
        progress(job, total)


def quietly(job: str, total: int) -> None:
    """The default progress report."""


def make_dataset(
    name: str, out: Path, *, frames: int = 5000, seed: int = 0, progress: Progress = quietly
) -> None:
    """Render and label frames for the model `name`, into the new folder `out`."""
    recipe = find_recipe(name)
    with new_folder(out) as folder:
        recipe.write_dataset(folder, frames, seed, progress)


def train_model(
    name: str,
    data: Path,
    out: Path,
    *,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = quietly,
) -> None:
    """Train on the data set in `data`, and write ONNX files into the new folder `out`."""
    recipe = find_recipe(name)
    check_training(effort)
    with new_folder(out) as folder:
        recipe.train(data, folder, effort, seed, progress)


def prune_model(
    name: str,
    data: Path,
    model: Path,
    out: Path,
    *,
    goal: PruningGoal | None = None,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = quietly,
) -> dict[str, float]:
    """Prune and fine-tune the trained model in `model`, into the new folder `out`.

    Returns its size and modelled energy, before and after.
    """
    recipe = find_recipe(name)
    if not isinstance(recipe, PrunableRecipe):
        raise InputError(f"the model {name!r} has no recipe for pruning")
    check_training(effort)
    with new_folder(out) as folder:
        return recipe.prune(model, data, folder, goal or PruningGoal(), effort, seed, progress)


def evaluate_model(
    name: str, data: Path, model: Path | None = None, *, progress: Progress = quietly
) -> dict[str, float | None]:
    """Score the model in the folder `model`, or else its usual one."""
    return find_recipe(name).evaluate(model or usual_weights(name), data, progress)


def check_training(effort: float) -> None:
    if not 0 <= effort < math.inf:
        raise InputError(f"the effort must be a number of at least 0, not {effort}")
    if importlib.util.find_spec("torch") is None:
        raise InputError("training needs PyTorch; install Twinyard with its `train` extra")


def recipe_names() -> dict[str, str]:
    """Each installed task's recipes, as `module:NAME` by the model's name."""
    tasks = map(registry.get_task, registry.task_names())
    return {key: path for task in tasks for key, path in task.models.items()}


def find_recipe(name: str) -> Recipe:
    if reader := FROM_FILES.get(Path(name).suffix.lower()):
        recipe: Recipe = pkgutil.resolve_name(reader)(Path(name))
    elif name in (recipes := recipe_names()):
        recipe = pkgutil.resolve_name(recipes[name])
    else:
        raise InputError(
            f"no model is called {name!r}; there are: {', '.join(recipes)}, "
            f"or a file of your own ({', '.join(FROM_FILES)})"
        )
    return recipe


def is_file_model(name: str) -> bool:
    return Path(name).suffix.lower() in FROM_FILES


def usual_weights(name: str) -> Path:
    """The shipped folder or, for a model named by a file, the folder `model` beside that."""
    return Path(name).parent / "model" if is_file_model(name) else shipped_model(name)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder whose contents appear in `path` once they are whole."""
    target = path.resolve()
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{path}: exists and is not an empty folder; choose another --out")
        # An existing folder is filled, not replaced: it may be a mount or the working folder.
        beside = target if target.exists() else target.parent
        beside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=beside) as scratch:
            folder = Path(scratch, "unfinished")
            folder.mkdir()
            yield folder
            if target.exists() and any(each != folder.parent for each in target.iterdir()):
                # Hours of work may lie in it.
                kept = folder.rename(beside / folder.parent.name.lstrip("."))
                raise InputError(f"{path}: was filled meanwhile, so this result is in {kept}")
            if beside == target:
                for item in list(folder.iterdir()):
                    item.rename(target / item.name)
            else:
                folder.rename(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
