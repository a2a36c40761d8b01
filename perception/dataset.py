"""Labelled frames on disk: a folder of images and one COCO keypoints file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from ..core.arrays import Array, Image
from ..core.errors import InputError
from ..core.images import read_image, write_image
from ..core.labels import LabelledFrame

ANNOTATIONS = "annotations.json"


class _Info(BaseModel):
    description: str = ""
    twinyard_format: Literal[1] = 1


class _Picture(BaseModel):
    id: int
    file_name: str
    width: int
    height: int


class _Annotation(BaseModel):
    id: int
    image_id: int
    category_id: int
    bbox: list[FiniteFloat]
    area: FiniteFloat
    iscrowd: int = 0
    keypoints: list[FiniteFloat]  # x, y, and 2 where seen, 1 where hidden.
    num_keypoints: int


class _Category(BaseModel):
    id: int
    name: str
    keypoints: list[str]


class _Coco(BaseModel):
    info: _Info = _Info()
    images: list[_Picture] = []
    annotations: list[_Annotation] = []
    categories: list[_Category]


@dataclass(frozen=True)
class Example:
    path: Path
    points_px: Array  # (n, 2); the centre of the top left pixel is (0, 0).
    seen: NDArray[np.bool_]  # All false where the part is absent.

    def read(self) -> Image:
        return read_image(self.path)


def write_dataset(folder: Path, name: str, points: int, frames: Iterable[LabelledFrame]) -> None:
    category = _Category(id=1, name=name, keypoints=[str(index) for index in range(points)])
    info = _Info(description="Rendered frames, labelled by the simulator.")
    coco = _Coco(info=info, categories=[category])
    (folder / "images").mkdir()
    for index, frame in enumerate(frames, start=1):
        height, width = frame.rgb.shape[:2]
        file_name = f"images/{index:06}.jpg"
        write_image(folder / file_name, frame.rgb)
        coco.images.append(_Picture(id=index, file_name=file_name, width=width, height=height))
        if frame.seen.any():
            corner_based = frame.points_px + 0.5  # COCO counts from the image's corner.
            size = np.ptp(corner_based, axis=0)
            annotation = _Annotation(
                id=index,
                image_id=index,
                category_id=1,
                bbox=[*corner_based.min(axis=0), *size],
                area=size.prod(),
                keypoints=np.column_stack([corner_based, frame.seen + 1]).round(4).ravel().tolist(),
                num_keypoints=points,
            )
            coco.annotations.append(annotation)
    (folder / ANNOTATIONS).write_text(coco.model_dump_json(), encoding="utf-8")


def read_dataset(folder: Path, name: str, points: int) -> list[Example]:
    path = folder / ANNOTATIONS
    try:
        coco = _Coco.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}; make one with `twinyard model dataset`"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    wanted = {category.id for category in coco.categories if category.name == name}
    if not wanted or not coco.images:
        raise InputError(f"{path}: it has no images of the category {name!r}")
    labels = {}
    for annotation in coco.annotations:
        if annotation.category_id in wanted:
            if len(annotation.keypoints) != 3 * points:
                raise InputError(f"{path}: annotation {annotation.id} needs {points} keypoints")
            labels[annotation.image_id] = np.reshape(annotation.keypoints, (points, 3))
    rows = ((picture, labels.get(picture.id, np.zeros((points, 3)))) for picture in coco.images)
    return [Example(folder / p.file_name, row[:, :2] - 0.5, row[:, 2] == 2) for p, row in rows]
