"""The turntable's world, camera, stage, controller and scoring."""

import math

import numpy as np

from twinyard.assets.body import Joint, Link
from twinyard.assets.visual import Material, Visual
from twinyard.core.clock import to_ns, to_s
from twinyard.core.interfaces import Decision
from twinyard.core.kinematics import ArmJoint, SerialArm
from twinyard.core.messages import Frame, JointTarget, Sighting
from twinyard.core.pose import inverse, pose
from twinyard.core.randomness import stream
from twinyard.core.taught import Taught, Waypoint
from twinyard.sim.devices.arm import SimArm
from twinyard.sim.render.scene import Lighting
from twinyard.sim.rig import SimDevice, SimRig
from twinyard.sim.world import World

PERIOD_NS = to_ns(0.02)
FIELD_RAD = math.radians(80)
TABLE = ArmJoint(
    name="table",
    X_PJ=np.eye(4),
    axis=(0.0, 0.0, 1.0),
    lower_rad=-3.0,
    upper_rad=3.0,
    speed_rad_s=2.0,
    effort_nm=20.0,
)
ARM = SerialArm([TABLE], np.eye(4))
FLAG = Visual(
    vertices=np.float32([[0, 0, 0], [0.2, 0, 0], [0, 0.05, 0]]),
    normals=np.float32([[0, 0, 1]] * 3),
    faces=np.int32([[0, 1, 2]]),
    material=Material(color=(0.8, 0.3, 0.1)),
)


def bearing_rad(world):
    x, y, _ = (inverse(world.pose_of("table")) @ world.pose_of("lamp"))[:3, 3]
    return math.atan2(y, x)


class LineCamera(SimDevice):
    """Draws the lamp as a red stripe, with noise. It needs no renderer, so nothing compiles."""

    on_demand = True

    def __init__(self, world, settings, noise):
        super().__init__(settings)
        self._world, self._settings, self._noise = world, settings, noise

    def sample(self, captured_ns, delivered_ns):
        width, height = self._settings.width_px, self._settings.height_px
        column = (width - 1) / 2 - bearing_rad(self._world) / FIELD_RAD * width
        light = self._noise.normal(0.1, self._settings.shot_noise, (height, width, 3))
        light[..., 0] += 0.8 * np.exp(-(((np.arange(width) - column) / 2) ** 2))
        rgb = (255 * light.clip(0, 1)).astype(np.uint8)
        return Frame(captured_ns=captured_ns, delivered_ns=delivered_ns, rgb=rgb)


def find_lamp(rgb):
    weights = (rgb[..., 0].mean(axis=0) - 60).clip(0)
    if not weights.any():
        return None
    return np.array([[weights @ np.arange(len(weights)) / weights.sum(), len(rgb) / 2]])


class LampStage:
    camera = "camera"
    latency_ns = to_ns(0.01)

    def __init__(self, goal_image):
        self._goal_px = find_lamp(goal_image)

    def process(self, frame):
        points = find_lamp(frame.rgb)
        return Sighting(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            found=points is not None,
            goal_px=self._goal_px,
            points_px=points,
        )


class Pointer:
    def __init__(self, settings, width_px):
        self.settings = settings
        self._hold_ns = to_ns(settings.hold_s)
        self._rad_per_px = FIELD_RAD / width_px
        self._target = self._error = self._held_ns = None
        self._seen_ns = 0

    def resume_from(self, commands):
        self._target, self._held_ns = commands["arm"].position_rad, None

    def step(self, now_ns, inbox):
        if self._target is None and "arm" in inbox:
            self._target = inbox["arm"][-1].position_rad
        for sighting in inbox.get("lamp", ()):
            if sighting.found:
                self._seen_ns = now_ns
                self._error = (
                    float((sighting.goal_px - sighting.points_px)[0, 0]) * self._rad_per_px
                )
        if now_ns - self._seen_ns > to_ns(1.0):
            return Decision(state="done", finished=True, failure="target_lost")
        if self._target is None or self._error is None:
            return Decision(state="look", stages=frozenset({"lamp"}))
        if self._held_ns is None and abs(self._error) < math.radians(0.3):
            self._held_ns = now_ns
        if self._held_ns is not None and now_ns - self._held_ns >= self._hold_ns:
            return Decision(state="done", finished=True)
        fresh = now_ns - self._seen_ns < to_ns(0.2)
        gain = self.settings.gain_per_s * (0.5 if self.settings.method == "paper" else 1.0)
        velocity = np.clip([gain * self._error * fresh], -1.5, 1.5)
        self._target = self._target + velocity * to_s(PERIOD_NS)
        command = JointTarget(
            expires_ns=now_ns + 5 * PERIOD_NS, position_rad=self._target, velocity_rad_s=velocity
        )
        return Decision(
            state="turn" if self._held_ns is None else "hold",
            commands={"arm": command},
            stages=frozenset({"lamp"}),
            signals={"error_deg": math.degrees(self._error), "velocity_rad_s": velocity},
        )


class TurnTimer:
    def __init__(self):
        self._time_s = None

    def observe(self, tick):
        if self._time_s is None and tick.decision.state == "hold":
            self._time_s = to_s(tick.now_ns)

    def metrics(self):
        return {"turn_time_s": self._time_s}


class AimScorer:
    def __init__(self, world):
        self._world = world
        self._error_deg = abs(math.degrees(bearing_rad(world)))

    def observe(self, tick):
        self._error_deg = abs(math.degrees(bearing_rad(self._world)))

    def metrics(self):
        return {"aimed": self._error_deg < 1, "error_deg": self._error_deg}


class TurntableWiring:
    period_ns = PERIOD_NS
    teaching_plan = (Waypoint(name="aimed", instruction="Point at the lamp.", camera="camera"),)
    model_files = ()

    def __init__(self, scenario):
        self._scenario = scenario
        self.arms = {"arm": ARM}

    def _rig(self, lamp_position, noise_name):
        world = World(Lighting())
        solid = {"mass": 1.0, "inertia": (0.01, 0.01, 0.01)}
        hinge = Joint(parent="stand", kind="revolute", limits=(TABLE.lower_rad, TABLE.upper_rad))
        table = Link(name="table", joint=hinge, visuals=[FLAG], **solid)
        world.add([Link(name="stand", **solid), table], pose(), fixed=True)
        world.add([Link(name="lamp", visuals=[FLAG], **solid)], pose(lamp_position), fixed=True)
        devices, noise = self._scenario.devices, stream(self._scenario.seed, noise_name)
        arm, camera = SimArm(world, ARM, devices.arm), LineCamera(world, devices.camera, noise)
        return SimRig(world, {"arm": arm, "camera": camera})

    def teach_in_simulation(self):
        rig = self._rig((1.0, 0.0, 0.0), "teaching")
        joints, frame = (rig.devices[name].sample(0, 0) for name in ("arm", "camera"))
        rig.close()
        return Taught(
            made_on="simulation",
            joints_rad={"aimed": joints.position_rad},
            images={"aimed": frame.rgb},
        )

    def simulation(self):
        world = self._scenario.world
        angle = math.radians(world.bearing_deg)
        offset = np.array(world.lamp_offset_mm) / 1000
        return self._rig(np.array([math.cos(angle), math.sin(angle), 0.0]) + offset, "camera")

    def stages(self, taught):
        return {"lamp": LampStage(taught.images["aimed"])}

    def controller(self, taught):
        return Pointer(self._scenario.controller, taught.images["aimed"].shape[1])

    def scorers(self, truth):
        return [TurnTimer(), *([AimScorer(truth.world)] if truth else [])]
