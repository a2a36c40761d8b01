"""Finds a taught picture by SIFT features, where no region does: among clutter, or cut off."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from ...core.arrays import Array, Image
from .template import Template
from .view import View

_RATIO = 0.8
_LEAST_MATCHES = 7


class KeypointSearch:
    def __init__(self, templates: Mapping[str, Template]) -> None:
        self._templates = templates
        self._sift = cv2.SIFT.create(nfeatures=400, contrastThreshold=0.02)
        self._taught: dict[str, tuple[Array, Array]] = {}  # Each is worked out when first needed.

    def guesses(self, view: View, names: list[str]) -> Iterator[tuple[str, Array]]:
        """Rough corners, for each landmark that enough features agree on."""
        points, descriptors = self._features(view.grey, view.valid)
        if len(points) < _LEAST_MATCHES:
            return
        for name in names:
            taught_points, taught = self._features_of(name)
            if len(taught_points) < _LEAST_MATCHES:
                continue
            pairs = cv2.BFMatcher().knnMatch(taught, descriptors, k=2)
            kept = [(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < _RATIO * b.distance]
            if len({there for _, there in kept}) >= _LEAST_MATCHES:
                here, there = np.transpose(kept)
                H, inliers = cv2.findHomography(
                    taught_points[here], points[there], cv2.RANSAC, 3.0, maxIters=200
                )
                if H is not None and inliers.sum() >= _LEAST_MATCHES:
                    corners = cv2.perspectiveTransform(self._templates[name].corners[None], H)
                    yield name, np.asarray(corners[0], float)

    def _features_of(self, name: str) -> tuple[Array, Array]:
        if name not in self._taught:
            template = self._templates[name]
            low = np.maximum(template.corners.min(axis=0), 0).astype(int)
            right, bottom = np.maximum(template.corners.max(axis=0), low + 16).astype(int)
            points, descriptors = self._features(
                template.view.grey[low[1] : bottom, low[0] : right]
            )
            self._taught[name] = points + low, descriptors
        return self._taught[name]

    def _features(self, grey: Image, mask: Image | None = None) -> tuple[Array, Array]:
        keypoints, descriptors = self._sift.detectAndCompute(grey, mask)
        return np.reshape([each.pt for each in keypoints], (-1, 2)), np.asarray(descriptors)
