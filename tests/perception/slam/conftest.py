import cmath
import math

import numpy as np
import pytest

from twinyard.assets.bricks.datasheet import FRONT_LENS
from twinyard.assets.bricks.kinematics import X_BF
from twinyard.assets.bricks.surroundings import floor_link, site_light, walls_link
from twinyard.core.level_matrix import lifted
from twinyard.core.level_pose import LevelPose, wrapped
from twinyard.core.messages import Frame, ImuReading, Odometry
from twinyard.sim.depth_settings import DepthCameraSettings
from twinyard.sim.devices.camera import renderer_for
from twinyard.sim.devices.depth_camera import DepthSensor
from twinyard.sim.render.scene import Item, Lighting, Scene

STEP_NS = 40_000_000


class Hall:
    """A base that moves as told in a hall of 10 x 8 m, with wheels 3% off and a biased gyro."""

    lens, X_BC = FRONT_LENS, X_BF
    bias_rad_s = 0.004

    def __init__(self, blank_share=0.0, seed=0, prop=()):
        self.rng = rng = np.random.default_rng(seed)
        fixed = [*floor_link(rng, False).visuals]
        fixed += walls_link(rng, (10, 8), blank_share, False).visuals
        self.scene = Scene([*(Item(v, 0, 0) for v in fixed), *(Item(v, 1, 1) for v in prop)])
        self.lighting = Lighting(**site_light(rng, False))
        settings = DepthCameraSettings(width_px=424, focal_scale=306 / 424, shadows=False)
        self.renderer, self.sensor = renderer_for(settings), DepthSensor(self.lens, settings)
        self.X_WB = self.X_OB = self.X_WP = LevelPose()
        self.now_ns, self.twist = 0, np.zeros(3)

    def frame(self, X_BC=X_BF):
        poses, X_WC = np.array([np.eye(4), lifted(self.X_WP)]), lifted(self.X_WB) @ X_BC
        seen = self.renderer.draw(
            self.scene, poses, X_WC, self.lighting, noise_seed=self.now_ns, depth=True
        )
        depth = self.sensor.measure(seen.depth_m, self.now_ns)
        return Frame(**self.stamps, rgb=seen.rgb, depth_m=depth)

    @property
    def stamps(self):
        return {"captured_ns": self.now_ns, "delivered_ns": self.now_ns}

    def drive(self, forward=0.0, left=0.0, turn=0.0, seconds=1.0, grip=1.0):
        """Yields the readings of each fifth of a second. With no `grip`, the wheels only spin."""
        most = np.array((0.6, 0.6, 1.5)) * 0.04
        for _ in range(round(5 * seconds)):
            heard = {"base": [], "imu": []}
            for _ in range(5):
                self.twist = np.clip((forward, left, turn), self.twist - most, self.twist + most)
                self.now_ns += STEP_NS
                self.X_WB @= _step(grip * self.twist)
                self.X_OB @= _step(1.03 * self.twist)
                place, yaw = np.array([self.X_OB.xy]).view(float), wrapped(self.X_OB.yaw)
                speeds = {"velocity_m_s": self.twist[:2], "turn_rad_s": self.twist[2]}
                heard["base"].append(
                    Odometry(**self.stamps, position_m=place, yaw_rad=yaw, **speeds)
                )
                rates = self.rng.normal((0, 0, grip * self.twist[2] + self.bias_rad_s), 0.001)
                imu = ImuReading(**self.stamps, turn_rad_s=rates, acceleration_m_s2=np.zeros(3))
                heard["imu"].append(imu)
            yield heard

    def error(self, fix):
        """In metres and degrees."""
        believed = LevelPose(complex(*fix.position_m), 0, fix.yaw_rad)
        return believed.distance(self.X_WB), math.degrees(believed.angle(self.X_WB))


def _step(twist):
    turn = 0.04 * twist[2]
    return LevelPose(0.04 * complex(*twist[:2]) * cmath.rect(1, turn / 2), 0, turn)


@pytest.fixture
def hall_of():
    return Hall
