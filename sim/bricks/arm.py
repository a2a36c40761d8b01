"""The UR5, with the CB3's estimate of the load on its tool."""

import numpy as np

from ...assets.bricks.datasheet import TOOL_M
from ...assets.bricks.kinematics import ARM
from ...assets.bricks.robot import CHASSIS, TOOL_LINK
from ...core.arrays import Array
from ...core.messages import ArmState
from ...core.pose import from_quaternion
from ...core.randomness import stream
from ..bullet import bullet
from ..devices.arm import SimArm
from ..noise import noise_rows
from ..world import World
from .magnet import FoamMagnet
from .settings import ForceArmSettings

_TO_UR_BASE = np.array([-1.0, -1.0, 1.0])  # The controller's base frame is half a turn from ours.
_LEVERS_M = np.array([1.0, 1.0, 1.0, 0.1, 0.1, 0.1])  # Errors of torque, beside those of force.
_CREEP_RAD_S = 0.01  # A joint that is slower than this has not all of its friction.


class ForceArm(SimArm):
    """The CB3 has no force sensor. What it infers from currents is off by a smooth function of the
    posture and by the joints' friction, so only a change over a short, steady move tells much."""

    def __init__(
        self, world: World, settings: ForceArmSettings, magnet: FoamMagnet, seed: int
    ) -> None:
        super().__init__(world, ARM, settings)
        self._world, self._magnet = world, magnet
        self._tool = world.handles[TOOL_LINK]
        self._to_face_m = TOOL_M - self._tool.center_of_mass[2]
        rng = stream(seed, "arm.force")
        spread = _LEVERS_M[:, None] / np.sqrt(len(ARM.joints))
        self._phases = rng.uniform(0, 2 * np.pi, 6)
        self._by_posture = rng.normal(size=(6, 6)) * spread * settings.force_error_n * np.sqrt(2)
        self._by_friction = rng.normal(size=(6, 6)) * spread * settings.friction_error_n
        self._noise = noise_rows(rng, np.zeros(6), _LEVERS_M * settings.force_noise_n)
        self._last_rad: Array = np.array(self._joints.positions())

    def sample(self, captured_ns: int, delivered_ns: int) -> ArmState:
        q = super().sample(captured_ns, delivered_ns).position_rad
        moving, self._last_rad = np.tanh((q - self._last_rad) * self.rate_hz / _CREEP_RAD_S), q
        error = self._by_posture @ np.sin(q + self._phases) + self._by_friction @ moving
        force, torque = self._true_load() + (error + next(self._noise)).reshape(2, 3)
        return ArmState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_rad=q,
            force_n=force,
            torque_nm=torque,
        )

    def _true_load(self) -> Array | float:
        """The foam's wrench and any hard contact's, about the magnet's face."""
        tool, client = self._tool, self._world.client
        contacts = bullet.getContactPoints(tool.body, -1, tool.index, -2, client)
        if not contacts and not self._magnet.wrench_W.any():
            return 0.0
        center, xyzw = bullet.getLinkState(tool.body, tool.index, 0, 0, client)[:2]
        x, y, z = to_face = from_quaternion(xyzw)[:, 2] * self._to_face_m
        wrench = self._magnet.wrench_W.copy()
        wrench[1] += np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]]) @ wrench[0]
        for point in contacts:
            force = np.multiply(point[7], point[9])
            wrench += force, np.cross(np.subtract(point[5], center) - to_face, force)
        chassis = bullet.getBasePositionAndOrientation(self._world.handles[CHASSIS].body, client)
        load: Array = wrench @ from_quaternion(chassis[1]) * _TO_UR_BASE
        return load
