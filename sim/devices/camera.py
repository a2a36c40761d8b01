"""A camera on a link of the world."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Image, Pose
from ...core.messages import Frame
from ...core.pose import from_rotvec, pose
from ...core.randomness import stream
from ..render.renderer import Picture, Renderer, Sensor
from ..rig import SimDevice
from ..settings import CameraSettings
from ..world import World

if TYPE_CHECKING:
    from ..render.tiny import TinyRenderer


def renderer_for(settings: CameraSettings, kind: str = "twinyard") -> Renderer | TinyRenderer:
    sensor = Sensor(
        exposure=settings.exposure,
        blur_px=settings.blur_px,
        shot_noise=settings.shot_noise,
        read_noise=settings.read_noise,
    )
    if kind == "bullet":
        from ..render.tiny import TinyRenderer

        return TinyRenderer(settings.lens, sensor, shadows=settings.shadows, antialias=False)
    return Renderer(settings.lens, sensor, shadows=settings.shadows, antialias=settings.antialias)


class SimCamera(SimDevice):
    on_demand = True

    def __init__(
        self,
        world: World,
        settings: CameraSettings,
        *,
        link: str,
        X_LC_drawn: Pose,
        renderer: str,
        seed: int,
        name: str,
    ) -> None:
        super().__init__(settings)
        self.lens = settings.lens
        self.link = link
        error = np.multiply(settings.mount_error_mm, 1e-3), np.radians(settings.mount_error_deg)
        self.X_LC = X_LC_drawn @ pose(error[0], from_rotvec(error[1]))
        self._world = world
        self._settings = settings
        self._renderer_kind = renderer
        self._noise_key = int(stream(seed, f"{name}.noise").integers(2**31))

    @cached_property
    def _renderer(self) -> Renderer | TinyRenderer:
        return renderer_for(self._settings, self._renderer_kind)

    def pose(self) -> Pose:
        return self._world.pose_of(self.link) @ self.X_LC

    def expose(self, index: int) -> Image:
        return self.picture(index).rgb

    def picture(self, index: int, *, depth: bool = False) -> Picture:
        """Frame number `index`. Its noise depends on that alone, so extra looks change no run."""
        world = self._world
        return self._renderer.draw(
            world.scene,
            world.node_poses(),
            self.pose(),
            world.lighting,
            noise_seed=self._noise_key + index,
            depth=depth,
        )

    def sample(self, captured_ns: int, delivered_ns: int) -> Frame:
        rgb = self.expose(self.ticker.index)
        return Frame(captured_ns=captured_ns, delivered_ns=delivered_ns, rgb=rgb)
