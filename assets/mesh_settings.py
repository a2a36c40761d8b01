"""How a file describes a mesh, and the part file. Light to import."""

from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, model_validator

from ..core.settings import Fraction, Integer, Number, Section, Triple

VERSION = 1
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
Unit = Literal["m", "cm", "mm", "in"]
Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z"]


class FacedMesh(Section):
    mesh: FilePath
    """An STL, OBJ, GLB, PLY or DAE file."""
    unit: Unit
    """Of the mesh's numbers."""
    facing: Axis = "+z"
    """The mesh's axis that points out of the mating face. Up is +y, or +z if it faces sideways."""
    origin: Triple | None = None
    """A point on the mating axis, in the mesh's numbers. Default: the middle of the face."""
    color: tuple[Fraction, Fraction, Fraction] | None = None
    """Linear RGB. Default: the mesh's own colours, or grey."""


class PartFile(FacedMesh):
    version: Literal[1] = 1
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,60}$")]
    """A model trained for it carries this name."""
    symmetry: Annotated[Integer, Field(ge=1, le=12)] | None = None
    """How many turns about the mating axis leave it looking the same. Default: as measured."""
    keypoints: Annotated[tuple[Triple, ...], Field(min_length=5, max_length=24)] | None = None
    """Corners or small holes in one plane of the face, in the mesh's numbers. Default: chosen."""
    roll_deg: Annotated[Number, Field(ge=5, le=180)] = 50.0
    """The most that the camera is rolled about it in training."""

    @model_validator(mode="after")
    def _whole_orbits(self) -> Self:
        if self.keypoints and len(self.keypoints) % (self.symmetry or 1):
            raise ValueError("the number of keypoints should be a multiple of symmetry")
        return self
