"""Makes the map from a teaching flight: from the drone's readings, its frames, and names."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array, Image
from ...core.clock import to_s
from ...core.errors import InputError
from ...core.level_pose import LevelPose
from ...core.messages import DroneState, Frame, Inbox
from ...core.taught import Taught
from ...core.taught_map import MAX_LANDMARKS, MAX_LEGS, Landmark, Manoeuvre, RouteMap, Stance
from ...perception.landmarks.keypoints import KeypointSearch
from ...perception.landmarks.regions import find_regions
from ...perception.landmarks.stage import REACH, sigma_px, verified
from ...perception.landmarks.template import Match, Template
from ...perception.landmarks.view import Rectifier, View
from .aloft import CAMERA, DRONE
from .dead_reckoning import DeadReckoning, Reckoned
from .locator import Locator
from .projection import Corners, project, tilted
from .survey import surveyed

SURVEY_RISE_M = 0.2
_KEY_M, _KEY_RAD, _KEY_S = 0.8, math.radians(25), 2.0  # A frame is kept after this much change.
_STEADY_RAD_S = math.radians(25)
_MOST_KEYS = 500
_STRAIGHT_M = 0.25  # A way that bends by less is one leg.
_AT_PLACE_M = 0.6
_LEAST_CONTRAST = 6.0
_MIDDLE = np.array([(0.25, 0.2), (0.75, 0.2), (0.75, 0.75), (0.25, 0.75)])


@dataclass(frozen=True)
class _Key:
    time_s: float
    view: View


@dataclass(frozen=True)
class _Known:
    image: Image
    template: Template
    landmark: Landmark


class MapRecorder:
    """`mark` each landmark while facing it. A new one then needs a small climb, and `survey`.

    Both raise InputError with what the operator should change, and then have recorded nothing.
    """

    def __init__(self, rectifier: Rectifier) -> None:
        self._rectifier = rectifier
        self._reckoning = DeadReckoning(memory=200_000)
        self._known: dict[str, _Known] = {}
        self._manoeuvres: dict[tuple[str, str], Manoeuvre] = {}
        self._keys: deque[_Key] = deque(maxlen=_MOST_KEYS)  # Since the last mark.
        self._kept: Reckoned | None = None
        self._left: tuple[str, float, LevelPose] | None = None  # The last landmark, as last seen.
        self._pending: tuple[str, _Key, Image, Template] | None = None
        self.frame: Frame | None = None
        self.found_edges = False  # Of the newest landmark. Histograms alone need them.

    def add_to(self, earlier: Taught) -> None:
        """Begin with an earlier flight's map. What is flown again replaces its manoeuvres."""
        assert earlier.route_map is not None
        for name, landmark in earlier.route_map.landmarks.items():
            image = earlier.images[name]
            corners = self._rectifier.pixels_of_spots(np.array(landmark.outline))
            self._known[name] = _Known(
                image, Template(self._rectifier.view(image), corners), landmark
            )
        self._manoeuvres |= {(each.source, each.to): each for each in earlier.route_map.manoeuvres}

    def knows(self, name: str) -> bool:
        return name in self._known

    @property
    def wants_frame(self) -> bool:
        """Frames at other times are used only for marks."""
        if self._left is None or self._kept is None:
            return False
        now, kept = self._reckoning.samples[-1], self._kept
        changed = abs(now.xy - kept.xy) > _KEY_M or abs(now.yaw - kept.yaw) > _KEY_RAD
        due = changed or now.time_s - kept.time_s > _KEY_S
        return due and abs(self._reckoning.rates(now.time_s)[2]) < _STEADY_RAD_S

    def hear(self, inbox: Inbox) -> None:
        for state in inbox.get(DRONE, ()):
            assert isinstance(state, DroneState)
            self._reckoning.take(state)
        for frame in inbox.get(CAMERA, ()):
            assert isinstance(frame, Frame)
            self.frame = frame
            if self.wants_frame:
                self._keys.append(self._key())
                self._kept = self._reckoning.samples[-1]

    def mark(self, name: str) -> Manoeuvre | None:
        """By the newest frame. Returns the manoeuvre that led here, if that is now recorded."""
        key = self._key()
        if name in self._known:
            known = self._known[name]
            return self._reach(name, key, self._find(name, known.template, key.view))
        if len(self._known) >= MAX_LANDMARKS:
            raise InputError(f"a map holds at most {MAX_LANDMARKS} landmarks")
        middle = self._rectifier.pixels_of_spots(_MIDDLE)
        centre = middle.mean(axis=0).tolist()
        regions = find_regions(key.view)
        around = (
            r for r in regions if cv2.pointPolygonTest(r.astype(np.float32), centre, False) > 0
        )
        template = Template(key.view, next(around, middle))
        self.found_edges = template.corners is not middle
        if template.contrast < _LEAST_CONTRAST:
            raise InputError("there is nothing to recognise in the middle of the view")
        for other, known in self._known.items():
            if verified(known.template.align(key.view, template.corners)):
                raise InputError(f"this is the picture of {other}: each landmark needs its own")
        assert self.frame is not None
        self._pending = name, key, self.frame.rgb, template
        return None

    def survey(self) -> Manoeuvre | None:
        """Completes a new landmark's mark, from about SURVEY_RISE_M higher."""
        assert self._pending is not None
        (name, first, image, template), second, self._pending = self._pending, self._key(), None
        match, ideal = self._find(name, template, second.view), self._rectifier.ideal
        low, high = self._steadied(first.time_s), self._steadied(second.time_s)
        if high.z - low.z < SURVEY_RISE_M / 2:
            raise InputError("the drone did not climb enough to measure the distance")
        corners = np.array(surveyed(low, ideal(template.corners), high, ideal(match.corners)))
        if not 0.7 < corners[:, 0].min() <= corners[:, 0].max() < 5:
            raise InputError("a landmark should be flat, and 1 to 4 m ahead")
        landmark = Landmark(
            height_m=round(low.z, 3),
            outline=self._rectifier.spots(template.corners).round(5).tolist(),
            corners_m=corners.round(4).tolist(),
        )
        self._known[name] = _Known(image, template, landmark)
        manoeuvre = self._reach(name, first, Match(template.corners, 1.0, 1.0))
        self._keys.append(second)
        return manoeuvre

    def landmark(self, name: str) -> Landmark:
        return self._known[name].landmark

    def taught(self, made_on: str) -> Taught:
        if not self._known:
            raise InputError("no landmark was marked, so there is no map")
        route_map = RouteMap(
            version=1,
            landmarks={name: each.landmark for name, each in self._known.items()},
            manoeuvres=tuple(self._manoeuvres.values()),
        )
        images = {name: each.image for name, each in self._known.items()}
        return Taught(made_on=made_on, joints_rad={}, images=images, route_map=route_map)

    def _key(self) -> _Key:
        assert self.frame is not None
        return _Key(to_s(self.frame.captured_ns), self._rectifier.view(self.frame.rgb))

    def _steadied(self, time_s: float) -> Reckoned:
        """With the sonar's noise averaged down."""
        heights = [self._reckoning.at(time_s + off).z for off in (-0.07, -0.035, 0, 0.035, 0.07)]
        return self._reckoning.at(time_s)._replace(z=sum(heights) / len(heights))

    def _find(self, name: str, template: Template, view: View) -> Match:
        def aligned(guesses: Iterable[Array], reach: int = 0) -> list[Match]:
            return [m for each in guesses if (m := verified(template.align(view, each, reach)))]

        matches = aligned([template.corners], REACH) + aligned(find_regions(view))
        search = KeypointSearch({name: template}).guesses(view, [name])
        if not (matches := matches or aligned(corners for _, corners in search)):
            raise InputError(f"{name} is not in sight")
        return max(matches, key=lambda match: match.score)

    def _reach(self, name: str, key: _Key, match: Match) -> Manoeuvre | None:
        locator = Locator(self._reckoning, key.time_s, LevelPose())
        fits = locator.restart(key.time_s, self._corners(name), *self._measured(match))
        if not fits or (pose := locator.at(key.time_s)).distance(LevelPose()) > _AT_PLACE_M:
            raise InputError(f"go within {_AT_PLACE_M} m of where {name} was first marked")
        manoeuvre = None
        if self._left is not None and self._left[0] != name:
            manoeuvre = self._manoeuvre(name, key.time_s, locator)
            self._manoeuvres[manoeuvre.source, name] = manoeuvre
        self._left, self._kept = (name, key.time_s, pose), self._reckoning.samples[-1]
        self._keys.clear()
        return manoeuvre

    def _manoeuvre(self, name: str, end_s: float, locator: Locator) -> Manoeuvre:
        """Follows the flight backwards, so that the way is surest where it meets the landmark."""
        source, start_s, X_SB = self._departure()
        keys = {key.time_s: key for key in self._keys if start_s < key.time_s < end_s}
        times = sorted({*np.arange(start_s, end_s, 0.4).tolist(), *keys}, reverse=True)
        path, sighted, misses = [LevelPose()], 0, 0
        for time_s in times:
            if time_s in keys and misses < 2:
                seen = self._follow(name, locator, keys[time_s])
                sighted, misses = (len(path), 0) if seen else (sighted, misses + 1)
            path.append(locator.at(time_s))
        path[-1] = path[-1] @ X_SB.inverse()
        corners = _bends(path, 0, len(path) - 1)[::-1]
        if len(corners) > MAX_LEGS:
            raise InputError(f"the way from {source} has over {MAX_LEGS} legs: add a landmark")
        legs, in_sight_m = [], 0.0
        for first, last in zip([len(path) - 1, *corners], corners, strict=False):
            # The heading that it had halfway along the leg.
            halfway = (path[first].xy + path[last].xy) / 2
            heading = min(path[last:first], key=lambda pose: abs(pose.xy - halfway)).yaw
            short = path[first].distance(path[last]) < 2 * _STRAIGHT_M
            legs.append(Stance.of(path[last]._replace(yaw=path[last].yaw if short else heading)))
            if sighted > last:
                in_sight_m += path[min(sighted, first)].distance(path[last])
        return Manoeuvre.model_validate(
            {
                "from": source,
                "to": name,
                "start": Stance.of(path[-1]),
                "legs": legs,
                "in_sight_m": round(in_sight_m, 2),
            }
        )

    def _departure(self) -> tuple[str, float, LevelPose]:
        """The last landmark, and the last time and pose at which it was seen from its place."""
        assert self._left is not None
        name, time_s, pose = self._left
        locator = Locator(self._reckoning, time_s, pose)
        for key in self._keys:
            if locator.at(key.time_s).distance(LevelPose()) > _AT_PLACE_M:
                break
            if self._follow(name, locator, key):
                time_s, pose = key.time_s, locator.at(key.time_s)
        return name, time_s, pose

    def _follow(self, name: str, locator: Locator, key: _Key) -> bool:
        then, corners, known = (
            self._reckoning.at(key.time_s),
            self._corners(name),
            self._known[name],
        )
        pose = locator.at(key.time_s)
        if ((known.landmark.centre - pose.xy) / pose.facing).real < 0.5:
            return False
        guess = tilted(project(corners, pose, then.pitch)[0], then.roll, then.pitch)
        match = verified(known.template.align(key.view, self._rectifier.pixels(guess), REACH))
        return match is not None and locator.correct(key.time_s, corners, *self._measured(match), 2)

    def _corners(self, name: str) -> Corners:
        return self._known[name].landmark.corners_m

    def _measured(self, match: Match) -> tuple[Array, float]:
        return self._rectifier.ideal(match.corners), sigma_px(match) / self._rectifier.focal_px


def _bends(path: list[LevelPose], first: int, last: int) -> list[int]:
    """Douglas and Peucker's simplification: the indices that stay, but for the last."""
    points = np.array([(each.xy.real, each.xy.imag, each.z) for each in path[first : last + 1]])
    chord, offsets = points[-1] - points[0], points - points[0]
    shares = np.clip(offsets @ chord / max(chord @ chord, 1e-9), 0, 1)
    strays = np.linalg.norm((offsets - shares[:, None] * chord) * (1, 1, 0.6), axis=1)
    if strays.max() <= _STRAIGHT_M:
        return [first]
    worst = first + int(strays.argmax())
    return _bends(path, first, worst) + _bends(path, worst, last)
