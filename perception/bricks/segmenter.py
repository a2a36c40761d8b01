"""Runs the brick network on an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...assets.bricks.brick import COLORS, Color
from ...core.arrays import Array, Image
from ...core.compiled import compiled
from ...core.errors import InputError
from ..crops import Tensor
from ..model_source import ModelSource, open_networks
from . import decoding, layout
from .decoding import Flags, Numbers, decode
from .layout import COARSEST_STRIDE, SUPPORT_STRIDE

# The overlap of a brick with the tracking head's mask: as a share of the smaller, and in pixels.
_LEAST_TRACKED, _LEAST_TRACKED_PX = 0.25, 10


@dataclass(frozen=True)
class Instance:
    number: int  # Its value in the map of numbers.
    color: Color
    score: float  # The share of its pixels that the network is sure of.
    area_px: int
    plate_px: int
    centroid_px: Array
    window: tuple[slice, slice]  # The rows and columns of its box.

    @property
    def box_px(self) -> Array:
        rows, columns = self.window
        return np.array([end - 0.5 for end in (columns.start, rows.start, columns.stop, rows.stop)])


@dataclass(frozen=True)
class Segmentation:
    numbers: Numbers
    plates: Flags
    instances: list[Instance]  # Largest first.
    tracked: int | None  # An index of `instances`.

    def mask(self, index: int) -> Flags:
        mask: Flags = self.numbers == self.instances[index].number
        return mask


class BrickSegmenter:
    """Keeps nothing between frames."""

    def __init__(self, source: ModelSource) -> None:
        (self.network,) = open_networks(source, layout.NETWORK)
        if tuple(spec.name for spec in self.network.signature.outputs) != layout.OUTPUTS:
            raise InputError(f"{source}: this model is not the bricks' network")

    def segment(
        self, rgb: Image, previous: Flags | None = None, color: Color | None = None
    ) -> Segmentation:
        """`previous` is the last mask of a `color` brick to track, moved to where it may be."""
        height, width = rgb.shape[:2]
        margins = 0, -height % COARSEST_STRIDE, 0, -width % COARSEST_STRIDE
        padded = cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_REPLICATE)
        support = np.zeros(np.floor_divide(padded.shape[:2], SUPPORT_STRIDE), np.float32)
        if previous is not None:
            support = layout.support_of(
                cv2.copyMakeBorder(previous.view(np.uint8), *margins, cv2.BORDER_CONSTANT)
            )
        given = layout.features(np.asarray(padded, np.uint8))[None], support[None, None]
        outputs = self.network.run(dict(zip(layout.INPUTS, given, strict=True)))
        masks, colors, tracked = (
            np.require(outputs[name][0], None, "W") for name in layout.OUTPUTS
        )
        numbers, plates, table = decode(masks, colors, height, width)
        instances = [_instance(number, row) for number, row in enumerate(table.tolist(), start=1)]
        instances.sort(key=lambda each: -each.area_px)
        chosen = None if previous is None else _most_tracked(numbers, instances, tracked, color)
        return Segmentation(numbers, plates, instances, chosen)


def _instance(number: int, row: list[float]) -> Instance:
    area, hues = row[decoding.AREA], row[decoding.COLOR : decoding.BOX]
    left, top, right, bottom = map(int, row[decoding.BOX :])
    return Instance(
        number=number,
        color=COLORS[hues.index(max(hues))],
        score=row[decoding.SURE_AREA] / area,
        area_px=int(area),
        plate_px=int(row[decoding.PLATE_AREA]),
        centroid_px=np.array((row[decoding.SUM_X] / area, row[decoding.SUM_Y] / area)),
        window=(slice(top, bottom + 1), slice(left, right + 1)),
    )


def _most_tracked(
    numbers: Numbers, instances: list[Instance], logits: Tensor, color: Color | None
) -> int | None:
    """The head says which brick it is, and the instance mask gives that brick's finer outline."""
    _, rows, columns = logits.shape
    cells = logits.reshape(2, 2, rows, columns).transpose(2, 0, 3, 1).reshape(2 * rows, -1)
    shares = 1 / (1 + np.exp(-cells.clip(-30)))
    overlaps, whole = _overlaps(numbers, shares), shares.sum() * SUPPORT_STRIDE**2
    # By Dice score. A brick that comes into view may be many times its last mask, though.
    scores = {
        index: overlaps[each.number] / (each.area_px + whole)
        for index, each in enumerate(instances)
        if color in (None, each.color)
        and overlaps[each.number]
        >= max(_LEAST_TRACKED * min(each.area_px, whole), _LEAST_TRACKED_PX)
    }
    return max(scores, key=scores.__getitem__, default=None)


@compiled
def _overlaps(numbers: Numbers, shares: Tensor) -> Array:
    overlaps = np.zeros(256)
    for y in range(numbers.shape[0]):
        for x in range(numbers.shape[1]):
            if numbers[y, x] > 0:
                overlaps[numbers[y, x]] += shares[y // SUPPORT_STRIDE, x // SUPPORT_STRIDE]
    return overlaps
