"""Turns a YAML tree into typed sections, with errors as `file:line: key: cause`."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from .errors import InputError
from .field_types import FieldType
from .yaml_file import Key, Node, read_yaml

MAX_REPORTED = 10

_EXPECTED = {
    "float_type": "a number",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "string_type": "text",
    "path_type": "a path",
    "tuple_type": "a list",
    "list_type": "a list",
    "dict_type": "`key: value` pairs",
    "model_type": "`key: value` pairs",
    "model_attributes_type": "`key: value` pairs",
}


def read_typed[Model: BaseModel](path: Path, model: type[Model], *, version: int) -> Model:
    """A file as a `model`, whose `version` key is at most the one given."""
    tree = read_yaml(path)
    check_version(tree, version)
    return validate(model, anchor_paths(tree, FieldType.of(model)))


def check_version(tree: Node, newest: int) -> None:
    """Comes before all else, since a newer file's keys would only look like typos."""
    stated = tree.children().get("version")
    if stated is None or (type(stated.value) is int and 1 <= stated.value <= newest):
        return
    cause = f"should be {newest}, got {_shown(stated.plain())}"
    if type(stated.value) is int and stated.value > newest:
        cause = f"{stated.value} is newer than this Twinyard reads ({newest}); upgrade Twinyard"
    raise InputError(tree.describe(("version",), cause))


def anchor_paths(node: Node, kind: FieldType) -> Node:
    """The tree with each `Path` field made absolute, from the file that states it."""
    value = node.value
    if isinstance(value, dict):
        value = {key: anchor_paths(item, kind.child(key)) for key, item in value.items()}
    elif isinstance(value, list):
        value = [anchor_paths(item, kind.child(index)) for index, item in enumerate(value)]
    elif isinstance(value, str) and kind.allows(Path) and not kind.allows(str):
        value = value if value in kind.literals else str(path_of(node))
    return Node(value, node.place)


def path_of(node: Node) -> Path:
    if not node.value.strip() or "\0" in node.value:
        raise InputError(f"{node.place}: {node.value!r} is not a path")
    # Unlike Path's methods, these leave an unknown ~user or a loop of links to the reader's error.
    return Path(os.path.realpath(node.place.folder / os.path.expanduser(node.value)))  # noqa: PTH111


def validate[Model: BaseModel](model: type[Model], tree: Node) -> Model:
    try:
        return model.model_validate(tree.plain())
    except ValidationError as error:
        raise refusal(tree, causes(error, model, tree)) from None


def refusal(tree: Node, problems: dict[Key, str]) -> InputError:
    lines = [tree.describe(key, cause) for key, cause in list(problems.items())[:MAX_REPORTED]]
    if len(problems) > MAX_REPORTED:
        lines.append("and more")
    return InputError("\n".join(lines))


def suggestion(word: str, valid: Iterable[str]) -> str:
    """The nearest valid name in brackets, or all of them if none is near."""
    names = {name.lower(): name for name in valid}
    word = word[:100].lower()
    # A key without its unit is the commonest slip, and may be far off by any edit distance.
    near = [name for name in names if name == word or name.rpartition("_")[0] == word]
    near = near or difflib.get_close_matches(word, names, n=1)
    if near:
        return f"(did you mean {' or '.join(names[name] for name in near)}?)"
    return f"(choose from {', '.join(names.values())})" if names else "(none is accepted here)"


def causes(error: ValidationError, model: type[BaseModel], tree: Node) -> dict[Key, str]:
    """One cause for each key at fault."""
    by_key: dict[Key, list[tuple[ErrorDetails, FieldType]]] = {}
    for detail in error.errors(include_url=False)[: 20 * MAX_REPORTED]:
        key, parent = _locate(detail, FieldType.of(model), tree)
        by_key.setdefault(key, []).append((detail, parent))
    # Where one member of a union got further than the others, it is the one that was meant.
    parents = {key[:length] for key in by_key for length in range(len(key))}
    return {key: _cause(key, found) for key, found in by_key.items() if key not in parents}


def _locate(detail: ErrorDetails, kind: FieldType, node: Node) -> tuple[Key, FieldType]:
    """The key at fault and its parent's type. Pydantic's `loc` also names members of unions."""
    key: Key = ()
    parent = kind
    for part in detail["loc"]:
        tagged = [m for m in kind.models if _has_tag(m, part)] if len(kind.models) > 1 else []
        if tagged:
            kind = FieldType.of(*tagged)
        elif (child := node.children().get(part)) is not None:
            key, parent, kind, node = (*key, part), kind, kind.child(part), child
    if detail["type"] == "missing" and isinstance(detail["loc"][-1], str):
        key = (*key, detail["loc"][-1])
    elif detail["type"].startswith("union_tag"):
        key, parent = (*key, detail["ctx"]["discriminator"].strip("'")), kind
    return key, parent


def _has_tag(model: type[BaseModel], tag: str | int) -> bool:
    fields = model.model_fields.values()
    return tag == model.__name__ or any(tag in FieldType.of(f.annotation).literals for f in fields)


def _cause(key: Key, found: list[tuple[ErrorDetails, FieldType]]) -> str:
    # A complaint about the value says more than those of union members about its type.
    detail, parent = min(found, key=lambda each: _expectation(each[0]) is not None)
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "extra_forbidden":
        return f"unknown key {suggestion(str(key[-1]), parent.keys)}"
    if kind == "missing" and isinstance(detail["loc"][-1], int):
        return f"should have {len(value) + len(found)} items, got {len(value)}"
    if kind in ("missing", "union_tag_not_found"):
        return "is required"
    if kind == "too_long":
        return f"should have at most {context['max_length']} items, got {len(value)}"
    if kind in ("value_error", "assertion_error"):
        return str(context["error"])
    words = [word for word in parent.child(key[-1]).literals if type(word) is str] if key else []
    if kind == "union_tag_invalid":
        return f"unknown value {_shown(context['tag'])} {suggestion(context['tag'], words)}"
    if _expectation(detail) is None:
        return f"{detail['msg'].split(' ', 1)[1]}, got {_shown(value)}"
    expected = " or ".join(dict.fromkeys(filter(None, (_expectation(each) for each, _ in found))))
    hint = suggestion(value, words) if isinstance(value, str) else ""
    return f"should be {expected}, got {_shown(value)}" + (f" {hint}" if "?" in hint else "")


def _expectation(detail: ErrorDetails) -> str | None:
    if detail["type"] == "literal_error":
        return str(detail["ctx"]["expected"])
    return _EXPECTED.get(detail["type"])


def _shown(value: Any) -> str:
    text = (
        "nothing" if value is None else str(value).lower() if type(value) is bool else repr(value)
    )
    return text if len(text) <= 60 else f"{text[:57]}..."
