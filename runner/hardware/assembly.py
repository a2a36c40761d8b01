"""Puts a run together on a real rig."""

import gc
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from ...core.clock import to_ns
from ...core.errors import DeviceError, InputError
from ...core.lens import Lens
from ...core.messages import Frame, Inbox
from ...core.taught import Taught
from ...core.taught_folder import INDEX
from ...hw_bridge.camera.settings import CameraSettings
from ...hw_bridge.rig_file import RigFile
from ...hw_bridge.safety.protocol import Setup
from ...hw_bridge.safety.remote_rig import OnGuard, RemoteRig
from ...hw_bridge.settings import DriverSettings
from ...scenarios.schema import Scenario
from ...scenarios.task import Wiring
from ..assembly import stored_teaching
from ..episode import Assembly
from ..guarding import real_devices
from ..stages import InlinePerception
from .perception import WorkerPerception

REHEARSAL_NS = to_ns(0.8)
SHADOW_TIMEOUT_S = 5.0  # Nothing moves, so a slow computer is counted rather than stopped.


def on_rig(
    rig: RigFile, scenario: Scenario, wiring: Wiring, *, arm: bool, on_guard: OnGuard | None = None
) -> Assembly:
    """Everything that can be refused, or is slow the first time, comes before any link opens."""
    if arm:
        for section, entries in (("faults", scenario.faults), ("events", scenario.events)):
            if entries:
                raise DeviceError(
                    f"refused to arm: the scenario has {section}, which are for twins"
                )
    setup = guard_setup(rig, scenario, wiring, arm=arm)
    taught = _taught(rig, scenario, wiring, arm)
    _rehearse(rig, wiring, taught)
    stages = wiring.stages(taught)
    gc.freeze()  # A full collection would cost several periods.
    sys.setswitchinterval(0.0005)  # So that a stage written in Python yields to the loop.
    remote = RemoteRig(setup, on_guard, rig.guard)
    return Assembly(
        rig=remote,
        taught=taught,
        perception=WorkerPerception(stages),
        request_stop=remote.request_stop,
        shadow=not arm,
    )


def guard_setup(rig: RigFile, scenario: Scenario, wiring: Wiring, *, arm: bool) -> Setup:
    return Setup(
        drivers=fitted_devices(rig, wiring),
        devices=real_devices(rig, scenario, wiring),
        period_ns=wiring.period_ns,
        runner_timeout_ns=to_ns(rig.runner_timeout_s if arm else SHADOW_TIMEOUT_S),
        armed=arm,
    )


def fitted_devices(rig: RigFile, wiring: Wiring) -> dict[str, DriverSettings]:
    """Each camera is told the lens that the controller assumes, if the wiring names one."""
    lenses: Mapping[str, Lens] = getattr(wiring, "assumed_lenses", {})
    return {
        name: device.assuming(lenses[name])
        if isinstance(device, CameraSettings) and name in lenses
        else device
        for name, device in rig.devices.items()
    }


def flies_to_teach(wiring: Wiring) -> bool:
    return hasattr(wiring, "teaching_flight")


def _taught(rig: RigFile, scenario: Scenario, wiring: Wiring, arm: bool) -> Taught:
    own = rig.taught if rig.taught and (rig.taught / INDEX).exists() else None
    folder = scenario.taught.folder or own
    if not arm:
        return stored_teaching(folder, wiring) if folder else wiring.teach_in_simulation()
    if folder is None:
        if not wiring.teaching_plan and not flies_to_teach(wiring):
            return wiring.teach_in_simulation()
        raise DeviceError(
            "refused to arm: nothing has been taught on this rig; see `twinyard teach`"
        )
    taught = stored_teaching(folder, wiring)
    if taught.made_on != rig.identity:
        raise DeviceError(
            f"refused to arm: {folder} was taught on {taught.made_on}, not on this rig, "
            f"{rig.identity}; see `twinyard teach`"
        )
    return taught


def _check_depth(rig: RigFile, simulated: Inbox) -> None:
    for name, (*_, reading) in simulated.items():
        device = rig.devices.get(name)
        needed = isinstance(reading, Frame) and reading.depth_m is not None
        if needed and isinstance(device, CameraSettings) and not device.gives_depth:
            raise InputError(
                f"the task needs depth from the rig's {name}: use the driver realsense, or "
                "ros_camera with a depth_topic"
            )


def _rehearse(rig: RigFile, wiring: Wiring, taught: Taught) -> None:
    """Load and compile what the run will need, on copies that are then thrown away."""
    controller = wiring.controller(taught)
    if not wiring.teaching_plan:  # With no goal images, the twin supplies the readings.
        perception = InlinePerception(wiring.stages(taught))
        every = frozenset(perception.stages)
        with closing(wiring.simulation()) as twin:
            twin.watch({name for name, device in twin.devices.items() if device.on_demand})
            inbox = twin.read()
            while twin.now_ns < REHEARSAL_NS:
                decision = controller.step(twin.now_ns, inbox)
                twin.write(decision.commands)
                twin.advance(twin.now_ns + wiring.period_ns)
                readings = twin.read()
                _check_depth(rig, readings)
                results = perception.exchange(
                    twin.now_ns, readings, replace(decision, stages=every)
                )
                inbox = {**readings, **results}
        return
    for stage in wiring.stages(taught).values():
        for waypoint in wiring.teaching_plan:
            if waypoint.camera == stage.camera:
                stage.process(
                    Frame(captured_ns=0, delivered_ns=0, rgb=taught.images[waypoint.name])
                )
