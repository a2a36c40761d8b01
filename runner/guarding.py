"""Describes a run's devices to the safety guard."""

from ..core.errors import InputError
from ..hw_bridge.rig_file import RigFile
from ..hw_bridge.safety.guard import GuardedRig
from ..hw_bridge.safety.limiter import GuardedDevice
from ..hw_bridge.safety.limits import Limits
from ..scenarios.registry import get_task
from ..scenarios.schema import Scenario
from ..scenarios.task import Wiring
from ..sim.faults import FaultyRig


def guard_inline(rig: FaultyRig, scenario: Scenario, wiring: Wiring) -> GuardedRig:
    kinds = get_task(scenario.task).devices
    devices = {
        name: GuardedDevice(
            kind=kinds[name],
            rate_hz=device.rate_hz,
            latency_s=device.latency_ns / 1e9,
            on_demand=device.on_demand,
            limits=scenario.limits.get(name, Limits()),
            arm=wiring.arms.get(name),
        )
        for name, device in rig.devices.items()
    }
    return GuardedRig(rig, devices, wiring.period_ns)


def real_devices(rig: RigFile, scenario: Scenario, wiring: Wiring) -> dict[str, GuardedDevice]:
    """Under the rig file's limits, which the scenario may tighten but never loosen."""
    devices = {}
    for name, device in rig.devices.items():
        arm = wiring.arms.get(name)
        if arm is not None and device.joint_count != len(arm.joints):
            raise InputError(
                f"the rig's {name} has {device.joint_count} joints, not {len(arm.joints)}"
            )
        devices[name] = GuardedDevice(
            kind=device.kind,
            rate_hz=device.rate_hz,
            latency_s=device.calibration.latency_s,
            on_demand=device.on_demand,
            limits=device.enforced_limits().tightened(scenario.limits.get(name, Limits())),
            arm=arm,
        )
    return devices
