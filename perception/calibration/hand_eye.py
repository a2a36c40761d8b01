"""Where a camera sits on a hand, from two pose logs that share no clock.

Frames: B the hand log's base, H the hand, E the eye, T the target. At every time t on the eye's
clock, X_BH(t + offset) X_HE = X_BT X_TE(t). The offset comes first, from the two turning speeds.
Then it and both transforms are adjusted together, weighted by the misses' own covariance.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import correlate, correlation_lags
from scipy.spatial.transform import Rotation

from ...core.arrays import Array
from ...core.errors import InputError
from .pose_log import PoseLog

MAX_DURATION_S = 6 * 3600
_STEP_S, _SPEED_OVER_S = 0.02, 0.2
_MOST_POSES = 4000
_LEAST_TURN_DEG = 1.5  # RMS about the second axis; one axis alone leaves a free direction.
_WORST_SCALE = 0.05
_WORST_SHARE = 0.3  # Of the eye's own motion, that may go unexplained.


@dataclass(frozen=True, kw_only=True)
class Residual:
    """RMS, between the eye's logged poses and those that the hand's give."""

    mm: float
    deg: float


AGREEMENT = Residual(mm=15.0, deg=1.0)


@dataclass(frozen=True, kw_only=True)
class Solution:
    position_m: tuple[float, ...]  # Of the eye, in the hand's frame.
    quaternion_xyzw: tuple[float, ...]
    time_offset_s: float  # Add it to the eye's times to get the hand's.
    target_position_m: tuple[float, ...]  # In the base.
    target_quaternion_xyzw: tuple[float, ...]
    poses: int
    residual: Residual


@dataclass(frozen=True, kw_only=True)
class Half(Solution):
    residual_on_other: Residual


@dataclass(frozen=True, kw_only=True)
class HandEye(Solution):
    halves: tuple[Half, ...]  # Each half of the log, solved alone. Empty if one cannot be.
    halves_apart: Residual | None
    eye_scale: float  # Of the eye's distances over the hand's. A wrong target size shows here.
    consistent: bool  # The halves agree as closely as `AGREEMENT`.


def calibrate_hand_eye(hand: PoseLog, eye: PoseLog) -> HandEye:
    """`hand` holds X_BH, and `eye` X_TE."""
    for log in hand, eye:
        if np.ptp(log.times_s) > MAX_DURATION_S:
            raise InputError(f"{log.name}: spans over {MAX_DURATION_S} s; are its times seconds?")
        if np.ptp(log.positions_m, axis=0).max() > 50:
            raise InputError(f"{log.name}: moves over 50 m; are its positions in mm?")
    offset_s = _clock_offset_s(hand, eye)
    # Counted from the start, so that a step of a microsecond is not lost to rounding.
    clocks_s = float(hand.times_s[0] - eye.times_s[0])
    hand, eye = (
        PoseLog(g.name, g.times_s - g.times_s[0], g.positions_m, g.rotations) for g in (hand, eye)
    )
    eye = eye[hand.covers(eye.times_s + offset_s)]
    eye = eye[:: max(1, math.ceil(len(eye.times_s) / _MOST_POSES))]
    if (x := _solved(hand, eye, offset_s)) is None:
        hint = "check the units and the order of the quaternions, and that both are of one motion"
        if _solved(hand, eye.inverted(), offset_s) is not None:
            hint = "one would if the eye's poses were inverted; see --target-in-eye, --fixed-eye"
        raise InputError(f"no rigid transform joins {hand.name} and {eye.name}: {hint}")

    if abs((scale := _eye_scale(x, hand, eye)) - 1) > _WORST_SCALE:
        raise InputError(
            f"{eye.name}: its distances are {scale:.3f} times the hand's; "
            "check the target's size and the camera's calibration"
        )

    middle = len(eye.times_s) // 2
    parts = eye[:middle], eye[middle:]
    try:
        found = [_solved(hand, part, offset_s) for part in parts]
    except InputError:
        found = [None]
    halves: tuple[Half, ...] = ()
    apart = None
    if found[0] is not None and found[1] is not None:
        halves = tuple(
            Half(
                **vars(_solution(each, hand, part, clocks_s)),
                residual_on_other=_residual(each, hand, other),
            )
            for each, part, other in zip((found[0], found[1]), parts, parts[::-1], strict=True)
        )
        turn = Rotation.from_rotvec(found[0][3:6]).inv() * Rotation.from_rotvec(found[1][3:6])
        apart = _sizes((found[0][:3] - found[1][:3])[None], turn.as_rotvec()[None])
    return HandEye(
        **vars(_solution(x, hand, eye, clocks_s)),
        halves=halves,
        halves_apart=apart,
        eye_scale=scale,
        consistent=apart is not None and apart.mm <= AGREEMENT.mm and apart.deg <= AGREEMENT.deg,
    )


def _eye_scale(x: Array, hand: PoseLog, eye: PoseLog) -> float:
    """With both positions free again, from the target's place in the eye."""
    p_BH, R_BH = hand.at(eye.times_s + x[12])
    seen_B = (R_BH * Rotation.from_rotvec(x[3:6])).apply(eye.inverted().positions_m)
    A = R_BH.as_matrix()
    rows = np.concatenate([A, np.broadcast_to(-np.eye(3), A.shape), p_BH[..., None]], axis=2)
    usual = np.ones(len(A), bool)
    for _ in range(2):
        fit = np.linalg.lstsq(rows[usual].reshape(-1, 7), -seen_B[usual].ravel())[0]
        sizes = np.linalg.norm(rows @ fit + seen_B, axis=1)
        usual = sizes <= 3 * np.median(sizes)
    # A hand that turns about a fixed point shows no scale.
    return float(fit[6]) if np.linalg.cond(rows.reshape(-1, 7)) < 1e3 else 1.0


