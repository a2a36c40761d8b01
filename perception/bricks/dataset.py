"""Masked frames on disk: `images/NAME.png`, `labels/NAME.png`, and `frames.json` that lists them.

The three channels of a label file are those of `Labels`. PNG, since JPEG would smear the colour
edges that the masks follow.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ...assets.bricks.brick import COLORS
from ...assets.bricks.labels import COLOR, NUMBER, PLATE, MaskedFrame
from ...core.errors import InputError
from ...core.images import read_image, write_image
from ..dataset import read_index

INDEX = "frames.json"


class _Entry(BaseModel):
    file_name: str
    follows: bool = False


class _Index(BaseModel):
    twinyard_format: Literal[1] = 1
    frames: list[_Entry] = Field(min_length=1)


@dataclass(frozen=True)
class MaskedExample:
    folder: Path
    file_name: str
    follows: bool

    def read(self) -> MaskedFrame:
        path = self.folder / "labels" / self.file_name
        rgb, labels = read_image(self.folder / "images" / self.file_name), read_image(path)
        if labels.shape != rgb.shape:
            raise InputError(f"{path}: not the same size as its image")
        number, color, plate = (labels[..., channel] for channel in (NUMBER, COLOR, PLATE))
        if (color > len(COLORS)).any() or ((number > 0) != (color > 0)).any():
            raise InputError(
                f"{path}: green must be 1, 2 or 3 wherever red numbers a brick, else 0"
            )
        if (plate > (number > 0)).any():
            raise InputError(f"{path}: blue must be 1 on a brick's plate, and 0 elsewhere")
        return MaskedFrame(rgb, labels, self.follows)


def write_masked_dataset(folder: Path, frames: Iterable[MaskedFrame]) -> None:
    entries = []
    for part in ("images", "labels"):
        (folder / part).mkdir()
    for number, frame in enumerate(frames, start=1):
        name = f"{number:06}.png"
        write_image(folder / "images" / name, frame.rgb)
        write_image(folder / "labels" / name, frame.labels)
        entries.append(_Entry(file_name=name, follows=frame.follows))
    (folder / INDEX).write_text(_Index(frames=entries).model_dump_json(), encoding="utf-8")


def read_masked_dataset(folder: Path) -> list[MaskedExample]:
    index = read_index(folder / INDEX, _Index)
    return [MaskedExample(folder, entry.file_name, entry.follows) for entry in index.frames]
