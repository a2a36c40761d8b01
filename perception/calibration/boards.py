"""Finds a calibration board's corners in a photograph."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.typed_file import suggestion
from ..crops import Grey

MAX_SIDE = 100  # Squares or corners.
_SEARCH_PX = 1280  # Larger photographs are searched at this size, and refined at their own.
_FEWEST_CORNERS = 6


@dataclass(frozen=True)
class View:
    points_B: Array  # (n, 3) on the board, in metres.
    pixels: Array  # (n, 2)


@dataclass(frozen=True)
class Chessboard:
    columns: int  # Of inner corners.
    rows: int
    square_m: float

    def find(self, grey: Grey) -> View | None:
        shrink = max(1.0, max(grey.shape) / _SEARCH_PX)
        small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        size = self.columns, self.rows
        flags = (
            cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
        )
        found, corners = cv2.findChessboardCorners(small, size, flags=flags)
        if not found:
            found, corners = cv2.findChessboardCornersSB(small, size, flags=cv2.CALIB_CB_EXHAUSTIVE)
        if not found:
            return None
        grid = ((corners.reshape(self.rows, self.columns, 2) + 0.5) * shrink - 0.5).astype("f")
        spacing = min(np.linalg.norm(np.diff(grid, axis=each), axis=2).min() for each in (0, 1))
        half = max(2, int(0.3 * spacing))  # A window that takes in the next corner is pulled by it.
        ending = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 1e-3
        pixels = cv2.cornerSubPix(grey, grid.reshape(-1, 1, 2), (half, half), (-1, -1), ending)
        down, across = np.indices((self.rows, self.columns)).reshape(2, -1)
        points = self.square_m * np.column_stack([across, down, 0 * down])
        return View(points, np.asarray(pixels, float).reshape(-1, 2))

    def likely_slips(self) -> dict[str, Chessboard]:
        columns, rows = self.columns - 1, self.rows - 1
        if min(columns, rows) < 3:
            return {}
        hint = f"--board counts inner corners, not squares: try {columns}x{rows}"
        return {hint: replace(self, columns=columns, rows=rows)}


@dataclass(frozen=True)
class CharucoBoard:
    columns: int  # Of squares.
    rows: int
    square_m: float
    marker_m: float
    dictionary: str

    def __post_init__(self) -> None:
        if not 0 < self.marker_m < self.square_m:
            raise InputError("a ChArUco board's markers must be smaller than its squares")
        if self._dictionary().bytesList.shape[0] < self.columns * self.rows // 2:
            raise InputError(f"{self.dictionary} has too few markers for this board")

    def _dictionary(self) -> cv2.aruco.Dictionary:
        names = {each[5:].upper(): each for each in dir(cv2.aruco) if each.startswith("DICT_")}
        if (name := self.dictionary.upper().removeprefix("DICT_")) not in names:
            raise InputError(f"no ArUco dictionary {self.dictionary!r} {suggestion(name, names)}")
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, names[name]))

    def find(self, grey: Grey) -> View | None:
        # Before OpenCV 4.6, boards with an even number of rows began with the other colour.
        for legacy in (False, True)[: 2 - self.rows % 2]:
            size = self.columns, self.rows
            board = cv2.aruco.CharucoBoard(size, self.square_m, self.marker_m, self._dictionary())
            board.setLegacyPattern(legacy)
            corners, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(grey)
            if ids is None or len(ids) < _FEWEST_CORNERS or board.checkCharucoCornersCollinear(ids):
                continue
            points = np.asarray(board.getChessboardCorners(), float).reshape(-1, 3)[
                ids.ravel().astype(int)
            ]
            return View(points, np.asarray(corners, float).reshape(-1, 2))
        return None

    def likely_slips(self) -> dict[str, CharucoBoard]:
        hint = f"--board gives columns first: try {self.rows}x{self.columns}"
        return {hint: replace(self, columns=self.rows, rows=self.columns)}


Board = Chessboard | CharucoBoard
