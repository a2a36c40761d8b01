"""An arm from a user's URDF: the chain to its flange, with all else fixed to its links."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from ..core.arrays import Array, Pose
from ..core.errors import InputError
from ..core.kinematics import ArmJoint, SerialArm
from ..core.pose import inverse, pose, transform
from ..core.typed_file import suggestion
from .arm_model import ArmModel
from .body import Box, Joint, Link
from .materials import ALUMINIUM
from .mesh_file import MAX_TRIANGLES, Piece
from .meshes import painted
from .urdf_file import UrdfFile

FEWEST_JOINTS, MOST_JOINTS = 6, 9
_FLANGES = ("tool0", "flange", "ee_link")
# For what a URDF leaves out, or states as 0.
_SPEED_RAD_S, _EFFORT_NM, _MASS_KG = 2.0, 1e4, 1.0

Members = list[tuple[Element, Pose]]  # Links that move as one, each with its pose in the first.


def read_arm(path: Path, flange: str | None = None, packages: Sequence[Path] = ()) -> ArmModel:
    tree = _Tree(urdf := UrdfFile(path, packages))
    tip = flange or tree.likely_flange()
    if tip not in tree.links:
        raise InputError(f"{path}: has no link {tip} {suggestion(tip, tree.links)}")
    chain = tree.moving_joints_to(tip)
    if not FEWEST_JOINTS <= len(chain) <= MOST_JOINTS:
        cause = f"an arm needs {FEWEST_JOINTS} to {MOST_JOINTS}"
        raise InputError(f"{path}: {len(chain)} joints move the link {tip}; {cause}")
    groups = [tree.members(name, chain) for name in (tree.root, *map(tree.child_of, chain))]
    beyond = {id(link) for link, _ in tree.members(tip, [])[1:]}  # The tool takes their place.
    groups[-1] = [member for member in groups[-1] if id(member[0]) not in beyond]
    joints = [
        _arm_joint(urdf, joint, tree.pose_in(group, tree.parent_of(joint)), f"link_{number}")
        for number, (joint, group) in enumerate(zip(chain, groups, strict=False), 1)
    ]
    looks = [
        [each for link, X in group for each in urdf.shapes(link, "visual", X)] for group in groups
    ]
    if sum(len(piece.mesh.faces) for pieces in looks for piece in pieces) > 2 * MAX_TRIANGLES:
        raise InputError(f"{path}: its meshes have over {2 * MAX_TRIANGLES:,} triangles")
    is_named = flange is not None or tip.endswith(_FLANGES)
    X_LT = _flange(joints, tree.pose_in(groups[-1], tip), [] if is_named else looks[-1])
    ends = [*(joint.X_PJ[:3, 3] for joint in joints), X_LT[:3, 3]]
    if not any(looks):
        thickness = 0.035 * sum(np.linalg.norm(each) for each in ends)
        looks = [_rod(end, thickness * (1 - 0.06 * index)) for index, end in enumerate(ends)]
    links = [_link(urdf, "base", groups[0], looks[0])]
    for joint, group, pieces in zip(joints, groups[1:], looks[1:], strict=True):
        limits = joint.lower_rad, joint.upper_rad
        hinge = Joint(
            parent=links[-1].name, kind="revolute", X_PJ=joint.X_PJ, axis=joint.axis, limits=limits
        )
        links.append(replace(_link(urdf, joint.name, group, pieces), joint=hinge))
    return ArmModel(SerialArm(joints, X_LT), links)


class _Tree:
    def __init__(self, urdf: UrdfFile) -> None:
        self._urdf = urdf
        self.links = {each.get("name", ""): each for each in urdf.root.findall("link")}
        self._above: dict[str, Element] = {}
        self._below: dict[str, list[Element]] = defaultdict(list)
        for joint in urdf.root.findall("joint"):
            if self._above.setdefault(self.child_of(joint), joint) is not joint:
                raise urdf.error(joint, f"gives the link {self.child_of(joint)} a second parent")
            self._below[self.parent_of(joint)].append(joint)
        roots = [name for name in self.links if name not in self._above]
        if len(roots) != 1 or len(self.members(roots[0], [])) != len(self.links):
            raise InputError(f"{urdf.path}: its links should form one tree")
        self.root = roots[0]

    def _end(self, joint: Element, tag: str) -> str:
        name = next((each.get("link", "") for each in joint.findall(tag)), "")
        if name not in self.links:
            raise self._urdf.error(joint, f"has no known {tag} link {suggestion(name, self.links)}")
        return name

    def parent_of(self, joint: Element) -> str:
        return self._end(joint, "parent")

    def child_of(self, joint: Element) -> str:
        return self._end(joint, "child")

    def _joints_to(self, link: str) -> Iterator[Element]:
        while link in self._above:
            yield self._above[link]
            link = self.parent_of(self._above[link])

    def moving_joints_to(self, link: str) -> list[Element]:
        return [each for each in self._joints_to(link) if each.get("type") != "fixed"][::-1]

    def likely_flange(self) -> str:
        named = [name for ending in _FLANGES for name in self.links if name.endswith(ending)]
        ends = [
            name
            for name in self.links
            if self._above.get(name) is not None and not self._below[name]
        ]
        depths = {name: len(self.moving_joints_to(name)) for name in named or ends or [self.root]}
        deepest = [name for name, depth in depths.items() if depth == max(depths.values())]
        if len({id(joint) for name in deepest for joint in self.moving_joints_to(name)[-1:]}) > 1:
            cause = f"has several ends ({', '.join(deepest[:6])}); name the link as `flange`"
            raise InputError(f"{self._urdf.path}: {cause}")
        return deepest[0]

    def members(self, first: str, chain: Sequence[Element]) -> Members:
        """Joints off the chain, such as a cable guide's, are frozen at zero."""
        found = [(self.links[first], np.eye(4))]
        for link, X in found:  # It grows on the way.
            for joint in self._below[link.get("name", "")]:
                if joint not in chain:
                    found.append((self.links[self.child_of(joint)], X @ self._urdf.origin(joint)))
        return found

    def pose_in(self, members: Members, name: str) -> Pose:
        return next(X for link, X in members if link is self.links[name])


