"""openpi's image augmentation, for a whole batch at once on the device that trains."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

CROP = 0.95
MAX_TURN = math.radians(5)
BRIGHTNESS, CONTRAST, SATURATION = 0.3, 0.4, 0.5


def augment(pixels: Tensor, cameras: Sequence[str]) -> Tensor:
    """Pixels (batch, cameras, 3, size, size) in [-1, 1]. A wrist view is not moved: it shows where the hand is."""
    with torch.autocast(pixels.device.type, enabled=False):
        views = zip(cameras, ((pixels + 1) / 2).unbind(dim=1), strict=True)
        return torch.stack([_recolour(view if "wrist" in camera else _move(view)) for camera, view in views], 1) * 2 - 1


def _around_zero(images: Tensor, limit: float) -> Tensor:
    return images.new_empty(len(images)).uniform_(-limit, limit)


def _move(images: Tensor) -> Tensor:
    turn, across, down = (_around_zero(images, limit) for limit in (MAX_TURN, 1 - CROP, 1 - CROP))
    cos, sin = CROP * turn.cos(), CROP * turn.sin()
    maps = torch.stack([cos, -sin, across, sin, cos, down], dim=1).view(-1, 2, 3)
    grid = nn.functional.affine_grid(maps, list(images.shape), align_corners=False)
    return nn.functional.grid_sample(images, grid, align_corners=False)


def _recolour(images: Tensor) -> Tensor:
    def factor(limit: float) -> Tensor:
        return 1 + _around_zero(images, limit).view(-1, 1, 1, 1)

    images = images * factor(BRIGHTNESS)
    images = images.mean(dim=(1, 2, 3), keepdim=True).lerp(images, factor(CONTRAST))
    return images.mean(dim=1, keepdim=True).lerp(images, factor(SATURATION)).clamp(0, 1)
