"""SLAM's hot loops.

A landmark is a feature of a keyframe's camera K. With ray r = (x, y, 1) and inverse depth rho, the
present camera C sees it along h = R_CK r + rho p_CK, at (h_x, h_y, rho) / h_z. A change of pose is
a twist in C, rotation first, as in GTSAM.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from ...core.arrays import Array, Pose
from ...core.compiled import compiled, inlined

type Words = NDArray[np.uint64]
type Indices = NDArray[np.int64]
type Triple = tuple[float, float, float]

X, Y, RHO, VARIANCE, SPREAD = range(5)  # The columns of a table of features.
INLIER = 11.3  # Chi-squared with three degrees of freedom, at 99%.
_FAR, _FAR_VARIANCE = 0.08, 0.1  # What is assumed of a point with no depth.
_SETTLED = 0.0015**2  # The errors of depth are not independent enough to average below this.
_NEAR_BITS, _SURE_BITS = 64, 45  # Of 256, between descriptors that match.
_SCALES = (0.4, 2.5)  # The change of size that ORB's pyramid can bridge.

kernel = partial(compiled, error_model="numpy")
helper = partial(inlined, error_model="numpy")


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, given: builder.ctpop(given[0])


@helper
def _bits_apart(a: Words, i: int, b: Words, j: int) -> int:
    low = _ones(a[i, 0] ^ b[j, 0]) + _ones(a[i, 1] ^ b[j, 1])
    return np.int64(low + _ones(a[i, 2] ^ b[j, 2]) + _ones(a[i, 3] ^ b[j, 3]))  # type: ignore[return-value]


@helper
def _sight(landmarks: Array, i: int, X_CK: Pose) -> tuple[float, float, float, float]:
    """Where the landmark is seen, its inverse depth there, and how much larger it looks."""
    x, y, rho = landmarks[i, X], landmarks[i, Y], landmarks[i, RHO]
    zoom = 1 / (X_CK[2, 0] * x + X_CK[2, 1] * y + X_CK[2, 2] + rho * X_CK[2, 3])
    u = (X_CK[0, 0] * x + X_CK[0, 1] * y + X_CK[0, 2] + rho * X_CK[0, 3]) * zoom
    v = (X_CK[1, 0] * x + X_CK[1, 1] * y + X_CK[1, 2] + rho * X_CK[1, 3]) * zoom
    return u, v, rho * zoom, zoom


@helper
def _by_rho(u: float, v: float, w: float, zoom: float, X_CK: Pose) -> Triple:
    """The derivative of a sight by its landmark's inverse depth."""
    ahead = X_CK[2, 3]
    return (X_CK[0, 3] - u * ahead) * zoom, (X_CK[1, 3] - v * ahead) * zoom, (1 - w * ahead) * zoom


@helper
def _by_pose(u: float, v: float, w: float, J: Array) -> None:
    J[0, 0], J[0, 1], J[0, 2], J[0, 3], J[0, 4], J[0, 5] = u * v, -1 - u * u, v, -w, 0.0, u * w
    J[1, 0], J[1, 1], J[1, 2], J[1, 3], J[1, 4], J[1, 5] = 1 + v * v, -u * v, -u, 0.0, -w, v * w
    J[2, 0], J[2, 1], J[2, 2], J[2, 3], J[2, 4], J[2, 5] = v * w, -u * w, 0.0, 0.0, 0.0, w * w


@helper
def _in_view(u: float, v: float, zoom: float, field: tuple[float, float]) -> bool:
    return _SCALES[0] < zoom < _SCALES[1] and abs(u) < field[0] and abs(v) < field[1]


@kernel
def inverse_depths(depth: NDArray[np.float32], pixels: Array, noise: float) -> Array:
    """Inverse depth and its variance. On an outline it is the nearer side's, and uncertain."""
    height, width = depth.shape
    found = np.empty((len(pixels), 2))
    for i in range(len(pixels)):
        column, row = round(pixels[i, 0]), round(pixels[i, 1])
        for step in (2, 7):  # In a hole, the surface round it is the best guess.
            count, total, least, most = 0, 0.0, np.inf, 0.0
            for y in range(row - step, row + step + 1, step):
                for x in range(column - step, column + step + 1, step):
                    if 0 <= y < height and 0 <= x < width and 0 < depth[y, x] < np.inf:
                        rho = 1 / depth[y, x]
                        count, total = count + 1, total + rho
                        least, most = min(least, rho), max(most, rho)
            if count >= 3:
                break
        if count < 3:
            found[i, 0], found[i, 1] = _FAR, _FAR_VARIANCE
        elif most - least > 4 * noise + 0.1 * most:
            found[i, 0], found[i, 1] = most, (most - least) ** 2
        else:
            rho = total / count
            found[i, 0], found[i, 1] = rho, noise**2 + (0.005 * rho) ** 2 + (most - least) ** 2 / 16
    return found


