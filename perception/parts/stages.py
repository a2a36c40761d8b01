"""Perception stages that report a part against its taught view."""

from dataclasses import replace

import numpy as np

from ...assets.part import Part
from ...core.arrays import Image, Pose
from ...core.clock import to_ns
from ...core.errors import InputError
from ...core.lens import Lens
from ...core.messages import SEEN, Frame, Sighting
from ...core.pose import inverse, transform
from ...core.taught_view import TaughtView
from ..crops import to_points, to_xy
from ..pnp import placed_for, planar_poses, robust_planar_poses
from .detector import PartDetector, relabelling
from .edge_alignment import align, learn_goal
from .edge_search import linear_brightness

_MEMORY_NS = to_ns(1.5)  # How long the last sighting decides which lug is which.
_LEAST_SUPPORT = 0.3


class KeypointStage:
    """The networks' keypoints, labelled for the least turn from the goal."""

    def __init__(
        self, detector: PartDetector, part: Part, view: TaughtView, latency_ns: int
    ) -> None:
        self.camera = view.camera
        self.latency_ns = latency_ns
        self._detector = detector
        self._part = part
        self._image_shape = view.image.shape
        goal = detector.detect(view.image)
        if goal is None or goal.scores.min() < SEEN:
            raise InputError(
                f"the model does not find all of the {part.name} in its taught image; "
                "teach again with all of it in view, or use a better model"
            )
        drawn = to_points(view.assumed_lens.project(transform(view.X_CP_drawn, part.keypoints)))
        self._goal = goal.points[relabelling(goal.points, drawn, part.symmetry)]
        self._last, self._last_ns = self._goal, -_MEMORY_NS

    def process(self, frame: Frame) -> Sighting:
        if frame.rgb.shape != self._image_shape:
            raise InputError(
                f"{self.camera} gives frames of another size than at teaching; teach again"
            )
        sighting = Sighting(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            found=False,
            goal_px=to_xy(self._goal),
        )
        detection = self._detector.detect(frame.rgb)
        if detection is None:
            return sighting
        # Halfway between two lugs, choosing afresh each frame would turn the arm to and fro.
        recent = frame.captured_ns - self._last_ns < _MEMORY_NS
        order = relabelling(
            detection.points, self._last if recent else self._goal, self._part.symmetry
        )
        self._last, self._last_ns = detection.points[order], frame.captured_ns
        return replace(
            sighting,
            found=True,
            box_px=detection.box_px,
            points_px=to_xy(self._last),
            scores=detection.scores[order],
        )


class PoseStage(KeypointStage):
    """Adds the part's pose in the tool frame, calibrating the camera from the goal image."""

    def __init__(
        self, detector: PartDetector, part: Part, view: TaughtView, latency_ns: int
    ) -> None:
        super().__init__(detector, part, view, latency_ns)
        # The taught joints and the drawn mount give the range to a few millimetres; the part's
        # apparent size then gives the focal length.
        lens, goal_px = view.assumed_lens, to_xy(self._goal)
        zoom = view.X_CP_drawn[2, 3] / self._goal_pose(goal_px, lens, view)[2, 3]
        lens = replace(lens, fx=lens.fx * zoom, fy=lens.fy * zoom)
        X_CP = self._goal_pose(goal_px, lens, view)
        self._edges, goal, self._lens = learn_goal(part, linear_brightness(view.image), X_CP, lens)
        if goal.support < _LEAST_SUPPORT:
            raise InputError(f"the taught image of the {part.name} does not match its drawing")
        self._X_TC = view.X_TP @ inverse(goal.X_CP)

    def _goal_pose(self, goal_px: np.ndarray, lens: Lens, view: TaughtView) -> Pose:
        """The drawing knows the tilt better than keypoints do, so they give only the place."""
        if not planar_poses(self._part.keypoints, goal_px, lens):
            raise InputError(
                f"the taught image of the {self._part.name} does not match its drawing"
            )
        return placed_for(view.X_CP_drawn[:3, :3], self._part.keypoints, goal_px, lens)

    def process(self, frame: Frame) -> Sighting:
        sighting = super().process(frame)
        if sighting.points_px is None or sighting.scores is None:
            return sighting
        seen = sighting.scores >= SEEN
        guesses = robust_planar_poses(self._part.keypoints, sighting.points_px, seen, self._lens)
        if not guesses:
            return replace(sighting, found=False)
        X_CP, precise = self._on_edges(frame.rgb, guesses)
        return replace(sighting, X_TP=self._X_TC @ X_CP, precise=precise)

    def _on_edges(self, rgb: Image, guesses: list[Pose]) -> tuple[Pose, bool]:
        """The part's relief tells the two mirrored poses of its flat keypoints apart."""
        image, sparse = linear_brightness(rgb), self._edges.subset(slice(None, None, 4))
        tries = [align(sparse, image, X_CP, self._lens, (5.0, 3.0)) for X_CP in guesses]
        best = max(tries, key=lambda alignment: alignment.support)
        final = align(self._edges, image, best.X_CP, self._lens, (2.0, 1.5))
        return (final.X_CP, True) if final.support >= _LEAST_SUPPORT else (guesses[0], False)
