"""Lays a scenario's sources over each other: defaults, `extends`, the file, then `--set`."""

import os
import re
from pathlib import Path
from types import NoneType
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticUndefined, to_jsonable_python

from ..core.errors import InputError
from ..core.field_types import FieldType
from ..core.typed_file import check_version
from ..core.yaml_file import MAX_DEPTH, Node, Place, parse_yaml, read_yaml
from .distributions import KINDS
from .registry import find_scenario

VERSION = 1
MAX_CHAIN = 32


def read_chain(path: Path) -> list[Node]:
    """The file and all that it extends, the most basic first, without their `extends` keys."""
    paths, layers = [path], list[Node]()
    while True:
        layer = read_yaml(paths[-1])
        check_version(layer, VERSION)
        entries = dict(layer.value)
        parent = entries.pop("extends", None)
        layers.insert(0, Node(entries, layer.place))
        if parent is None:
            return layers
        try:
            paths.append(_parent_file(parent, paths))
        except InputError as error:
            raise InputError(layer.describe(("extends",), str(error))) from None


def _parent_file(parent: Node, chain: list[Path]) -> Path:
    if not isinstance(parent.value, str):
        raise InputError("should be one shipped name or path")
    _, path = find_scenario(parent.value, parent.place.folder)
    if any(path.samefile(earlier) for earlier in chain):
        raise InputError(f"a cycle: {' -> '.join(file.name for file in [*chain, path])}")
    if len(chain) >= MAX_CHAIN:
        raise InputError(f"a chain of more than {MAX_CHAIN} files")
    return path


def defaults(model: type[BaseModel], instance: Any = None) -> dict[str, Any]:
    """The bottom layer. Without it, stating one key would reset a task's own defaults beside it."""
    data: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        value = getattr(instance, name, field.get_default(call_default_factory=True))
        options = FieldType.of(field.annotation)
        if options.models and len(options.options) == 1:
            data[field.alias or name] = defaults(options.models[0], value)
        elif value is not PydanticUndefined:
            data[field.alias or name] = to_jsonable_python(value, by_alias=True)
    return data


def is_distribution(node: Node, kind: FieldType) -> bool:
    if not isinstance(node.value, dict):
        return False
    if kind.allows(float, int) and not kind.is_mapping:
        return True
    return not KINDS.keys().isdisjoint(node.value.keys() - kind.keys)


def merged(base: Node | None, over: Node, kind: FieldType) -> Node:
    """Mappings merge key by key; lists, distributions and scalars replace."""
    if base is None or not isinstance(base.value, dict):
        return over
    if over.value is None and kind.is_mapping and not kind.allows(NoneType):
        return base  # A heading with nothing under it.
    if not isinstance(over.value, dict) or is_distribution(over, kind):
        return over
    entries = {} if _changes_member(base, over, kind) else dict(base.value)
    for key, item in over.value.items():
        if item.value is None and key in entries and not kind.models:
            del entries[key]
        else:
            entries[key] = merged(entries.get(key), item, kind.child(key))
    return Node(entries, over.place)


def _changes_member(base: Node, over: Node, kind: FieldType) -> bool:
    """Whether `over` picks another member of a tagged union, to which the old keys are foreign."""
    return len(kind.models) > 1 and any(
        item.value != base.value[key].value
        and all(FieldType.of(model).child(key).literals for model in kind.models)
        for key, item in over.value.items()
        if key in base.value
    )


def overridden(tree: Node, override: str, kind: FieldType) -> Node:
    """The tree after one `KEY=VALUE`. The key is dotted, and may index lists."""
    place = Place(f"--set {override}", Path.cwd())
    key, equals, text = override.partition("=")
    parts = re.sub(r"\[(\d+)\]", r".\1", key.strip()).split(".")
    if not (equals and text.strip() and all(parts) and len(parts) <= MAX_DEPTH):
        raise InputError(f"{place}: should be KEY=VALUE, such as world.light_level=0.5")
    if parts[0] in ("task", "extends", "version"):
        raise InputError(f"{place}: {parts[0]} can only be stated in a file")
    return _assigned(tree, parts, parse_yaml(os.fsencode(text), place), kind)


def _assigned(node: Node | None, parts: list[str], value: Node, kind: FieldType) -> Node:
    if not parts:
        return merged(node, value, kind)
    head, rest = parts[0], parts[1:]
    if node is not None and isinstance(node.value, list):
        items = list(node.value)
        if not re.fullmatch(r"[0-9]{1,9}", head) or (index := int(head)) > len(items):
            cause = f"{head} is no index of this list, which has {len(items)} items counted from 0"
            raise InputError(f"{value.place}: {cause}")
        old = items[index] if index < len(items) else None  # One past the end appends.
        items[index : index + 1] = [_assigned(old, rest, value, kind.child(index))]
        return Node(items, value.place)
    entries = node.value if node is not None and isinstance(node.value, dict) else {}
    if head in KINDS and head not in entries and head not in kind.keys:
        entries = {}  # Another distribution takes the place of this one.
    item = _assigned(entries.get(head), rest, value, kind.child(head))
    if not rest and value.value is None and head in entries and not kind.models:
        return Node({key: old for key, old in entries.items() if key != head}, value.place)
    return Node({**entries, head: Node(item.value, value.place)}, value.place)
