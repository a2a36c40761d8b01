"""Places the part where the arm works well, and finds the joints that an operator would teach."""

import functools
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...assets.connect.cell import VIEW_RADII, CellModel
from ...core.arrays import Array, Pose
from ...core.errors import InputError, UnreachableError
from ...core.kinematics import SerialArm
from ...core.pose import difference, displaced, inverse, placed, pose

# The search begins this many viewing distances farther back than the goal view, or this far.
_SEARCH_VIEWS, _SEARCH_M = 1.5, 0.35
_STARTS = 16
# Where the flange may be when mated: ahead of the shoulder and above it, in the arm's reaches.
_PLACES = ((0.72, 0.15), (0.76, 0.45), (0.6, 0.6), (0.45, 0.15))
_MORE_PLACES = tuple(product((0.9, 0.8, 0.65, 0.5), (-0.2, 0.0, 0.3, 0.55)))  # If none will do.
_TORQUE_SHARE = 0.8  # Of a joint's limit, that gravity may take. The rest is for moving.
_LEAST_EASE = 0.02


@dataclass(frozen=True)
class Layout:
    X_WP: Pose
    joints_rad: dict[str, Array]
    floor_m: float  # Below the arm's foot, which stands on a pedestal.


@functools.lru_cache(maxsize=4)
def layout_of(cell: CellModel) -> Layout:
    """Refuses a tool that is too heavy, and a part that is out of reach."""
    settings, rated_kg = cell.settings, cell.bare.payload_kg
    if rated_kg is not None and cell.tool.mass > rated_kg:
        raise InputError(
            f"overload: the tool has {cell.tool.mass:g} kg; the arm is rated for {rated_kg:g}"
        )
    shoulder, reach = _shoulder_and_reach(cell.bare.arm)
    tool_m = math.dist(cell.arm.X_LT[:3, 3], cell.bare.arm.X_LT[:3, 3])
    facing = placed(rpy_deg=(-90 - settings.approach_deg, 0, -90))

    def solutions(places: Iterable[Pose]) -> list[tuple[float, dict[str, Array], Pose]]:
        return [(*each, X_WP) for X_WP in places for each in _solutions(cell, X_WP, reach)]

    def before(shares: Iterable[tuple[float, float]]) -> list[Pose]:
        flanges = (shoulder + reach * np.array([ahead, 0, above]) for ahead, above in shares)
        return [pose(each) @ facing @ pose((0, 0, tool_m)) for each in flanges]

    if (at := settings.part_at_m) is None:
        found = solutions(before(_PLACES)) or solutions(before(_MORE_PLACES))
    else:
        found = solutions([placed(at, (0, 0, math.degrees(math.atan2(at[1], at[0])))) @ facing])
    if not found:
        where = f"the part at {list(at)} m" if at else "a part of this size"
        raise InputError(
            f"unreachable: the arm, whose reach is {reach:.2f} m, cannot view and meet {where} "
            "clear of its joint limits and singularities; see `part_at_m` and `approach_deg`"
        )
    _, joints_rad, X_WP = max(found, key=lambda each: each[0])
    _check_torques(cell, joints_rad)
    lowest = min(X_WP[2, 3] - 5 * cell.target.shape.radius, 0)
    return Layout(X_WP, joints_rad, float(0.3 * reach - lowest))


def _shoulder_and_reach(arm: SerialArm) -> tuple[Array, float]:
    shoulder = arm.link_poses(np.zeros(len(arm.joints)))[1][:3, 3]
    rng = np.random.default_rng(0)
    postures = rng.uniform(arm.lower_rad, arm.upper_rad, (300, len(arm.joints)))
    postures[:, 0] = 0
    return shoulder, max(math.dist(arm.forward(q)[:3, 3], shoulder) for q in postures)


def _solutions(cell: CellModel, X_WP: Pose, reach: float) -> list[tuple[float, dict[str, Array]]]:
    """Postures from which the tool can go straight through every waypoint, each with its ease."""
    arm, view_m = cell.arm, VIEW_RADII * cell.target.shape.radius
    poses = {
        "home": X_WP
        @ pose((0, 0, -view_m - min(_SEARCH_VIEWS * view_m, _SEARCH_M)))
        @ inverse(cell.X_TC),
        "part_view": X_WP @ pose((0, 0, -view_m)) @ inverse(cell.X_TC),
        "part_mated": X_WP @ inverse(cell.X_TP_mated),
    }
    rng, found = np.random.default_rng(0), []
    middle = (arm.lower_rad + arm.upper_rad) / 2
    spread = np.minimum(0.4 * (arm.upper_rad - arm.lower_rad), 2.5)
    for start in middle + spread * rng.uniform(-1, 1, (_STARTS, len(middle))):
        with suppress(UnreachableError):
            q, joints, eases = _centred(arm, poses["home"], start), {}, []
            for name, X_WT in poses.items():
                here = arm.forward(q)
                for share in (0.25, 0.5, 0.75, 1.0):
                    q = arm.inverse(displaced(here, share * difference(here, X_WT)), q)
                    eases.append(_ease(cell, q, reach))
                joints[name] = q
            elbows = arm.link_poses(q)[2:, 2, 3]
            # Of two that are alike, the one with its elbow up.
            if min(eases) > _LEAST_EASE and elbows.min() > min(0, X_WP[2, 3]):
                found.append((float(min(eases) * (1 + 0.5 * elbows.mean() / reach)), joints))
    return found


def _centred(arm: SerialArm, X_WT: Pose, start: Array) -> Array:
    """Whole turns, and any spare joint, are spent on staying away from the limits."""
    middle = (arm.lower_rad + arm.upper_rad) / 2
    q = arm.inverse(X_WT, start)
    q = q - math.tau * np.round((q - middle) / math.tau)
    for _ in range(6 * (len(q) > 6)):
        q = arm.inverse(X_WT, q + 0.3 * (middle - q))
    return q


def _ease(cell: CellModel, q: Array, reach: float) -> float:
    """Small near a singularity or a joint's limit. The last joint also needs room to roll."""
    arm = cell.bare.arm
    jacobian = arm.forward_with_jacobian(q)[1] / np.repeat([reach, 1], 3)[:, None]
    room = np.minimum(q - arm.lower_rad, arm.upper_rad - q)
    room[-1] /= 2
    return float(min(np.linalg.svd(jacobian, compute_uv=False)[-1], room.min() / 3))


def _check_torques(cell: CellModel, joints_rad: dict[str, Array]) -> None:
    needed = np.max([cell.holding_torques_nm(q) for q in joints_rad.values()], axis=0)
    for number, (joint, torque) in enumerate(zip(cell.arm.joints, needed, strict=True), 1):
        if torque > _TORQUE_SHARE * joint.effort_nm:
            raise InputError(
                f"overload: with a tool of {cell.tool.mass:g} kg, joint {number} must hold "
                f"{torque:.0f} N m, over {_TORQUE_SHARE:.0%} of its {joint.effort_nm:g}"
            )
