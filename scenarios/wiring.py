"""The parts of a `Wiring` that a task may leave as they are."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from ..core.kinematics import SerialArm
from ..core.taught import SIMULATION, Taught, Waypoint
from ..perception.model_source import Models


class WiringDefaults:
    """No arms, no networks and nothing to teach."""

    teaching_plan: Sequence[Waypoint] = ()
    arms: Mapping[str, SerialArm] = MappingProxyType({})
    models = Models()

    @property
    def model_files(self) -> Sequence[Path]:
        return self.models.files

    def teach_in_simulation(self) -> Taught:
        return Taught(made_on=SIMULATION, joints_rad={}, images={})
