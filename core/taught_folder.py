"""Taught data on disk: `taught.yaml`, with one PNG for each goal image, and any `map.yaml`."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from . import taught_map
from .errors import InputError
from .images import read_image, write_image
from .settings import Number, Section
from .taught import Taught
from .typed_file import read_typed, refusal
from .yaml_file import read_yaml, to_yaml

VERSION = 1
INDEX = "taught.yaml"
MAP = "map.yaml"


class _Index(Section):
    version: Literal[1]
    made_on: str
    joints_rad: dict[str, tuple[Number, ...]]
    images: dict[str, Path]
    map: Path | None = None


def save_taught(taught: Taught, folder: Path) -> None:
    """Write into a folder that is new or empty."""
    files = {
        name: f"{name}.png" if re.fullmatch(r"[a-z][a-z0-9_]*", name) else f"{number}.png"
        for number, name in enumerate(taught.images)
    }
    index = {
        "version": VERSION,
        "made_on": taught.made_on,
        "joints_rad": {name: np.asarray(q).tolist() for name, q in taught.joints_rad.items()},
        "images": files,
        **({"map": MAP} if taught.route_map else {}),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty, and taught data is never overwritten")
        for name, image in taught.images.items():
            write_image(folder / files[name], image)
        if taught.route_map:
            text = to_yaml(taught.route_map.model_dump(mode="json", by_alias=True))
            (folder / MAP).write_text(taught_map.HEADER + text, encoding="utf-8")
        (folder / INDEX).write_text(to_yaml(index), encoding="utf-8")  # Last: it marks a whole set.
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def load_taught(folder: Path) -> Taught:
    index = read_typed(folder / INDEX, _Index, version=VERSION)
    return Taught(
        made_on=index.made_on,
        joints_rad={name: np.array(q, dtype=float) for name, q in index.joints_rad.items()},
        images={name: read_image(path) for name, path in index.images.items()},
        route_map=_load_map(index.map, index.images) if index.map else None,
    )


def _load_map(path: Path, images: dict[str, Path]) -> taught_map.RouteMap:
    route_map = read_typed(path, taught_map.RouteMap, version=taught_map.VERSION)
    problems = route_map.loose_ends()
    for name in route_map.landmarks:
        if name not in images:
            problems["landmarks", name] = f"has no view under `images` in {INDEX}"
    if problems:
        raise refusal(read_yaml(path), problems)
    return route_map
