"""Labelled frames on disk: a folder of images and one COCO file, of keypoints or boxes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from ..assets.skeleton import Skeleton
from ..core.arrays import Array, Image
from ..core.errors import InputError
from ..core.images import read_image, write_image
from ..core.labels import BoxedFrame, Figure, LabelledFrame, SkeletonFrame

ANNOTATIONS = "annotations.json"


class _Info(BaseModel):
    description: str = ""
    twinyard_format: Literal[1] = 1


class Picture(BaseModel):
    id: int
    file_name: str
    width: int
    height: int


class Annotation(BaseModel):
    id: int
    image_id: int
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # Left, top, width, height.
    area: FiniteFloat
    iscrowd: int = 0
    keypoints: list[FiniteFloat] = []  # x, y, and 2 where seen, 1 where hidden.
    num_keypoints: int = 0


class Category(BaseModel):
    id: int
    name: str
    keypoints: list[str] = []


class _Coco(BaseModel):
    info: _Info = _Info()
    images: list[Picture] = []
    annotations: list[Annotation] = []
    categories: list[Category]


@dataclass(frozen=True)
class Example:
    path: Path
    points_px: Array  # (n, 2); the centre of the top left pixel is (0, 0).
    seen: NDArray[np.bool_]  # All false where the part is absent.

    def read(self) -> Image:
        return read_image(self.path)


@dataclass(frozen=True)
class BoxedExample:
    path: Path
    boxes_px: Array  # (n, 4): left, top, right, bottom; the top left pixel's centre is (0, 0).
    seen: NDArray[np.bool_]  # False for boxes that COCO's `iscrowd` says to ignore.

    def read(self) -> Image:
        return read_image(self.path)


@dataclass(frozen=True)
class SkeletonExample:
    path: Path
    figures: Sequence[Figure]  # Kind by kind, each in the order of the file.

    def read(self) -> Image:
        return read_image(self.path)


def write_dataset(folder: Path, name: str, points: int, frames: Iterable[LabelledFrame]) -> None:
    category = Category(id=1, name=name, keypoints=[str(index) for index in range(points)])
    with writing(folder, category) as coco:
        for frame in frames:
            index = _add_picture(coco, folder, frame.rgb)
            if frame.seen.any():
                coco.annotations.append(_keypoints(index, index, 1, frame.points_px, frame.seen))


def write_skeleton_dataset(
    folder: Path, skeletons: Sequence[Skeleton], frames: Iterable[SkeletonFrame]
) -> None:
    categories = {
        kind.name: Category(id=number, name=kind.name, keypoints=list(kind.keypoints))
        for number, kind in enumerate(skeletons, 1)
    }
    with writing(folder, *categories.values()) as coco:
        for frame in frames:
            index = _add_picture(coco, folder, frame.rgb)
            for figure in frame.figures:
                ids = len(coco.annotations) + 1, index, categories[figure.kind].id
                coco.annotations.append(_keypoints(*ids, figure.points_px, figure.seen))


def _keypoints(
    number: int, image: int, category: int, points_px: Array, seen: NDArray[np.bool_]
) -> Annotation:
    corner_based = points_px + 0.5  # COCO counts from the image's corner.
    size = np.ptp(corner_based, axis=0)
    return Annotation(
        id=number,
        image_id=image,
        category_id=category,
        bbox=(*corner_based.min(axis=0), *size),
        area=size.prod(),
        keypoints=np.column_stack([corner_based, seen + 1]).round(4).ravel().tolist(),
        num_keypoints=len(points_px),
    )


def write_boxed_dataset(folder: Path, name: str, frames: Iterable[BoxedFrame]) -> None:
    with writing(folder, Category(id=1, name=name)) as coco:
        for frame in frames:
            index = _add_picture(coco, folder, frame.rgb)
            for bbox, seen in zip(to_coco(frame.boxes_px).round(4), frame.seen, strict=True):
                annotation = Annotation(
                    id=len(coco.annotations) + 1,
                    image_id=index,
                    category_id=1,
                    bbox=tuple(bbox),
                    area=bbox[2:].prod(),
                    iscrowd=int(not seen),
                )
                coco.annotations.append(annotation)


def to_coco(boxes_px: Array) -> Array:
    """As left, top, width and height, counted from the image's corner."""
    return np.hstack([boxes_px[:, :2] + 0.5, boxes_px[:, 2:] - boxes_px[:, :2]])


