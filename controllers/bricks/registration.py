"""Finds the wall's frame L in the base's frame B, from the mat's edges and the bricks already laid.

The mat's sides give the wall's line anywhere along it. Only a laid brick's plate, or an end of the
mat, tells how far along the robot is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...assets.bricks.brick import PLATE_M
from ...assets.bricks.surroundings import MAT_MARGIN_M, MAT_WIDTH_M
from ...core.arrays import Array
from ...core.level_pose import LevelPose
from .views import Edges, SeenPlate, View, half_turns_off
from .wall import Wall

_PRIOR = np.array([0.25, 0.25, 0.15])  # The spread of the guess: x, y and yaw.
_ALONG_M, _ACROSS_M = 0.6, 1.5  # What is this far from where the guess has it is something else.
_SIDE_M = MAT_WIDTH_M / 2
_GATES_M = (0.3, 0.1, 0.03, 0.01, 0.004, 0.003)  # Of each round of reweighting.
_EDGE_SIGMA_M = 0.004  # Of one point. Larger than its noise, since neighbours err alike.
_LAID_SIGMA_M = (0.002, 0.004)  # Of what is believed of a laid plate: along, and across.
_FEWEST_POINTS = 8
_SAME_PLATE_M = 0.07
_MOVED_WITHIN_M = 0.14
_WELL_SEEN_M = 0.01


@dataclass(frozen=True)
class Look:
    """One wrist frame, taken at rest."""

    view: View
    edges: Edges


@dataclass(frozen=True)
class Registration:
    X_BL: LevelPose
    has_line: bool  # The mat or a plate fixed the wall's line.
    has_length: bool  # Something fixed the position along it, too.
    plates: Mapping[int, SeenPlate]  # Of laid bricks, by slot.
    askew: frozenset[int]  # Those of them that are not where they were left, and were not used.


def register(
    look: Look, wall: Wall, X_BL_guess: LevelPose, within_m: float = _ALONG_M
) -> Registration:
    """`within_m` is how far out the guess may be along the wall."""
    X_LB, sides, ends = _fit(look.edges, wall, X_BL_guess.inverse(), {}, within_m)
    seen = [
        plate
        for plate in look.view.plates
        if plate.sigma_m < _WELL_SEEN_M and abs((X_LB @ plate.pose).xy.imag) < _SIDE_M
    ]
    shift = 0.0 if ends else _likeliest_shift(seen, look.view, wall, X_LB, within_m)
    X_LB = LevelPose(complex(shift)) @ X_LB
    plates = _matched(seen, wall, X_LB, _MOVED_WITHIN_M)
    askew = frozenset(
        slot for slot, plate in plates.items() if sides and _askew(plate, wall.laid[slot], X_LB)
    )
    trusted = {slot: plate for slot, plate in plates.items() if slot not in askew}
    X_LB, sides, ends = _fit(look.edges, wall, X_LB, trusted)
    has_line = sides or bool(trusted)
    return Registration(
        X_LB.inverse(), has_line, has_line and (ends or bool(trusted)), plates, askew
    )


def register_mat(edges: Edges, wall: Wall, X_BL_guess: LevelPose) -> LevelPose | None:
    """By the mat alone, which may leave the position along it as guessed."""
    X_LB, sides, _ = _fit(edges, wall, X_BL_guess.inverse(), {})
    return X_LB.inverse() if sides else None


def _askew(plate: SeenPlate, believed: LevelPose, X_LB: LevelPose) -> bool:
    now = X_LB @ plate.pose
    turned = abs(half_turns_off(now.yaw - believed.yaw)) > math.radians(2) + 3 * plate.sigma_rad
    return turned or abs(now.xy - believed.xy) > 0.015 + 3 * plate.sigma_m


def _matched(
    seen: Sequence[SeenPlate], wall: Wall, X_LB: LevelPose, within_m: float
) -> dict[int, SeenPlate]:
    return {
        slot: plate
        for plate in seen
        for slot, believed in wall.laid.items()
        if wall.slots[slot].color == plate.color
        and (X_LB @ plate.pose).distance(believed) < within_m
    }


def _likeliest_shift(
    seen: Sequence[SeenPlate], view: View, wall: Wall, X_LB: LevelPose, within_m: float
) -> float:
    """Bricks of one colour look alike, so a shift is judged by all that it leaves unexplained."""
    showing = [slot for slot in wall.laid if not wall.covered(slot)]

    def cost(shift: float) -> float:
        shifted = LevelPose(complex(shift)) @ X_LB
        matches, X_BL = _matched(seen, wall, shifted, _SAME_PLATE_M), shifted.inverse()
        missing = sum(
            slot not in matches and view.rules_out(X_BL @ wall.laid[slot]) for slot in showing
        )
        return float(3 * (len(seen) - len(matches) + missing) + (2.4 * shift / within_m) ** 2)

    shifts = [
        (wall.laid[slot].xy - (X_LB @ plate.pose).xy).real
        for plate in seen
        for slot in wall.laid
        if wall.slots[slot].color == plate.color
        and abs(wall.laid[slot].z - plate.pose.z) < _SAME_PLATE_M
        and abs((wall.laid[slot].xy - (X_LB @ plate.pose).xy).imag) < _SAME_PLATE_M
    ]
    return min([shift for shift in shifts if abs(shift) < within_m], key=cost, default=0.0)


def _fit(
    edges: Edges,
    wall: Wall,
    X_LB: LevelPose,
    plates: Mapping[int, SeenPlate],
    within_m: float = _ALONG_M,
) -> tuple[LevelPose, bool, bool]:
    """Robust point-to-line least squares. Also tells if the mat's sides, and an end, took part."""
    # An edge's normal says which of the mat's four it is, though the guess be out by its width.
    quarter = np.angle(edges.normals * X_LB.facing) / (math.pi / 2)
    edge = np.round(quarter).astype(int) % 4
    reach = np.take((wall.length_m + MAT_MARGIN_M, _SIDE_M, MAT_MARGIN_M, _SIDE_M), edge)
    off_m = ((X_LB.xy + X_LB.facing * edges.points) / 1j**edge).real - reach
    likely = (np.abs(quarter - np.round(quarter)) < 0.3) & (
        np.abs(off_m) < np.where(edge % 2, _ACROSS_M, within_m)
    )
    edge = edge[likely]
    rows = [edges.points[likely], 1j**edge, reach[likely], [_EDGE_SIGMA_M] * len(edge)]
    for slot, plate in plates.items():
        rows = [np.append(*pair) for pair in zip(rows, _rows(plate, wall.laid[slot]), strict=True)]
    points_B, normals, offsets, sigmas = map(np.asarray, rows)
    if not len(points_B):
        return X_LB, False, False
    moved: Array = np.zeros(3)
    for gate in _GATES_M:
        points = X_LB.xy + X_LB.facing * points_B
        errors = (normals.conj() * points).real - offsets
        levers = (normals.conj() * 1j * (points - X_LB.xy)).real
        jacobian = np.stack([normals.real, normals.imag, levers], axis=1)
        weights = 1 / (sigmas * (1 + (errors / (2 * gate)) ** 2)) ** 2
        normal = jacobian.T @ (jacobian * weights[:, None]) + np.diag(_PRIOR**-2)
        step = -np.linalg.solve(normal, jacobian.T @ (weights * errors) + moved / _PRIOR**2)
        moved = moved + step
        X_LB = LevelPose(X_LB.xy + complex(step[0], step[1]), 0.0, X_LB.yaw + float(step[2]))
    agreeing = edge[np.abs(errors[: len(edge)]) < 0.01] % 2
    ends, sides = (np.bincount(agreeing, minlength=2) >= _FEWEST_POINTS).tolist()
    return X_LB, sides, ends


def _rows(plate: SeenPlate, believed: LevelPose) -> list[list[complex] | list[float]]:
    """A plate's centre fixes a position along the wall, and its two ends one across it."""
    half = plate.pose.facing * PLATE_M[0] / 2
    along, across = (math.hypot(plate.sigma_m, sigma) for sigma in _LAID_SIGMA_M)
    return [
        [plate.pose.xy, plate.pose.xy + half, plate.pose.xy - half],
        [1, 1j, 1j],
        [believed.xy.real, believed.xy.imag, believed.xy.imag],
        [along, across, across],
    ]
