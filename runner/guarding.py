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
        hold_s, stop_s = device.limits.ages_s(device.rate_hz, device.calibration.latency_s)
        defaults = {
            "hold_after_s": hold_s,
            "stop_after_s": stop_s,
            "speed_scale": device.limits.speed_scale or device.default_speed_scale,
            "acceleration_rad_s2": device.limits.joint_acceleration_rad_s2,
            "tilt_deg": device.limits.most_tilt_deg,
            "speed_m_s": device.limits.top_speed_m_s,
        }
        devices[name] = GuardedDevice(
            kind=device.kind,
            rate_hz=device.rate_hz,
            latency_s=device.calibration.latency_s,
            on_demand=device.on_demand,
            limits=device.limits.model_copy(update=defaults).tightened(
                scenario.limits.get(name, Limits())
            ),
            arm=arm,
        )
    return devices
