"""Fills the manual's tables of keys from the types.

`python -m twinyard.scenarios.key_reference docs/*.md` rewrites what stands between
`<!-- keys: module:Class -->` and `<!-- end of keys -->`.
"""

import json
import pkgutil
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .layers import defaults

_TABLE = re.compile(r"(<!-- keys: (\S+) -->\n).*?(<!-- end of keys -->)", re.DOTALL)
_WORDS = {"number": "number", "integer": "whole number", "boolean": "true or false"}
_BOUNDS = {"exclusiveMinimum": ">", "minimum": "≥", "exclusiveMaximum": "<", "maximum": "≤"}


@dataclass(frozen=True)
class KeyInfo:
    key: str
    accepts: str
    default: str
    description: str


def key_reference(model: type[BaseModel]) -> list[KeyInfo]:
    """Every key that holds a value. A section that recurs is listed each time."""
    schema = model.model_json_schema()
    return list(_keys(schema, schema.get("$defs", {}), defaults(model), ""))


def _keys(section: Any, definitions: Any, values: Any, prefix: str) -> Iterator[KeyInfo]:
    for name, field in section.get("properties", {}).items():
        target = definitions.get(field.get("$ref", "").rpartition("/")[2], field)
        if "properties" in target:
            yield from _keys(target, definitions, values.get(name, {}), f"{prefix}{name}.")
        else:
            default = json.dumps(values[name]).replace('"', "") if name in values else ""
            description = " ".join(field.get("description", "").split())
            yield KeyInfo(prefix + name, _accepts(target), default, description)


def _accepts(schema: dict[str, Any]) -> str:
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(_accepts, members)))
    if "enum" in schema or "const" in schema:
        return " or ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    kind = schema.get("type", "object")
    if kind == "array":
        return f"list of {len(schema['prefixItems'])}" if "prefixItems" in schema else "list"
    if kind in _WORDS:
        bounds = [
            f"{sign} {str(schema[key]).removesuffix('.0')}"
            for key, sign in _BOUNDS.items()
            if key in schema
        ]
        return f"{_WORDS[kind]} {', '.join(bounds)}".strip()
    return str(schema.get("format") or {"string": "text", "object": "mapping"}.get(kind, kind))


def markdown_table(keys: list[KeyInfo]) -> str:
    rows = [
        f"| `{info.key}` | {info.accepts} | {info.default and f'`{info.default}`'} "
        f"| {info.description} |"
        for info in keys
    ]
    return "\n".join(["| Key | Accepts | Default | Meaning |", "|---|---|---|---|", *rows])


def refreshed(page: str) -> str:
    """A Markdown page with its tables of keys brought up to date."""

    def table(match: re.Match[str]) -> str:
        keys = key_reference(pkgutil.resolve_name(match[2]))
        return f"{match[1]}{markdown_table(keys)}\n{match[3]}"

    return _TABLE.sub(table, page)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        old = path.read_text(encoding="utf-8")
        if (new := refreshed(old)) != old:
            path.write_text(new, encoding="utf-8")
