"""The stage that names the landmark in a frame, and gives its corners."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ...core.arrays import Array, Image
from ...core.errors import InputError
from ...core.messages import Frame, Inbox, Request
from ...core.taught_map import RouteMap
from .histograms import UNKNOWN_BEYOND, HistogramClassifier
from .keypoints import KeypointSearch
from .messages import Expectation, Recognition
from .regions import find_regions
from .template import Match, Template
from .view import Rectifier, View

VERIFIED = 0.85  # The least correlation.
REACH = 22
ALIGNED_SIGMA_PX, REGION_SIGMA_PX = 0.35, 0.8
_SHORTLIST = 4
_TIE = 0.04  # Histograms this near to the nearest are as good as it.
_KEYPOINTS_EVERY = 6  # Frames. They cost as much as ten frames of anything else.


@dataclass(frozen=True)
class _Found:
    name: str
    corners: Array
    score: float
    sigma_px: float


def verified(match: Match | None) -> Match | None:
    return match if match and match.score >= VERIFIED else None


def sigma_px(match: Match) -> float:
    """Corners outside the frame are extrapolated, and so less sure."""
    return ALIGNED_SIGMA_PX * (1 + 15 * (1 - match.visible))


class LandmarkStage:
    """With `verify`, a histogram only suggests a landmark, and its picture has to line up."""

    listens_to: Sequence[str] = ()

    def __init__(
        self,
        route_map: RouteMap,
        images: Mapping[str, Image],
        rectifier: Rectifier,
        *,
        verify: bool,
        camera: str,
        latency_ns: int,
    ) -> None:
        self.camera, self.latency_ns = camera, latency_ns
        self._rectifier, self._verify = rectifier, verify
        self._outlines = {
            name: np.array(each.outline) for name, each in route_map.landmarks.items()
        }
        taught = {}
        for name, outline in self._outlines.items():
            if not np.isfinite(corners := rectifier.pixels_of_spots(outline)).all():
                raise InputError(f"the outline of the landmark {name} is far outside its view")
            taught[name] = rectifier.view(images[name]), corners
        self._classifier = HistogramClassifier(taught)
        self._templates = {name: Template(*each) for name, each in taught.items() if verify}
        self._expected: Expectation | None = None
        self._last: _Found | None = None
        self._misses = 0

    @cached_property
    def _keypoints(self) -> KeypointSearch:
        return KeypointSearch(self._templates)

    def hear(self, readings: Inbox, request: Request | None) -> None:
        self._expected = request if isinstance(request, Expectation) else None

    def process(self, frame: Frame) -> Recognition:
        nothing = Recognition(captured_ns=frame.captured_ns, delivered_ns=frame.delivered_ns)
        if self._expected and self._expected.ideal is None:
            return nothing
        view, unknown = self._rectifier.view(frame.rgb), list[Array]()
        sightings = (self._verified if self._verify else self._classified)(view, unknown)
        found = self._last = next(sightings, None)
        self._misses = 0 if found else self._misses + 1
        size = frame.rgb.shape[1::-1]
        unknown_px = self._rectifier.spots(np.array(unknown)) * size - 0.5 if unknown else None
        if found is None:
            return replace(nothing, unknown_px=unknown_px)
        return replace(
            nothing,
            name=found.name,
            score=found.score,
            ideal=self._rectifier.ideal(found.corners),
            sigma=found.sigma_px / self._rectifier.focal_px,
            corners_px=self._rectifier.spots(found.corners) * size - 0.5,
            goal_px=self._outlines[found.name] * size - 0.5,
            unknown_px=unknown_px,
        )

    def _classified(self, view: View, unknown: list[Array]) -> Iterator[_Found]:
        for corners in find_regions(view):
            distances = self._classifier.distances(view, corners)
            nearest = next(iter(distances))
            name = self._expected.name if self._expected else nearest
            if distances[name] <= min(UNKNOWN_BEYOND, distances[nearest] + _TIE):
                yield _Found(name, corners, 1 - distances[name], REGION_SIGMA_PX)
            unknown.append(corners)

    def _verified(self, view: View, unknown: list[Array]) -> Iterator[_Found]:
        for name, guess, reach in self._guesses(view, unknown):
            if match := verified(self._templates[name].align(view, guess, reach)):
                yield _Found(name, match.corners, match.score, sigma_px(match))

    def _guesses(self, view: View, unknown: list[Array]) -> Iterator[tuple[str, Array, int]]:
        """The cheapest first."""
        expected, last = self._expected, self._last
        if expected and expected.ideal is not None:
            yield expected.name, self._rectifier.pixels(expected.ideal), REACH
        regions = find_regions(view)
        for corners in regions:
            nearest = list(self._classifier.distances(view, corners))[:_SHORTLIST]
            for name in [expected.name] if expected else nearest:
                yield name, corners, 0
            unknown.append(corners)
        if last and not expected:
            yield last.name, last.corners, REACH
        if self._misses % _KEYPOINTS_EVERY == _KEYPOINTS_EVERY - 1 and _has_texture(view):
            names = [expected.name] if expected else list(self._templates)
            for name, corners in self._keypoints.guesses(view, names):
                yield name, corners, 0


def _has_texture(view: View) -> bool:
    """Whether features are worth looking for. Bare walls and doorways have few corners."""
    return len(cv2.FastFeatureDetector.create(12).detect(view.pyramid[1])) >= 25
