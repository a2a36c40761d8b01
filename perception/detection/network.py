"""A YOLO-style detector on a MobileNet backbone."""

import torch
from torch import nn

from ..networks import convolution, mobilenet


class BoxNet(nn.Module):
    """YOLOv3's top-down neck, with one block to a level and one anchor-free head at stride 8.

    Each cell gives a score's logit, the offset to a box's centre, and the logs of its sides.
    """

    def __init__(self, width: float = 0.25) -> None:
        super().__init__()
        self.backbone = nn.ModuleList(mobilenet(width))
        fine, middle, coarse = (round(width * channels) for channels in (256, 512, 1024))
        self.narrow = nn.ModuleList(
            [convolution(coarse, middle // 2, kernel=1), convolution(middle, fine // 2, kernel=1)]
        )
        self.merge = nn.ModuleList(
            nn.Sequential(convolution(n + n // 2, n // 2, kernel=1), convolution(n // 2, n))
            for n in (middle, fine)
        )
        self.head = nn.Conv2d(fine, 5, 1)
        self._expect_background()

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
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            risen = nn.functional.interpolate(narrow(features), scale_factor=2.0)
            features = merge(torch.cat([risen, skips.pop()], dim=1))
        output: torch.Tensor = self.head(features)
        return output
