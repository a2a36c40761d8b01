"""Tracking against keyframes, relocalisation and loop closure. Frames: M map, B body, C camera."""

import numpy as np

from ...core.arrays import Array, Pose
from ...core.pose import inverse, separation
from .alignment import Alignment, Belief, align, recognise, spreads
from .features import Features
from .kernels import Indices, refine_depths
from .keyframe_map import KeyframeMap

FEWEST_INLIERS = 15
_FEWEST_TO_MAP = 30  # Features, in a keyframe.
_FEWEST_TO_RECOGNISE = 30
_TRACKED_KEYFRAMES = 3
_NEARBY_STEPS = 2  # Through the graph. A match with any further keyframe is a loop.
_MAPPED_SHARE = 0.27  # A view with less of its features in the map becomes a keyframe.
_PLAUSIBLE = 17.0  # Chi-squared, of vision's correction to dead reckoning.
_IMMOVABLE_M = 2.0  # What is wider than this is taken for part of the building.
_EXACT = spreads(1e-3, 1e-3)
_NOTHING: Indices = np.empty(0, np.int64)


class RgbdSlam:
    """Call `move` with each step of the body, and `see` with the features of any of its cameras.

    With `odometry`, the steps are measured ones on a level floor. They then carry the pose over
    blank views, and vision that contradicts them is set aside. Without it they are guesses, and
    a frame that cannot be tracked leaves the body lost until a keyframe is recognised.
    """

    def __init__(self, *, odometry: bool, most_keyframes: int = 300) -> None:
        self.map = KeyframeMap(most_keyframes, level=odometry)
        self.body = Belief(np.eye(4), _EXACT)  # Its covariance is relative to the keyframes near.
        self.lost = not odometry
        self.loops = self.relocalisations = 0
        self._odometry = odometry
        self._references: dict[str, int] = {}  # Each camera's keyframe, the last used at the end.

    def see(self, features: Features, X_BC: Pose, camera: str = "") -> Indices:
        """Corrects the pose. Returns the features that agree with the map: none, if it failed."""
        if not self.map:
            if not self._odometry and features.measured.sum() < _FEWEST_TO_MAP:
                return _NOTHING
            self._refer(camera, self.map.add(features, self.body.X, X_BC))
            self.lost = False
            return np.arange(len(features))
        slots, found = ([], None) if self.lost else self._track(features, X_BC, camera)
        if found is None:
            slots, found = self._relocalise(features)
        if found is None:
            self.lost = not self._odometry
            if self._odometry and len(features) >= _FEWEST_TO_MAP and self._has_moved(camera, X_BC):
                self._extend(features, X_BC, camera, [])
            return _NOTHING
        self.body, self.lost = found.camera.moved(inverse(X_BC)), False
        X_CM, shared = inverse(found.camera.X), {}
        for slot, pairs in zip(slots, found.pairs, strict=True):
            keyframe = self.map[slot]
            refine_depths(keyframe.landmarks, features.points, pairs, X_CM @ keyframe.X_MK)
            shared[slot] = len(pairs)
        self._refer(camera, max(slots, key=shared.__getitem__))
        unmapped = len(found.inliers) < max(_MAPPED_SHARE * len(features), _FEWEST_TO_MAP)
        if unmapped and len(features) >= _FEWEST_TO_MAP and self._has_moved(camera, X_BC):
            sharing = [slot for slot in slots if shared[slot] >= FEWEST_INLIERS]
            self._extend(features, X_BC, camera, sharing)
        return found.inliers

    def move(self, step: Pose, noise: Array) -> None:
        """`step` is the body's new pose in its last, and `noise` the covariance of that."""
        self.body = self.body.moved(step, noise)

    def _refer(self, camera: str, slot: int) -> None:
        self._references.pop(camera, None)
        self._references[camera] = slot
        self.map.use(slot)

    def _nearby(self) -> set[int]:
        return self.map.graph.within(self._references.values(), _NEARBY_STEPS)

    def _has_moved(self, camera: str, X_BC: Pose) -> bool:
        """Whether a new keyframe would differ from the camera's present one."""
        if camera not in self._references:
            return True
        distance, angle = separation(self.map[self._references[camera]].X_MK, self.body.X @ X_BC)
        return distance > 0.08 or angle > 0.05

    def _track(
        self, features: Features, X_BC: Pose, camera: str
    ) -> tuple[list[int], Alignment | None]:
        prior = self.body.moved(X_BC)
        slots = self.map.in_view(self._nearby(), prior.X, features, _TRACKED_KEYFRAMES)
        if len(features) < FEWEST_INLIERS or not slots:
            return [], None
        if (own := self._references.get(camera, slots[0])) not in slots:
            slots[-1] = own
        found = align(features, [self.map[slot] for slot in slots], prior)
        if len(found.inliers) < FEWEST_INLIERS:
            return [], None
        if self._odometry and prior.surprise(found.camera.X) > _PLAUSIBLE:
            return [], None
        return slots, found

    def _relocalise(self, features: Features) -> tuple[list[int], Alignment | None]:
        """With odometry this is for slip alone: anything further off has to pass as a loop."""
        if len(features) < _FEWEST_TO_RECOGNISE:
            return [], None
        among = self._nearby() if self._odometry else set(self.map.graph.poses)
        for slot in self.map.alike(among, features, 1 if self._odometry else 3):
            found = self._recognised(features, slot)
            if found is not None and (not self._odometry or _is_immovable(features, found)):
                self.relocalisations += 1
                return [slot], found
        return [], None

    def _recognised(self, features: Features, slot: int) -> Alignment | None:
        found = recognise(features, self.map[slot])
        if found is None or len(found.inliers) < max(_FEWEST_TO_RECOGNISE, 0.2 * found.shown):
            return None
        return found

    def _extend(self, features: Features, X_BC: Pose, camera: str, sharing: list[int]) -> None:
        """Makes a keyframe, and closes a loop if it shows a place from long ago."""
        graph, last = self.map.graph, [*self._references.values()][-1]
        for slot in (*self._references.values(), *sharing):
            self.map.use(slot)  # So that none of them makes way.
        new = self.map.add(features, self.body.X, X_BC)
        for slot in sharing or [last]:
            graph.link(slot, new, self.body)
        self._refer(camera, new)
        distant = set(graph.poses) - graph.within([new], _NEARBY_STEPS)
        for slot in self.map.alike(distant, features, 2):
            found = self._recognised(features, slot)
            if found and graph.close_loop(slot, new, found.camera.moved(inverse(X_BC))):
                self.loops += 1
                break
        self.body = Belief(graph.poses[new], _EXACT)


def _is_immovable(features: Features, found: Alignment) -> bool:
    agreed = features.only(found.inliers)
    positions = agreed.positions()[agreed.measured]
    if len(positions) < 2 * _FEWEST_TO_RECOGNISE:
        return False
    low, high = np.percentile(positions[:, 0], (10, 90))
    return bool(high - low > _IMMOVABLE_M)
