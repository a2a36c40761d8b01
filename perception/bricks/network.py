"""One backbone for bricks' classes, instances, plates and tracking."""

import torch
from torch import nn
from torch.nn.functional import interpolate

from ...assets.bricks.brick import COLORS
from ..networks import convolution
from .layout import FEATURES, MASK_CHANNELS

WIDTHS = (16, 32, 48, 64)  # At strides 2 to 16.
_TRACKER_WIDTH = 16


class BrickNet(nn.Module):
    """A U-Net that marks bricks, plates and the joints between bricks.

    As in the paper, a second and much smaller encoder reads the previous mask, and its features
    join the image's for tracking. `layout` describes the inputs and outputs.
    """

    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        half, quarter, eighth, deepest = (4 * round(width * n / 4) for n in WIDTHS)
        self.down = nn.ModuleList(
            [
                convolution(FEATURES, half, 2),
                nn.Sequential(convolution(half, quarter, 2), convolution(quarter, quarter)),
                nn.Sequential(convolution(quarter, eighth, 2), convolution(eighth, eighth)),
                convolution(eighth, deepest, 2),
            ]
        )
        self.context = nn.ModuleList(_dilated(deepest, gap) for gap in (1, 2, 4, 1))
        rising = ((deepest, eighth), (eighth, quarter), (quarter, half))
        self.narrow = nn.ModuleList(convolution(a, b, kernel=1) for a, b in rising)
        self.merge = nn.ModuleList(convolution(b, b) for _, b in rising)
        self.masks = nn.Conv2d(half, MASK_CHANNELS, 1)
        self.colors = nn.Conv2d(quarter, len(COLORS), 1)
        self.support = convolution(1, _TRACKER_WIDTH, 2, kernel=5)
        self.shared = convolution(eighth, _TRACKER_WIDTH, kernel=1)
        self.tracker = nn.Sequential(
            convolution(2 * _TRACKER_WIDTH, _TRACKER_WIDTH),
            _dilated(_TRACKER_WIDTH, 2),
            convolution(_TRACKER_WIDTH, _TRACKER_WIDTH),
            nn.Conv2d(_TRACKER_WIDTH, 4, 1),
        )
        assert self.masks.bias is not None
        nn.init.constant_(self.masks.bias, -2.0)

    def forward(self, images: torch.Tensor, support: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features, skips, risen = images, [], []
        for level in self.down:
            skips.append(features)
            features = level(features)
        for block in self.context:
            features = features + block(features)
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            features = merge(interpolate(narrow(features), scale_factor=2.0) + skips.pop())
            risen.append(features)
        eighth, quarter, half = risen
        tracked = self.tracker(torch.cat([self.shared(eighth), self.support(support)], dim=1))
        return self.masks(half), self.colors(quarter), tracked


def _dilated(channels: int, gap: int) -> nn.Sequential:
    block = convolution(channels, channels)
    block[0] = nn.Conv2d(channels, channels, 3, padding=gap, dilation=gap, bias=False)
    return block
