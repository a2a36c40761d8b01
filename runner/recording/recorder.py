"""Records every period of an episode, and the simulator's truth beside it."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ...core import codec
from ...core.clock import Ticker
from ...core.interfaces import Tick
from ...core.messages import Frame
from ..episode import Episode
from . import layout
from .mcap_file import McapSink
from .mcap_writer import Channel, Entry

TRUTH_RATE_HZ = 25
TRANSFORM_RATE_HZ = 20
JPEG_QUALITY = 85

_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)
_TRANSFORMS = Channel(layout.TRANSFORMS, layout.TRANSFORMS_SCHEMA)
_TICKS = Channel(layout.TICK, layout.TICK_SCHEMA)
_STATES = Channel(layout.STATE, codec.json_schema(layout.MissionState))
_SIGNAL_SCHEMA = {"title": "Signal", **codec.ARRAY_SCHEMA}


class _OnDemand[Key, Value](dict[Key, Value]):
    """Makes each value when it is first asked for. A lookup costs no call of Python's."""

    def __init__(self, make: Callable[[Key], Value]) -> None:
        self._make = make

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._make(key)
        return value


def _channels(prefix: str, schema: dict[str, Any]) -> dict[str, Channel]:
    return _OnDemand(lambda name: Channel(prefix + name, schema))


def _typed_channels(prefix: str) -> dict[tuple[str, type], tuple[Channel, Callable[[Any], bytes]]]:
    """By name and class, each with its encoder."""
    return _OnDemand(
        lambda key: (Channel(prefix + key[0], codec.json_schema(key[1])), codec.encoder(key[1]))
    )


class Recorder:
    """Attaches itself to an episode that has not yet stepped."""

    def __init__(self, path: Path, episode: Episode) -> None:
        self._frame_rate_hz = rate_hz = episode.scenario.record.frame_rate_hz
        self._bodies = episode.task.bodies
        self._readings = _typed_channels(layout.READING)
        self._commands = _typed_channels(layout.COMMAND)
        self._signals = _channels(layout.SIGNAL, _SIGNAL_SCHEMA)
        self._true_signals = _channels(layout.TRUE_SIGNAL, _SIGNAL_SCHEMA)
        self._images = _channels(layout.IMAGE, layout.IMAGE_SCHEMA)
        self._truths = _channels(layout.TRUTH, layout.TRUTH_SCHEMA)
        self._frame_tickers = _OnDemand[str, Ticker](lambda _: Ticker(float(rate_hz)))
        self._truth_ticker = Ticker(TRUTH_RATE_HZ)
        self._transform_ticker = Ticker(TRANSFORM_RATE_HZ)
        self._truth_ns = self._sample_due_ns = -1
        self._state: tuple[Any, ...] = ()
        self._ticks = 0
        metadata = {
            "version": str(layout.VERSION),
            "task": episode.task.name,
            "frame_rate_hz": str(self._frame_rate_hz),
        }
        self._sink = McapSink(path, layout.METADATA, metadata)
        self._episode = episode
        episode.observers.append(self._observe)
        if episode.parts.truth is not None:
            from .transforms import TransformEncoder  # Compiled, which hardware has no need of.

            self._encoder = TransformEncoder()
            self._world = episode.parts.truth.world
            # On the physics step, so that the rate holds whatever the control period is.
            self._world.after_step.append(self._sample_world)
            self._sample_world()

    def close(self) -> None:
        self._sink.close()

    def _observe(self, tick: Tick) -> None:
        now_ns, decision = tick.now_ns, tick.decision
        entries: list[Entry] = []
        for name, messages in tick.inbox.items():
            for message in messages:
                if isinstance(message, Frame):
                    entries += self._frame(name, message)
                else:
                    channel, encode = self._readings[name, type(message)]
                    entries.append((channel, message.captured_ns, encode(message)))
        for name, command in decision.commands.items():
            channel, encode = self._commands[name, type(command)]
            entries.append((channel, now_ns, encode(command)))
        if decision.signals:
            entries += _signal_entries(self._signals, now_ns, decision.signals)
        if true_signals := self._episode.true_signals():
            entries += _signal_entries(self._true_signals, now_ns, true_signals)
        state = (decision.state, frozenset(decision.stages), decision.finished, decision.failure)
        if state != self._state:
            self._state = state
            changed = layout.MissionState(
                state=decision.state,
                stages=decision.stages,
                finished=decision.finished,
                failure=decision.failure,
            )
            entries.append((_STATES, now_ns, codec.encode(changed)))
        entries.append((_TICKS, now_ns, b'{"index":%d}' % self._ticks))
        self._ticks += 1
        self._sink.add(now_ns, entries)

    def record_last_pose(self) -> None:
        """Call while the world is still open, so that the truth covers the run to its end."""
        if self._episode.parts.truth is not None and self._world.now_ns > self._truth_ns:
            self._sink.add(self._world.now_ns, self._truth())

    def _frame(self, camera: str, frame: Frame) -> list[Entry]:
        rate_hz = self._frame_rate_hz
        # Depth is too large to keep for looking at, and is needed only to rerun perception.
        bare = replace(frame, rgb=_NO_PIXELS, depth_m=frame.depth_m if rate_hz == "all" else None)
        channel, encode = self._readings[camera, type(frame)]
        entries = [(channel, frame.captured_ns, encode(bare))]
        if rate_hz == "all":
            entries.append(self._image(camera, frame, "png"))
        elif rate_hz > 0 and self._frame_tickers[camera].fires(frame.captured_ns):
            entries.append(self._image(camera, frame, "jpeg"))
        return entries

    def _image(self, camera: str, frame: Frame, kind: str) -> Entry:
        import cv2

        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if kind == "jpeg" else []
        _, data = cv2.imencode(f".{kind}", cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR), options)
        image = {
            "timestamp": layout.timestamp(max(frame.captured_ns, 0)),
            "frame_id": camera,
            "data": base64.b64encode(data.tobytes()).decode(),
            "format": kind,
        }
        return self._images[camera], frame.captured_ns, orjson.dumps(image)

    def _sample_world(self) -> None:
        if (now_ns := self._world.now_ns) < self._sample_due_ns:
            return
        if self._truth_ticker.fires(now_ns):
            self._sink.add(now_ns, self._truth())
        if self._transform_ticker.fires(now_ns) and self._world.node_names:
            self._sink.add(now_ns, [self._transforms()])
        self._sample_due_ns = min(self._truth_ticker.due_ns, self._transform_ticker.due_ns)

    def _truth(self) -> list[Entry]:
        self._truth_ns = now_ns = self._world.now_ns
        entries = []
        for name in self._bodies:
            position, xyzw = self._world.place_of(name)
            # Of the two quaternions of a rotation, always the one with w >= 0.
            truth = {
                "position": position,
                "quaternion_xyzw": xyzw if xyzw[3] >= 0 else [-each for each in xyzw],
            }
            entries.append((self._truths[name], now_ns, orjson.dumps(truth)))
        return entries

    def _transforms(self) -> Entry:
        world = self._world
        data = self._encoder.encode(world.now_ns, world.node_names, world.node_poses())
        return _TRANSFORMS, world.now_ns, data


def _signal_entries(
    channels: dict[str, Channel], now_ns: int, signals: Mapping[str, Any]
) -> list[Entry]:
    return [
        (channels[name], now_ns, orjson.dumps(codec.pack_array(value)))
        for name, value in signals.items()
    ]
