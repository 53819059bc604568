"""Small encoders for pictures and numbers, which train in seconds on a CPU."""

import numpy as np
import torch
from torch import nn

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.kinematics import tool_pose

ARM_FEATURES = ARM_JOINTS + 4
KEYPOINTS = 16


def arm_features(joints: np.ndarray, gripper: np.ndarray) -> np.ndarray:
    """Joint angles, the flange's position and the gripper, as (..., 11)."""
    return np.concatenate([joints, tool_pose(joints)[..., :3, 3], gripper[..., None]], -1, dtype=np.float32)


class Standardiser(nn.Module):
    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("std", torch.ones(width))

    def learn(self, rows: torch.Tensor, min_std: float = 0.02) -> None:
        """NaN entries are passed over. `min_std` keeps one that hardly varies from being blown up."""
        self.mean.copy_(rows.nanmean(dim=0).nan_to_num())
        self.std.copy_((rows - self.mean).square().nanmean(dim=0).sqrt().nan_to_num(1.0).clamp(min=min_std))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.std

    def restore(self, values: torch.Tensor) -> torch.Tensor:
        return values * self.std + self.mean


class Keypoints(nn.Module):
    """Finds where each of a few learned patterns is in a picture (a spatial softmax), and how clearly."""

    PATCH = 4
    WIDTH = 3 * KEYPOINTS
    AT_ONCE = 128
    """Pictures. More would not stay in a CPU's cache."""
    grid: torch.Tensor

    def __init__(self, image_size: int) -> None:
        super().__init__()
        # Each pattern starts as a colour, which is what tells most things on a table apart.
        colours = torch.randn(KEYPOINTS, 1, 3)
        colours -= 0.7 * colours.mean(dim=-1, keepdim=True)
        self.patterns = nn.Parameter((0.3 * colours + 0.03 * torch.randn(KEYPOINTS, self.PATCH**2, 3)).flatten(1))
        line = torch.linspace(-2, 2, image_size // self.PATCH)
        self.register_buffer("grid", torch.cartesian_prod(line, line), persistent=False)

    def forward(self, pictures: torch.Tensor, tints: torch.Tensor | None = None) -> torch.Tensor:
        """uint8 (batch, size, size, 3) to (batch, WIDTH).

        `tints` (batch, 3, 3) mix each picture's colours. They are applied to the patterns, which is far less work.
        """
        patterns = (self.patterns / 64).expand(len(pictures), -1, -1)
        if tints is not None:
            patterns = (patterns.reshape(len(pictures), -1, 3) @ tints).view_as(patterns)
        return torch.cat(list(map(self._locate, pictures.split(self.AT_ONCE), patterns.split(self.AT_ONCE))))

    def _locate(self, pictures: torch.Tensor, patterns: torch.Tensor) -> torch.Tensor:
        side = pictures.shape[1] // self.PATCH
        # A patch's row is 12 bytes; moving them as three words is four times less work.
        words = pictures.reshape(-1, side, self.PATCH, side, 3 * self.PATCH).view(torch.int32)
        patches = words.transpose(2, 3).reshape(len(pictures), side * side, -1).view(torch.uint8).float()
        maps = torch.bmm(patterns, patches.transpose(1, 2))
        weights = maps.softmax(dim=-1)
        return torch.cat([(weights @ self.grid).flatten(1), 3 * weights.square().sum(dim=-1)], dim=1)
