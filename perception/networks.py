"""Small convolutional networks, sized to train in minutes on a laptop's core."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn


class PreciseConv2d(nn.Conv2d):
    """Stays in float32 while the rest trains in bfloat16, which has only 8 bits of precision."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float())


def convolution(
    inputs: int, outputs: int, stride: int = 1, kernel: int = 3, groups: int = 1
) -> nn.Sequential:
    # In bfloat16, the gradient of a strided depthwise convolution has no fast kernel.
    kind = PreciseConv2d if groups > 1 and stride > 1 else nn.Conv2d
    return nn.Sequential(
        kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def mobilenet(width: float, inputs: int = 1) -> list[nn.Sequential]:
    """MobileNet (Howard et al. 2017) as five levels, at strides 2 to 32."""
    channels = round(32 * width)
    levels = [nn.Sequential(convolution(inputs, channels, stride=2))]
    for level, (full, blocks) in enumerate(((64, 1), (128, 2), (256, 2), (512, 6), (1024, 2))):
        if level:
            levels.append(nn.Sequential())
        for _ in range(blocks):
            stride = 1 if len(levels[-1]) else 2
            levels[-1].append(convolution(channels, channels, stride, groups=channels))
            levels[-1].append(convolution(channels, round(full * width), kernel=1))
            channels = round(full * width)
    return levels


def _encoder(widths: Sequence[int]) -> list[nn.Module]:
    """One level for each width, each at half the size of the last."""
    levels: list[nn.Module] = [convolution(1, widths[0], stride=2, kernel=5)]
    for inputs, outputs in pairwise(widths):
        levels.append(nn.Sequential(convolution(inputs, outputs, 2), convolution(outputs, outputs)))
    return levels


class HeatmapNet(nn.Module):
    """A U-Net that gives `heatmaps` logits and `extras` regressed planes at `stride`."""

    def __init__(self, widths: Sequence[int], stride: int, heatmaps: int, extras: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_encoder(widths))
        rising = list(reversed(widths[stride.bit_length() - 2 :]))
        self.narrow = nn.ModuleList(convolution(a, b, kernel=1) for a, b in pairwise(rising))
        self.merge = nn.ModuleList(convolution(width, width) for width in rising[1:])
        self.head = nn.Conv2d(rising[-1], heatmaps + extras, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[:heatmaps], -4.0)  # Nearly every cell is background.

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features, skips = images, []
        for level in self.down:
            skips.append(features)
            features = level(features)
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            features = merge(
                nn.functional.interpolate(narrow(features), scale_factor=2.0) + skips.pop()
            )
        output: torch.Tensor = self.head(features)
        return output


def patch_regressor(size: int, widths: Sequence[int], outputs: int) -> nn.Sequential:
    """Maps a square patch to a few numbers."""
    cells = (size >> len(widths)) ** 2
    return nn.Sequential(
        *_encoder(widths),
        nn.Flatten(),
        nn.Linear(widths[-1] * cells, 128),
        nn.ReLU(inplace=True),
        nn.Linear(128, outputs),
    )