def _arm_joint(urdf: UrdfFile, joint: Element, X_GP: Pose, name: str) -> ArmJoint:
    if (kind := joint.get("type")) not in ("revolute", "continuous") or joint.find(
        "mimic"
    ) is not None:
        raise urdf.error(joint, f"is {kind}; an arm's joints should turn, each by itself")
    axis = urdf.numbers(joint, "axis", "xyz", 1, 0, 0)
    lower, upper, speed, effort = (
        float(urdf.numbers(joint, "limit", key, 0)[0])
        for key in ("lower", "upper", "velocity", "effort")
    )
    if kind == "continuous":
        lower, upper = -math.tau, math.tau
    if not (axis.any() and lower < upper and min(speed, effort) >= 0):
        raise urdf.error(joint, "needs an axis, and a <limit> with lower below upper")
    x, y, z = axis / np.linalg.norm(axis)
    return ArmJoint(
        name=name,
        X_PJ=X_GP @ urdf.origin(joint),
        axis=(x, y, z),
        lower_rad=lower,
        upper_rad=upper,
        speed_rad_s=speed or _SPEED_RAD_S,
        effort_nm=effort or _EFFORT_NM,
    )


def _flange(joints: Sequence[ArmJoint], X_LF: Pose, hull: Sequence[Piece]) -> Pose:
    """With z outwards, whichever axis the URDF has there. It lies at the end of `hull`, if any."""
    axis, X_LA, outward = np.array(joints[-1].axis), np.eye(4), 0.0
    for joint in reversed(joints):  # Away from the nearest joint that is not level with it.
        if abs(outward := float(axis @ (X_LF - X_LA)[:3, 3])) > 1e-3:
            break
        X_LA = X_LA @ inverse(joint.X_PJ)
    along = math.copysign(1, outward) * axis @ X_LF[:3, :3]
    index = int(abs(along).argmax())
    z, x = np.sign(along[index]) * np.eye(3)[index], np.eye(3)[(index + 1) % 3]
    X_LT: Pose = X_LF @ pose(rotation=np.column_stack([x, np.cross(z, x), z]))
    ends = (transform(inverse(X_LT), piece.mesh.vertices)[:, 2].max() for piece in hull)
    return X_LT @ pose((0, 0, max([0.0, *ends])))


def _rod(end: Array, radius: float) -> list[Piece]:
    if np.linalg.norm(end) < 1e-6:
        return [Piece(trimesh.creation.icosphere(2, radius), None)]
    return [Piece(trimesh.creation.cylinder(radius, segment=[np.zeros(3), end], sections=16), None)]


def _link(urdf: UrdfFile, name: str, members: Members, looks: Sequence[Piece]) -> Link:
    """Each shape collides as its bounding box. Products of inertia are dropped."""
    mass, moment, inertia = 0.0, np.zeros(3), np.zeros((3, 3))
    for link, X in members:
        for inertial in link.findall("inertial"):
            kg, X_GI = urdf.numbers(inertial, "mass", "value", 0)[0], X @ urdf.origin(inertial)
            own = [urdf.numbers(inertial, "inertia", key, 0)[0] for key in ("ixx", "iyy", "izz")]
            if min(kg, *own) < 0:
                raise urdf.error(inertial, "has a negative mass or inertia")
            at, R = X_GI[:3, 3], X_GI[:3, :3]
            mass, moment = mass + kg, moment + kg * at
            inertia += R @ np.diag(own) @ R.T + kg * (at @ at * np.eye(3) - np.outer(at, at))
    x, y, z = center = moment / (mass or 1)
    about_center = np.diag(inertia) - mass * (center @ center - center**2)
    ixx, iyy, izz = np.maximum(about_center, 1e-4 * mass or 0.01)
    solids = [each for link, X in members for each in urdf.shapes(link, "collision", X)]
    bounds = [piece.mesh.bounds for piece in solids or looks]
    return Link(
        name=name,
        mass=mass or _MASS_KG,
        inertia=(ixx, iyy, izz),
        center_of_mass=(x, y, z),
        colliders=[Box(tuple(high - low), pose((low + high) / 2)) for low, high in bounds],
        visuals=[
            painted(replace(ALUMINIUM, color=p.color or ALUMINIUM.color), p.mesh) for p in looks
        ],
    )
