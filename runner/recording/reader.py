"""Reads a run's folder back, whether the run finished or was killed."""

import base64
import pkgutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from stat import S_ISREG
from typing import Any

import numpy as np
import orjson
from mcap import records
from numpy.typing import NDArray

from ...core import codec
from ...core.arrays import Array, Image, Pose
from ...core.clock import to_s
from ...core.errors import InputError
from ...core.file_mode import file_mode
from ...core.interfaces import Decision, Tick
from ...core.messages import Command, Frame, Message
from ...core.pose import from_quaternion, pose
from ...core.taught import Taught
from ...core.taught_folder import load_taught
from ...scenarios.loader import Template, load
from ...scenarios.registry import get_task
from ..run_folder import SCENARIO, SUMMARY, TAUGHT
from ..verdict import StateEntry, Summary
from . import layout
from .mcap_file import is_finished, read_records


@dataclass(frozen=True)
class Series:
    time_ns: NDArray[np.int64]
    values: Array  # One row for each time.

    @classmethod
    def of(cls, samples: Sequence[tuple[int, Any]]) -> Series:
        """Samples that differ in shape are flattened, and padded with NaN."""
        times, rows = zip(*samples, strict=True)
        if len({np.shape(row) for row in rows}) == 1:
            return cls(np.array(times, np.int64), np.array(rows, float))
        values = np.full((len(rows), max(map(np.size, rows))), np.nan)
        for padded, row in zip(values, rows, strict=True):
            padded[: np.size(row)] = np.ravel(row)
        return cls(np.array(times, np.int64), values)


