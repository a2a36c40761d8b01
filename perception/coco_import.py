"""Makes a data set from the COCO file of a labelling tool, and the photographs that it names."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, FiniteFloat

from ..core.errors import InputError
from ..core.images import read_image
from .dataset import Annotation, Category, Picture, read_index, writing

MOST_FILES = 1_000_000  # In the folder of the photographs.
MOST_BYTES = 2**30  # Of the COCO file.

Id = Annotated[str, BeforeValidator(str)]  # Tools write numbers or text, and not always the same.


class _Picture(BaseModel):
    id: Id
    file_name: str
    width: int
    height: int


class _Label(BaseModel):
    image_id: Id
    category_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool | None = None
    keypoints: list[FiniteFloat] | None = None


class _Category(BaseModel):
    id: Id
    name: str
    keypoints: list[str] | None = None


class _File(BaseModel):
    images: list[_Picture]
    annotations: list[_Label]
    categories: list[_Category]


def import_coco(
    source: Path, folder: Path, photographs: Path | None, renamed: Mapping[str, str]
) -> dict[str, object]:
    """Fills `folder`, and counts what went in. `renamed` maps the file's categories to ours."""
    if not source.is_file() or source.stat().st_size > MOST_BYTES:
        raise InputError(f"{source}: is not a COCO file of at most {MOST_BYTES >> 30} GB")
    given = read_index(source, _File)
    categories = _categories(source, given, renamed)
    beside = source.absolute().parent
    root = photographs or (beside.parent if beside.name.lower() == "annotations" else beside)
    files, numbers = _files_by_name(root), dict[str, int]()
    with writing(folder, *categories.values(), description="Imported photographs.") as coco:
        for number, picture in enumerate(given.images, 1):
            if numbers.setdefault(picture.id, number) != number:
                raise InputError(f"{source}: images.{number - 1}: the id {picture.id} is repeated")
            path = _find(picture.file_name, files, f"{source}: images.{number - 1}", root)
            coco.images.append(_copied(path, picture, folder, number))
        for index, label in enumerate(given.annotations):
            where = f"{source}: annotations.{index}"
            if label.image_id not in numbers or label.category_id not in categories:
                raise InputError(f"{where}: its image_id or its category_id is not in the file")
            picture = given.images[numbers[label.image_id] - 1]
            _check_box(label, picture, where)
            annotation = Annotation(
                id=index + 1,
                image_id=numbers[label.image_id],
                category_id=categories[label.category_id].id,
                bbox=label.bbox,
                area=label.bbox[2] * label.bbox[3],
                iscrowd=int(bool(label.iscrowd)),
                keypoints=label.keypoints or [],
                num_keypoints=sum(flag > 0 for flag in (label.keypoints or [])[2::3]),
            )
            coco.annotations.append(annotation)
    labelled = {label.image_id for label in given.annotations}
    return {
        "images": len(numbers),
        "images_without_labels": len(numbers) - len(labelled),
        "labels": dict(Counter(categories[each.category_id].name for each in given.annotations)),
    }


def _categories(source: Path, given: _File, renamed: Mapping[str, str]) -> dict[str, Category]:
    names = [category.name for category in given.categories]
    for name in renamed.keys() - set(names):
        raise InputError(f"{source}: has no category {name!r}; there are: {', '.join(names)}")
    if not given.images:
        raise InputError(f"{source}: lists no images")
    return {
        old.id: Category(
            id=number, name=renamed.get(old.name, old.name), keypoints=old.keypoints or []
        )
        for number, old in enumerate(given.categories, 1)
    }


def _parts(name: str) -> list[str]:
    """From the file's own name outwards, as any system would spell it."""
    return name.casefold().replace("\\", "/").split("/")[::-1]


def _files_by_name(root: Path) -> dict[str, list[Path]]:
    files, count = defaultdict(list), 0
    for folder, _, names in os.walk(root):
        if (count := count + len(names) + 1) > MOST_FILES:
            raise InputError(
                f"{root}: holds over {MOST_FILES:,} files; give --images a smaller one"
            )
        for name in names:
            files[name.casefold()].append(Path(folder, name))
    return files


def _find(name: str, files: Mapping[str, list[Path]], where: str, root: Path) -> Path:
    """The file whose path ends most like `name`. No name leads outside the photographs' folder."""
    wanted = _parts(name)
    by_match = defaultdict(list)
    for path in files.get(wanted[0], ()):
        have = _parts(str(path.relative_to(root)))
        shared = sum(takewhile(bool, map(eq, have, wanted, strict=False)))
        by_match[shared, shared == len(have)].append(path)
    if not by_match:
        raise InputError(f"{where}: {name} is not under {root}; name its folder with --images")
    best, *others = sorted(by_match[max(by_match)])
    if others:
        raise InputError(f"{where}: {name} could be {best} or {others[0]}; choose with --images")
    return best


def _copied(path: Path, picture: _Picture, folder: Path, number: int) -> Picture:
    height, width = read_image(path).shape[:2]
    if (width, height) != (picture.width, picture.height):
        raise InputError(
            f"{path}: is {width} x {height}, but was labelled as {picture.width} x "
            f"{picture.height}; it was resized, or the tool ignored its EXIF orientation"
        )
    file_name = f"images/{number:06}{path.suffix.lower()}"
    shutil.copyfile(path, folder / file_name)
    return Picture(id=number, file_name=file_name, width=width, height=height)


def _check_box(label: _Label, picture: _Picture, where: str) -> None:
    left, top, width, height = label.bbox
    if min(width, height) <= 0:
        raise InputError(f"{where}: its box is empty")
    if max(left + width, top + height) <= 1.01:
        raise InputError(f"{where}: its box is in shares of the image, but COCO's are in pixels")
    if left >= picture.width or top >= picture.height or min(left + width, top + height) <= 0:
        raise InputError(f"{where}: its box lies outside {picture.file_name}")
    if max(width, height) > 100 * max(picture.width, picture.height):
        raise InputError(f"{where}: its box is far larger than {picture.file_name}")
