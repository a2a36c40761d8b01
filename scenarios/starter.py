"""Writes a new scenario file that shows, commented out, every key that it inherits."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from ..core.field_types import FieldType
from ..core.whole_file import refuse_existing, write_new, write_whole
from ..core.yaml_file import Node, to_yaml
from .json_schema import scenario_schema
from .layers import VERSION, is_distribution
from .loader import Template, load
from .registry import shipped_scenarios

_HEADER = """\
# yaml-language-server: $schema=./{schema}
# My variation of {name}.
#
# The inherited values stand below as comments: uncomment one to change it. Any number but the
# seed and those under `require` may be a distribution: {{uniform: [low, high]}},
# {{loguniform: [low, high]}}, {{normal: [mean, sd]}}, {{choice: [a, b]}} or {{integer: [1, 6]}}.
"""


def write_starter(scenario: str, file: Path) -> Path:
    """Create `file`, and beside it a JSON Schema for editors unless it is there. Returns that."""
    template = load(scenario)
    schema_file = file.parent / f"{template.task.name}.schema.json"
    refuse_existing(file)
    if not os.path.lexists(schema_file):
        write_whole(schema_file, json.dumps(scenario_schema(template.task), indent=1) + "\n")
    write_new(file, _starter(template, file, schema_file))
    return schema_file


def _starter(template: Template, file: Path, schema_file: Path) -> str:
    task, parent = template.task, template.name
    if parent not in shipped_scenarios(task):
        parent = Path(os.path.relpath(template.path.resolve(), file.resolve().parent)).as_posix()
    entries = dict(template.tree.value)
    del entries["version"], entries["task"]
    require = entries.pop("require").value
    lines = [
        _HEADER.format(schema=quote(schema_file.name), name=" ".join(parent.split())),
        to_yaml({"version": VERSION, "extends": parent}),
        *_commented(entries, FieldType.of(task.scenario_type), ""),
        "",
        "require:  # Each takes min, max or equals. null drops one that is inherited.",
    ]
    for name, metric in task.metrics.items():
        bound = _flow(require[name]) if name in require else "null"
        lines.append(f"  # {name}: {bound}  # {' '.join(metric.description.split())}")
    return "\n".join(lines) + "\n"


def _commented(entries: dict[str, Node], kind: FieldType, indent: str) -> Iterator[str]:
    """Headings stay live, since an empty one changes nothing: one edit then changes one value."""
    fields = {f.alias or name: f for m in kind.models for name, f in m.model_fields.items()}
    for key, node in entries.items():
        child = kind.child(key)
        description = fields[key].description if key in fields else None
        note = f"  # {' '.join(description.split())}" if description else ""
        if len(child.options) > 1 or not child.models or is_distribution(node, child):
            yield f"{indent}# {key}: {_flow(node)}{note}"
        elif node.value:
            yield from [] if indent else [""]
            yield f"{indent}{key}:{note}"
            yield from _commented(node.value, child, indent + "  ")


def _flow(node: Node) -> str:
    return to_yaml({"_": node.plain()}, one_line=True).removeprefix("{_: ").removesuffix("}\n")
