"""The `cell` section: the data sheets of the arm, its tool and the part. Light to import."""

from pathlib import Path
from typing import Annotated

from pydantic import DirectoryPath, Field, FilePath

from ...core.settings import Number, Positive, Section, Triple
from ..mesh_settings import FacedMesh

SOCKET_FILE = Path(__file__).parent / "socket.yaml"


class ArmChoice(Section):
    urdf: FilePath | None = None
    """Your own arm, of six to nine turning joints. Left out, it is the GP25."""
    flange: str | None = None
    """The link that bears the tool. Default: `tool0`, `flange` or `ee_link`, else the last."""
    packages: Annotated[tuple[DirectoryPath, ...], Field(max_length=100)] = ()
    """Where to look for `package://` meshes, before the URDF's parents and ROS's own paths."""
    payload_kg: Positive | None = None
    """Its rated load, which a URDF does not state. Joint torques are checked in any case."""


class Tool(Section):
    shape: FacedMesh | None = None
    """The plug, facing the way that it points. Left out, it is a plain rod."""
    mass_kg: Annotated[Number, Field(ge=0.01, le=1000)] = 0.6
    """With its camera and bracket."""


class Cell(Section):
    part: FilePath | None = None
    """A part file, made by `twinyard model part`. Left out, it is the example's socket."""
    arm: ArmChoice = ArmChoice()
    tool: Tool = Tool()
    part_at_m: Triple | None = None
    """Where the part is at teaching, from the arm's foot. Default: a place that suits the arm."""
    approach_deg: Annotated[Number, Field(ge=-90, le=90)] = 0.0
    """How far the line of approach dips. At 0 it is level, and leads away from the arm."""
    gap_mm: Annotated[Number, Field(ge=2, le=50)] = 3.0
    """The tool stops this far before the part's face."""

    @property
    def part_file(self) -> Path:
        return self.part or SOCKET_FILE
