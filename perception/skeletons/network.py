"""OpenPose's shape at a small size: features, then stages of two branches."""

import torch
from torch import nn

from ..networks import PreciseConv2d, convolution

_WIDTH, _BRANCH, _STAGES = 48, 32, 2


class _Stage(nn.Module):
    """One branch gives the confidence maps and their offsets, the other the affinity fields."""

    def __init__(self, keypoints: int, limbs: int) -> None:
        super().__init__()
        head = PreciseConv2d(_BRANCH, 3 * keypoints, 1)
        assert head.bias is not None
        nn.init.constant_(head.bias[::3], -4.0)  # Nearly every cell is background.
        self.maps = nn.Sequential(convolution(_WIDTH, _BRANCH), head)
        self.fields = nn.Sequential(
            convolution(_WIDTH, _BRANCH // 2), PreciseConv2d(_BRANCH // 2, 2 * limbs, 1)
        )

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.maps(features), self.fields(features)


class PoseNet(nn.Module):
    """Each later stage sees the features and what the stage before made of them.

    In training it gives every stage's maps and fields, so that each is supervised.
    """

    def __init__(self, keypoints: int, limbs: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            convolution(1, 16, stride=2, kernel=5),
            convolution(16, 32, stride=2),
            convolution(32, _WIDTH, stride=2),
            convolution(_WIDTH, _WIDTH),
        )
        self.context = nn.Sequential(
            convolution(_WIDTH, 64, stride=2),
            convolution(64, 64),
            convolution(64, _WIDTH, kernel=1),
            nn.Upsample(scale_factor=2.0),
        )
        self.stages = nn.ModuleList(_Stage(keypoints, limbs) for _ in range(_STAGES))
        self.merges = nn.ModuleList(
            nn.Sequential(
                convolution(_WIDTH + keypoints + 2 * limbs, _WIDTH, kernel=1),
                convolution(_WIDTH, _WIDTH),
            )
            for _ in range(_STAGES - 1)
        )

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features = self.features(images)
        features = features + self.context(features)
        outputs = [*self.stages[0](features)]
        for index, merge in enumerate(self.merges, 1):
            maps, fields = outputs[-2:]
            beliefs = torch.cat([maps[:, ::3].sigmoid(), fields], 1).to(features.dtype)
            features = features + merge(torch.cat([features, beliefs], 1))
            outputs += self.stages[index](features)
        return tuple(outputs if self.training else outputs[-2:])
