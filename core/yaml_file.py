"""Reads YAML 1.2 into a tree that remembers where each value was written, and writes it."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from .errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000  # With every alias expanded.

type Key = tuple[str | int, ...]

# The core schema of YAML 1.2, section 10.3.2. Any other plain scalar is text.
_SCALARS: tuple[tuple[re.Pattern[str], Callable[[str], Any]], ...] = (
    (re.compile(r"null|Null|NULL|~|"), lambda text: None),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text[0] in "tT"),
    (re.compile(r"[-+]?[0-9]{1,100}"), int),
    (re.compile(r"0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100}"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"), lambda t: float(t.replace(".", ""))),
)


@dataclass(frozen=True)
class Place:
    source: str  # A file, or the option that gave the value.
    folder: Path  # Relative paths start here.
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


@dataclass(frozen=True)
class Node:
    value: Any  # A scalar, a list of nodes, or a dict of nodes by key.
    place: Place

    @classmethod
    def of(cls, data: Any, place: Place) -> Node:
        if isinstance(data, dict):
            return cls({key: cls.of(item, place) for key, item in data.items()}, place)
        if isinstance(data, list):
            return cls([cls.of(item, place) for item in data], place)
        return cls(data, place)

    def children(self) -> dict[Any, Node]:
        """By key or by index; empty for a scalar."""
        if isinstance(self.value, list):
            return dict(enumerate(self.value))
        return self.value if isinstance(self.value, dict) else {}

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        return self.value

    def describe(self, key: Key, cause: str) -> str:
        """`file:line: key: cause`, at the deepest part of `key` that this tree holds."""
        node = self
        for part in key:
            if (child := node.children().get(part)) is None:
                break
            node = child
        return f"{node.place}: {dotted(key)}: {cause}" if key else f"{node.place}: {cause}"


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def read_yaml(path: Path) -> Node:
    """The mapping that a file holds."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    root = parse_yaml(text, Place(str(path), path.resolve().parent, 1))
    if root.value is None:
        raise InputError(f"{root.place}: the file is empty")
    if not isinstance(root.value, dict):
        raise InputError(f"{root.place}: the file should hold `key: value` lines")
    return root


def parse_yaml(text: bytes, place: Place) -> Node:
    """One document. Lines are counted if `place` has one."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{place.source}: larger than the limit of {MAX_BYTES:,} bytes")
    composer = _Composer(YAML(typ="safe", pure=True).parse(text), place)
    try:
        return composer.document()
    except MarkedYAMLError as error:
        cause = f"not valid YAML: {error.problem}"
        if "'\\t'" in cause:
            cause = "not valid YAML: a tab; use spaces"
        elif "\N{NO-BREAK SPACE}".encode() in text:
            line = text.partition("\N{NO-BREAK SPACE}".encode())[0].count(b"\n") + 1
            cause += f" (line {line} has a no-break space, which YAML does not take for a space)"
        elif error.context_mark and place.line and error.context:
            cause += f" ({error.context} from line {error.context_mark.line + 1})"
        raise InputError(f"{composer.at(error.problem_mark.line)}: {cause}") from None
    except ReaderError as error:
        where = composer.at(text.count(b"\n", 0, error.position))
        raise InputError(f"{where}: not plain UTF-8 text: {error.reason}") from None
    except (AssertionError, ValueError) as error:  # A bad %YAML directive or escape.
        raise InputError(f"{place}: not valid YAML: {error}") from None


class _Composer:
    """Works from the parser's events, so that limits apply before anything is expanded."""

    def __init__(self, stream: Iterator[Any], place: Place) -> None:
        self._stream = stream
        self._place = place
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # With its size and its height.
        self._values = 0
        self._deepest = 0

    def at(self, line_index: int) -> Place:
        return replace(self._place, line=line_index + 1) if self._place.line else self._place

    def document(self) -> Node:
        root = Node(None, self._place)
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                node = self._node(next(self._stream), 0)
                if node.value is not None and root.value is not None:
                    raise InputError(f"{node.place}: a second document; a file holds one")
                root = root if node.value is None else node
        return root

    def _node(self, event: Any, depth: int) -> Node:
        place = self.at(event.start_mark.line)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(f"{place}: *{event.anchor} names no complete anchor above it")
            node, size, height = self._anchors[event.anchor]
            self._count(size, depth + height, place)
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise InputError(f"{place}: the tag {event.tag} is not supported")
        values_before, deepest_before, self._deepest = self._values, self._deepest, 0
        self._count(1, depth, place)
        if isinstance(event, events.MappingStartEvent):
            node = Node(self._mapping(depth + 1), place)
        elif isinstance(event, events.SequenceStartEvent):
            node = Node([self._node(item, depth + 1) for item in self._items()], place)
        else:
            node = Node(event.value if event.style or event.tag else _scalar(event.value), place)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _items(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        for event in self._items():
            place = self.at(event.start_mark.line)
            if not isinstance(event, events.ScalarEvent):
                raise InputError(f"{place}: a key should be plain text")
            if (first := entries.get(event.value)) is not None:
                also = f", first on line {first.place.line}" if first.place.line else ""
                raise InputError(f"{place}: {event.value}: duplicate key{also}")
            entries[event.value] = Node(self._node(next(self._stream), depth).value, place)
        if (merge := entries.pop("<<", None)) is not None:
            for source in merge.value if isinstance(merge.value, list) else [merge]:
                if not isinstance(source.value, dict):
                    raise InputError(f"{merge.place}: `<<` takes a mapping or a list of them")
                entries = source.value | entries
        return entries

    def _count(self, values: int, depth: int, place: Place) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if self._values > MAX_VALUES:
            raise InputError(f"{place}: more than {MAX_VALUES:,} values, with aliases expanded")
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: nested more than {MAX_DEPTH} levels deep")


def _scalar(text: str) -> Any:
    return next((read(text) for pattern, read in _SCALARS if pattern.fullmatch(text)), text)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def number(self, value: float) -> Any:
        node = self.represent_float(value)
        if "." not in node.value:  # YAML 1.1 readers would take 1e-05 for text.
            node.value = node.value.replace("e", ".0e")
        return node

    def sequence(self, items: list[Any]) -> Any:
        flat = self.default_flow_style or not any(isinstance(item, dict) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=flat)


_Representer.add_representer(float, _Representer.number)
_Representer.add_representer(list, _Representer.sequence)


def to_yaml(data: Any, *, one_line: bool = False) -> str:
    """Plain data as text that reads back exactly, with keys in their order."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = one_line
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = MAX_BYTES
    if not one_line:
        yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()
