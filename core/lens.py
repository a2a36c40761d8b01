"""OpenCV's camera models. Axes: x right, y down, z forward; pixel centres are whole numbers."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import InputError

_COEFFICIENTS = {"pinhole": ("k1", "k2", "p1", "p2", "k3"), "fisheye": ("k1", "k2", "k3", "k4")}
LARGEST = 1e9  # Of a lens's numbers, whose high powers must stay finite.
_MARGIN_PX = 2.0  # Rays must exist a little past the border, for filters that reach across it.


@dataclass(frozen=True, kw_only=True)
class Lens:
    """Intrinsics. Building one raises InputError unless each pixel has exactly one ray.

    Both models distort an ideal image point with a polynomial. That point lies tan(angle) from
    the axis for a pinhole, and the angle itself for a fisheye, which so sees past 90 degrees.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # k1 k2 p1 p2 k3, or a fisheye's k1 to k4; the rest are 0.
    model: Literal["pinhole", "fisheye"] = "pinhole"

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))
        if self.model not in _COEFFICIENTS:
            raise InputError(f"the lens model must be pinhole or fisheye, not {self.model!r}")
        names = _COEFFICIENTS[self.model]
        if len(self.distortion) > len(names):
            raise InputError(
                f"a {self.model} lens takes the distortion {', '.join(names)}, "
                f"not {len(self.distortion)} numbers"
            )
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        sizes = (self.width, self.height, self.fx, self.fy)
        if not all(abs(each) <= LARGEST for each in (*numbers, *sizes)) or min(sizes) < 1 / LARGEST:
            raise InputError(f"a lens needs finite numbers, positive in size and focus: {self}")
        if (self.model == "fisheye" or any(self.distortion)) and not _sees_its_border(self):
            terms = "".join(
                f", {name} = {k:g}" for name, k in zip(names, self.distortion, strict=False) if k
            )
            raise InputError(
                f"the {self.model} lens (fx = {self.fx:g} px{terms}) folds over inside its "
                f"{self.width} x {self.height} image; lengthen the focus or weaken the distortion"
            )

    @classmethod
    def assumed(cls, width: int, height: int) -> Self:
        """The usual guess for a camera that nobody has calibrated."""
        f = float(max(width, height))
        return cls(width=width, height=height, fx=f, fy=f, cx=(width - 1) / 2, cy=(height - 1) / 2)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    def project(self, p_C: ArrayLike) -> Array:
        """Points (..., 3) to pixels (..., 2).

        NaN for a point that has no image: one behind a pinhole, or so far to the side that the
        polynomial would fold it back into view.
        """
        points = np.asarray(p_C, dtype=float)
        x, y, z = points[..., 0], points[..., 1], points[..., 2]
        with np.errstate(all="ignore"):
            if self.model == "pinhole":
                scale = np.where(z > 0, 1 / z, np.nan)
            else:
                off_axis = np.hypot(x, y)
                on_axis = np.where(z > 0, 0.0, np.nan)
                scale = np.where(off_axis > 0, np.arctan2(off_axis, z) / off_axis, on_axis)
            x, y = x * scale, y * scale
            if any(self.distortion):
                x = np.where(x * x + y * y <= _fold_radius(self) ** 2, x, np.nan)
                x, y, _ = self._distort(x, y)
        return np.stack((self.fx * x + self.cx, self.fy * y + self.cy), axis=-1)

    def rays(self, pixels: ArrayLike) -> Array:
        """Pixels (..., 2) to unit vectors (..., 3). NaN where, outside the image, none exists."""
        u, v = np.moveaxis(np.asarray(pixels, dtype=float), -1, 0)
        x, y = (u - self.cx) / self.fx, (v - self.cy) / self.fy
        if any(self.distortion):
            x, y = self._undistort(x, y)
        radius = np.sqrt(x * x + y * y)
        if self.model == "pinhole":
            side = z = 1 / np.sqrt(1 + radius * radius)
        else:
            radius = np.where(radius < math.pi, radius, np.nan)
            side, z = np.sinc(radius / math.pi), np.cos(radius)
        return np.stack((x * side, y * side, z), axis=-1)

    def _distort(self, x: Array, y: Array) -> tuple[Array, Array, tuple[Array, Array, Array]]:
        """The distorted point, and its symmetric Jacobian as (xx, xy, yy)."""
        radial, p1, p2 = _terms(self)
        r2 = x * x + y * y
        gain = polynomial.polyval(r2, radial) + 2 * (p1 * y + p2 * x)
        slope = 2 * polynomial.polyval(r2, polynomial.polyder(radial))
        along_x, along_y = slope * x + 2 * p2, slope * y + 2 * p1
        xx = gain + x * (along_x + 2 * p2)
        yy = gain + y * (along_y + 2 * p1)
        return x * gain + p2 * r2, y * gain + p1 * r2, (xx, x * along_y + 2 * p2 * y, yy)

    def _undistort(self, u: Array, v: Array) -> tuple[Array, Array]:
        """Newton's method, started from a table of the radial part so it keeps to one branch."""
        fold = _fold_radius(self)
        ideal = np.tan(np.linspace(0.0, min(math.atan(fold), 1.57), 1024))
        distorted = ideal * polynomial.polyval(ideal * ideal, _terms(self)[0])
        radius = np.maximum(np.sqrt(u * u + v * v), 1e-12)
        scale = np.interp(radius, distorted, ideal) / radius
        x, y = u * scale, v * scale
        with np.errstate(all="ignore"):
            for _ in range(20):
                reached_u, reached_v, (xx, xy, yy) = self._distort(x, y)
                du, dv, determinant = u - reached_u, v - reached_v, xx * yy - xy * xy
                miss = np.abs(du) + np.abs(dv)
                x, y = x + (yy * du - xy * dv) / determinant, y + (xx * dv - xy * du) / determinant
                if not (miss > 1e-9).any():
                    break
            found = (miss <= 1e-9) & (determinant > 0) & (x * x + y * y <= fold * fold)
        return np.where(found, x, np.nan), np.where(found, y, np.nan)


@lru_cache(maxsize=64)  # Checking a scenario makes the same lens dozens of times.
def _sees_its_border(lens: Lens) -> bool:
    u = np.linspace(-_MARGIN_PX, lens.width - 1 + _MARGIN_PX, 9)
    v = np.linspace(-_MARGIN_PX, lens.height - 1 + _MARGIN_PX, 9)
    return bool(np.isfinite(lens.rays(np.stack(np.meshgrid(u, v), axis=-1))).all())


@lru_cache(maxsize=64)
def _terms(lens: Lens) -> tuple[Array, float, float]:
    """The radial gain as a polynomial in radius squared, then p1 and p2."""
    k = dict(zip(_COEFFICIENTS[lens.model], lens.distortion, strict=False))
    gain = polynomial.polytrim([1.0, *(k.get(f"k{n}", 0.0) for n in range(1, 5))], 1e-30)
    return np.asarray(gain, dtype=float), k.get("p1", 0.0), k.get("p2", 0.0)


@lru_cache(maxsize=64)
def _fold_radius(lens: Lens) -> float:
    """The ideal radius at which the distorted radius stops growing."""
    gain = _terms(lens)[0]
    roots = polynomial.polyroots(gain * (2 * np.arange(len(gain)) + 1))
    folds = [math.sqrt(root.real) for root in roots if root.imag == 0 and root.real > 0]
    return min([*folds, math.pi if lens.model == "fisheye" else math.inf])
