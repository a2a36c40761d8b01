"""The charging dock: a housing on a floor plate, with two sprung pins."""

from collections.abc import Sequence
from functools import cache

from ...core.pose import pose
from ..body import Box, Joint, Link, box_inertia
from ..materials import ANODISED, BRASS, WHITE
from ..meshes import box, extrude, painted
from ..visual import Material, Visual
from . import datasheet as sheet
from .ohmni import PANEL

PINS = ("left_pin", "right_pin")

_PLATE = Material(color=(0.16, 0.165, 0.175), specular=0.05)
_PIN_SIZE = (0.03, sheet.PIN_WIDTH_M, 0.012)
_HOUSING_SIZE = (sheet.WALL_M - sheet.DOCK_FACE_M, sheet.DOCK_WIDTH_M, sheet.DECK_M - 0.001)
_HOUSING_AT = ((sheet.WALL_M + sheet.DOCK_FACE_M) / 2, 0, _HOUSING_SIZE[2] / 2)
# The pins slide into a snout, which stops the pads at the end of their travel.
_SNOUT_SIZE = (sheet.DOCK_FACE_M - sheet.PIN_TRAVEL_M, 0.2, 0.03)
_SNOUT_AT = ((sheet.DOCK_FACE_M + sheet.PIN_TRAVEL_M) / 2, 0, sheet.CONTACT_Z_M)


@cache
def _housing_looks() -> tuple[Visual, ...]:
    top, depth = sheet.DECK_M, sheet.DOCK_DEPTH_M
    panel = extrude(sheet.DOCK_POINTS[[0, 1, 3, 2], :2], top - 0.001, top)
    arrow = extrude([(0.095, 0.05), (0.095, -0.05), (0.168, 0)], top, top + 0.001)
    plate = box((depth, sheet.DOCK_WIDTH_M, 0.004), (sheet.WALL_M - depth / 2, 0, 0.002))
    return (
        painted(WHITE, box(_HOUSING_SIZE, _HOUSING_AT), arrow),
        painted(PANEL, panel),
        painted(_PLATE, plate),
        painted(ANODISED, box(_SNOUT_SIZE, _SNOUT_AT)),
    )


@cache
def _pin_looks() -> Visual:
    return painted(BRASS, box(_PIN_SIZE))


def _pin_place(side: int) -> tuple[float, float, float]:
    return _PIN_SIZE[0] / 2, side * sheet.CONTACT_Y_M, sheet.CONTACT_Z_M


def dock_looks() -> list[Visual]:
    """The whole dock as one rigid thing, in D."""
    return [*_housing_looks(), *(_pin_looks().moved(pose(_pin_place(side))) for side in (1, -1))]


def dock_links() -> Sequence[Link]:
    housing = Link(
        name="dock",
        mass=1.5,
        inertia=box_inertia(1.5, _HOUSING_SIZE),
        colliders=[Box(_HOUSING_SIZE, pose(_HOUSING_AT)), Box(_SNOUT_SIZE, pose(_SNOUT_AT))],
        visuals=_housing_looks(),
    )
    pins = (
        Link(
            name=name,
            mass=0.02,
            inertia=(1e-5,) * 3,
            joint=Joint(
                parent="dock",
                kind="prismatic",
                X_PJ=pose(_pin_place(side)),
                axis=(1, 0, 0),
                limits=(-sheet.PIN_TRAVEL_M, 2 * sheet.PIN_TRAVEL_M),
            ),
            colliders=[Box(_PIN_SIZE)],
            visuals=[_pin_looks()],
        )
        for name, side in zip(PINS, (1, -1), strict=True)
    )
    return [housing, *pins]