@kernel
def stand_free(
    depth: NDArray[np.float32], pixels: Array, rhos: Array, half_width_px_m: float
) -> NDArray[np.bool_]:
    """Which points lie on something narrow, with empty space to its left and right."""
    free = np.zeros(len(pixels), np.bool_)
    for i in range(len(pixels)):
        reach, behind = half_width_px_m * rhos[i], 1.05 / rhos[i] + 0.7
        for up in (0.0, 0.6):  # Feet have floor beside them, so look at the knees too.
            row = min(max(round(pixels[i, 1] - up * reach), 0), len(depth) - 1)
            alone = rhos[i] != _FAR
            for side in (-1.2, -1.0, 1.0, 1.2):  # Twice on each side, in case of a hole.
                column = round(pixels[i, 0] + side * reach)
                if 0 <= column < depth.shape[1] and 0 < depth[row, column] < behind:
                    alone = False
            above = depth[row, min(round(pixels[i, 0]), depth.shape[1] - 1)]
            free[i] |= alone and (up == 0 or 0 < above < behind)
    return free


@kernel
def overlaps(
    landmarks: Array, counts: Indices, slots: Indices, X_CK: Array, field: tuple[float, float]
) -> Array:
    """For each keyframe, about how many of its landmarks are in view and look as they did."""
    scores = np.zeros(len(slots))
    for k, slot in enumerate(slots):
        own, X = landmarks[slot], X_CK[k]
        for i in range(0, counts[slot], 6):
            u, v, w, zoom = _sight(own, i, X)
            if _in_view(u, v, zoom, field):
                change = w * w * (X[0, 3] ** 2 + X[1, 3] ** 2 + X[2, 3] ** 2)
                scores[k] += 6 / (1 + 6 * change)
    return scores


@kernel
def match_nearby(
    landmarks: Array,
    known: Words,
    points: Array,
    seen: Words,
    X_CK: Pose,
    covariance: Array,
    field: tuple[float, float],
) -> tuple[Indices, int]:
    """Pairs (landmark, feature) within the pose's uncertainty, and how many landmarks show."""
    owners, distances = np.full(len(points), -1), np.full(len(points), _NEAR_BITS + 1)
    columns, J, shown = points[:, X].copy(), np.empty((3, 6)), 0
    for i in range(len(landmarks)):
        u, v, w, zoom = _sight(landmarks, i, X_CK)
        if not _in_view(u, v, zoom, field):
            continue
        shown += 1
        _by_pose(u, v, w, J)
        du, dv, _ = _by_rho(u, v, w, zoom, X_CK)
        own = landmarks[i, SPREAD] ** 2 * (1 + 2 * zoom * zoom)
        across, down = (
            own + du * du * landmarks[i, VARIANCE],
            own + dv * dv * landmarks[i, VARIANCE],
        )
        for a in range(6):
            for b in range(6):
                across += J[0, a] * covariance[a, b] * J[0, b]
                down += J[1, a] * covariance[a, b] * J[1, b]
        across, down = 3.5 * math.sqrt(across), 3.5 * math.sqrt(down)
        best, least, rival = -1, 256, 256
        for j in range(np.searchsorted(columns, u - across), len(points)):
            if columns[j] > u + across:
                break
            if abs(points[j, Y] - v) > down:
                continue
            bits = _bits_apart(known, i, seen, j)
            # One corner is often found on several levels, and those are no rivals.
            twin = best >= 0 and (
                abs(columns[j] - columns[best]) + abs(points[j, Y] - points[best, Y])
                < 6 * points[j, SPREAD]
            )
            if not twin:
                rival = min(rival, max(bits, least))
            if bits < least:
                best, least = j, bits
        if best >= 0 and least < 0.85 * rival and least < distances[best]:
            owners[best], distances[best] = i, least
    return _pairs(owners), shown


