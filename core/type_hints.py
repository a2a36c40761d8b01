"""Sees through the ways of writing one type: aliases, unions and `Annotated`."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, TypeAliasType, get_args, get_origin


def alternatives(annotation: Any, notes: list[Any] | None = None) -> Iterator[Any]:
    """The plain types that it allows. What `Annotated` says of them is added to `notes`."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if isinstance(origin, TypeAliasType):
        value = origin.__value__
        if arguments:
            given = dict(zip(origin.__type_params__, arguments, strict=False))
            used = tuple(given[each] for each in getattr(value, "__parameters__", ()))
            value = value[used] if used else given.get(value, value)
        yield from alternatives(value, notes)
    elif origin is Annotated:
        if notes is not None:
            notes += arguments[1:]
        yield from alternatives(arguments[0], notes)
    elif origin is UnionType:
        for member in arguments:
            yield from alternatives(member, notes)
    else:
        yield annotation
