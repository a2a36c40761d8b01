"""Reads and drives a group of one body's joints."""

from collections.abc import Sequence

from .bullet import bullet
from .world import World


class Joints:
    def __init__(self, world: World, names: Sequence[str]) -> None:
        self._client = world.client
        self._body = world.handles[names[0]].body
        self._indices = [world.handles[name].index for name in names]
        self._gains = [0.2] * len(names)
        self._zeros = [0.0] * len(names)

    def start_at(self, positions: Sequence[float]) -> None:
        """Set the initial condition of a world that has not yet been stepped."""
        for index, position in zip(self._indices, positions, strict=True):
            bullet.resetJointState(self._body, index, position, physicsClientId=self._client)

    def positions(self) -> list[float]:
        return [s[0] for s in bullet.getJointStates(self._body, self._indices, self._client)]

    def push(self, efforts: Sequence[float]) -> None:
        """Forces or torques for the coming step, beside whatever the servos add."""
        bullet.setJointMotorControlArray(
            self._body,
            self._indices,
            bullet.TORQUE_CONTROL,
            forces=efforts,
            physicsClientId=self._client,
        )

    def drive(
        self,
        positions: Sequence[float],
        velocities: Sequence[float] | None,
        efforts: Sequence[float],
        gains: Sequence[float] | None = None,
    ) -> None:
        """Servo with limited force or torque, closing a share `gains` of the error each step."""
        bullet.setJointMotorControlArray(
            self._body,
            self._indices,
            bullet.POSITION_CONTROL,
            targetPositions=positions,
            targetVelocities=velocities or self._zeros,
            forces=efforts,
            positionGains=gains or self._gains,
            physicsClientId=self._client,
        )
