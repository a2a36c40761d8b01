"""Follows a key down a tree of pydantic models, to learn what may stand there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from .type_hints import alternatives


@dataclass(frozen=True)
class FieldType:
    """The alternatives of one annotation. There are none for an unknown key."""

    options: tuple[Any, ...]

    @classmethod
    def of(cls, *annotations: Any) -> FieldType:
        return cls(tuple(option for each in annotations for option in alternatives(each)))

    def allows(self, *kinds: Any) -> bool:
        return any((get_origin(option) or option) in kinds for option in self.options)

    @property
    def models(self) -> list[type[BaseModel]]:
        return [o for o in self.options if isinstance(o, type) and issubclass(o, BaseModel)]

    @property
    def literals(self) -> list[Any]:
        return [value for o in self.options if get_origin(o) is Literal for value in get_args(o)]

    @property
    def is_mapping(self) -> bool:
        return bool(self.models) or self.allows(dict, Mapping)

    @property
    def keys(self) -> list[str]:
        fields = (item for model in self.models for item in model.model_fields.items())
        return list(dict.fromkeys(field.alias or name for name, field in fields))

    def child(self, key: str | int) -> FieldType:
        found: list[Any] = [
            field.annotation
            for model in self.models
            for name, field in model.model_fields.items()
            if (field.alias or name) == key
        ]
        for option in self.options:
            origin, arguments = get_origin(option), get_args(option)
            if option is Any:
                found.append(Any)
            elif isinstance(key, str):
                found += arguments[1:] if origin in (dict, Mapping) else ()
            elif origin is tuple and Ellipsis not in arguments:
                found += arguments[key : key + 1]
            elif origin in (tuple, list, Sequence):
                found += arguments[:1]
        return FieldType.of(*found)