@kernel
def match_anywhere(known: Words, seen: Words) -> Indices:
    """Pairs (landmark, feature) by looks alone."""
    owners = np.full(len(seen), -1)
    for j in range(len(seen)):
        least, rival, best = 256, 256, -1
        for i in range(len(known)):
            bits = _bits_apart(known, i, seen, j)
            rival = min(rival, max(bits, least))
            if bits < least:
                best, least = i, bits
        if least <= _NEAR_BITS and least < 0.85 * rival:
            owners[j] = best
    return _pairs(owners)


@helper
def _pairs(owners: Indices) -> Indices:
    pairs, count = np.empty((len(owners), 2), np.int64), 0
    for j in range(len(owners)):
        if owners[j] >= 0:
            pairs[count, 0], pairs[count, 1] = owners[j], j
            count += 1
    return pairs[:count]


@kernel
def likenesses(known: Words, counts: Indices, slots: Indices, seen: Words) -> Indices:
    """For each keyframe, how closely it has the seen descriptors."""
    scores = np.zeros(len(slots), np.int64)
    for k, slot in enumerate(slots):
        own = known[slot]
        for j in range(len(seen)):
            least = _SURE_BITS
            for i in range(counts[slot]):
                least = min(least, _bits_apart(own, i, seen, j))
            scores[k] += _SURE_BITS - least
    return scores


@kernel
def add_normal_equations(
    landmarks: Array, points: Array, pairs: Indices, X_CK: Pose, tolerance: float, system: Array
) -> Array:
    """Adds J'WJ and J'We to the 6 x 7 `system`, and returns each pair's chi-squared.

    The landmark's inverse depth is marginalised. Pairs well beyond `tolerance` count for nothing.
    """
    squares, J = np.empty(len(pairs)), np.empty((3, 7))
    along = np.empty(7)
    for n in range(len(pairs)):
        i, j = pairs[n, 0], pairs[n, 1]
        u, v, w, zoom = _sight(landmarks, i, X_CK)
        _by_pose(u, v, w, J)
        J[0, 6], J[1, 6], J[2, 6] = points[j, X] - u, points[j, Y] - v, points[j, RHO] - w
        du, dv, dw = _by_rho(u, v, w, zoom, X_CK)
        flat = 1 / (points[j, SPREAD] ** 2 + (landmarks[i, SPREAD] * zoom) ** 2)
        deep = 1 / points[j, VARIANCE]
        # Sherman and Morrison's inverse of a diagonal covariance plus one of rank 1.
        shared = 1 / (1 / landmarks[i, VARIANCE] + flat * (du * du + dv * dv) + deep * dw * dw)
        for a in range(7):
            along[a] = flat * (du * J[0, a] + dv * J[1, a]) + deep * dw * J[2, a]
        square = flat * (J[0, 6] ** 2 + J[1, 6] ** 2) + deep * J[2, 6] ** 2 - shared * along[6] ** 2
        squares[n] = square if zoom > 0 else np.inf
        if not squares[n] < np.inf:
            continue
        weight = 1 / (1 + square / tolerance) ** 2  # Geman and McClure's.
        for a in range(6):
            for b in range(7):
                term = flat * (J[0, a] * J[0, b] + J[1, a] * J[1, b]) + deep * J[2, a] * J[2, b]
                system[a, b] += weight * (term - shared * along[a] * along[b])
    return squares


@kernel
def refine_depths(landmarks: Array, points: Array, pairs: Indices, X_CK: Pose) -> None:
    """A Kalman update of each landmark's inverse depth, from measured depth and from parallax."""
    for n in range(len(pairs)):
        i, j = pairs[n, 0], pairs[n, 1]
        if landmarks[i, VARIANCE] <= _SETTLED:
            continue
        u, v, w, zoom = _sight(landmarks, i, X_CK)
        du, dv, dw = _by_rho(u, v, w, zoom, X_CK)
        # Parallax counts for less: every frame repeats the keyframe's own error.
        flat = 0.1 / (points[j, SPREAD] ** 2 + (landmarks[i, SPREAD] * zoom) ** 2)
        deep = 1 / points[j, VARIANCE] if points[j, VARIANCE] != _FAR_VARIANCE else 0.0
        variance = 1 / (1 / landmarks[i, VARIANCE] + flat * (du * du + dv * dv) + deep * dw * dw)
        pull = flat * (du * (points[j, X] - u) + dv * (points[j, Y] - v))
        pull += deep * dw * (points[j, RHO] - w)
        landmarks[i, RHO] = max(landmarks[i, RHO] + variance * pull, 0.0)
        landmarks[i, VARIANCE] = max(variance, _SETTLED)
