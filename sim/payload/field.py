"""Builds the flying field from a scenario's `world` and `devices`."""

import numpy as np

from ...assets.body import Box, fixture
from ...assets.payload import ground
from ...assets.payload.datasheet import X_BC
from ...assets.visual import Deferred
from ...core.pose import placed, pose
from ...core.randomness import stream
from ..devices.camera import SimCamera
from ..lighting import lighting_of
from ..rig import SimDevice, SimRig
from ..world import World
from .airframe import Airframe
from .devices import SimAutopilot, SimSwingSensor
from .settings import PayloadDevices, PayloadWorld


def build_field(settings: PayloadWorld, devices: PayloadDevices, seed: int) -> SimRig:
    world = World(lighting_of(settings))
    rng = stream(settings.scenery, "scenery")
    soil = fixture(
        "ground",
        colliders=[Box((ground.GROUND_SIZE_M, ground.GROUND_SIZE_M, 1), pose((0, 0, -0.5)))],
        # The distractors draw from the same stream, after it.
        visuals=ground.ground(rng)
        if settings.distractors
        else Deferred(lambda: ground.ground(rng)),
    )
    world.add([soil], np.eye(4), fixed=True)
    width = settings.target_width_m
    X_WH = placed((*settings.target_m, 0), (0, 0, settings.target_yaw_deg))
    world.add_marking("helipad", ground.helipad(width), X_WH)
    if settings.distractors:
        places = [
            placed((at.real, at.imag, 0), (0, 0, rng.uniform(0, 360)))
            for at in _free_places(settings, rng)
        ]
        looks = {f"distractor_{i}": ground.distractor(rng, width) for i in range(len(places))}
        poses = np.array(places)
        world.add_looks(looks, lambda: poses)

    airframe = Airframe(world, settings, seed)
    parts: dict[str, SimDevice] = {
        "autopilot": SimAutopilot(airframe, devices.autopilot, seed, world.step_s),
        "swing_sensor": SimSwingSensor(airframe, devices.swing_sensor, seed),
        "down_camera": SimCamera(
            world,
            devices.down_camera,
            link="quadrotor",
            X_LC_drawn=X_BC,
            renderer=settings.renderer,
            seed=seed,
            name="down_camera",
        ),
    }
    return SimRig(world, parts)


def _free_places(settings: PayloadWorld, rng: np.random.Generator) -> list[complex]:
    """Beside the way to the target, where the camera will pass over them, and none overlapping."""
    target, spacing = complex(*settings.target_m), 2.1 * ground.PAD_RADIUS * settings.target_width_m
    taken, spread = [target], 1.0
    while len(taken) <= settings.distractors:
        at = target * rng.random() + spread * complex(*rng.uniform(-1, 1, 2))
        if all(abs(at - other) > spacing for other in taken):
            taken.append(at)
        else:
            spread *= 1.02
    return taken[1:]
