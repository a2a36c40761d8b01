"""Given `controller.method: my_module:MyController`, adds that class's keys to the task's."""

import functools
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from ..core.errors import InputError
from ..core.settings import Section
from ..core.typed_file import path_of, refusal, suggestion
from ..core.yaml_file import Node
from .own_code import find_module, import_afresh
from .registry import get_task
from .task import Task

REFERENCE = r"^[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*$"
KEYS = ("file", "parameters")  # Of `controller`, beside the task's own.


@dataclass(frozen=True, kw_only=True)
class OwnMethod:
    reference: str
    file: Path | None  # None for an installed module.
    trusted: bool  # If not, its code never runs, and its parameters go unchecked.
    named_ns: int = field(default_factory=time.monotonic_ns)  # Each load reads the code afresh.


def method_in(tree: Node) -> Node | None:
    """`controller.method`, if it is meant to name a class."""
    method = tree.value["controller"].children().get("method")
    return method if method and isinstance(method.value, str) and ":" in method.value else None


def own_method(tree: Node, folders: Sequence[Path], *, trusted: bool) -> OwnMethod | None:
    """Looked for beside the file that names it, then in `folders`, then among installed modules."""
    if (method := method_in(tree)) is None:
        return None
    if not re.match(REFERENCE, method.value) or ".py:" in method.value:
        raise refusal(tree, {("controller", "method"): "should be MODULE:CLASS, as in mine:Mine"})
    stated = tree.value["controller"].value.get("file")
    first = [path_of(stated).parent] if stated and isinstance(stated.value, str) else []
    found = find_module(method.value.partition(":")[0], [*first, method.place.folder, *folders])
    return OwnMethod(reference=method.value, file=found, trusted=trusted)


@functools.lru_cache(maxsize=256)
def task_with(name: str, method: OwnMethod) -> Task:
    task = get_task(name)
    controller = _controller_class(method) if method.trusted else None
    parameters: Any = getattr(controller, "Parameters", Section) if controller else dict[str, Any]
    built_in: Any = task.scenario_type.model_fields["controller"].default
    section = create_model(
        type(built_in).__name__,
        __base__=type(built_in),
        method=(str, method.reference),
        file=(Path | None, Field(None, description="Where the controller's module was found.")),
        parameters=(parameters, Field(parameters(), description="The controller's own.")),
    )
    stated = {key: getattr(built_in, key) for key in built_in.model_fields_set - {"method"}}
    return replace(
        task,
        scenario_type=create_model(
            task.scenario_type.__name__,
            __base__=task.scenario_type,
            controller=(section, section(**stated)),
        ),
        states=tuple(dict.fromkeys([*getattr(controller, "states", ()), *task.states])),
        own_controller=controller,
    )


def _controller_class(method: OwnMethod) -> type:
    module_name, _, name = method.reference.partition(":")
    try:
        module = import_afresh(module_name, method.file)
    except InputError as error:
        if method.file is None and isinstance(error.__cause__, ModuleNotFoundError):
            raise InputError(f"no {module_name}.py is beside the scenario, and {error}") from None
        raise
    able = {
        key: each
        for key, each in vars(module).items()
        if isinstance(each, type) and callable(getattr(each, "step", None))
    }
    if name not in able:
        cause = f"{module_name} has no class {name} with a method `step`"
        raise InputError(f"{cause} {suggestion(name, able)}" if able else cause)
    parameters = getattr(able[name], "Parameters", Section)
    if not (isinstance(parameters, type) and issubclass(parameters, Section)):
        raise InputError(f"{name}.Parameters should subclass twinyard.core.settings.Section")
    for key, each in parameters.model_fields.items():
        if each.is_required():
            raise InputError(f"{name}.Parameters.{key} needs a default")
    return able[name]
