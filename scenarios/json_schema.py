"""A JSON Schema of scenario files as people write them: partial, and with distributions."""

from typing import Any

from .distributions import KINDS
from .schema import Requirement
from .task import Task

_DRAWN = {"$ref": "#/$defs/Distribution"}
_NULL = {"type": "null"}


def scenario_schema(task: Task) -> dict[str, Any]:
    full = task.scenario_type.model_json_schema()
    schema: dict[str, Any] = _loosened(full)
    requirement = _bare(Requirement.model_json_schema())
    # Draft 7 is what editors implement in full.
    schema |= {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
    schema["title"] = f"A Twinyard scenario of the task {task.name}"
    schema["anyOf"] = [{"required": ["extends"]}, {"required": ["task"]}]
    properties = schema["properties"]
    properties |= {key: full["properties"][key] for key in ("version", "seed")}
    properties["task"] = {**full["properties"]["task"], "const": task.name}
    properties["extends"] = {
        "type": "string",
        "description": "A shipped scenario, or a path from this file, whose keys this one changes.",
    }
    properties["require"]["additionalProperties"] = False
    properties["require"]["properties"] = {
        name: {"description": metric.description, "anyOf": [requirement, _NULL]}
        for name, metric in task.metrics.items()
    }
    section = type(task.scenario_type.model_fields["controller"].default)
    keys = schema["$defs"][section.__name__]["properties"]
    keys["method"] = {"anyOf": [keys["method"], {"type": "string", "pattern": ":"}]}
    keys["parameters"] = {"type": ["object", "null"], "description": "Of your own controller."}
    keys["file"] = {"type": ["string", "null"], "description": "Where its module is."}
    kinds = [_draft_7(_bare(model.model_json_schema())) for model in KINDS.values()]
    schema["$defs"]["Distribution"] = {"anyOf": kinds}
    return schema


def _bare(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != "title"}


def _loosened(schema: Any) -> Any:
    """No key is required, a heading may be empty, and any number may be a distribution."""
    if isinstance(schema, list):
        return [_loosened(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    loose = {k: v for k, v in schema.items() if k not in ("required", "discriminator", "title")}
    for key in loose.keys() & {"properties", "$defs"}:
        loose[key] = {name: _loosened(each) for name, each in loose[key].items()}
    for key in loose.keys() & {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf"}:
        loose[key] = _loosened(loose[key])
    if "oneOf" in loose:  # Without its tag, a partial section fits several members.
        loose["anyOf"] = loose.pop("oneOf")
    if loose.get("type") == "object":
        loose["type"] = ["object", "null"]
        loose.pop("default", None)
    elif loose.get("type") in ("number", "integer"):
        notes = {key: loose.pop(key) for key in ("description", "default") if key in loose}
        return {**notes, "anyOf": [loose, _DRAWN]}
    return _draft_7(loose)


def _draft_7(schema: dict[str, Any]) -> dict[str, Any]:
    """Pydantic writes a later draft, which has another word for the items of a tuple."""
    for each in (schema, *schema.get("properties", {}).values()):
        if "prefixItems" in each:
            each["items"] = each.pop("prefixItems")
    return schema
