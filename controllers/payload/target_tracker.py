"""Turns boxes in the downward camera into one believed place on the ground."""

from collections import deque
from dataclasses import dataclass

from ...assets.payload.datasheet import X_BC
from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.lens import Lens
from ...core.messages import Detections, FlightState
from ...core.thrust import to_world

_SAME_PLACE_M = 0.3
_SIGHTINGS_TO_BELIEVE = 6
# To be believed at first. A look-alike that the load half hides can score 0.9 for seconds on end.
_CONFIDENT = 0.95
_FORGET_NS = to_ns(0.35)  # A candidate that misses a few frames running starts again.
_AVERAGED = 15
_BORDER_PX = 2  # A box that reaches this near the image's edge may be cut off.
_SIZE_RANGE = (1.0, 1.9)  # A box's side, in target widths. It goes round the H's circle: 1.41.


@dataclass
class _Candidate:
    place: complex
    sightings: int
    seen_ns: int
    hit_rate: float = 1.0  # The share of recent frames that showed it.


class TargetTracker:
    def __init__(self, width_m: float) -> None:
        self._width_m = width_m
        self._flight: deque[FlightState] = deque(maxlen=256)
        self._candidates: list[_Candidate] = []
        self._target: _Candidate | None = None

    @property
    def place(self) -> complex | None:
        return self._target.place if self._target else None

    @property
    def seen_ns(self) -> int:
        return self._target.seen_ns if self._target else 0

    @property
    def hit_rate(self) -> float:
        """A true H is found in nearly every frame; a look-alike fools the detector now and then."""
        return self._target.hit_rate if self._target else 0.0

    def forget(self) -> None:
        self._target, self._candidates = None, []

    def fly(self, flight: FlightState) -> None:
        self._flight.append(flight)

    def see(self, detections: Detections, lens: Lens) -> None:
        now_ns = detections.captured_ns
        recent = [each for each in self._candidates if now_ns - each.seen_ns < _FORGET_NS]
        self._candidates = [self._target] if self._target else recent
        for box, score in zip(detections.boxes_px, detections.scores, strict=True):
            if self._target is None and score < _CONFIDENT:
                continue
            if (place := self._on_ground(box, now_ns, lens)) is None:
                continue
            near = (each for each in self._candidates if abs(each.place - place) < _SAME_PLACE_M)
            if (candidate := next(near, None)) is None:
                self._candidates.append(_Candidate(place, 1, now_ns))
            elif candidate.seen_ns < now_ns:
                candidate.sightings, candidate.seen_ns = candidate.sightings + 1, now_ns
                candidate.place += (place - candidate.place) / min(candidate.sightings, _AVERAGED)
                if candidate.sightings >= _SIGHTINGS_TO_BELIEVE:
                    self._target = self._target or candidate
        for candidate in self._candidates:
            candidate.hit_rate += ((candidate.seen_ns == now_ns) - candidate.hit_rate) / _AVERAGED

    def _on_ground(self, box: Array, time_ns: int, lens: Lens) -> complex | None:
        """The box's centre, by the attitude and height at exposure; None if implausible."""
        left, top, right, bottom = box.tolist()
        if min(left, top, lens.width - 1 - right, lens.height - 1 - bottom) < _BORDER_PX:
            return None
        flight = self._flight_at(time_ns)
        ray_C = lens.rays(((left + right) / 2, (top + bottom) / 2))
        aside, rise = _in_world(X_BC[:3, :3] @ ray_C, flight)
        if rise > -0.2:
            return None
        x, y, z = flight.position_m.tolist()
        camera_aside, camera_rise = _in_world(X_BC[:3, 3], flight)
        reach = -(z + camera_rise) / rise
        side_px = (right - left + bottom - top) / 2
        widths = side_px * reach * ray_C[2] / lens.fx / self._width_m
        place = complex(x, y) + camera_aside + reach * aside
        return place if _SIZE_RANGE[0] < widths < _SIZE_RANGE[1] else None

    def _flight_at(self, time_ns: int) -> FlightState:
        """The reading nearest in time, which is one of the last few."""
        later = self._flight[-1]
        for state in reversed(self._flight):
            if state.captured_ns <= time_ns:
                return min(later, state, key=lambda each: abs(each.captured_ns - time_ns))
            later = state
        return later


def _in_world(v_B: Array, flight: FlightState) -> tuple[complex, float]:
    x, y, z = v_B.tolist()
    return to_world(complex(x, y), z, *flight.attitude_rad.tolist())