def _clock_offset_s(hand: PoseLog, eye: PoseLog) -> float:
    """From the eye's start to the hand's, where their turning speeds correlate best."""
    (a, has_a), (b, has_b) = map(_turning_speeds, (hand, eye))
    sums = (has_a, has_b), (a, has_b), (has_a, b), (a * a, has_b), (has_a, b * b), (a, b)
    count, sum_a, sum_b, square_a, square_b, product = (correlate(*pair) for pair in sums)
    count = count.clip(min=1)
    spread = (square_a - sum_a**2 / count) * (square_b - sum_b**2 / count)
    likeness = (product - sum_a * sum_b / count) / np.sqrt(spread.clip(min=1e-9))
    # As a t statistic, so that a short overlap cannot win by chance.
    likeness = np.where(count >= 0.25 * count.max(), likeness.clip(-0.999, 0.999), 0)
    best = np.argmax(likeness * np.sqrt(count / (1 - likeness**2)))
    return float(correlation_lags(len(a), len(b))[best] * _STEP_S)


def _turning_speeds(log: PoseLog) -> tuple[Array, Array]:
    """On an even grid, with a mask of where the log has them."""
    starts = log.times_s[0] + np.arange(0, max(_STEP_S, np.ptp(log.times_s)), _STEP_S)
    ends = starts + _SPEED_OVER_S
    speeds = (log.at(starts)[1].inv() * log.at(ends)[1]).magnitude() / _SPEED_OVER_S
    known = log.covers(starts) & log.covers(ends)
    # A detector's rare flips would otherwise outweigh all the real motion.
    return speeds.clip(max=np.quantile(speeds, 0.98)) * known, known.astype(float)


def _solved(hand: PoseLog, eye: PoseLog, offset_s: float) -> Array | None:
    """X_HE and X_BT, each as position and rotation vector, then the offset. None if none fits."""
    if len(eye.times_s) < 10:
        raise InputError(f"{hand.name} and {eye.name} share under 10 poses")
    x = _first_guess(hand, eye, offset_s)
    for _ in range(3):
        misses = _misses(x, hand, eye)
        sizes = np.linalg.norm(misses / (np.median(abs(misses), axis=0) + 1e-9), axis=1)
        usual = misses[sizes <= 3 * np.median(sizes)]
        whiten = np.linalg.inv(np.linalg.cholesky(usual.T @ usual / len(usual) + 1e-12 * np.eye(6)))

        def weighted(x: Array, whiten: Array = whiten) -> Array:
            return np.ravel(_misses(x, hand, eye) @ whiten.T)

        x = least_squares(weighted, x, loss="cauchy", f_scale=2.5, x_scale="jac", max_nfev=15).x
    misses, seen = _misses(x, hand, eye), eye.inverted()
    motion = seen.positions_m - seen.positions_m.mean(axis=0), _turns_about_mean(seen.rotations)
    for missed, moved in zip((misses[:, :3], misses[:, 3:]), motion, strict=True):
        typical, spread = (np.median(np.linalg.norm(each, axis=1)) for each in (missed, moved))
        if typical > _WORST_SHARE * spread + 0.002:
            return None
    return x


