"""A smooth path for a round footprint: A* on a grid, pulled taut, then rounded off."""

import heapq
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from ...core.compiled import compiled
from .occupancy import CELL_M, Places

STEP_M = 0.1  # Between the points of a path.
COMFORT_M = 0.5  # Beyond the footprint, kept where there is room.
_DETOUR_M = 5.0  # How far round start and goal a way is sought.
_MOST_CELLS = 300  # Along a side. A longer way is planned on larger cells.
_ROUNDINGS_M = (0.8, 0.4, 0.2)


def plan(obstacles: Places, start: complex, goal: complex, radius_m: float) -> Places | None:
    """Points from the start to the goal, or to the free place nearest to it. None if shut in.

    A start that is too near something is left by a way that comes no nearer.
    """
    straight = _resampled(np.array((start, goal)))
    room = clearances(straight, obstacles)
    if room.min() >= max(radius_m, min(radius_m + COMFORT_M, room[0], room[-1]) - 0.02):
        return straight
    grid = _Grid(obstacles, start, goal)
    needed = radius_m + grid.cell_m / 2
    goal_is_free = room[-1] >= radius_m
    free = grid.places[grid.room >= needed]
    if not len(free):
        return None
    # The near side is favoured: the far side only seems free, since it has not been seen.
    last = grid.cell_of(free[(np.abs(free - goal) + 0.5 * np.abs(free - start)).argmin()])
    cells = _search(grid.room, grid.cell_of(start), last, needed)
    if not len(cells):
        return None
    way = np.concatenate(
        ([start], grid.places[cells[1:, 0], cells[1:, 1]], [goal] * int(goal_is_free))
    )
    way = _resampled(_taut(way, obstacles, radius_m))
    least = min(float(clearances(way, obstacles).min()), radius_m + 0.1)
    for rounding_m in _ROUNDINGS_M:
        rounded = _rounded(way, rounding_m)
        if clearances(rounded, obstacles).min() >= least - 0.01:
            return _resampled(rounded)
    return way


@compiled
def clearances(places: Places, obstacles: Places) -> Array:
    """From each place to the nearest obstacle."""
    squares = np.full(len(places), 1e6)
    x, y = places.real.copy(), places.imag.copy()
    for obstacle in obstacles:
        for i in range(len(places)):
            squares[i] = min(squares[i], (x[i] - obstacle.real) ** 2 + (y[i] - obstacle.imag) ** 2)
    return np.sqrt(squares)


class _Grid:
    def __init__(self, obstacles: Places, start: complex, goal: complex) -> None:
        span = goal - start
        size = np.abs((span.imag, span.real)) + 2 * _DETOUR_M
        self.cell_m = max(CELL_M, float(size.max()) / _MOST_CELLS)
        corner = (start + goal - complex(size[1], size[0])) / 2
        self._corner = complex(np.round(corner / self.cell_m)) * self.cell_m
        height, width = (size / self.cell_m).astype(int) + 1
        self.places = self._corner + self.cell_m * (
            np.arange(width) + 1j * np.arange(height)[:, None]
        )
        cells = np.round((obstacles - self._corner) / self.cell_m)
        rows, columns = cells.imag.astype(int), cells.real.astype(int)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        empty = np.ones((height, width), np.uint8)
        empty[rows[inside], columns[inside]] = 0
        apart = cv2.distanceTransform(empty, cv2.DIST_L2, cv2.DIST_MASK_PRECISE).clip(max=1e3)
        # Its last bits depend on where the array lies in memory. The squares are whole numbers.
        self.room = self.cell_m * np.sqrt(np.rint(apart * apart))

    def cell_of(self, place: complex) -> tuple[int, int]:
        cell = (place - self._corner) / self.cell_m
        return round(cell.imag), round(cell.real)


@compiled
def _search(
    room: NDArray[np.float32], first: tuple[int, int], last: tuple[int, int], needed: float
) -> NDArray[np.int64]:
    height, width = room.shape
    costs, sources = np.full((height, width), np.inf), np.full((height, width), -1)
    done = np.zeros((height, width), np.bool_)
    costs[first] = 0.0
    queue = [(0.0, first[0], first[1])]
    while queue and not done[last]:
        _, row, column = heapq.heappop(queue)
        if done[row, column]:
            continue
        done[row, column] = True
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                if done[y, x] or room[y, x] < min(needed, room[row, column]):
                    continue
                crowding = max(1 - (room[y, x] - needed) / COMFORT_M, 0.0)
                cost = costs[row, column] + math.hypot(y - row, x - column) * (1 + 3 * crowding**2)
                if cost < costs[y, x]:
                    costs[y, x], sources[y, x] = cost, row * width + column
                    heapq.heappush(queue, (cost + math.hypot(y - last[0], x - last[1]), y, x))
    cells, count, at = np.empty((height * width, 2), np.int64), 0, last[0] * width + last[1]
    while done[last] and at >= 0:
        count += 1
        cells[-count, 0], cells[-count, 1] = at // width, at % width
        at = sources[at // width, at % width]
    return cells[len(cells) - count :]


def _taut(way: Places, obstacles: Places, radius_m: float) -> Places:
    """Skips corners wherever a straight line keeps as much room as the stretch that it replaces."""
    room = np.minimum(clearances(way, obstacles), radius_m + COMFORT_M)
    kept = [0]
    while kept[-1] < len(way) - 1:
        start, reached = kept[-1], kept[-1] + 1
        for end in [*range(start + 4, len(way) - 1, 4), len(way) - 1]:
            shares = np.linspace(0, 1, end - start + 1)
            line = way[start] + shares * (way[end] - way[start])
            if (clearances(line, obstacles) < room[start : end + 1] - 0.06).any():
                break
            reached = end
        kept.append(reached)
    return way[kept]


def _rounded(way: Places, sigma_m: float) -> Places:
    """A Gaussian blur. Mirrored through its ends, the way keeps them."""
    reach = round(3 * sigma_m / STEP_M)
    taps = cv2.getGaussianKernel(2 * reach + 1, sigma_m / STEP_M).ravel()
    mirrored = np.pad(way, reach, "reflect", reflect_type="odd")
    return np.asarray(np.convolve(mirrored, taps, "valid"), complex)


def _resampled(way: Places) -> Places:
    along = np.concatenate(([0], np.cumsum(np.abs(np.diff(way)))))
    places: Places = np.interp(np.linspace(0, along[-1], int(along[-1] / STEP_M) + 2), along, way)
    return places
