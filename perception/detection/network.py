"""A YOLO-style detector on a MobileNet backbone."""

from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import torch
from torch import nn

from ..networks import PreciseConv2d, convolution, mobilenet
from ..stored_weights import load_weights, read_weights


class BoxNet(nn.Module):
    """YOLOv3's top-down neck, at the backbone's width, and one anchor-free head at stride 8.

    Each cell gives a score's logit, the offset to a box's centre, and the logs of its sides.
    """

    def __init__(self, neck: Sequence[int], width: float = 0.25) -> None:
        """`neck` counts the convolutions at strides 32, 16 and 8. YOLOv3 has 5, 5 and 6."""
        super().__init__()
        self.backbone = nn.ModuleList(mobilenet(width))
        fine, middle, coarse = (round(width * channels) for channels in (256, 512, 1024))
        self.coarse, channels = _level(coarse, coarse, neck[0])
        self.narrow, self.merge = nn.ModuleList(), nn.ModuleList()
        for skipped, depth in zip((middle, fine), neck[1:], strict=True):
            self.narrow.append(convolution(channels, skipped // 2, kernel=1))
            level, channels = _level(skipped + skipped // 2, skipped, depth)
            self.merge.append(level)
        self.head = PreciseConv2d(channels, 5, 1)
        self._expect_background()

    @classmethod
    def stored(cls, path: Path) -> BoxNet:
        """With the neck and the widths that it had when it was saved."""
        weights = read_weights(path)
        levels = ("coarse.", "merge.0.", "merge.1.")
        norms = [name for name in weights if name.endswith(".running_mean")]
        network = cls([sum(name.startswith(level) for name in norms) for level in levels])
        load_weights(network, path)
        return network

    def reset(self) -> None:
        """Forgets all training, and keeps the widths that pruning left."""
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.BatchNorm2d):
                layer.reset_parameters()
        self._expect_background()

    def _expect_background(self) -> None:
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[:1], -4.0)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features, skips = images, []
        for level in self.backbone:
            skips.append(features)
            features = level(features)
        features = self.coarse(features)
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            risen = nn.functional.interpolate(narrow(features), scale_factor=2.0)
            features = merge(torch.cat([risen, skips.pop()], dim=1))
        output: torch.Tensor = self.head(features)
        return output


def _level(inputs: int, wide: int, depth: int) -> tuple[nn.Sequential, int]:
    """A 1 x 1 convolution to half the width and a 3 x 3 one back, in turns; and its last width."""
    layers = nn.Sequential()
    for outputs, kernel in islice(cycle([(wide // 2, 1), (wide, 3)]), depth):
        layers.append(convolution(inputs, outputs, kernel=kernel))
        inputs = outputs
    return layers, inputs