class Recording:
    """Each method reads the file afresh; those that yield hold one chunk at a time."""

    def __init__(self, folder: str | Path) -> None:
        given = Path(folder)
        self.path = given if S_ISREG(file_mode(given)) else given / layout.FILE_NAME
        self.folder = self.path.parent
        if not S_ISREG(file_mode(self.path)):
            raise InputError(f"{given}: is not a run's folder: it holds no {layout.FILE_NAME}")
        metadata = self._metadata()
        if (version := metadata.get("version")) != str(layout.VERSION):
            cause = f"version {version} is not the one that this Twinyard reads ({layout.VERSION})"
            raise InputError(f"{self.path}: {cause}; upgrade Twinyard")
        if not {"task", "frame_rate_hz"} <= metadata.keys():
            raise InputError(f"{self.path}: is damaged: its metadata is not whole")
        self.task_name: str = metadata["task"]
        self.has_every_frame: bool = metadata["frame_rate_hz"] == "all"
        self.finished = is_finished(self.path)  # False if its writer was killed.

    def _metadata(self) -> Mapping[str, str]:
        for record in read_records(self.path):
            if isinstance(record, records.Metadata) and record.name == layout.METADATA:
                return dict(record.metadata)
            if isinstance(record, records.Message):
                break
        raise InputError(f"{self.path}: is not a Twinyard recording")

    def template(self, overrides: Sequence[str] = ()) -> Template:
        return load(self.folder / SCENARIO, overrides, trusted=False)

    def taught(self) -> Taught:
        return load_taught(self.folder / TAUGHT)

    def summary(self) -> Summary | None:
        """None if the run was killed before it could be judged."""
        path = self.folder / SUMMARY
        return Summary.read(path) if path.exists() else None

    def messages(self, prefix: str | tuple[str, ...] = "/") -> Iterator[tuple[str, int, bytes]]:
        """The topic, run time and JSON of each message whose topic starts so, in order."""
        topics: dict[int, str] = {}
        for record in read_records(self.path):
            if isinstance(record, records.Message):
                if record.channel_id in topics:
                    yield topics[record.channel_id], record.log_time, record.data
            elif isinstance(record, records.Channel) and record.topic.startswith(prefix):
                topics[record.id] = record.topic

    def ticks(self, *, pixels: bool = True) -> Iterator[Tick]:
        """Every period as it was. A frame whose pixels were not kept has an empty `rgb`."""
        inbox: dict[str, list[Any]] = {}
        commands: dict[str, Command] = {}
        signals: dict[str, Any] = {}
        state: dict[str, Any] = {}
        for topic, now_ns, data in self.messages():
            name = topic.split("/", 2)[-1]
            if topic.startswith(layout.READING):
                inbox.setdefault(name, []).append(self._decode(data, Message))
            elif topic.startswith(layout.IMAGE) and pixels:
                inbox[name][-1] = replace(inbox[name][-1], rgb=_pixels(data))
            elif topic.startswith(layout.COMMAND):
                commands[name] = self._decode(data, Command)
            elif topic.startswith(layout.SIGNAL):
                signals[name] = codec.unpack_array(orjson.loads(data))
            elif topic == layout.STATE:
                state = dict(vars(self._decode(data, layout.MissionState)))
            elif topic == layout.TICK:
                decision = Decision(commands=commands, signals=signals, **state)
                yield Tick(now_ns=now_ns, inbox=inbox, decision=decision)
                inbox, commands, signals = {}, {}, {}

    def frames(self, camera: str | None = None) -> Iterator[tuple[str, Frame]]:
        """The frames whose pixels were kept, each with its camera's name."""
        reading = b""
        for topic, _, data in self.messages((layout.READING, layout.IMAGE)):
            if topic.startswith(layout.READING):
                reading = data
            elif camera in (None, name := topic.removeprefix(layout.IMAGE)):
                yield name, replace(self._decode(reading, Frame), rgb=_pixels(data))

    def readings(self, *names: str) -> Iterator[tuple[str, Message]]:
        """The messages of these devices or stages, each with its name. Frames have no pixels."""
        for topic, _, data in self.messages(layout.READING):
            if (name := topic.removeprefix(layout.READING)) in names:
                yield name, self._decode(data, Message)

    def signals(self) -> dict[str, Series]:
        """The controller's signals, each at the times when it gave one."""
        return self._signals(layout.SIGNAL)

    def true_signals(self) -> dict[str, Series]:
        """The scorers' signals, such as contact force. Empty on hardware."""
        return self._signals(layout.TRUE_SIGNAL)

    def _signals(self, prefix: str) -> dict[str, Series]:
        samples = defaultdict(list)
        for topic, now_ns, data in self.messages(prefix):
            value = codec.unpack_array(orjson.loads(data))
            samples[topic.removeprefix(prefix)].append((now_ns, value))
        return {name: Series.of(each) for name, each in samples.items()}

    def truth(self) -> dict[str, Series]:
        """By body, rows of position, then quaternion xyzw. Empty on hardware."""
        samples = defaultdict(list)
        for topic, now_ns, data in self.messages(layout.TRUTH):
            truth = orjson.loads(data)
            row = truth["position"] + truth["quaternion_xyzw"]
            samples[topic.removeprefix(layout.TRUTH)].append((now_ns, row))
        return {name: Series.of(each) for name, each in samples.items()}

    def node_poses(self) -> Iterator[tuple[int, dict[str, Pose]]]:
        """The run time and the world pose of everything that is drawn, by name."""
        poses: dict[str, Pose] = {}
        for _, now_ns, data in self.messages(layout.TRANSFORMS):
            transforms = orjson.loads(data)["transforms"]
            poses = poses | {each["child_frame_id"]: _pose(each) for each in transforms}
            yield now_ns, poses

    def states(self) -> list[StateEntry]:
        """The mission states in the order in which they were entered."""
        entries: list[StateEntry] = []
        for _, now_ns, data in self.messages(layout.STATE):
            state = self._decode(data, layout.MissionState).state
            if not entries or entries[-1].state != state:
                entries.append(StateEntry(state=state, at_s=to_s(now_ns)))
        return entries

    def _decode[Record](self, data: bytes, base: type[Record]) -> Record:
        try:
            try:
                return codec.decode(data, base)
            except codec.UnknownClassError:  # The task's own classes come with its wiring.
                pkgutil.resolve_name(get_task(self.task_name).wiring_class)
                return codec.decode(data, base)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error


def _pixels(data: bytes) -> Image:
    import cv2

    compressed = np.frombuffer(base64.b64decode(orjson.loads(data)["data"]), np.uint8)
    bgr = cv2.imdecode(compressed, cv2.IMREAD_COLOR)
    if bgr is None:
        raise InputError("the recording holds an image that cannot be decoded")
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)


def _pose(transform: Mapping[str, Any]) -> Pose:
    position = [transform["translation"][axis] for axis in "xyz"]
    return pose(position, from_quaternion([transform["rotation"][axis] for axis in "xyzw"]))
