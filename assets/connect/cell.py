"""A cell's arm, tool, camera and part as geometry. Frames: T the tool's tip, P the part's face."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Pose
from ...core.kinematics import SerialArm
from ...core.pose import placed, pose
from ..arm_model import ArmModel
from ..body import Box, Cylinder, Joint, Link, box_inertia
from ..gp25 import GP25, gp25_links
from ..materials import ALUMINIUM, ANODISED
from ..mesh_part import MeshPart, mesh_shape, read_part
from ..meshes import box, cylinder, painted
from ..urdf_arm import read_arm
from .settings import Cell

VIEW_RADII = 3.55  # From the camera to the part in its goal image, in radii of its face.
_GP25_PAYLOAD_KG = 25.0
_CAMERA_M = 0.03  # The side of its body.


@dataclass(frozen=True, eq=False)
class CellModel:
    settings: Cell
    bare: ArmModel
    arm: SerialArm  # To the tool's tip.
    tool: Link  # Its frame is T.
    X_TC: Pose
    target: MeshPart

    @property
    def X_TP_mated(self) -> Pose:
        return pose((0, 0, self.settings.gap_mm / 1e3))

    def holding_torques_nm(self, q: Array) -> Array:
        with_tool = replace(self.bare, arm=self.arm)
        return with_tool.holding_torques_nm(q, self.tool.mass, np.array(self.tool.center_of_mass))


def cell_model(settings: Cell) -> CellModel:
    """Built once for as long as its files stay the same."""
    shape = settings.tool.shape
    files = (
        *settings.part_file.parent.glob("*.*"),
        settings.arm.urdf,
        shape and shape.mesh,
    )
    return _built(settings, tuple(_stamp(each) for each in files if each))


def _stamp(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


@functools.lru_cache(maxsize=4)
def _built(settings: Cell, stamps: tuple[int, ...]) -> CellModel:
    choice, target = settings.arm, read_part(settings.part_file)
    if choice.urdf is None:
        bare = ArmModel(GP25, gp25_links(), choice.payload_kg or _GP25_PAYLOAD_KG)
    else:
        bare = replace(
            read_arm(choice.urdf, choice.flange, choice.packages), payload_kg=choice.payload_kg
        )

    radius = length = 0.3 * target.shape.radius
    looks = [painted(ANODISED, cylinder(radius, length, (0, 0, -length / 2)))]
    if settings.tool.shape is not None:
        shape = mesh_shape(settings.tool.shape)
        looks = [each.moved(placed(rpy_deg=(0, 180, 0))) for each in shape.visuals]
        radius, length = shape.radius, float(shape.bounds[1, 2])
    # The camera rides above the tool and behind its tip, where the tip is out of its view.
    setback = 0.3 * VIEW_RADII * target.shape.radius
    raised = radius + 0.55 * setback + _CAMERA_M / 2
    whole = max(length, setback + _CAMERA_M) + 0.012
    body = Box((_CAMERA_M,) * 3, pose((0, -raised, -setback - _CAMERA_M / 2 - 0.001)))
    spacer = cylinder(0.8 * radius, whole - length, (0, 0, -(whole + length) / 2))
    bracket = box((0.012, raised, 0.012), (0, -raised / 2, -setback - _CAMERA_M / 2))
    arm, mass = bare.arm.with_tool(pose((0, 0, whole))), settings.tool.mass_kg
    tool = Link(
        name="tool",
        mass=mass,
        inertia=box_inertia(mass, (2 * radius, 2 * radius, whole)),
        center_of_mass=(0, 0, -whole / 2),
        joint=Joint(parent=bare.links[-1].name, X_PJ=arm.X_LT),
        colliders=[Cylinder(radius, whole, pose((0, 0, -whole / 2))), body],
        visuals=[
            *looks,
            painted(ALUMINIUM, spacer, bracket),
            painted(ANODISED, box(body.size, body.X_LS[:3, 3])),
        ],
    )
    return CellModel(settings, bare, arm, tool, pose((0, -raised, -setback)), target)
