"""The Ohmni: two driven wheels, a trailing caster, a sprung mast and a tilting head."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...core.pose import placed, pose
from ..body import Box, Cylinder, Joint, Link, box_inertia
from ..materials import ALUMINIUM, ANODISED, BRASS, GLASS, RUBBER, WHITE
from ..meshes import ALONG_Y, box, cylinder, extrude, hull, loft, painted
from ..visual import Material, Visual
from . import datasheet as sheet

WHEELS = ("left_wheel", "right_wheel")
PADS = ("left_pad", "right_pad")
MAST = ("mast_foot", "mast")  # Its joints: about x, then about y.
PANEL = Material(color=(0.035, 0.037, 0.042), specular=0.05, shininess=25)

_ENDLESS = (1.0, -1.0)  # PyBullet puts no stops on a joint whose limits are crossed.
_HALF_OUTLINE = ((0.057, 0.125), (0.04, 0.148), (-0.06, 0.146), (-0.33, 0.094), (-0.38, 0.045))
_MAST_RADIUS_M = 0.014
_MAST_TOP = np.subtract(sheet.NECK, sheet.MAST_FOOT)
_PAD_SIZE = (0.004, sheet.PAD_WIDTH_M, 0.03)


def _pad_place(side: int) -> tuple[float, float, float]:
    return sheet.NOSE_M - _PAD_SIZE[0] / 2, side * sheet.CONTACT_Y_M, sheet.CONTACT_Z_M


@cache
def base_looks() -> tuple[Visual, ...]:
    left = np.array(_HALF_OUTLINE)
    outline = np.concatenate([left, left[::-1] * (1, -1)])
    top = sheet.DECK_M - 0.001
    shell = hull(extrude(outline, 0.08, top), box((0.25, 0.2, 0.01), (-0.068, 0, 0.03)))
    bumper = box((0.02, 0.24, 0.05), (0.047, 0, 0.058))
    panel = extrude(sheet.BASE_POINTS[[0, 2, 3, 1], :2], top, sheet.DECK_M)
    collar = cylinder(0.03, 0.03, (sheet.MAST_FOOT[0], 0, sheet.DECK_M), sections=12, bevel=0.006)
    return (
        painted(WHITE, shell, bumper),
        painted(PANEL, panel),
        painted(ALUMINIUM, collar),
        painted(BRASS, *(box(_PAD_SIZE, _pad_place(side)) for side in (1, -1))),
    )


@cache
def _wheel_looks(radius: float, width: float) -> tuple[Visual, ...]:
    return (
        painted(RUBBER, cylinder(radius, width, rpy_deg=ALONG_Y, sections=20)),
        painted(ALUMINIUM, cylinder(0.6 * radius, width + 0.002, rpy_deg=ALONG_Y, sections=6)),
    )


@cache
def _mast_looks() -> tuple[Visual, ...]:
    """It bows backwards, from its foot to the neck."""
    along, angle = np.linspace(0, 1, 9)[:, None], np.arange(10) * np.pi / 5
    spine = along * _MAST_TOP - 0.035 * np.sin(np.pi * along) * (1, 0, 0)
    ring = _MAST_RADIUS_M * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
    return (painted(ALUMINIUM, loft(spine[:, None] + ring)),)


@cache
def head_looks() -> tuple[Visual, ...]:
    x, _, z = sheet.CAMERA_FROM_NECK
    hinge = cylinder(0.025, 0.07, rpy_deg=ALONG_Y, sections=10)
    arm = box((0.06, 0.04, 0.03), (0.03, 0, 0))
    return (
        painted(WHITE, box((0.016, 0.237, 0.215), (0.06, 0, 0.025))),
        painted(GLASS, box((0.002, 0.217, 0.15), (0.069, 0, 0.04))),
        painted(ANODISED, hinge, arm, box((0.04, 0.03, 0.016), (x - 0.01, 0, z + 0.016))),
    )


def _axle_end(side: int) -> tuple[float, float, float]:
    return 0.0, side * sheet.TRACK_M / 2, sheet.WHEEL_RADIUS_M


@cache
def fittings_looks() -> tuple[Visual, ...]:
    """The wheels and the mast of a robot at rest, in B."""
    wheel = _wheel_looks(sheet.WHEEL_RADIUS_M, sheet.WHEEL_WIDTH_M)
    caster_at = (sheet.CASTER_PIVOT_M - sheet.CASTER_TRAIL_M, 0, sheet.CASTER_RADIUS_M)
    parts = (
        (wheel, pose(_axle_end(1))),
        (wheel, pose(_axle_end(-1))),
        (_wheel_looks(sheet.CASTER_RADIUS_M, 0.02), pose(caster_at)),
        (_mast_looks(), pose(sheet.MAST_FOOT)),
    )
    return tuple(visual.moved(X) for looks, X in parts for visual in looks)


def standing_looks() -> list[Visual]:
    """The whole robot as one rigid thing, in B."""
    head = (visual.moved(sheet.head_pose(0.0)) for visual in head_looks())
    return [*base_looks(), *fittings_looks(), *head]


def _wheel(name: str, joint: Joint, radius: float, mass: float, looks: Sequence[Visual]) -> Link:
    spin = mass * radius**2 / 2
    return Link(
        name=name,
        mass=mass,
        inertia=(spin / 2, spin, spin / 2),
        joint=joint,
        # A crowned tyre touches along its middle.
        colliders=[Cylinder(radius, 0.004, placed(rpy_deg=ALONG_Y))],
        visuals=looks,
        friction=1.0,
    )


def _axle(parent: str, at: tuple[float, float, float]) -> Joint:
    return Joint(parent=parent, kind="revolute", X_PJ=pose(at), axis=(0, 1, 0), limits=_ENDLESS)


def ohmni_links(wheel_scales: tuple[float, float], mast_damping: float) -> Sequence[Link]:
    """`wheel_scales` are the left and right radii, as multiples of the data sheet's."""
    driven = _wheel_looks(sheet.WHEEL_RADIUS_M, sheet.WHEEL_WIDTH_M)
    chassis = Link(
        name="ohmni",
        mass=sheet.BASE_KG,
        inertia=box_inertia(sheet.BASE_KG, (0.4, 0.26, 0.07)),
        center_of_mass=(-0.13, 0, 0.06),
        colliders=[
            Box((0.117, 0.296, 0.07), pose((-0.0015, 0, 0.065))),
            Box((0.32, 0.18, 0.02), pose((-0.22, 0, 0.09))),
        ],
        visuals=base_looks(),
    )
    wheels = [
        _wheel(name, _axle("ohmni", _axle_end(side)), sheet.WHEEL_RADIUS_M * scale, 0.15, driven)
        for name, side, scale in zip(WHEELS, (1, -1), wheel_scales, strict=True)
    ]
    pads = [
        Link(
            name=name,
            mass=0.01,
            inertia=(1e-6,) * 3,
            joint=Joint(parent="ohmni", X_PJ=pose(_pad_place(side))),
            colliders=[Box(_PAD_SIZE)],
        )
        for name, side in zip(PADS, (1, -1), strict=True)
    ]
    X_BS = pose((sheet.CASTER_PIVOT_M, 0, sheet.CASTER_RADIUS_M))
    swivel = Joint(parent="ohmni", kind="revolute", X_PJ=X_BS, limits=_ENDLESS, damping=0.002)
    caster = [
        Link(name="caster_fork", mass=0.04, inertia=(5e-5,) * 3, joint=swivel),
        _wheel(
            "caster",
            _axle("caster_fork", (-sheet.CASTER_TRAIL_M, 0, 0)),
            sheet.CASTER_RADIUS_M,
            0.04,
            _wheel_looks(sheet.CASTER_RADIUS_M, 0.02),
        ),
    ]
    return [chassis, *wheels, *pads, *caster, *_upper_links(mast_damping)]


