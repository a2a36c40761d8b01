"""A finished run, or a scenario's reference, loaded so that any moment of it can be shown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from ...core.clock import NS_PER_S, Ticker, to_s
from ...core.errors import InputError
from ...core.messages import JointState
from ...core.pose import from_quaternion, pose
from ...scenarios.registry import find_scenario
from ..recording.reader import Recording, Series
from ..regression.reference import SUFFIX, load_reference, reference_path
from .history import Track
from .puppet import Puppet

REFERENCE = "reference"
_POSE_RATE_HZ = 20


@dataclass(frozen=True, kw_only=True)
class Take:
    name: str
    times_s: Array
    poses: NDArray[np.float32]  # For each time, of all the twin's nodes.
    known: Collection[str] | None  # The nodes whose poses were recorded; None for all.
    signals: Mapping[str, Track]
    paths: Mapping[str, Track]

    def poses_at(self, time_s: float) -> Array:
        """Samples are so close that their rotations blend as matrices."""
        place = float(np.interp(time_s, self.times_s, np.arange(len(self.times_s))))
        before, after = self.poses[int(place)], self.poses[min(int(place) + 1, len(self.poses) - 1)]
        blended: Array = before.astype(float) + (place % 1) * (after - before)
        return blended

    def moving(self, names: list[str]) -> set[str]:
        moves = np.ptp(self.poses, axis=0).max(axis=(1, 2)) > 1e-3
        moved = {name for name, moving in zip(names, moves, strict=True) if moving}
        return moved if self.known is None else moved & set(self.known)


def recorded_take(recording: Recording, puppet: Puppet) -> Take:
    names, times_s, poses = puppet.twin.world.node_names, [], []
    for now_ns, nodes in recording.node_poses():
        if not nodes.keys() >= set(names):
            raise InputError(f"{recording.path}: was recorded with another version of the scene")
        times_s.append(to_s(now_ns))
        poses.append(np.array([nodes[name] for name in names], np.float32))
    signals = _tracks(recording.signals() | recording.true_signals())
    name = recording.folder.resolve().name
    if poses:
        paths = {body: Series(s.time_ns, s.values[:, :3]) for body, s in recording.truth().items()}
        return Take(
            name=name,
            times_s=np.array(times_s),
            poses=np.array(poses),
            known=None,
            signals=signals,
            paths=_tracks(paths),
        )
    ticker, newest = Ticker(_POSE_RATE_HZ), {}
    for device, reading in recording.readings(*puppet.devices):
        newest[device] = reading
        if ticker.fires(reading.captured_ns):
            times_s.append(to_s(reading.captured_ns))
            poses.append(puppet.poses(newest).astype(np.float32))
    return Take(
        name=name,
        times_s=np.array(times_s or [0.0]),
        poses=np.array(poses or [puppet.poses({}).astype(np.float32)]),
        known=puppet.names,
        signals=signals,
        paths={},
    )


def ghost_take(given: str, beside: Recording, puppet: Puppet) -> Take:
    """`given` is a run, a reference's file, or `reference` for that of the run's own scenario."""
    path = Path(given)
    if given == REFERENCE and not path.exists():
        if (summary := beside.summary()) is None:
            raise InputError(f"{beside.folder}: has no summary that names its scenario")
        path = reference_path(find_scenario(summary.scenario)[1])
    if not path.name.endswith(SUFFIX):
        recording = Recording(path)
        _require_task(path, recording.task_name, beside)
        return recorded_take(recording, puppet)
    reference = load_reference(path)
    _require_task(path, reference.origin.get("task", beside.task_name), beside)
    series = reference.trajectory.signals
    keys = {arm: f"reading/{arm}/position_rad" for arm in puppet.devices}
    joints = {arm: series[key] for arm, key in keys.items() if key in series}
    signals = {k.removeprefix("signal/"): s for k, s in series.items() if k.startswith("signal/")}
    return _puppeted(path.name, puppet, joints, reference.trajectory.truth(), _tracks(signals))


def _require_task(path: Path, task: str, beside: Recording) -> None:
    if task != beside.task_name:
        raise InputError(f"{path}: is of the task {task}, not {beside.task_name}")


def _puppeted(
    name: str,
    puppet: Puppet,
    joints: Mapping[str, Series],
    truth: Mapping[str, Series],
    signals: Mapping[str, Track],
) -> Take:
    end_ns = max((each.time_ns[-1] for each in (*joints.values(), *truth.values())), default=0)
    times_ns = np.arange(0, max(end_ns, 0) + 1, NS_PER_S // _POSE_RATE_HZ)
    angles = {
        arm: np.column_stack([np.interp(times_ns, each.time_ns, row) for row in each.values.T])
        for arm, each in joints.items()
    }
    poses = np.array(
        [
            puppet.poses(
                {
                    arm: JointState(captured_ns=0, delivered_ns=0, position_rad=q[index])
                    for arm, q in angles.items()
                }
            )
            for index in range(len(times_ns))
        ],
        np.float32,
    )
    nodes = puppet.twin.world.node_names
    jointed = [name for arm in joints for name in puppet.devices[arm].measures]
    loose = [body for body in truth if body in nodes and body not in jointed]
    for body in loose:
        rows = np.searchsorted(truth[body].time_ns, times_ns).clip(max=len(truth[body].time_ns) - 1)
        poses[:, nodes.index(body)] = [
            pose(row[:3], from_quaternion(row[3:])) for row in truth[body].values[rows]
        ]
    known = [*jointed, *loose]
    times_s = times_ns / NS_PER_S
    return Take(name=name, times_s=times_s, poses=poses, known=known, signals=signals, paths={})


def _tracks(series: Mapping[str, Series]) -> dict[str, Track]:
    tracks = {name: Track() for name in series}
    for name, each in series.items():
        for now_ns, row in zip(each.time_ns.tolist(), each.values, strict=True):
            tracks[name].add(to_s(now_ns), row)
    return tracks
