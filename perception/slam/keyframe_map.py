"""A bounded store of keyframes: each is one camera's features at one pose of the body."""

import numpy as np

from ...core.arrays import Pose
from ...core.pose import inverse
from .alignment import Keyframe
from .features import MOST_FEATURES, Features
from .kernels import likenesses, overlaps
from .pose_graph import ORIGIN, PoseGraph

_QUERIES = 75  # The descriptors by which a place is looked up.


class KeyframeMap:
    """A keyframe goes by its slot. When all are taken, the one unused for longest makes way."""

    def __init__(self, capacity: int, *, level: bool) -> None:
        self.graph = PoseGraph(level=level)
        self._landmarks = np.zeros((capacity, MOST_FEATURES, 5))
        self._descriptors = np.zeros((capacity, MOST_FEATURES, 4), np.uint64)
        self._counts = np.zeros(capacity, np.int64)
        self._X_BK = np.zeros((capacity, 4, 4))
        self._last_used = np.zeros(capacity, np.int64)
        self._uses = 0

    def __len__(self) -> int:
        return len(self.graph.poses)

    def __getitem__(self, slot: int) -> Keyframe:
        count, X_MK = self._counts[slot], self.graph.poses[slot] @ self._X_BK[slot]
        return Keyframe(X_MK, self._landmarks[slot, :count], self._descriptors[slot, :count])

    def add(self, features: Features, X_MB: Pose, X_BC: Pose) -> int:
        slot, count = len(self), len(features)
        if slot == len(self._counts):
            self._last_used[ORIGIN] = self._uses
            slot = int(self._last_used.argmin())
            self.graph.remove(slot)
        self._landmarks[slot, :count] = features.points
        self._descriptors[slot, :count] = features.descriptors
        self._counts[slot], self._X_BK[slot] = count, X_BC
        self.graph.add(slot, X_MB)
        self.use(slot)
        return slot

    def use(self, slot: int) -> None:
        self._uses += 1
        self._last_used[slot] = self._uses

    def in_view(self, among: set[int], X_MC: Pose, features: Features, most: int) -> list[int]:
        """Those that should share the most with a camera at that pose, best first."""
        slots = np.array(sorted(among), np.int64)
        X_MB = np.array([self.graph.poses[slot] for slot in slots.tolist()])
        X_CK = inverse(X_MC) @ X_MB @ self._X_BK[slots]
        scores = overlaps(self._landmarks, self._counts, slots, X_CK, features.field)
        return [int(slots[k]) for k in np.argsort(-scores, kind="stable")[:most] if scores[k] > 0]

    def alike(self, among: set[int], features: Features, most: int) -> list[int]:
        """Those that look most like these features, best first."""
        slots = np.array(sorted(among), np.int64)
        seen = features.descriptors[:: max(len(features) // _QUERIES, 1)].copy()
        scores = likenesses(self._descriptors, self._counts, slots, seen)
        return [int(slots[k]) for k in np.argsort(-scores, kind="stable")[:most] if scores[k] > 0]