def _upper_links(damping: float) -> list[Link]:
    def hinge(parent: str, at: Sequence[float], axis: tuple[int, int, int], drag: float) -> Joint:
        return Joint(
            parent=parent, kind="revolute", X_PJ=pose(at), axis=axis, limits=_ENDLESS, damping=drag
        )

    x, _, height = _MAST_TOP.tolist()
    return [
        Link(
            name="mast_foot",
            mass=0.01,
            inertia=(1e-5,) * 3,
            joint=hinge("ohmni", sheet.MAST_FOOT, (1, 0, 0), damping),
        ),
        Link(
            name="mast",
            mass=sheet.MAST_KG,
            inertia=box_inertia(sheet.MAST_KG, (0.03, 0.03, height)),
            center_of_mass=(x / 2 - 0.02, 0, height / 2),
            joint=hinge("mast_foot", (0, 0, 0), (0, 1, 0), damping),
            visuals=_mast_looks(),
        ),
        Link(
            name="head",
            mass=sheet.HEAD_KG,
            inertia=box_inertia(sheet.HEAD_KG, (0.05, 0.237, 0.215)),
            center_of_mass=(0.04, 0, 0.02),
            joint=hinge("mast", (x, 0, height), (0, -1, 0), 0.0),
            colliders=[Box((0.016, 0.237, 0.215), pose((0.06, 0, 0.025)))],
            visuals=head_looks(),
        ),
    ]
