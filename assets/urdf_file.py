"""A URDF file's elements as numbers and meshes, with errors that name their lines."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, parse
from xml.parsers import expat

import numpy as np
import trimesh

from ..core.arrays import Array, Pose
from ..core.errors import InputError
from ..core.pose import from_rpy, pose
from . import meshes
from .mesh_file import Piece, read_mesh

MAX_BYTES, MAX_LINKS = 5_000_000, 500


class UrdfFile:
    def __init__(self, path: Path, packages: Sequence[Path]) -> None:
        self.path = path
        self._packages = packages
        self._lines: dict[Element, int] = {}
        self.root = self._parse()
        if self.root.tag != "robot":
            raise InputError(f"{path}: is not a URDF: its root is <{self.root.tag}>, not <robot>")
        for element in self.root.iter():
            if element.tag.startswith("xacro:"):
                raise self.error(element, "is xacro; expand it first with `xacro FILE > arm.urdf`")
        if len(self.root.findall("link")) > MAX_LINKS:
            raise InputError(f"{path}: has more than {MAX_LINKS} links")

    def _parse(self) -> Element:
        parser, builder = expat.ParserCreate(), TreeBuilder()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

        parser.StartElementHandler, parser.EndElementHandler = start, builder.end
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise InputError(f"{self.path}: larger than the limit of {MAX_BYTES:,} bytes")
            parser.Parse(self.path.read_bytes(), True)
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from None
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(f"{self.path}: not valid XML: {error}") from None
        return builder.close()

    def error(self, element: Element, cause: str) -> InputError:
        return InputError(f"{self.path}:{self._lines[element]}: <{element.tag}> {cause}")

    def numbers(self, parent: Element, tag: str, key: str, *default: float) -> Array:
        """An attribute of a child element, which has as many numbers as its default."""
        if (element := parent.find(tag)) is None or (text := element.get(key)) is None:
            return np.array(default, float)
        try:
            values = np.array(text.split(), float)
        except ValueError:
            values = np.array([])
        if len(values) != len(default) or not np.isfinite(values).all():
            raise self.error(element, f"{key} should be {len(default)} numbers, not {text[:60]!r}")
        return values

    def origin(self, element: Element) -> Pose:
        xyz, rpy = (self.numbers(element, "origin", key, 0, 0, 0) for key in ("xyz", "rpy"))
        return pose(xyz, from_rpy(*rpy))

    def shapes(self, link: Element, tag: str, X_AL: Pose) -> Iterator[Piece]:
        """The link's `visual` or `collision` elements, in a frame A."""
        for element in link.findall(tag):
            X, color = X_AL @ self.origin(element), self._color(element)
            for shape in element.findall("geometry/*"):
                for piece in self._pieces(element, shape, X):
                    yield Piece(piece.mesh, piece.color or color)

    def _pieces(self, element: Element, shape: Element, X: Pose) -> list[Piece]:
        def size(key: str, *default: float) -> Array:
            return self.numbers(element, f"geometry/{shape.tag}", key, *default)

        if shape.tag == "mesh":
            try:
                scaled = X @ np.diag([*size("scale", 1, 1, 1), 1])
                return read_mesh(self._located(shape), scaled, in_metres=True)
            except InputError as error:
                raise self.error(shape, str(error)) from None
        radius = size("radius", 0)[0]
        if shape.tag == "box":
            mesh = meshes.box(size("size", 0, 0, 0))
        elif shape.tag == "sphere":
            mesh = trimesh.creation.icosphere(2, radius)
        else:
            mesh = trimesh.creation.cylinder(radius, size("length", 0)[0], sections=20)
        return [Piece(meshes.moved(mesh, X), None)] if mesh.extents.min() > 0 else []

    def _color(self, visual: Element) -> tuple[float, float, float] | None:
        if (own := visual.find("material")) is None:
            return None
        named = (each for each in self.root.iter("material") if each.get("name") == own.get("name"))
        for material in (own, *named):
            if material.find("color") is not None:
                r, g, b, _ = (
                    self.numbers(material, "color", "rgba", 0.7, 0.7, 0.7, 1).clip(0, 1) ** 2.2
                )
                return r, g, b
        return None

    def _located(self, shape: Element) -> Path:
        name = shape.get("filename", "").replace("\\", "/").removeprefix("file://")
        if not name.startswith("package://"):
            return self.path.parent / name
        package, _, inside = name.removeprefix("package://").partition("/")
        listed = [
            Path(each) for each in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if each
        ]
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        listed += [Path(each, "share") for each in prefixes if each]
        for folder in (*self._packages, *self.path.absolute().parents, *listed):
            for root in (folder / package, *[folder] * _is_package(folder, package)):
                if (root / inside).is_file():
                    return root / inside
        raise InputError(f"{name} is not found; list the folder that holds {package} in `packages`")


def _is_package(folder: Path, name: str) -> bool:
    """A clone's folder often has another name than the package that it holds."""
    try:
        return folder.name == name or parse(folder / "package.xml").findtext("name") == name
    except OSError, ParseError:
        return False
