"""What there is to see in a recording: camera frames with overlays, and the world redrawn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Image
from ...core.clock import to_s
from ...core.errors import InputError
from ...core.messages import Message
from ...scenarios.presentation import Presentation
from ..recording.reader import Recording


@dataclass(frozen=True)
class Shot:
    camera: str
    time_s: float
    rgb: Image


def camera_shots(recording: Recording, presentation: Presentation) -> Iterator[Shot]:
    """Each stored frame, under the results that the stages made from that very frame."""
    results: dict[tuple[str, int], list[Message]] = defaultdict(list)
    for stage, message in recording.readings(*presentation.stage_cameras):
        results[presentation.stage_cameras[stage], message.captured_ns].append(message)
    for camera, frame in recording.frames():
        rgb = presentation.annotated(frame.rgb, results.get((camera, frame.captured_ns), ()))
        yield Shot(camera, to_s(frame.captured_ns), rgb)


class RecordedWorld:
    """The scenario's meshes at the recorded poses. No physics is run again."""

    def __init__(self, recording: Recording, first: dict[str, Array]) -> None:
        template = recording.template()
        rig = template.task.wire(template.draw()).simulation()
        try:
            self.scene, self.names = rig.world.scene, rig.world.node_names
        finally:
            rig.close()
        if not first.keys() >= set(self.names):
            raise InputError(f"{recording.path}: was recorded with another version of the scene")
        self._recording = recording

    @classmethod
    def of(cls, recording: Recording) -> RecordedWorld | None:
        """None for a run on hardware, whose world nobody knows."""
        first = next(recording.node_poses(), None)
        return first and cls(recording, first[1])

    def poses_at(self, times_s: Iterable[float]) -> Iterator[Array]:
        """For rising times."""
        samples = (
            (to_s(now_ns), np.array([poses[name] for name in self.names]))
            for now_ns, poses in self._recording.node_poses()
        )
        before = after = next(samples)
        for time_s in times_s:
            while after[0] < time_s and (following := next(samples, None)):
                before, after = after, following
            share = np.interp(time_s, (before[0], after[0]), (0.0, 1.0))
            yield _between(before[1], after[1], float(share))


def _between(start: Array, end: Array, share: float) -> Array:
    """A rotor turns far between samples, and blending its matrices would shrink it."""
    first, last = (Rotation.from_matrix(poses[:, :3, :3]) for poses in (start, end))
    poses = start + share * (end - start)
    turn = Rotation.from_rotvec(share * (first.inv() * last).as_rotvec())
    poses[:, :3, :3] = (first * turn).as_matrix()
    return poses
