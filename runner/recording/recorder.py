"""Records every period of an episode, and the simulator's truth beside it."""

import base64
from collections.abc import Mapping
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
_SIGNAL_SCHEMA = {"title": "Signal", **codec.ARRAY_SCHEMA}


class Recorder:
    """Attaches itself to an episode that has not yet stepped."""

    def __init__(self, path: Path, episode: Episode) -> None:
        self._frame_rate_hz = episode.scenario.record.frame_rate_hz
        self._bodies = episode.task.bodies
        self._channels: dict[tuple[str, Any], Channel] = {}
        self._frame_tickers: dict[str, Ticker] = {}
        self._truth_ticker = Ticker(TRUTH_RATE_HZ)
        self._transform_ticker = Ticker(TRANSFORM_RATE_HZ)
        self._truth_ns = -1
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
                    entries.append(self._typed(layout.READING + name, message.captured_ns, message))
        for name, command in decision.commands.items():
            entries.append(self._typed(layout.COMMAND + name, now_ns, command))
        if decision.signals:
            entries += self._signals(layout.SIGNAL, now_ns, decision.signals)
        if true_signals := self._episode.true_signals():
            entries += self._signals(layout.TRUE_SIGNAL, now_ns, true_signals)
        state = (decision.state, frozenset(decision.stages), decision.finished, decision.failure)
        if state != self._state:
            self._state = state
            changed = layout.MissionState(
                state=decision.state,
                stages=decision.stages,
                finished=decision.finished,
                failure=decision.failure,
            )
            entries.append(self._typed(layout.STATE, now_ns, changed))
        entries.append((_TICKS, now_ns, b'{"index":%d}' % self._ticks))
        self._ticks += 1
        self._sink.add(now_ns, entries)

    def record_last_pose(self) -> None:
        """Call while the world is still open, so that the truth covers the run to its end."""
        if self._episode.parts.truth is not None and self._world.now_ns > self._truth_ns:
            self._sink.add(self._world.now_ns, self._truth())

    def _signals(self, topic: str, now_ns: int, signals: Mapping[str, Any]) -> list[Entry]:
        return [
            self._json(topic + name, _SIGNAL_SCHEMA, now_ns, codec.pack_array(value))
            for name, value in signals.items()
        ]

    def _frame(self, camera: str, frame: Frame) -> list[Entry]:
        rate_hz = self._frame_rate_hz
        # Depth is too large to keep for looking at, and is needed only to rerun perception.
        bare = replace(frame, rgb=_NO_PIXELS, depth_m=frame.depth_m if rate_hz == "all" else None)
        entries = [self._typed(layout.READING + camera, frame.captured_ns, bare)]
        if rate_hz == "all":
            entries.append(self._image(camera, frame, "png"))
        elif rate_hz > 0:
            ticker = self._frame_tickers.setdefault(camera, Ticker(rate_hz))
            if ticker.fires(frame.captured_ns):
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
        return self._json(layout.IMAGE + camera, layout.IMAGE_SCHEMA, frame.captured_ns, image)

    def _sample_world(self) -> None:
        now_ns = self._world.now_ns
        if self._truth_ticker.fires(now_ns):
            self._sink.add(now_ns, self._truth())
        if self._transform_ticker.fires(now_ns) and self._world.node_names:
            self._sink.add(now_ns, [self._transforms()])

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
            entries.append(self._json(layout.TRUTH + name, layout.TRUTH_SCHEMA, now_ns, truth))
        return entries

    def _transforms(self) -> Entry:
        world = self._world
        data = self._encoder.encode(world.now_ns, world.node_names, world.node_poses())
        return _TRANSFORMS, world.now_ns, data

    def _typed(self, topic: str, captured_ns: int, record: Any) -> Entry:
        key = topic, type(record)
        if (channel := self._channels.get(key)) is None:
            channel = self._channels[key] = Channel(topic, codec.json_schema(type(record)))
        return channel, captured_ns, codec.encode(record)

    def _json(self, topic: str, schema: dict[str, Any], captured_ns: int, data: Any) -> Entry:
        key = topic, None
        if (channel := self._channels.get(key)) is None:
            channel = self._channels[key] = Channel(topic, schema)
        return channel, captured_ns, orjson.dumps(data)