def _turns_about_mean(rotations: Rotation) -> Array:
    return np.asarray((rotations.mean().inv() * rotations).as_rotvec())


def _first_guess(hand: PoseLog, eye: PoseLog, offset_s: float) -> Array:
    """Shah's closed form: both rotations from one singular vector, then both positions."""
    p_BH, R_BH = hand.at(eye.times_s + offset_s)
    spreads = np.linalg.svd(_turns_about_mean(R_BH), compute_uv=False) / math.sqrt(len(p_BH))
    if math.degrees(spreads[1]) < _LEAST_TURN_DEG:
        raise InputError(
            f"{hand.name}: the hand turns about one axis at most, which cannot determine the "
            "transform; turn it by 20° or more about two"
        )
    A, B = R_BH.as_matrix(), eye.rotations.as_matrix()
    left, _, right = np.linalg.svd(np.einsum("nij,nkl->ikjl", A, B).reshape(9, 9))
    R_BT, R_HE = (each.reshape(3, 3) for each in (left[:, 0], right[0]))
    R_BT, R_HE = (_nearest_rotation(each * np.sign(np.linalg.det(each))) for each in (R_BT, R_HE))
    rows = np.concatenate([A, np.broadcast_to(-np.eye(3), A.shape)], axis=2).reshape(-1, 6)
    places = np.linalg.lstsq(rows, np.ravel(R_BT.apply(eye.positions_m) - p_BH))[0]
    return np.asarray(np.r_[places[:3], R_HE.as_rotvec(), places[3:], R_BT.as_rotvec(), offset_s])


def _nearest_rotation(matrix: Array) -> Rotation:
    return Rotation.align_vectors(matrix.T, np.eye(3))[0]


def _misses(x: Array, hand: PoseLog, eye: PoseLog) -> Array:
    """Of the target's pose in the eye, which is what a camera measures. Six numbers a pose."""
    p_BH, R_BH = hand.at(eye.times_s + x[12])
    R_EB = (R_BH * Rotation.from_rotvec(x[3:6])).inv()
    R_ET = eye.rotations.inv()
    shift = R_EB.apply(x[6:9] - p_BH - R_BH.apply(x[:3])) + R_ET.apply(eye.positions_m)
    return np.hstack([shift, (R_EB * Rotation.from_rotvec(x[9:12]) * eye.rotations).as_rotvec()])


def _sizes(shifts: Array, turns: Array) -> Residual:
    metres, radians = (math.sqrt(np.square(each).sum(axis=1).mean()) for each in (shifts, turns))
    return Residual(mm=1e3 * metres, deg=math.degrees(radians))


def _residual(x: Array, hand: PoseLog, eye: PoseLog) -> Residual:
    misses = _misses(x, hand, eye)
    return _sizes(misses[:, :3], misses[:, 3:])


def _solution(x: Array, hand: PoseLog, eye: PoseLog, clocks_s: float) -> Solution:
    R_HE, R_BT = (Rotation.from_rotvec(x[start : start + 3]) for start in (3, 9))
    return Solution(
        position_m=tuple(x[:3].tolist()),
        quaternion_xyzw=tuple(R_HE.as_quat(canonical=True).tolist()),
        time_offset_s=clocks_s + float(x[12]),
        target_position_m=tuple(x[6:9].tolist()),
        target_quaternion_xyzw=tuple(R_BT.as_quat(canonical=True).tolist()),
        poses=len(eye.times_s),
        residual=_residual(x, hand, eye),
    )
