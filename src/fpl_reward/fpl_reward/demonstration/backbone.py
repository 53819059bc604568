"""A learned cost as a reward for episodes, whole or still running."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
import torch
from torch import Tensor

from fpl_core.actions import ARM_JOINTS
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_reward.backbone import Backbone, Encoded, Stream
from fpl_reward.demonstration.config import DemonstrationConfig
from fpl_reward.demonstration.learning import path_costs
from fpl_reward.demonstration.network import CostNetwork
from fpl_reward.demonstration.paths import travelled
from fpl_reward.demonstration.state import Whereabouts, recorded_places
from fpl_reward.uncertainty import Uncertainty

RESTING_RAD = 1e-3
"""The first step's weight. It gives an arm that never moves the reward of where it stands."""


class DemonstrationBackbone(Backbone):
    """An episode scores the mean reward along its path, so neither its speed nor its length earns anything.

    Each step's score is what that step changes in the mean so far.
    """

    config: DemonstrationConfig

    def __init__(self, config: DemonstrationConfig, network: CostNetwork) -> None:
        super().__init__()
        self.config, self.network = config, network
        self.uncertainty = Uncertainty(config.questions, network.width)
        # Scores are cached by the hash of the weights, so whatever changes a score must be among them.
        self.register_buffer("identity", torch.tensor(list(bytes.fromhex(self.encoding())), dtype=torch.uint8))

    def encoding(self) -> str:
        return sha256(self.config.model_dump_json().encode()).hexdigest()

    def prepare(self, episode: Episode) -> Encoded:
        config, sampled = self.config, episode.every(self.config.period_s)
        if sampled.joints is None:
            raise UserError(f"Episode {episode.info.id} has no arm joints, which a demonstration model reads.")
        places: Whereabouts = {**config.fixed, **config.placed.get(episode.info.id, {}), **recorded_places(sampled)}
        if unknown := [name for name in config.layout.objects if name not in places]:
            raise UserError(
                f"Episode {episode.info.id} does not say where {unknown[0]} was. Record its pose topic, or put it "
                "under objects in fpl.yaml and train again."
            )
        return encoded(sampled.times, sampled.joints, config.layout.states(sampled.joints, places))

    def rewards(self, episode: Encoded, questions: Sequence[str]) -> np.ndarray:
        """(questions, steps)."""
        return -path_costs(self.network, self.config, episode.state[:, None, ARM_JOINTS:], list(questions))

    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[Tensor]:
        scores = []
        for episode, asked in zip(episodes, questions, strict=True):
            weights = _moved(episode)
            means = (self.rewards(episode, asked) * weights).cumsum(axis=1) / weights.cumsum()
            scores.append(torch.from_numpy(np.diff(means, prepend=0.0)).float())
        return scores

    def sketch(self, episode: Encoded) -> Tensor:
        features = self.network.features(torch.from_numpy(episode.state[:, ARM_JOINTS:]))
        return features * torch.from_numpy(_moved(episode)).float()[:, None]

    def stream(self, questions: Sequence[str]) -> Stream:
        return _RunningMean(self, questions)

    def adapt(self, episodes: Sequence[Encoded]) -> None:
        self.network.adapt(torch.from_numpy(np.vstack([episode.state[:, ARM_JOINTS:] for episode in episodes])))


def encoded(times: np.ndarray, joints: np.ndarray, states: np.ndarray) -> Encoded:
    return Encoded(times, (), np.empty((len(times), 0), np.uint8), np.hstack([joints, states], dtype=np.float32))


def _moved(episode: Encoded) -> np.ndarray:
    return np.diff(travelled(episode.state[:, :ARM_JOINTS].astype(float)), prepend=-RESTING_RAD)


class _RunningMean(Stream):
    def __init__(self, backbone: DemonstrationBackbone, questions: Sequence[str]) -> None:
        self._backbone, self._questions = backbone, questions
        self._mean, self._weight = np.zeros(len(questions)), 0.0

    def push(self, recent: Encoded) -> Tensor:
        weight = _moved(recent)[-1]
        self._weight += weight
        change = (self._backbone.rewards(recent, self._questions)[:, -1] - self._mean) * weight / self._weight
        self._mean += change
        return torch.from_numpy(change).float()
