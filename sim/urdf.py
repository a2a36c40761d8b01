"""Writes a body as URDF, the one form in which PyBullet takes any number of shapes a link."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from html import escape
from pathlib import Path

import numpy as np

from ..assets.body import Box, Cylinder, Link
from ..core.arrays import Pose
from ..core.errors import InputError
from ..core.pose import from_rpy

_UNTURNED = np.eye(3).tolist()


@contextmanager
def urdf_file(links: Sequence[Link]) -> Iterator[str]:
    """PyBullet reads a body only from a file."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(tempfile.NamedTemporaryFile(suffix=".urdf"))
            Path(file.name).write_bytes(to_urdf(links))
        except OSError as error:
            raise InputError(f"the temporary folder cannot be written: {error.strerror}") from None
        yield file.name


def to_urdf(links: Sequence[Link]) -> bytes:
    """In short lines: PyBullet cuts any at 8 kB, even in the middle of a number."""
    lines = [f"<robot name={_quoted(links[0].name)}>"]
    for link in links:
        name, (ixx, iyy, izz) = _quoted(link.name), map(float, link.inertia)
        lines.append(
            f'<link name={name}><inertial><origin xyz="{_text(link.center_of_mass)}"/>'
            f'<mass value="{float(link.mass)}"/>'
            f'<inertia ixx="{ixx}" iyy="{iyy}" izz="{izz}" ixy="0" ixz="0" iyz="0"/></inertial>'
        )
        lines += (
            f"<collision>{_origin(shape.X_LS)}<geometry>{_geometry(shape)}</geometry></collision>"
            for shape in link.colliders
        )
        lines.append("</link>")
        if joint := link.joint:
            lower, upper = map(float, joint.limits)
            lines.append(
                f'<joint name={name} type="{joint.kind}"><parent link={_quoted(joint.parent)}/>'
                f'<child link={name}/>{_origin(joint.X_PJ)}<axis xyz="{_text(joint.axis)}"/>'
                f'<dynamics damping="{float(joint.damping)}"/>'
                f'<limit lower="{lower}" upper="{upper}" effort="0" velocity="0"/></joint>'
            )
    return "\n".join([*lines, "</robot>"]).encode()


def _geometry(shape: Box | Cylinder) -> str:
    if isinstance(shape, Box):
        return f'<box size="{_text(shape.size)}"/>'
    return f'<cylinder radius="{float(shape.radius)}" length="{float(shape.length)}"/>'


def _origin(X: Pose) -> str:
    rpy: Iterable[float] = (0, 0, 0)
    if X[:3, :3].tolist() != _UNTURNED:
        # Yaw first, then what is left: this stays exact at a pitch of 90°, where yaw is free.
        yaw = math.atan2(X[1, 0], X[0, 0])
        rest = from_rpy(0.0, 0.0, -yaw) @ X[:3, :3]
        rpy = (np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw)
    return f'<origin xyz="{_text(X[:3, 3].tolist())}" rpy="{_text(rpy)}"/>'


def _text(numbers: Iterable[float]) -> str:
    return " ".join([repr(float(number)) for number in numbers])


def _quoted(name: str) -> str:
    return f'"{escape(name)}"'
