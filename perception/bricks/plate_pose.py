"""A brick's pose from its plate's mask and depths. Frames: C the camera, P the plate.

The paper takes the centroid and principal axes of the plate's point cloud. Those are pulled by
holes, by perspective and by whatever is out of view, so they are only one of two answers here.
The other fits the plate's known rectangle to the depths and to the edges that really are its own.
"""

import math

import numpy as np

from ...assets.bricks.brick import PLATE_M
from ...core.arrays import Array, Image, Pose
from ...core.compiled import compiled
from ...core.lens import Lens
from ...core.pose import from_rotvec, pose
from .decoding import Flags
from .messages import Plate
from .plate_points import OWN, Depth, edge_points, surface_points

SMALLEST_PLATE_PX = 200

_HALF_M = np.array(PLATE_M) / 2
_FEWEST_POINTS = 12
# A D435's, in inverse depth (1/m): its noise, which is alike over patches, and its calibration.
_DEPTH_NOISE, _DEPTH_PATCH_RAD, _DEPTH_BIAS = 0.004, 0.028, 0.005
# An outline's noise, how many of its points at most are independent, and its bias outwards.
_EDGE_NOISE_PX, _EDGE_SAMPLES, _EDGE_BIAS_PX = 0.2, 40, 0.08
_PRIOR = np.diag(np.array((1.0,) * 6 + (_EDGE_BIAS_PX, _DEPTH_BIAS)) ** -2.0)
_OUTLIER_PX = (3.0, 1.5, 0.6, 0.6)  # For each round.
_MOST_SIGMA = np.array((0.03,) * 3 + (math.radians(10),) * 3)


