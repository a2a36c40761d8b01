"""Taught data on disk: `taught.yaml`, with one PNG for each goal image."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from .errors import InputError
from .images import read_image, write_image
from .settings import Number, Section
from .taught import Taught
from .typed_file import read_typed
from .yaml_file import to_yaml

VERSION = 1
INDEX = "taught.yaml"


class _Index(Section):
    version: Literal[1]
    made_on: str
    joints_rad: dict[str, tuple[Number, ...]]
    images: dict[str, Path]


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
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty, and taught data is never overwritten")
        for name, image in taught.images.items():
            write_image(folder / files[name], image)
        (folder / INDEX).write_text(to_yaml(index), encoding="utf-8")  # Last: it marks a whole set.
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def load_taught(folder: Path) -> Taught:
    index = read_typed(folder / INDEX, _Index, version=VERSION)
    return Taught(
        made_on=index.made_on,
        joints_rad={name: np.array(q, dtype=float) for name, q in index.joints_rad.items()},
        images={name: read_image(path) for name, path in index.images.items()},
    )