def read_dataset(folder: Path, name: str, points: int) -> list[Example]:
    pictures, annotations = _read(folder, name)
    labels = {}
    for annotation in annotations:
        where = f"{folder / ANNOTATIONS}: annotation {annotation.id}"
        if len(annotation.keypoints) != 3 * points:
            raise InputError(f"{where} needs {points} keypoints")
        if annotation.image_id in labels:
            raise InputError(f"{where} is a second {name} in its image, which may show only one")
        label = labels[annotation.image_id] = np.reshape(annotation.keypoints, (points, 3))
        # Crops are placed by all the points, so one left at COCO's (0, 0, 0) would misplace them.
        if (label[:, 2] == 2).any() and not (label[:, 2].all() and np.ptp(label[:, :2], 0).all()):
            raise InputError(f"{where} needs a place for every keypoint; flag hidden ones with 1")
    rows = ((picture, labels.get(picture.id, np.zeros((points, 3)))) for picture in pictures)
    return [Example(folder / p.file_name, row[:, :2] - 0.5, row[:, 2] == 2) for p, row in rows]


def read_skeleton_dataset(folder: Path, skeletons: Sequence[Skeleton]) -> list[SkeletonExample]:
    figures = defaultdict(list)
    for kind in skeletons:
        pictures, annotations = _read(folder, kind.name)
        for annotation in annotations:
            count, flags = len(kind.keypoints), annotation.keypoints[2::3]
            if len(annotation.keypoints) != 3 * count or not all(flags):
                raise InputError(
                    f"{folder / ANNOTATIONS}: annotation {annotation.id} needs a place for each "
                    f"of {count} keypoints; flag hidden ones with 1"
                )
            rows = np.reshape(annotation.keypoints, (count, 3))
            figure = Figure(kind.name, rows[:, :2] - 0.5, rows[:, 2] == 2)
            figures[annotation.image_id].append(figure)
    return [SkeletonExample(folder / p.file_name, figures[p.id]) for p in pictures]


def read_boxed_dataset(folder: Path, name: str) -> list[BoxedExample]:
    pictures, annotations = _read(folder, name)
    labels = defaultdict(list)
    for annotation in annotations:
        left, top, width, height = annotation.bbox
        if min(width, height) <= 0:
            raise InputError(f"{folder / ANNOTATIONS}: annotation {annotation.id} has an empty box")
        labels[annotation.image_id].append(
            (left, top, left + width, top + height, annotation.iscrowd)
        )
    rows = ((picture, np.reshape(labels[picture.id], (-1, 5))) for picture in pictures)
    return [BoxedExample(folder / p.file_name, row[:, :4] - 0.5, row[:, 4] == 0) for p, row in rows]


@contextmanager
def writing(
    folder: Path,
    *categories: Category,
    description: str = "Rendered, and labelled by the simulator.",
) -> Iterator[_Coco]:
    coco = _Coco(info=_Info(description=description), categories=list(categories))
    (folder / "images").mkdir()
    yield coco
    (folder / ANNOTATIONS).write_text(coco.model_dump_json(), encoding="utf-8")


def _add_picture(coco: _Coco, folder: Path, rgb: Image) -> int:
    index = len(coco.images) + 1
    height, width = rgb.shape[:2]
    file_name = f"images/{index:06}.jpg"
    write_image(folder / file_name, rgb)
    coco.images.append(Picture(id=index, file_name=file_name, width=width, height=height))
    return index


def read_index[Index: BaseModel](path: Path, form: type[Index]) -> Index:
    """The JSON file that lists a data set."""
    try:
        return form.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}; make one with `twinyard model dataset`"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = filter(None, (str(path), ".".join(map(str, first["loc"])), first["msg"]))
        raise InputError(": ".join(where)) from None


def _read(folder: Path, name: str) -> tuple[list[Picture], list[Annotation]]:
    """Every picture, and the annotations of the category `name`."""
    path = folder / ANNOTATIONS
    coco = read_index(path, _Coco)
    wanted = {each.id for each in coco.categories if each.name.casefold() == name.casefold()}
    if not wanted or not coco.images:
        raise InputError(
            f"{path}: it has no images of the category {name!r}; its categories are "
            f"{[each.name for each in coco.categories]}, which `model import --rename` can change"
        )
    return coco.images, [found for found in coco.annotations if found.category_id in wanted]
