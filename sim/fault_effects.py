"""What each kind of fault does while it lasts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.clock import to_ns
from ..core.errors import InputError
from ..core.messages import Frame, Message
from .fault_settings import Bias, Delay, Dropout, Freeze, Glare, Noise, Occlusion

_COVER_GREY = 8  # Something against the lens is nearly black.
_COVER_BLUR = 0.02  # And out of focus: the width of its edge, as a share of the picture's.

type Alter = Callable[[Message], Message | None]


@dataclass(frozen=True)
class Passage:
    """How one message crosses a faulty link."""

    lost: bool = False
    delay_ns: int = 0


def passage(fault: Dropout | Delay, draws: np.random.Generator) -> Passage:
    if isinstance(fault, Dropout):
        return Passage(lost=draws.random() < fault.share)
    return Passage(delay_ns=to_ns(fault.delay_s + fault.jitter_s * draws.random()))


def check_sizes(fault: Noise | Bias, reading: Message) -> None:
    """A list of sizes has to fit the device's readings, whose shapes no file states."""
    for name, size in _sizes(fault).items():
        count = (np.shape(getattr(reading, name)) or (1,))[-1]
        if isinstance(size, tuple) and len(size) != count:
            cause = f"should be one number or a list of {count}, got {len(size)}"
            raise InputError(f"faults: the {fault.kind} on {fault.device}: {name}: {cause}")


def _sizes(fault: Noise | Bias) -> Mapping[str, float | tuple[float, ...]]:
    return fault.sigma if isinstance(fault, Noise) else fault.offset


def _crossing(fault: Dropout | Delay, draws: np.random.Generator) -> Alter:
    def alter(reading: Message) -> Message | None:
        way = passage(fault, draws)
        due_ns = reading.delivered_ns + way.delay_ns
        return None if way.lost else replace(reading, delivered_ns=due_ns)

    return alter


def _frozen(fault: Freeze, draws: np.random.Generator) -> Alter:
    held: Message | None = None

    def alter(reading: Message) -> Message:
        nonlocal held
        held = held or reading
        captured_ns = reading.captured_ns if fault.stamps == "fresh" else held.captured_ns
        return replace(held, captured_ns=captured_ns, delivered_ns=reading.delivered_ns)

    return alter


def _offset(fault: Noise | Bias, draws: np.random.Generator) -> Alter:
    def alter(reading: Message) -> Message:
        changes = {}
        for name, size in _sizes(fault).items():
            value, error = getattr(reading, name), np.asarray(size)
            if isinstance(fault, Noise):
                error = error * draws.standard_normal(np.shape(value), dtype=np.float32)
            changes[name] = _like(value, value + error)
        return replace(reading, **changes)

    return alter


def _like(original: Any, value: Any) -> Any:
    """In the original's type: whole numbers saturate, and a switch reads true from a half."""
    if isinstance(original, bool):
        return bool(value >= 0.5)
    dtype = np.asarray(original).dtype
    if dtype.kind in "iu":
        value = np.clip(np.rint(value), np.iinfo(dtype).min, np.iinfo(dtype).max)
    converted = np.asarray(value, dtype)
    return converted if isinstance(original, np.ndarray) else converted.item()


def _overlay(layers_for: Callable[[int, int], tuple[Any, Any]]) -> Alter:
    """Scales each pixel by the first layer and adds the second. Both stay put while it lasts.

    What is more than half hidden gives no depth.
    """
    layers: list[Any] = []

    def alter(frame: Message) -> Message:
        assert isinstance(frame, Frame)
        if not layers:
            made = layers_for(*frame.rgb.shape[:2])
            layers.extend(np.asarray(each, np.float32)[..., None] for each in made)
        depth_m = None if frame.depth_m is None else frame.depth_m * (layers[0][..., 0] > 0.5)
        rgb = _like(frame.rgb, frame.rgb * layers[0] + layers[1])
        return replace(frame, rgb=rgb, depth_m=depth_m)

    return alter


def _covered(fault: Occlusion, draws: np.random.Generator) -> Alter:
    side = math.radians(draws.uniform(0, 360) if fault.side_deg is None else fault.side_deg)

    def layers(height: int, width: int) -> tuple[Any, Any]:
        cover: Any = fault.share
        if 0 < fault.share < 1:
            rows, columns = np.ogrid[:height, :width]
            toward = columns * math.cos(side) - rows * math.sin(side)
            edge = np.quantile(toward, 1 - fault.share)
            cover = np.clip(0.5 + (toward - edge) / (_COVER_BLUR * width), 0, 1)
        return 1 - cover, _COVER_GREY * cover

    return _overlay(layers)


def _dazzled(fault: Glare, draws: np.random.Generator) -> Alter:
    across, down = fault.center_share or draws.uniform(0.2, 0.8, 2)

    def layers(height: int, width: int) -> tuple[Any, Any]:
        rows, columns = np.ogrid[:height, :width]
        squared = (columns - across * (width - 1)) ** 2 + (rows - down * (height - 1)) ** 2
        return 1.0, 255 * fault.strength * np.exp(-squared / 2 / (fault.radius_share * width) ** 2)

    return _overlay(layers)


# By kind: what alters the readings during one spell of the fault.
ON_READINGS: dict[str, Callable[[Any, np.random.Generator], Alter]] = {
    "dropout": _crossing,
    "delay": _crossing,
    "freeze": _frozen,
    "noise": _offset,
    "bias": _offset,
    "occlusion": _covered,
    "glare": _dazzled,
}
