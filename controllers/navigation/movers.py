"""Small things that move from scan to scan, such as people."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.clock import to_s
from ...core.level_pose import LevelPose
from ...core.navigation_messages import ObstacleScan
from .occupancy import Places, rays_of

_GAP_M, _WIDEST_M = 0.35, 1.0
_SLOWEST_M_S, _FASTEST_M_S = 0.25, 2.5
_SHORTEST_S, _LONGEST_S = 0.35, 1.0  # Of the track that a velocity is taken from.
_SURE_SIGHTINGS, _SURE_M = 4, 5.0  # Fewer, or further off, may be noise.
# People come back to where they have walked. But what moves only for a scan or two may be noise.
_WARY_S, _GLIMPSE_S, _WALKING_SCANS, _MET_CELL_M = 300.0, 8.0, 3, 0.5
_KEPT_S = 1.5  # After it was last seen.


@dataclass
class _Track:
    sightings: list[tuple[float, complex]]
    velocity: complex = 0j
    moving_scans: int = 0

    def at(self, time_s: float) -> complex:
        then_s, place = self.sightings[-1]
        return place + self.velocity * (time_s - then_s)

    def add(self, time_s: float, place: complex) -> None:
        recent = [each for each in self.sightings if time_s - each[0] <= _LONGEST_S]
        self.sightings = [*recent, (time_s, place)]
        then_s, then = self.sightings[0]
        if time_s - then_s >= _SHORTEST_S:
            self.velocity = (place - then) / (time_s - then_s)


class Movers:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._walked_s = -_WARY_S  # When someone was last surely seen to walk.
        self._met: dict[complex, float] = {}  # When one was last in each cell.

    def observe(self, scan: ObstacleScan, X_MB: LevelPose) -> None:
        now_s = to_s(scan.captured_ns)
        waiting = [each for each in self._tracks if 0 < now_s - each.sightings[-1][0] <= _KEPT_S]
        self._tracks = []
        kept_s = _WARY_S if now_s - self._walked_s < _WARY_S else _GLIMPSE_S
        self._met = {cell: at_s for cell, at_s in self._met.items() if now_s - at_s < kept_s}
        for place in _small_things(scan, X_MB):
            track = min(waiting, key=lambda each: abs(each.at(now_s) - place), default=None)
            if track is None or abs(track.at(now_s) - place) > _FASTEST_M_S * 0.2:
                self._tracks.append(_Track([(now_s, place)]))
                continue
            waiting.remove(track)
            track.add(now_s, place)
            self._tracks.append(track)
            sure = len(track.sightings) >= _SURE_SIGHTINGS and abs(place - X_MB.xy) < _SURE_M
            if sure and abs(track.velocity) > _SLOWEST_M_S:
                self._met[complex(np.round(place / _MET_CELL_M))] = now_s
                track.moving_scans += 1
                if track.moving_scans >= _WALKING_SCANS:
                    self._walked_s = now_s
        self._tracks += waiting

    def met(self) -> Places:
        """Where they were in the last minutes. Out of view, they may be there again."""
        return np.array([cell * _MET_CELL_M for cell in self._met], complex)

    def swept(self, now_ns: int, ahead_s: float) -> Places:
        """The ground that they will cross in the next seconds, if they keep on."""
        moving = [each for each in self._tracks if abs(each.velocity) > _SLOWEST_M_S]
        times_s = np.arange(0, ahead_s + 0.1, 0.25)
        ways = [each.at(to_s(now_ns)) + each.velocity * times_s for each in moving]
        return np.array(ways, complex).ravel()


def _small_things(scan: ObstacleScan, X_MB: LevelPose) -> list[complex]:
    """Only those seen whole: one that is coming out from behind something would seem to move."""
    camera, rays = rays_of(scan, X_MB)
    hits, places = np.where(scan.hit_m > 0, scan.hit_m, 100.0), camera + rays * scan.hit_m
    breaks = (np.flatnonzero(np.abs(np.diff(hits)) > _GAP_M) + 1).tolist()
    return [
        complex(places[start:end].mean())
        for start, end in pairwise(breaks)
        if end - start > 1
        and hits[start - 1] > hits[start]
        and hits[end] > hits[end - 1]
        and abs(places[end - 1] - places[start]) < _WIDEST_M
    ]
