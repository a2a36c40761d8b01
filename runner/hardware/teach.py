"""Teaching on a real cell: the operator jogs the robot, and this only looks."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Image
from ...core.clock import to_ns
from ...core.errors import DeviceError, InputError
from ...core.messages import Frame, JointState, Message
from ...core.taught import Taught, Waypoint
from ...core.taught_folder import save_taught
from ...hw_bridge.driver_rig import DriverRig
from ...hw_bridge.rig_file import RigFile, load_rig
from ...scenarios.loader import Template
from .assembly import fitted_devices

FRAMES = 8  # Averaged into each goal image.
STILL_S = 0.5
STILL_RAD = 3e-4
PATIENCE_S = 10.0
STEP_NS = to_ns(0.02)


def teach(
    template: Template,
    rig: str | Path,
    arrive: Callable[[Waypoint, str | None], None],
    out: Path | None = None,
) -> Path:
    """Store each waypoint of the task's plan, and return the folder.

    `arrive` returns once the operator has brought the robot to the waypoint. If that look is no
    good, it is called again with the reason.
    """
    wiring = template.task.wire(template.draw())
    if not wiring.teaching_plan:
        raise InputError(f"the task {template.task.name} has no waypoints: nothing to teach")
    rig_file = load_rig(Path(rig), template.task.devices)
    if rig_file.guard is not None:
        raise InputError(f"{rig}: waypoints cannot be taught over SSH; teach on the robot itself")
    folder = claim_folder(rig, rig_file, out)
    joints: dict[str, Array] = {}
    images: dict[str, Image] = {}
    with closing(DriverRig(fitted_devices(rig_file, wiring))) as devices:
        devices.connect()
        for waypoint in wiring.teaching_plan:
            arrive(waypoint, None)
            while (look := _look(devices, waypoint.camera)) is None:
                arrive(waypoint, "the robot was still moving")
            joints[waypoint.name] = look[0]
            if look[1] is not None:
                images[waypoint.name] = look[1]
    save_taught(Taught(made_on=rig_file.identity, joints_rad=joints, images=images), folder)
    return folder


def claim_folder(rig: str | Path, rig_file: RigFile, out: Path | None) -> Path:
    """Before the operator's work, not after it."""
    folder = out or rig_file.taught
    if folder is None:
        raise InputError(f"{rig}: has no `taught` folder; add one, or give --out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty, and taught data is never overwritten")
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
    return folder


def _look(devices: DriverRig, camera: str | None) -> tuple[Array, Image | None] | None:
    """The mean joint angles and the mean frame, from now on; None if the robot moved."""
    seen: dict[str, list[Message]] = defaultdict(list)
    devices.watch({camera} if camera else set())
    devices.start_clock()  # Which drops all that was captured earlier.
    deadline = time.monotonic() + PATIENCE_S
    while devices.now_ns < to_ns(STILL_S) or (camera and len(seen[camera]) < FRAMES):
        if devices.fault or time.monotonic() > deadline:
            raise DeviceError(devices.fault or f"{camera}: gives too few new frames")
        devices.advance(devices.now_ns + STEP_NS)
        for name, readings in devices.read().items():
            seen[name] += readings
    devices.watch(set())
    angles = []
    for name, driver in devices.drivers.items():
        if driver.settings.joint_count:
            states = [each.position_rad for each in seen[name] if isinstance(each, JointState)]
            if len(states) < 2:
                raise DeviceError(f"{name}: its readings have stopped")
            if np.ptp(states, axis=0).max() > STILL_RAD:
                return None
            angles += np.mean(states, axis=0).tolist()
    frames = [each.rgb for each in seen[camera or ""] if isinstance(each, Frame)]
    image = np.asarray(np.round(np.mean(frames, axis=0)), np.uint8) if frames else None
    return np.array(angles), image
