"""Loads a scenario file as a template, from which each seed draws one scenario."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.errors import InputError
from ..core.field_types import FieldType
from ..core.typed_file import anchor_paths, causes, refusal, suggestion
from ..core.yaml_file import Key, Node, dotted
from .calibrated_cameras import with_calibrations
from .distributions import KINDS, Distribution
from .layers import defaults, is_distribution, merged, overridden, read_chain
from .own_method import KEYS, OwnMethod, method_in, own_method, task_with
from .registry import find_scenario, get_task
from .schema import Requirement, Scenario
from .task import Task

_NAMES_A_CLASS = r"\s*controller\.method\s*=.*:"
MAX_DISTRIBUTIONS = 500
NEVER_DRAWN = ("version", "seed", "require", "regress")


@dataclass(frozen=True, kw_only=True)
class Template:
    """A checked scenario whose distributions are not yet drawn. It pickles, and reads no file."""

    name: str  # What to give the command line: a shipped name or a path.
    path: Path
    overrides: tuple[str, ...]
    tree: Node  # All layers merged. Each value knows the file and line that stated it.
    distributions: Mapping[str, Distribution]  # By dotted key.
    keys: Mapping[str, Key]  # The parts of each of those keys.
    own: OwnMethod | None = None  # The user's controller, if it names one.

    @property
    def task(self) -> Task:
        name = self.tree.value["task"].value
        return task_with(name, self.own) if self.own else get_task(name)

    @property
    def seed(self) -> int:
        """The seed that the file states."""
        return int(self.tree.value["seed"].value)

    def drawn(
        self, seed: int | None = None, values: Mapping[str, float] | None = None
    ) -> dict[str, float]:
        """Each distribution's value for this seed, by dotted key, but for those in `values`."""
        from ..core.randomness import stream  # Checking a file needs no NumPy.

        seed = self.seed if seed is None else seed
        if not 0 <= seed < 2**63:
            raise InputError(f"the seed should be from 0 to {2**63 - 1}, got {seed}")
        pinned = values or {}
        for key in pinned.keys() - self.distributions.keys():
            hint = suggestion(key, self.distributions)
            raise InputError(f"{self.name}: {key} is not a distribution {hint}")
        return {
            key: pinned[key] if key in pinned else each.quantile(stream(seed, key).random())
            for key, each in self.distributions.items()
        }

    def draw(self, seed: int | None = None, values: Mapping[str, float] | None = None) -> Scenario:
        """The scenario of this seed, or of the file's own."""
        return self._scenario(self.drawn(seed, values), seed)

    def _scenario(self, values: Mapping[str, float], seed: int | None = None) -> Scenario:
        data = self.tree.plain()
        if seed is not None:
            data["seed"] = int(seed)
        for name, value in values.items():
            *parents, last = self.keys[name]
            holder = data
            for part in parents:
                holder = holder[part]
            holder[last] = value
        model = self.task.scenario_type
        try:
            # The context lets a section check its device, body and state names against the task.
            context = None if self.own and not self.own.trusted else {"task": self.task}
            return model.model_validate(data, context=context)
        except ValidationError as error:
            problems = causes(error, model, self.tree)
        for key in problems:
            if dotted(key) in values:
                problems[key] += ", which its distribution can draw"
        raise refusal(self.tree, problems)


def load(scenario: str | Path, overrides: Sequence[str] = (), *, trusted: bool = True) -> Template:
    """Read and check a file or a shipped name. Each override is `KEY=VALUE`, as for `--set`.

    A controller of the user's own is imported, unless the file is not `trusted` and only viewed.
    """
    name, path = find_scenario(str(scenario))
    layers = read_chain(path)
    task = _task_of(layers)
    *earlier, tree = _merging(task, layers, overrides)
    if own := own_method(tree, [layer.place.folder for layer in reversed(layers)], trusted=trusted):
        try:
            task = task_with(task.name, own)
        except InputError as error:
            raise refusal(tree, {("controller", "method"): str(error)}) from error
        *_, tree = _merging(task, layers, overrides)
        found_at = Node(own.file and str(own.file), tree.place)
        tree.value["controller"].value["file"] = found_at
    elif any(map(method_in, earlier)) or any(re.match(_NAMES_A_CLASS, each) for each in overrides):
        # Set aside for a built-in method, as a sweep or the GUI does.
        for key in KEYS:
            tree.value["controller"].children().pop(key, None)
    kind = FieldType.of(task.scenario_type)
    tree = anchor_paths(Node(tree.value, layers[-1].place), kind)
    _check_metric_names(tree, task)
    found = dict(_distributions(tree, tree, (), kind))
    if len(found) > MAX_DISTRIBUTIONS:
        raise InputError(f"{path}: more than {MAX_DISTRIBUTIONS} distributions")
    template = Template(
        name=name,
        path=path.absolute(),
        overrides=tuple(overrides),
        tree=tree,
        distributions={dotted(key): each for key, each in found.items()},
        keys={dotted(key): key for key in found},
        own=own,
    )
    for values in _corners(template.distributions):
        checked = template._scenario(values)
    _check_bounds(checked.require, tree, task)
    return template


