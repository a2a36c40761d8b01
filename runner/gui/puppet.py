"""Poses a twin's robot from joint readings, for runs that have no simulator truth."""

from collections.abc import Mapping

from ...core.arrays import Array
from ...scenarios.task import Wiring
from ...sim.joints import Joints


class Puppet:
    """Its world is never stepped. Only `names` mean anything: the rest is not measured."""

    def __init__(self, wiring: Wiring) -> None:
        self.twin = wiring.simulation()
        world = self.twin.world
        joints = {name: [joint.name for joint in arm.joints] for name, arm in wiring.arms.items()}
        self._arms = {name: Joints(world, names) for name, names in joints.items()}
        bodies = {world.handles[names[0]].body for names in joints.values()}
        self.names = [name for name, link in world.handles.items() if link.body in bodies]

    def poses(self, joints_rad: Mapping[str, Array]) -> Array:
        """Of all the twin's nodes, given the joint angles of any of its arms."""
        for name, angles in joints_rad.items():
            self._arms[name].start_at(angles.tolist())
        return self.twin.world.node_poses()
