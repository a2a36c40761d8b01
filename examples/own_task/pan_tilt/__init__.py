"""A whole task: a pan-tilt head centres an orange ball in its camera."""

from pathlib import Path

import numpy as np
from trimesh.creation import icosphere

from twinyard.assets import materials, meshes
from twinyard.assets.body import Joint, Link
from twinyard.core.interfaces import Decision
from twinyard.core.kinematics import ArmJoint, SerialArm
from twinyard.core.messages import JointTarget, Sighting
from twinyard.core.pose import inverse, placed, pose
from twinyard.core.settings import Positive, Section, Triple
from twinyard.scenarios.schema import ControllerSection, Scenario
from twinyard.scenarios.task import Metric, Task
from twinyard.scenarios.wiring import WiringDefaults
from twinyard.sim.devices.arm import SimArm
from twinyard.sim.devices.camera import SimCamera
from twinyard.sim.lighting import lighting_of
from twinyard.sim.rig import SimRig
from twinyard.sim.settings import ArmSettings, CameraSettings, WorldSettings
from twinyard.sim.world import World

PERIOD_NS = 20_000_000
AXES = {"pan": (0, 0, -1), "tilt": (0, 1, 0)}  # Positive is right, and down, as in the picture.
LIMITS = {"lower_rad": -1.5, "upper_rad": 1.5, "speed_rad_s": 2, "effort_nm": 5}
JOINTS = [ArmJoint(name=name, X_PJ=pose(), axis=axis, **LIMITS) for name, axis in AXES.items()]
HEAD = SerialArm(JOINTS, pose())


class PanTiltScenario(Scenario):
    class Room(WorldSettings):
        ball_m: Triple = (1.5, 0.3, 0.2)

    class Devices(Section):
        head: ArmSettings = ArmSettings(command_lag_s=0.03)
        camera: CameraSettings = CameraSettings(width_px=320, height_px=240, rate_hz=20)

    class Gains(ControllerSection):
        gain_per_s: Positive = 2.5

    world: Room = Room()
    devices: Devices = Devices()
    controller: Gains = Gains()


class BallFinder:
    camera, latency_ns = "camera", 5_000_000

    def process(self, frame):
        orange = np.argwhere(frame.rgb[..., 0] / 2 > frame.rgb[..., 2] + 10.0)[:, ::-1]
        middle = (np.array([frame.rgb.shape[1::-1]]) - 1) / 2
        ball = orange.mean(axis=0, keepdims=True) if len(orange) else None
        stamps = {"captured_ns": frame.captured_ns, "delivered_ns": frame.delivered_ns}
        return Sighting(found=ball is not None, goal_px=middle, points_px=ball, **stamps)


class Centring:
    def __init__(self, settings):
        self.settings, self.target, self.error, self.calm_frames = settings, None, np.zeros(2), 0

    def step(self, now_ns, inbox):
        for seen in inbox.get("ball", ()):
            if not seen.found:
                return Decision(state="done", finished=True, failure="ball_lost")
            self.error = (seen.points_px - seen.goal_px)[0] / (2 * seen.goal_px[0, 0])
            self.calm_frames = (self.calm_frames + 1) * bool(abs(self.error).max() < 0.003)
        if self.calm_frames >= 5:
            return Decision(state="done", finished=True)
        if self.target is None and "head" not in inbox:
            return Decision(state="aim")
        velocity = self.settings.gain_per_s * self.error
        start = inbox["head"][-1].position_rad if self.target is None else self.target
        self.target = start + velocity * PERIOD_NS / 1e9
        expires_ns = now_ns + 5 * PERIOD_NS
        move = JointTarget(expires_ns=expires_ns, position_rad=self.target, velocity_rad_s=velocity)
        return Decision(state="aim", commands={"head": move}, stages=frozenset({"ball"}))


class AimScorer:
    def __init__(self, world):
        self.world, self.error_deg = world, None

    def observe(self, tick):
        x, y, z = (inverse(self.world.pose_of("tilt")) @ self.world.pose_of("ball"))[:3, 3]
        self.error_deg = float(np.degrees(np.arctan2(np.hypot(y, z), x)))

    def metrics(self):
        return {"aim_error_deg": self.error_deg}


class PanTiltWiring(WiringDefaults):
    period_ns = PERIOD_NS

    def __init__(self, scenario):
        self.scenario, self.arms = scenario, {"head": HEAD}

    def simulation(self):
        room, devices, seed = self.scenario.world, self.scenario.devices, self.scenario.seed
        world, solid = World(lighting_of(room)), {"mass": 0.3, "inertia": (1e-3, 1e-3, 1e-3)}
        links = [Link(name="stand", **solid)]
        for name, axis in AXES.items():
            hinge = Joint(parent=links[-1].name, kind="revolute", axis=axis, limits=(-1.5, 1.5))
            links.append(Link(name=name, joint=hinge, **solid))
        world.add(links, pose(), fixed=True)
        ball = meshes.painted(materials.ORANGE, icosphere(2, 0.06))
        world.add([Link(name="ball", visuals=[ball], **solid)], pose(room.ball_m), fixed=True)
        mount = {"link": "tilt", "X_LC_drawn": placed(rpy_deg=(-90, 0, -90)), "name": "camera"}
        camera = SimCamera(world, devices.camera, renderer=room.renderer, seed=seed, **mount)
        return SimRig(world, {"head": SimArm(world, HEAD, devices.head), "camera": camera})

    def stages(self, taught):
        return {"ball": BallFinder()}

    def controller(self, taught):
        return Centring(self.scenario.controller)

    def scorers(self, truth):
        return [AimScorer(truth.world)] if truth else []


TASK = Task(
    name="pan_tilt",
    summary="A pan-tilt head centres a ball in its camera",
    folder=Path(__file__).parent,
    scenario_type=PanTiltScenario,
    metrics={"aim_error_deg": Metric("From the camera's axis to the ball")},
    states=("aim", "done"),
    devices={"head": "arm", "camera": "camera"},
    bodies=("tilt", "ball"),
    wiring_class="pan_tilt:PanTiltWiring",
)
