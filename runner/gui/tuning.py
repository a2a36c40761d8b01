"""A control for each of the controller's parameters, made from its type and bounds."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import Any

import viser
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ...core.field_types import FieldType
from ...core.type_hints import alternatives
from ...scenarios.events import parameters
from .page import on_user


def methods_of(settings: BaseModel) -> list[str]:
    own = settings.model_dump()["method"]
    return list(dict.fromkeys([*FieldType.of(type(settings)).child("method").literals, own]))


class Tuning:
    def __init__(
        self, gui: viser.GuiApi, settings: BaseModel, change: Callable[[str, Any], None]
    ) -> None:
        self._controls: dict[str, Any] = {}
        self._known: dict[str, Any] = {}
        self._folders: dict[str, viser.GuiFolderHandle] = {}
        for group, members in groupby(parameters(settings), lambda each: each[0].split(".")[1:-1]):
            if name := ".".join(group):
                self._folders[name] = gui.add_folder(name)
            with self._folders.get(name) or nullcontext():
                for key, field, value in members:
                    control = _control(gui, key.rsplit(".", 1)[1], field, value)
                    self._controls[key], self._known[key] = control, value
                    on_user(control, partial(self._changed, change, key, type(value)))

    def _changed(
        self, change: Callable[[str, Any], None], key: str, kind: type, value: Any
    ) -> None:
        change(key, float(f"{value:.10g}") if kind is float else value)

    def show(self, settings: BaseModel) -> None:
        """Follow the changes that a scenario's own events make."""
        for key, _, value in parameters(settings):
            if self._known.get(key, value) != value:
                self._known[key] = self._controls[key].value = value
        unused = set(methods_of(settings)) - {settings.model_dump()["method"]}
        for name, folder in self._folders.items():
            folder.visible = name not in unused

    def accepted(self, key: str, value: Any) -> None:
        self._known[key] = value


def _control(gui: viser.GuiApi, label: str, field: FieldInfo, value: Any) -> Any:
    hint = field.description
    if isinstance(value, bool):
        return gui.add_checkbox(label, value, hint=hint)
    if isinstance(value, str):
        options = FieldType.of(field.annotation).literals
        if options:
            return gui.add_dropdown(label, options, initial_value=value, hint=hint)
        return gui.add_text(label, value, hint=hint)
    notes = [field]  # An alias keeps its constraints to itself.
    list(alternatives(field.annotation, notes))
    bounds = {
        name: getattr(rule, name)
        for note in reversed(notes)
        for rule in getattr(note, "metadata", [note])
        for name in ("ge", "gt", "le", "lt")
        if hasattr(rule, name)
    }
    # Where the type sets no bound, the slider reaches several times the present value.
    reach = 5 * abs(value) or 1
    low = bounds.get("ge", bounds.get("gt", -reach))
    high = bounds.get("le", bounds.get("lt", reach))
    step = 1 if isinstance(value, int) else 10.0 ** math.floor(math.log10((high - low or 1) / 200))
    low, high = low + step * ("gt" in bounds), high - step * ("lt" in bounds)
    low, high = map(type(value), (min(low, value), max(high, value)))
    return gui.add_slider(label, low, high, step, value, marks=(), hint=hint)