def _merging(task: Task, layers: Sequence[Node], overrides: Sequence[str]) -> list[Node]:
    """The defaults, the tree after each file, and the final one."""
    kind = FieldType.of(task.scenario_type)
    trees = [Node.of(defaults(task.scenario_type), layers[-1].place)]
    for layer in layers:
        trees.append(merged(trees[-1], layer, kind))
    tree = trees[-1]
    for override in overrides:
        tree = overridden(tree, override, kind)
    return [*trees, with_calibrations([*trees, tree], kind)]


def _task_of(layers: Sequence[Node]) -> Task:
    stating = [layer for layer in layers if "task" in layer.value]
    if not stating:
        for key in layers[0].value:
            if "?" in (hint := suggestion(key, ("task", "extends"))):
                raise refusal(layers[0], {(key,): f"unknown key {hint}"})
        raise refusal(layers[0], {(): "needs `extends: SCENARIO` or `task: NAME`"})
    name = stating[0].value["task"].plain()
    for layer in stating[1:]:
        if layer.value["task"].plain() != name:
            raise refusal(layer, {("task",): f"the scenario that this extends is of {name}"})
    try:
        return get_task(str(name or ""))
    except InputError as error:
        raise refusal(stating[0], {("task",): str(error)}) from None


def _distributions(
    tree: Node, node: Node, key: Key, kind: FieldType
) -> Iterator[tuple[Key, Distribution]]:
    if not (key and is_distribution(node, kind)):
        for part, child in node.children().items():
            if (child_kind := kind.child(part)).options:
                yield from _distributions(tree, child, (*key, part), child_kind)
        return
    numeric = kind.allows(float, int, Any) or any(type(each) is int for each in kind.literals)
    if key[0] in NEVER_DRAWN or not numeric:
        where = "each number of the list" if kind.allows(tuple, list) else "a number"
        cause = "cannot be drawn" if numeric else f"a distribution can only stand for {where}"
        raise refusal(tree, {key: cause})
    model = next((KINDS[name] for name in node.value if name in KINDS), None)
    if model is None:
        word = next(iter(node.value), "")
        raise refusal(
            tree, {key: f"should be a number or a distribution {suggestion(word, KINDS)}"}
        )
    try:
        yield key, model.model_validate(node.plain())
    except ValidationError as error:
        problems = causes(error, model, node)
        raise refusal(tree, {(*key, *part): cause for part, cause in problems.items()}) from None


def _corners(distributions: Mapping[str, Distribution]) -> Iterator[dict[str, float]]:
    """Each key's extremes against all the others low, then high: every corner of every pair."""
    for side in (0, 1):
        others = {key: each.bounds[side] for key, each in distributions.items()}
        yield others
        for key, each in distributions.items():
            yield from (others | {key: value} for value in each.extremes if value != others[key])


def _check_metric_names(tree: Node, task: Task) -> None:
    require = tree.value["require"]
    for name, entry in list(require.value.items()) if isinstance(require.value, dict) else ():
        if name not in task.metrics:
            cause = f"unknown metric {suggestion(name, task.metrics)}"
            raise refusal(tree, {("require", name): cause})
        if entry.value is None:  # Dropped, though nothing below had required it.
            del require.value[name]


def _check_bounds(require: Mapping[str, Requirement], tree: Node, task: Task) -> None:
    for name, bound in require.items():
        is_flag = task.metrics[name].kind is bool
        if is_flag != isinstance(bound.equals, bool):
            cause = "is true or false, so it takes `equals: true` or `equals: false`"
            cause = cause if is_flag else "is a number, so it cannot equal true or false"
            raise refusal(tree, {("require", name): cause})
