"""A flow-matching policy small enough to train on a CPU."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from fpl_core.actions import ACTION_WIDTH, Observation
from fpl_core.profiles import RewardProfile
from fpl_learn.encoders import ARM_FEATURES, Keypoints, Standardiser, arm_features
from fpl_learn.sentences import SENTENCE_WIDTH, Sentences
from fpl_learn.weights import load_weights
from fpl_policy.card import CompactConfig, PolicyCard
from fpl_policy.conditioning import target_vector
from fpl_policy.denoiser import Denoiser
from fpl_policy.flow import FlowPolicy, Pull
from fpl_policy.samples import Situations

TASK_WIDTH = 16
KEYPOINT_NOISE = 0.05
"""In training; a picture is 4 wide. Without it the policy knows each episode by its layout, and ignores its targets."""


class FlowNetwork(nn.Module):
    def __init__(self, config: CompactConfig, cameras: int, axes: int) -> None:
        super().__init__()
        self.eyes = nn.ModuleList(Keypoints(config.image_size) for _ in range(cameras))
        self.arm_scale = Standardiser(ARM_FEATURES)
        self.sentences, self.task = Sentences(config.tasks), nn.Linear(SENTENCE_WIDTH, TASK_WIDTH)
        features = cameras * Keypoints.WIDTH + ARM_FEATURES + TASK_WIDTH
        self.denoiser = Denoiser(features, axes, (config.horizon, ACTION_WIDTH), config.width)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.task.weight.device)

    def _keypoints(self, pictures: torch.Tensor) -> torch.Tensor:
        return torch.cat([eye(pictures[:, camera]) for camera, eye in enumerate(self.eyes)], dim=1)

    @torch.no_grad()
    def see(self, pictures: np.ndarray) -> np.ndarray:
        return self._keypoints(self._tensor(pictures)).cpu().numpy()

    def _inputs(self, situations: Situations) -> tuple[torch.Tensor, torch.Tensor]:
        pictures, tasks = self._tensor(situations.pictures), list(dict.fromkeys(situations.tasks))
        keypoints = self._keypoints(pictures) if pictures.dtype == torch.uint8 else pictures
        parts = [
            keypoints + KEYPOINT_NOISE * torch.randn_like(keypoints) if self.training else keypoints,
            self.arm_scale(self._tensor(situations.arm)),
            self.task(self.sentences(tasks))[[tasks.index(task) for task in situations.tasks]],
        ]
        return torch.cat(parts, dim=1), self._tensor(situations.targets)

    def forward(self, batch: tuple[Situations, np.ndarray]) -> torch.Tensor:
        """The training loss."""
        return self.denoiser(*self._inputs(batch[0]), self._tensor(batch[1]))

    @torch.inference_mode()
    def sample(self, situations: Situations, noise: np.ndarray, pull: Pull) -> np.ndarray:
        return self.denoiser.sample(*self._inputs(situations), noise, pull)


class CompactPolicy(FlowPolicy):
    def __init__(self, card: PolicyCard, network: FlowNetwork) -> None:
        super().__init__(card, ACTION_WIDTH)
        self._network = network.cpu().eval()

    @classmethod
    def load(cls, card: PolicyCard, folder: Path) -> "CompactPolicy":
        assert isinstance(card.model, CompactConfig)
        network = FlowNetwork(card.model, len(card.cameras), len(card.axes))
        load_weights(network, folder)
        return cls(card, network)

    def _sample(
        self, observation: Observation, profiles: Sequence[RewardProfile], noise: np.ndarray, pull: Pull
    ) -> np.ndarray:
        rows = len(profiles)
        situations = Situations(
            self._network.see(self._pictures(observation)[None]).repeat(rows, axis=0),
            arm_features(observation.joints[None], np.array([observation.gripper])).repeat(rows, axis=0),
            np.array([target_vector(self.spec.axes, profile) for profile in profiles]),
            [observation.task] * rows,
        )
        return self._network.sample(situations, noise, pull)
