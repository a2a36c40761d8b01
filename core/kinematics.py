"""Forward and inverse kinematics of any serial arm of revolute joints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, Pose
from .errors import UnreachableError
from .pose import difference


@dataclass(frozen=True, kw_only=True)
class ArmJoint:
    name: str
    X_PJ: Pose  # The joint's frame in its parent link's, at zero angle.
    axis: tuple[float, float, float]
    lower_rad: float
    upper_rad: float
    speed_rad_s: float
    effort_nm: float


class SerialArm:
    """Frames: B base, L last link, T tool."""

    def __init__(self, joints: Sequence[ArmJoint], X_LT: Pose) -> None:
        self.joints = tuple(joints)
        self.X_LT = X_LT
        self.lower_rad = np.array([joint.lower_rad for joint in joints])
        self.upper_rad = np.array([joint.upper_rad for joint in joints])
        self.speed_rad_s = np.array([joint.speed_rad_s for joint in joints])
        self._axes = np.array([joint.axis for joint in joints], dtype=float)
        # Rodrigues' formula, its constants multiplied out: X = A + B sin q + C (1 - cos q).
        cross = np.zeros((len(joints), 4, 4))
        cross[:, :3, :3] = np.cross(np.eye(3), self._axes[:, None, :])
        self._constant = np.array([joint.X_PJ for joint in joints])
        self._sine = self._constant @ cross
        self._versine = self._sine @ cross

    def with_tool(self, X_TU: Pose) -> SerialArm:
        """The same arm with its tool frame moved to U."""
        return SerialArm(self.joints, self.X_LT @ X_TU)

    def link_poses(self, q: Array) -> Array:
        """Every link's pose in the base, of shape (joints, 4, 4)."""
        angle = q[:, None, None]
        X: Array = self._constant + self._sine * np.sin(angle) + self._versine * (1 - np.cos(angle))
        for index in range(1, len(X)):
            X[index] = X[index - 1] @ X[index]
        return X

    def forward(self, q: Array) -> Pose:
        X_BT: Pose = self.link_poses(q)[-1] @ self.X_LT
        return X_BT

    def forward_with_jacobian(self, q: Array) -> tuple[Pose, Array]:
        """The tool's pose, and the 6 x n map from joint speeds to its twist in base axes."""
        links = self.link_poses(q)
        X_BT = links[-1] @ self.X_LT
        x, y, z = (links[:, :3, :3] @ self._axes[:, :, None])[:, :, 0].T
        u, v, w = (X_BT[:3, 3] - links[:, :3, 3]).T
        return X_BT, np.array([y * w - z * v, z * u - x * w, x * v - y * u, x, y, z])

    def inverse(self, X_BT: Pose, q_near: Array) -> Array:
        """The joint angles nearest to `q_near` that reach the pose, by damped Newton steps."""
        q = np.array(q_near, dtype=float)
        for _ in range(100):
            reached, jacobian = self.forward_with_jacobian(q)
            error = difference(reached, X_BT)
            size = float(error @ error)
            if size < 1e-14:
                return q
            # Damping in step with the error: safe far off or near a singularity, exact at the end.
            normal = jacobian @ jacobian.T + (0.1 * size + 1e-9) * np.eye(6)
            step = jacobian.T @ np.linalg.solve(normal, error)
            q = np.minimum(np.maximum(q + step, self.lower_rad), self.upper_rad)
        position = np.array2string(X_BT[:3, 3], precision=3)
        raise UnreachableError(f"the arm cannot reach {position} m within its joint limits")
