"""Geometric verification: the homography that lays a taught picture over a frame, pixel by pixel.

It is inverse-compositional Gauss-Newton (Baker and Matthews), with a free gain and offset.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from .view import View

WIDTH, HEIGHT = 48, 36
_HALF = np.array([WIDTH - 1, HEIGHT - 1]) / 2
_OUTLINE = (_HALF + (_HALF - 2) * [(-1, -1), (1, -1), (1, 1), (-1, 1)]).astype(np.float32)
_UNIT = np.array([[1 / _HALF[0], 0, -1], [0, 1 / _HALF[1], -1], [0, 0, 1]])  # To -1..1.
_UNIT_BACK = np.linalg.inv(_UNIT)
_LEAST_VISIBLE = 0.5
_STEPS, _SETTLED = 10, 2e-3
_BLUR_PX = 0.9
# Every framed picture is alike at its rim, so only the inside is scored.
_INSIDE = np.pad(np.ones((HEIGHT - 12, WIDTH - 12), bool), 6).ravel()


@dataclass(frozen=True)
class Match:
    corners: Array
    score: float  # The correlation of the two, inside the rim.
    visible: float  # The share of the picture that is in the frame.


def patch_of(view: View, corners: Array) -> Array:
    """What lies in these corners, squared up to the templates' size."""
    return _sample(view, _homography(corners))


class Template:
    def __init__(self, view: View, corners: Array) -> None:
        self.view, self.corners = view, corners
        self._patch = patch_of(view, corners)
        self.contrast = float(self._patch.ravel()[_INSIDE].std())
        grey = (self._patch - self._patch.mean()) / max(float(self._patch.std()), 1.0)
        down, across = np.gradient(grey)
        x, y = np.meshgrid(np.linspace(-1, 1, WIDTH), np.linspace(-1, 1, HEIGHT))
        u, v = across * _HALF[0], down * _HALF[1]
        out = -(u * x + v * y)
        columns = [u * x, u * y, u, v * x, v * y, v, out * x, out * y, grey, np.ones_like(grey)]
        self._basis = np.stack(columns).reshape(10, -1)
        self._solver = _solver(self._basis)

    def align(self, view: View, guess: Array, reach: int = 0) -> Match | None:
        """From corners that are right to a few pixels, but for a shift of up to `reach` 48ths."""
        if not _is_plausible(guess):
            return None
        H = _homography(guess)
        if reach:
            wide = _sample(view, H, reach)
            x, y = cv2.minMaxLoc(cv2.matchTemplate(wide, self._patch, cv2.TM_CCOEFF_NORMED))[3]
            shifted = cv2.perspectiveTransform(_HALF[None, None] + (x - reach, y - reach), H)
            H = _homography(guess + (shifted - cv2.perspectiveTransform(_HALF[None, None], H))[0])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        mask = cv2.warpPerspective(view.valid, H, (WIDTH, HEIGHT), flags=flags)
        seen, solver = np.ones(WIDTH * HEIGHT, bool), self._solver
        if not mask.all():
            seen = cv2.erode(mask, np.ones((5, 5), np.uint8)).ravel() > 0
            if seen.mean() < _LEAST_VISIBLE:
                return None
            solver = _solver(self._basis * seen)
        for _ in range(_STEPS):
            patch = _sample(view, H).ravel()
            *step, gain, _ = (solver @ patch).tolist()
            if gain < 1.0 or (size := max(map(abs, step)) / gain) > 0.5:
                return None
            change = np.array([*step, 0.0]).reshape(3, 3) / gain + np.eye(3)
            H = H @ _UNIT_BACK @ cv2.invert(change)[1] @ _UNIT
            if size < _SETTLED:
                break
        corners = np.asarray(cv2.perspectiveTransform(_OUTLINE[None].astype(float), H)[0], float)
        if size > 10 * _SETTLED or not _is_plausible(corners):
            return None
        inside = seen & _INSIDE
        ours, theirs = self._patch.ravel()[inside], patch[inside]
        ours, theirs = ours - ours.mean(), theirs - theirs.mean()
        score = float(ours @ theirs) / max(math.sqrt((ours @ ours) * (theirs @ theirs)), 1e-6)
        return Match(corners, score, float(seen.mean()))


def _solver(basis: Array) -> Array:
    solver: Array = np.linalg.inv(basis @ basis.T + 1e-3 * np.eye(len(basis))) @ basis
    return solver.astype(np.float32)


def _homography(corners: Array) -> Array:
    return np.asarray(cv2.getPerspectiveTransform(_OUTLINE, corners.astype(np.float32)), float)


def _is_plausible(corners: Array) -> bool:
    points = corners.astype(np.float32)
    if not abs(points).max() < 3000:
        return False
    return cv2.isContourConvex(points) and cv2.contourArea(points, oriented=True) > 200


def _sample(view: View, H: Array, margin: int = 0) -> Array:
    """From the level of the pyramid whose pixels are nearest in size to the template's."""
    area = cv2.contourArea(cv2.perspectiveTransform(_OUTLINE[None], H))
    level = min(max(round(0.5 * math.log2(max(area, 1.0) / (WIDTH * HEIGHT))), 0), 2)
    H = H * [[0.5**level], [0.5**level], [1.0]]
    if margin:
        H = H @ [[1, 0, -margin], [0, 1, -margin], [0, 0, 1]]
    patch = cv2.warpPerspective(
        view.pyramid[level],
        H,
        (WIDTH + 2 * margin, HEIGHT + 2 * margin),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.GaussianBlur(patch.astype(np.float32), (5, 5), _BLUR_PX))
