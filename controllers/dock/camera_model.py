"""The downward camera as a function of its unknowns, and their estimation from keypoints.

Pixels count from the middle of an image that is 640 wide. The lens is OpenCV's fisheye with one
term, r = f (a + k1 a^3) at an angle a off the axis.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...assets.dock import datasheet as sheet
from ...core.arrays import Array

NECK, ROLL, YAW, LOG_FOCAL, K1, CX, CY, DX, DY, DZ, SWAY_ROLL, SWAY_PITCH = range(12)
COUNT = 12
SWAY = slice(SWAY_ROLL, SWAY_PITCH + 1)
# What any Ohmni may be like: a mean and a standard deviation for each unknown.
PRIOR = np.zeros(COUNT)
PRIOR[LOG_FOCAL] = math.log(sheet.focal_px(sheet.FIELD_DEG, sheet.IMAGE_PX[0]))
SPREAD = np.array([0.2, 0.015, 0.015, 0.2, 0.02, 7, 7, 0.004, 0.003, 0.004, 0.002, 0.005])

_PLAUSIBLE_NECK_DEG, _PLAUSIBLE_FIELD_DEG = 20.0, (100.0, 185.0)
_LEAST_NOISE_PX, _SHADOWED_NOISE_PX = 0.15, 0.5
_STEP = 1e-6


def project(cameras: Array, p_B: Array) -> Array:
    """Cameras (n, COUNT) and points (n or 1, m, 3) to pixels (n, m, 2)."""
    c = cameras.T[..., None]
    x, y, z = np.moveaxis(p_B - sheet.MAST_FOOT, -1, 0)
    y, z = _turned(y, z, -c[SWAY_ROLL])
    z, x = _turned(z, x, -c[SWAY_PITCH])
    neck = np.subtract(sheet.NECK, sheet.MAST_FOOT)
    x, z = _turned(x - neck[0], z - neck[2], -c[NECK])
    x, y, z = (
        x - sheet.CAMERA_FROM_NECK[0] - c[DX],
        y - c[DY],
        z - sheet.CAMERA_FROM_NECK[2] - c[DZ],
    )
    x, z = _turned(x, z, np.array(-sheet.CAMERA_TILT_RAD))
    y, z = _turned(y, z, -c[ROLL])
    x, y = _turned(x, y, -c[YAW])
    aside = np.maximum(np.hypot(x, y), 1e-12)
    angle = np.arctan2(aside, -z)
    scale = np.exp(c[LOG_FOCAL]) * angle * (1 + c[K1] * angle**2) / aside
    return np.stack([c[CX] - scale * y, c[CY] - scale * x], axis=-1)


def on_deck(camera: Array, pixels: Array) -> Array:
    """Roughly where pixels lie in B, as x and y at the keypoints' height. NaN above the horizon."""
    right, down = (pixels - camera[[CX, CY]]).T / math.exp(camera[LOG_FOCAL])
    radius = np.maximum(np.hypot(right, down), 1e-12)
    angle = radius / (1 + camera[K1] * radius**2)
    x, y = _turned(-down * np.sin(angle) / radius, -right * np.sin(angle) / radius, camera[YAW])
    y, z = _turned(y, -np.cos(angle), camera[ROLL])
    x, z = _turned(x, z, camera[NECK] + sheet.CAMERA_TILT_RAD)
    eye = (sheet.head_pose(camera[NECK]) @ sheet.X_HC)[:3, 3]
    reach = (eye[2] - sheet.DECK_M) / np.where(z < -0.05, -z, np.nan)
    return np.column_stack([eye[0] + reach * x, reach * y])


def field_deg(camera: Array) -> float:
    """Across the image's width."""
    radius = angle = sheet.IMAGE_PX[0] / 2 / math.exp(camera[LOG_FOCAL])
    for _ in range(4):
        angle = radius / max(1 + camera[K1] * angle**2, 0.5)
    return math.degrees(2 * angle)


def noise_px(keypoints: Array) -> Array:
    """For each coordinate of (n, 3) keypoints, from the error that the network expects."""
    return np.repeat(np.hypot(keypoints[:, 2], _LEAST_NOISE_PX), 2)


@dataclass(frozen=True)
class Belief:
    mean: Array
    covariance: Array

    def updated(
        self, measure: Callable[[Array], Array], seen: Array, noise: Array, iterations: int
    ) -> tuple[Belief, float]:
        """An iterated Kalman update, and its chi-square. `measure` takes states in rows."""
        mean, P = self.mean, self.covariance
        probes = np.vstack([np.zeros(len(mean)), _STEP * np.eye(len(mean))])
        for _ in range(iterations):
            predicted = measure(mean + probes)
            H = (predicted[1:] - predicted[0]).T / _STEP
            innovation = seen - predicted[0] - H @ (self.mean - mean)
            weights = np.linalg.inv(H @ P @ H.T + np.diag(noise**2))
            gain = P @ H.T @ weights
            last, mean = mean, self.mean + gain @ innovation
            if np.abs(H @ (mean - last)).max() < 2.0:  # Over so few pixels it is linear.
                P = P - gain @ H @ P
                return Belief(mean, (P + P.T) / 2), float(innovation @ weights @ innovation)
        return self, math.inf


def calibrated(base: Array) -> Belief | None:
    """The camera that sees the base's keypoints (4, 3) there; None if no Ohmni's does."""
    narrowest, widest = _PLAUSIBLE_FIELD_DEG
    # A hidden point must not excuse a wrong shape. But a shadow's edge beside a corner can pull
    # it by two pixels without the network's knowing, so a second try allows for that.
    for least_px in (0.0, _SHADOWED_NOISE_PX):
        with np.errstate(all="ignore"):
            belief, misfit = Belief(PRIOR, np.diag(SPREAD**2)).updated(
                lambda cameras: project(cameras, sheet.BASE_POINTS).reshape(len(cameras), -1),
                base[:, :2].ravel(),
                noise_px(base).clip(least_px, 1.0),
                iterations=10,
            )
        if (
            misfit < 40
            and abs(math.degrees(belief.mean[NECK])) < _PLAUSIBLE_NECK_DEG
            and narrowest < field_deg(belief.mean) < widest
        ):
            return belief
    return None


def _turned(a: Array, b: Array, angle: Array) -> tuple[Array, Array]:
    """From the first axis towards the second."""
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * a - sin * b, sin * a + cos * b
