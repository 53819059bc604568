"""A reward backbone that trains in seconds on a CPU, from pixels, state or both."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from fpl_core.episode import Episode
from fpl_learn.encoders import ARM_FEATURES, Keypoints, Standardiser, arm_features
from fpl_learn.frames import prepare_frames
from fpl_learn.sentences import SENTENCE_WIDTH, Sentences
from fpl_reward.backbone import Backbone, Encoded
from fpl_reward.card import CompactConfig

WIDTH = 128


class CompactBackbone(Backbone):
    """Each step is described by what is there and what changed; the axis's words say what counts."""

    config: CompactConfig
    scoring_batch = 32

    def __init__(self, config: CompactConfig) -> None:
        super().__init__()
        self.config = config
        state_width = ARM_FEATURES * config.arm + len(config.state_names)
        self.eyes = nn.ModuleList(Keypoints(config.image_size) for _ in config.cameras)
        self.standardise = Standardiser(state_width)
        self.sentences = Sentences(config.questions)
        features = state_width + Keypoints.WIDTH * len(config.cameras)
        self.describe = nn.Sequential(
            nn.Linear(2 * features + 1, WIDTH), nn.GELU(), nn.Dropout(0.1), nn.Linear(WIDTH, WIDTH), nn.GELU()
        )
        self.weigh = nn.Linear(SENTENCE_WIDTH, WIDTH + 1, bias=False)

    def _encode(self, sampled: Episode, cameras: tuple[str, ...]) -> Encoded:
        config = self.config
        state = np.full((len(sampled), len(self.standardise.mean)), np.nan, np.float32)
        if config.arm and sampled.joints is not None:
            gripper = np.full(len(sampled), np.nan) if sampled.gripper is None else sampled.gripper
            state[:, :ARM_FEATURES] = arm_features(sampled.joints, gripper)
        for column, name in enumerate(config.state_names, start=ARM_FEATURES * config.arm):
            if sampled.state is not None and name in sampled.info.state_names:
                state[:, column] = sampled.state[:, sampled.info.state_names.index(name)]
        return Encoded(sampled.times, cameras, prepare_frames(sampled, cameras, config.image_size), state)

    def adapt(self, episodes: Sequence[Encoded]) -> None:
        self.sentences.learn()
        self.standardise.learn(torch.from_numpy(np.concatenate([episode.state for episode in episodes])))

    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        device = self.weigh.weight.device
        lengths = [len(episode.times) for episode in episodes]
        state = torch.from_numpy(np.concatenate([episode.state for episode in episodes])).to(device)
        seen = [self._see(episodes, camera, eye) for camera, eye in zip(self.config.cameras, self.eyes, strict=True)]
        features = torch.cat([self.standardise(state).nan_to_num(), *seen], dim=1)

        elapsed = np.concatenate([np.diff(episode.times, prepend=0.0) for episode in episodes])
        share = torch.from_numpy(elapsed / self.config.period_s).to(features)[:, None]
        change = (features - features.roll(1, dims=0)) * (share > 0)  # An episode's first step has no past.
        described = self.describe(torch.cat([features, 4 * change, share], dim=1))
        steps = torch.cat([described, 4 * share], dim=1).split(lengths)

        wordings = list(dict.fromkeys(question for asked in questions for question in asked))
        weights = self.weigh(self.sentences(wordings))
        return [
            weights[[wordings.index(question) for question in asked]] @ rows.T
            for rows, asked in zip(steps, questions, strict=True)
        ]

    def _see(self, episodes: Sequence[Encoded], camera: str, eye: nn.Module) -> torch.Tensor:
        """Keypoints for every step of every episode; zeros where an episode lacks the camera."""
        device = self.weigh.weight.device
        has = [camera in episode.cameras for episode in episodes]
        rows = torch.from_numpy(np.repeat(has, [len(episode.times) for episode in episodes])).to(device)
        features = torch.zeros(len(rows), Keypoints.WIDTH, device=device)
        if any(has):
            pictures = [e.vision[:, e.cameras.index(camera)] for e in episodes if camera in e.cameras]
            features[rows] = eye(torch.from_numpy(np.concatenate(pictures)).to(device)).float()
        return features