class PlateLocator:
    def __init__(self, lens: Lens) -> None:
        pixels = np.stack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)), axis=-1)
        rays = lens.rays(pixels)
        self.slopes: Array = np.ascontiguousarray(rays[..., :2] / rays[..., 2:])  # x/z and y/z.
        self._focal_px = lens.fx

    def locate(
        self, rgb: Image, depth_m: Depth, brick: Flags, plate: Flags, corner: tuple[int, int]
    ) -> Plate | None:
        """The masks are of a window whose top left pixel is at the row and column `corner`."""
        area = int(np.count_nonzero(plate))
        if area < SMALLEST_PLATE_PX:
            return None
        cloud = surface_points(plate, area, depth_m, self.slopes, *corner)
        if len(cloud) < _FEWEST_POINTS:
            return None
        cloud = cloud[np.abs(cloud[:, 2] - np.sort(cloud[:, 2])[len(cloud) // 2]) < PLATE_M[0]]
        edges = edge_points(brick, plate, rgb, self.slopes, *corner)
        if len(cloud) < _FEWEST_POINTS or (X_CP := self._first_guess(cloud, edges)) is None:
            return None
        own = edges[edges[:, OWN] > 0]
        patches = max(area / (_DEPTH_PATCH_RAD * self._focal_px) ** 2, 3)
        weights = min(1, _EDGE_SAMPLES / len(own)), min(1, patches / len(cloud))
        biases = np.zeros(8)
        for outlier_px in _OUTLIER_PX:
            information, pull, fitting = _normal_equations(
                X_CP, biases, own, cloud, weights, self._focal_px, outlier_px
            )
            covariance = np.linalg.inv(information + _PRIOR)
            step = covariance @ (pull - _PRIOR @ biases)
            X_CP = X_CP @ pose(step[:3], from_rotvec(step[3:6]))
            biases[6:] += step[6:]
        sigma = np.sqrt(np.abs(covariance.diagonal()[:6]))
        if not (sigma < _MOST_SIGMA).all() or fitting < 0.8 * len(own):
            return None
        return Plate(
            X_CP=_facing(X_CP[:3, 3], X_CP[:3, 0], X_CP[:3, 2]),
            X_CP_pca=principal_pose(cloud),
            sigma=sigma,
            whole=bool(fitting >= 0.93 * len(edges)),
        )

    def _first_guess(self, cloud: Array, edges: Array) -> Pose | None:
        # A plane is linear in inverse depth, where a stereo camera's noise is even, too.
        inverse_depths = 1 / cloud[:, 2]
        rays = cloud * inverse_depths[:, None]
        plane = np.asarray(
            np.linalg.solve(rays.T @ rays + 1e-12 * np.eye(3), rays.T @ inverse_depths), float
        )
        nearness = edges[:, :2] @ plane[:2] + plane[2]
        if nearness.min() <= 0:
            return None
        middle = cloud.mean(axis=0)
        X_CS = _facing(middle, np.array((plane[2], 0, -plane[0])), plane)
        outline = np.column_stack([edges[:, :2], np.ones(len(edges))]) / nearness[:, None]
        pixel_m = middle[2] ** 2 * math.hypot(*plane) / self._focal_px  # At most, with the slant.
        x, y, angle = _place_rectangle(
            (outline - middle) @ X_CS[:3, :2], edges[:, OWN] > 0, pixel_m
        )
        return None if math.isnan(angle) else X_CS @ pose((x, y, 0), from_rotvec((0, 0, angle)))


def principal_pose(cloud: Array) -> Pose:
    """At the centroid of points (n, 3), with x along their greatest spread and z their least."""
    centroid = cloud.mean(axis=0)
    axes = np.linalg.eigh((cloud - centroid).T @ (cloud - centroid))[1]
    return _facing(centroid, axes[:, 2], axes[:, 0])


def _facing(origin: Array, along: Array, normal: Array) -> Pose:
    """With z towards the camera and x to the right."""
    a, b, c = (along / math.copysign(math.hypot(*along), along[0])).tolist()
    d, e, f = (normal / math.copysign(math.hypot(*normal), -normal @ origin)).tolist()
    return pose(origin, ((a, e * c - f * b, d), (b, f * a - d * c, e), (c, d * b - e * a, f)))


@compiled
def _place_rectangle(outline: Array, own: Flags, pixel_m: float) -> tuple[float, float, float]:
    """The plate's centre and heading in the plane of `outline`; NaN unless just one place fits.

    It turns a bounding box until most of the plate's own edges lie on its sides.
    """
    near, best, angle = 1.5 * pixel_m + 0.004, -1.0, 0.0
    sides, support, along = np.zeros((2, 2)), np.zeros((2, 2)), np.empty(len(outline))
    trial_sides, trial_support = sides.copy(), support.copy()
    for degrees in range(0, 90, 3):
        score = 0.0
        for axis in range(2):
            turn = math.radians(degrees + 90 * axis)
            cos, sin, low, high = math.cos(turn), math.sin(turn), math.inf, -math.inf
            for index in range(len(outline)):
                along[index] = cos * outline[index, 0] + sin * outline[index, 1]
                low, high = min(low, along[index]), max(high, along[index])
            for end, bound in enumerate((low, high)):
                count = 0
                for index in range(len(outline)):
                    closeness = 1 - abs(along[index] - bound) / near
                    if own[index] and closeness > 0:
                        count, score = count + 1, score + closeness
                trial_sides[axis, end], trial_support[axis, end] = bound, count
        if score > best:
            best, angle = score, math.radians(degrees)
            sides, trial_sides, support, trial_support = trial_sides, sides, trial_support, support
    # The side of a box that only cuts a real edge short gets about this many of its points.
    chance = 3 + 2 * near * len(outline) / (sides[0, 1] - sides[0, 0] + sides[1, 1] - sides[1, 0])
    found, centre, u, v, heading = 0, np.zeros(2), 0.0, 0.0, math.nan
    for long_axis in range(2):
        fits = True
        for axis in range(2):
            half, low, high = _HALF_M[int(axis != long_axis)], sides[axis, 0], sides[axis, 1]
            spare, slack = 2 * half - (high - low), 2 * pixel_m + 0.2 * half
            has_low, has_high = support[axis, 0] >= chance / 2, support[axis, 1] >= chance / 2
            if has_low and has_high and abs(spare) < slack:
                centre[axis] = (low + high) / 2
                continue
            has_low, has_high = support[axis, 0] >= chance, support[axis, 1] >= chance
            fits = fits and has_low != has_high and spare > -slack
            centre[axis] = low + half if has_low else high - half
        if fits:
            found, u, v, heading = found + 1, centre[0], centre[1], angle + long_axis * math.pi / 2
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * u - sin * v, sin * u + cos * v, heading if found == 1 else math.nan


@compiled
def _normal_equations(
    X_CP: Pose,
    biases: Array,
    edges: Array,
    cloud: Array,
    weights: tuple[float, float],
    focal_px: float,
    outlier_px: float,
) -> tuple[Array, Array, int]:
    """Of one Gauss-Newton step, and how many edge points fit.

    The unknowns are a twist of P in its own axes, the outline's bias and the depth's. A ray d meets
    the plate at h, after a length t. A twist (v, w) changes each residual by -g.(v + w x h).
    """
    information, pull, row = np.zeros((8, 8)), np.zeros(8), np.zeros(8)
    eye, d, g, fitting = np.zeros(3), np.zeros(3), np.zeros(3), 0
    for axis in range(3):
        for other in range(3):
            eye[axis] -= X_CP[other, axis] * X_CP[other, 3]
    for index in range(len(edges) + len(cloud)):
        if index < len(edges):
            x, y, z = edges[index, 0], edges[index, 1], 1.0
        else:
            point = index - len(edges)
            x, y, z = cloud[point, 0], cloud[point, 1], cloud[point, 2]
        for axis in range(3):
            d[axis], g[axis] = (X_CP[0, axis] * x + X_CP[1, axis] * y) / z + X_CP[2, axis], 0
        if d[2] * eye[2] >= 0:
            continue
        t = -eye[2] / d[2]
        h = eye[0] + t * d[0], eye[1] + t * d[1]
        if index < len(edges):
            axis = int(abs(h[1]) - _HALF_M[1] > abs(h[0]) - _HALF_M[0])
            slide = -d[axis] / d[2]
            across = X_CP[0, axis] + slide * X_CP[0, 2], X_CP[1, axis] + slide * X_CP[1, 2]
            px_per_m = focal_px / (t * math.hypot(across[0], across[1]))
            g[axis] = math.copysign(px_per_m, h[axis])
            g[2], row[6], row[7] = slide * g[axis], 1, 0
            residual = (abs(h[axis]) - _HALF_M[axis]) * px_per_m - biases[6]
            weight = weights[0] / _EDGE_NOISE_PX**2 / (1 + (residual / outlier_px) ** 2) ** 2
            fitting += abs(residual) < 1.5
        else:
            g[2], row[6], row[7] = -1 / (t * t * d[2]), 0, 1
            residual = 1 / z - 1 / t - biases[7]
            outlier = 8 * outlier_px * _DEPTH_NOISE
            weight = weights[1] / _DEPTH_NOISE**2 / (1 + (residual / outlier) ** 2) ** 2
        row[0], row[1], row[2] = g[0], g[1], g[2]
        row[3], row[4], row[5] = h[1] * g[2], -h[0] * g[2], h[0] * g[1] - h[1] * g[0]
        for first in range(8):
            pull[first] += weight * residual * row[first]
            for second in range(8):
                information[first, second] += weight * row[first] * row[second]
    return information, pull, fitting
