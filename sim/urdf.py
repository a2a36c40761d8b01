"""Writes a body as URDF, the one form in which PyBullet takes any number of shapes a link."""

import math
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree as xml

import numpy as np

from ..assets.body import Box, Link
from ..core.arrays import Pose
from ..core.pose import from_rpy, pose


def to_urdf(links: Sequence[Link]) -> bytes:
    robot = xml.Element("robot", name=links[0].name)
    for link in links:
        element = xml.SubElement(robot, "link", name=link.name)
        inertial = xml.SubElement(element, "inertial")
        _add_origin(inertial, pose(link.center_of_mass))
        xml.SubElement(inertial, "mass", value=_text([link.mass]))
        ixx, iyy, izz = _text(link.inertia).split()
        xml.SubElement(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy="0", ixz="0", iyz="0")
        for shape in link.colliders:
            collision = xml.SubElement(element, "collision")
            _add_origin(collision, shape.X_LS)
            geometry = xml.SubElement(collision, "geometry")
            if isinstance(shape, Box):
                xml.SubElement(geometry, "box", size=_text(shape.size))
            else:
                radius, length = _text((shape.radius, shape.length)).split()
                xml.SubElement(geometry, "cylinder", radius=radius, length=length)
        if joint := link.joint:
            element = xml.SubElement(robot, "joint", name=link.name, type=joint.kind)
            xml.SubElement(element, "parent", link=joint.parent)
            xml.SubElement(element, "child", link=link.name)
            _add_origin(element, joint.X_PJ)
            xml.SubElement(element, "axis", xyz=_text(joint.axis))
            xml.SubElement(element, "dynamics", damping=_text([joint.damping]))
            lower, upper = _text(joint.limits).split()
            xml.SubElement(element, "limit", lower=lower, upper=upper, effort="0", velocity="0")
    xml.indent(robot)  # PyBullet cuts any line at 8 kB, even in the middle of a number.
    document: bytes = xml.tostring(robot)
    return document


def _add_origin(parent: xml.Element, X: Pose) -> None:
    # Yaw first, then what is left: this stays exact at a pitch of 90 degrees, where yaw is free.
    yaw = math.atan2(X[1, 0], X[0, 0])
    rest = from_rpy(0.0, 0.0, -yaw) @ X[:3, :3]
    rpy = (np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw)
    xml.SubElement(parent, "origin", xyz=_text(X[:3, 3]), rpy=_text(rpy))


def _text(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(number)) for number in numbers)
