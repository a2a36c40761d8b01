"""A camera's lens from photographs of a board."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.images import read_image
from ...core.lens import Lens
from ..crops import Grey, to_grey
from .boards import Board, View

MAX_PHOTOS, FEWEST_VIEWS = 1000, 3
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
_WORST_FOCAL_SIGMA, _WORST_RMS_SHARE = 0.03, 0.003  # Of the focal length; of the longer side.
_WORTH_A_TERM = 0.98  # The share of the error that one more term must get under.

Model = Literal["pinhole", "fisheye"]


@dataclass(frozen=True, kw_only=True)
class CameraCalibration:
    lens: Lens
    rms_px: float  # Of the corners' distances from their reprojections.
    focal_sigma_px: float
    coverage: float  # The share of the image within the outline of all corners.
    used: dict[str, float]  # Each photograph's RMS error.
    left_out: dict[str, str]  # With the reason.


@dataclass(frozen=True)
class _Fit:
    lens: Lens
    errors_px: dict[str, float]
    focal_sigma_px: float


def calibrate_camera(
    photos: Sequence[Path], board: Board, model: Model = "pinhole"
) -> CameraCalibration:
    """Takes files and folders. Refuses photographs that cannot determine the lens."""
    paths = list(dict.fromkeys(each for path in photos for each in _photos_in(path)))
    if not FEWEST_VIEWS <= len(paths) <= MAX_PHOTOS:
        raise InputError(f"it takes {FEWEST_VIEWS} to {MAX_PHOTOS} photographs, not {len(paths)}")
    views, shapes, left_out = {}, {}, {}
    for path in paths:
        try:
            grey = _grey(path)
        except InputError:
            if not path.is_file():
                raise
            left_out[str(path)] = "not a whole image"
            continue
        if (view := board.find(grey)) is None:
            left_out[str(path)] = "no board found"
        else:
            views[str(path)], shapes[str(path)] = view, grey.shape
    if len(views) < FEWEST_VIEWS:
        first = _grey(paths[0])
        hints = [hint for hint, other in board.likely_slips().items() if other.find(first)]
        cause = f"the board was found in {len(views)} of {len(paths)} photographs"
        raise InputError("; ".join([cause, *hints]))
    height, width = Counter(shapes.values()).most_common(1)[0][0]
    for name, shape in shapes.items():
        if shape != (height, width):
            left_out[name] = f"{shape[1]} x {shape[0]}, not {width} x {height} like the rest"
            del views[name]

    fit = _fit(views, width, height, model)
    while len(views) > FEWEST_VIEWS:
        worst = max(views, key=fit.errors_px.__getitem__)
        if fit.errors_px[worst] < max(0.5, 3 * float(np.median([*fit.errors_px.values()]))):
            break
        left_out[worst] = f"fits to only {fit.errors_px[worst]:.1f} px; blurred, or the board bent"
        del views[worst]
        fit = _fit(views, width, height, model)
    counts = [len(view.pixels) for view in views.values()]
    rms_px = float(np.sqrt(np.average(np.square([*fit.errors_px.values()]), weights=counts)))
    if rms_px > _WORST_RMS_SHARE * max(width, height):
        other = "--model fisheye" if model == "pinhole" else "--model pinhole"
        raise InputError(f"the corners fit to only {rms_px:.1f} px; check --board, or try {other}")
    outline = cv2.convexHull(np.concatenate([each.pixels for each in views.values()]).astype("f"))
    return CameraCalibration(
        lens=fit.lens,
        rms_px=rms_px,
        focal_sigma_px=fit.focal_sigma_px,
        coverage=cv2.contourArea(outline) / (width * height),
        used=fit.errors_px,
        left_out=left_out,
    )


def _photos_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    shown = (each for each in path.iterdir() if not each.name.startswith("."))
    return sorted(each for each in shown if each.suffix.lower() in PHOTO_SUFFIXES)


def _grey(path: Path) -> Grey:
    return to_grey(read_image(path))


def _fit(views: Mapping[str, View], width: int, height: int, model: Model) -> _Fit:
    """With as few radial terms as fit: a needless one runs wild where no corner checks it."""
    solve, best = _pinhole if model == "pinhole" else _fisheye, None
    for radial_terms in (1, 2, 3):
        try:
            values, errors, sigma = solve([*views.values()], width, height, radial_terms)
            intrinsics = dict(zip(("fx", "fy", "cx", "cy"), values, strict=False))
            terms = tuple(values[4:])
            lens = Lens(width=width, height=height, distortion=terms, model=model, **intrinsics)
        except cv2.error, np.linalg.LinAlgError, InputError:
            continue
        is_better = best is None or sum(errors) < _WORTH_A_TERM * sum(best.errors_px.values())
        if is_better and sigma < _WORST_FOCAL_SIGMA * lens.fx:
            best = _Fit(lens, dict(zip(views, errors, strict=True)), sigma)
    if best is None:
        raise InputError(
            "these photographs do not determine the lens; check --model, or take ten or more, "
            "with the board tilted by up to 45° in several directions and near the image's corners"
        )
    return best


def _pinhole(
    views: Sequence[View], width: int, height: int, radial_terms: int
) -> tuple[list[float], list[float], float]:
    flags = cv2.CALIB_FIX_K3 * (radial_terms < 3) | cv2.CALIB_FIX_K2 * (radial_terms < 2)
    points = [view.points_B.astype("f") for view in views]
    pixels = [view.pixels.astype("f") for view in views]
    _, K, terms, turns, _, sigmas, _, errors = cv2.calibrateCameraExtended(
        points, pixels, (width, height), np.eye(3), np.zeros(5), flags=flags | cv2.CALIB_USE_LU
    )
    # Boards that are all parallel leave the focus free, and OpenCV's sigma does not show it.
    normals = Rotation.from_rotvec(np.reshape(turns, (-1, 3))).as_matrix()[:, :, 2]
    varied = abs(normals @ normals.T).min() < np.cos(np.radians(10))
    values = [K[0, 0], K[1, 1], K[0, 2], K[1, 2], *np.ravel(terms)]
    sigma = float(np.ravel(sigmas)[0]) if varied else np.inf
    return list(map(float, values)), np.ravel(errors).tolist(), sigma


def _fisheye(
    views: Sequence[View], width: int, height: int, radial_terms: int
) -> tuple[list[float], list[float], float]:
    """Our own adjustment: OpenCV's fails to start on many sets, and ends at 90° from the axis."""
    points = np.concatenate([view.points_B for view in views])
    pixels = np.concatenate([view.pixels for view in views])
    owner = np.repeat(np.arange(len(views)), [len(view.pixels) for view in views])
    middle, shared = np.array([width - 1, height - 1]) / 2, 4 + radial_terms

    def misses(x: Array) -> Array:
        placed = x[shared:].reshape(-1, 6)
        p_C = Rotation.from_rotvec(placed[owner, :3]).apply(points) + placed[owner, 3:]
        off_axis = np.hypot(p_C[:, 0], p_C[:, 1]) + 1e-12
        angle = np.arctan2(off_axis, p_C[:, 2])
        bent = angle * np.polynomial.polynomial.polyval(angle**2, [1, *x[4:shared]])
        return np.ravel(x[:2] * p_C[:, :2] * (bent / off_axis)[:, None] + x[2:4] - pixels)

    def start(focal: float) -> Array:
        x = [focal, focal, *middle, *[0.0] * radial_terms]
        for view in views:
            ideal = (view.pixels - middle) / focal
            angle = np.linalg.norm(ideal, axis=1, keepdims=True) + 1e-12
            flat = ideal / angle * np.tan(angle.clip(max=1.5))
            _, turn, shift = cv2.solvePnP(
                view.points_B, flat, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
            )
            x += [*np.ravel(turn), *np.ravel(shift)]
        return np.array(x)

    starts = [start(share * max(width, height)) for share in np.geomspace(0.25, 1.5, 12)]
    first = min(starts, key=lambda x: float(np.median(abs(misses(x)))))
    fit = least_squares(misses, first, x_scale="jac", method="lm")
    variance = 2 * fit.cost / (len(fit.fun) - len(fit.x))
    sigma = np.sqrt(abs(variance * np.linalg.inv(fit.jac.T @ fit.jac)[0, 0]))
    squares = np.bincount(owner, np.square(fit.fun).reshape(-1, 2).sum(axis=1))
    return fit.x[:shared].tolist(), np.sqrt(squares / np.bincount(owner)).tolist(), float(sigma)
