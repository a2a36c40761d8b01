"""The turntable as a Gymnasium environment."""

from turntable.wiring import ARM
from twinyard.scenarios.env.arm import VelocityArm
from twinyard.scenarios.env.description import Progress
from twinyard.scenarios.env.senses import CameraSense, SightingSense


class TurntableEnv:
    def __init__(self, scenario, period_ns):
        arm = VelocityArm(ARM, scenario.limits.get("arm"), period_ns, top_speed_rad_s=1.5)
        camera = scenario.devices.camera
        self.states = {"turn": ("lamp",)}
        self.actuators = {"arm": arm}
        self.senses = {"arm": arm, "camera": CameraSense(camera), "lamp": SightingSense(1, camera)}

    def state(self):
        return "turn"

    def progress(self, truth, metrics):
        error_deg = metrics["error_deg"]
        return Progress(potential=-error_deg, succeeded=error_deg < 0.5)
