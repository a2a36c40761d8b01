"""Draws a scene with the true masks of its bricks and their plates."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...assets.bricks.brick import COLORS, Color
from ...assets.bricks.labels import Labels
from ..render.scene import Item, Scene


class LabelledScene:
    """`colors` gives the nodes that are bricks. Each one's last item is its plate."""

    def __init__(self, items: Iterable[Item], colors: Mapping[int, Color]) -> None:
        numbered = [replace(item, instance=index) for index, item in enumerate(items)]
        self.scene = Scene(numbered)
        self._table = np.zeros((len(numbered) + 1, 3), np.uint8)  # The last row is the sky's.
        for number, (node, color) in enumerate(colors.items(), start=1):
            own = np.flatnonzero(self.scene.nodes == node)
            self._table[own] = number, COLORS.index(color) + 1, 0
            self._table[own[-1], 2] = 1

    def labels(self, mask: NDArray[np.int32] | None) -> Labels:
        """From the mask of a picture of `scene`."""
        assert mask is not None
        return self._table.take(mask, axis=0)
