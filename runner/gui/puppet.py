"""Poses a twin's robot from its devices' readings, for runs that have no simulator truth."""

from collections.abc import Mapping

from ...core.arrays import Array
from ...core.messages import Message
from ...scenarios.task import Wiring


class Puppet:
    """Its world is never stepped. Only `names` mean anything: the rest is not measured."""

    def __init__(self, wiring: Wiring) -> None:
        self.twin = wiring.simulation()
        self.devices = {name: each for name, each in self.twin.devices.items() if each.measures}
        self.names = [name for device in self.devices.values() for name in device.measures]

    def poses(self, readings: Mapping[str, Message]) -> Array:
        """Of all the twin's nodes, given the newest reading of any of its `devices`."""
        for name, reading in readings.items():
            self.devices[name].mirror(reading)
        return self.twin.world.node_poses()
