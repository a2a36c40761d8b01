"""Puts a run together on the simulated rig."""

from pathlib import Path

from ..core.errors import InputError
from ..core.taught import Taught
from ..core.taught_folder import INDEX, load_taught
from ..scenarios.schema import Scenario
from ..scenarios.task import Wiring
from ..sim.faults import FaultyRig
from .episode import Assembly
from .guarding import guard_inline
from .stages import InlinePerception


def simulated(scenario: Scenario, wiring: Wiring) -> Assembly:
    folder = scenario.taught.folder
    taught = stored_teaching(folder, wiring) if folder else wiring.teach_in_simulation()
    perception = InlinePerception(wiring.stages(taught))
    rig = wiring.simulation()
    faulty = FaultyRig(rig, scenario.faults, scenario.seed)
    guard = guard_inline(faulty, scenario, wiring)
    return Assembly(
        rig=guard,
        taught=taught,
        perception=perception,
        truth=rig,
        faults=faulty,
        observers=(faulty.observe,),
        request_stop=guard.request_stop,
    )


def stored_teaching(folder: Path, wiring: Wiring) -> Taught:
    """The folder's taught data, which has to cover the task's teaching plan."""
    taught = load_taught(folder)
    joint_counts = {len(arm.joints) for arm in wiring.arms.values()}
    for waypoint in wiring.teaching_plan:
        name = waypoint.name
        if joint_counts and len(taught.joints_rad.get(name, ())) not in joint_counts:
            cause = f"needs {' or '.join(map(str, sorted(joint_counts)))} joint angles"
            raise InputError(f"{folder / INDEX}: joints_rad.{name}: {cause}")
        if waypoint.camera and name not in taught.images:
            raise InputError(f"{folder / INDEX}: images.{name}: is required")
    return taught
