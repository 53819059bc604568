"""A reward backbone that trains in seconds on a CPU, from pixels, state or both."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from fpl_core.episode import Episode
from fpl_core.judging.mentions import mentions
from fpl_learn.encoders import ARM_FEATURES, KEYPOINTS, Keypoints, Standardiser, arm_features
from fpl_learn.sentences import SENTENCE_WIDTH, Sentences
from fpl_reward.backbone import Backbone, Encoded, Stream
from fpl_reward.card import CompactConfig
from fpl_reward.uncertainty import Uncertainty

WIDTH = 128
CONCENTRATION = 0.01
"""Judgements fix only a trace's sum. A concave cost on each step's score gathers it at the telling moment."""
DWELLING = 0.05
"""How much a step counts for what is there, beside what changed. At 1, every axis starts out as a measure of length."""
WILD = 5.0
"""Standard deviations. One entry far beyond would give a score that squeezes all others together."""
TINT, SHIFT, BLINDNESS = 0.2, 0.1, 0.2
"""In training, for each episode and camera: the spread of the colours' gain, that of the keypoints' offset
(a picture is 4 wide), and the chance that the camera is left out."""
SHARPNESS = 50.0
"""How strongly new words lean to the nearest of the trained ones."""


class CompactBackbone(Backbone):
    """Each step is described by what is there and what changed; the axis's words say what counts."""

    config: CompactConfig

    def __init__(self, config: CompactConfig) -> None:
        super().__init__()
        self.config = config
        state_width = ARM_FEATURES * config.arm + len(config.state_names)
        self.eyes = nn.ModuleList(Keypoints(config.image_size) for _ in config.cameras)
        self.standardise = Standardiser(state_width)
        self.sentences = Sentences(config.questions)
        features = state_width + Keypoints.WIDTH * len(config.cameras)
        self.notice, self.dropout = nn.Sequential(nn.Linear(2 * features + 1, WIDTH), nn.GELU()), nn.Dropout(0.1)
        self.describe = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU())
        self.gate = nn.Linear(WIDTH, 1)
        self.weigh = nn.Linear(SENTENCE_WIDTH, WIDTH + 1, bias=False)
        self.uncertainty = Uncertainty(config.questions, WIDTH + 1)
        self._spread: torch.Tensor | float = 0.0

    def encoding(self) -> str:
        return self.config.model_dump_json(exclude={"questions"})

    def _state(self, sampled: Episode) -> np.ndarray:
        config = self.config
        state = np.full((len(sampled), len(self.standardise.mean)), np.nan, np.float32)
        if config.arm and sampled.joints is not None:
            gripper = np.full(len(sampled), np.nan) if sampled.gripper is None else sampled.gripper
            state[:, :ARM_FEATURES] = arm_features(sampled.joints, gripper)
        for column, name in enumerate(config.state_names, start=ARM_FEATURES * config.arm):
            if sampled.state is not None and name in sampled.info.state_names:
                state[:, column] = sampled.state[:, sampled.info.state_names.index(name)]
        return state

    def adapt(self, episodes: Sequence[Encoded]) -> None:
        self.sentences.learn()
        self.standardise.learn(torch.from_numpy(np.concatenate([episode.state for episode in episodes])))

    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        wordings = {question: row for row, question in enumerate(dict.fromkeys(q for qs in questions for q in qs))}
        weights, (moving, still, share) = self._weights(list(wordings)), self._steps(episodes)
        described = moving - (1 - DWELLING) * still
        events = weights[:, :-1] @ (described * self.gate(described).sigmoid()).T
        if self.training:
            self._spread = CONCENTRATION * (events.abs() + 0.01).sqrt().mean(dim=0).sum() / len(episodes)
        scores = (events + 4 * weights[:, -1:] * share.T).split([len(episode.times) for episode in episodes], dim=1)
        return [rows[[wordings[q] for q in asked]] for rows, asked in zip(scores, questions, strict=True)]

    def penalty(self) -> torch.Tensor | float:
        return self._spread

    def sketch(self, episode: Encoded) -> torch.Tensor:
        """It keeps what is there. By its changes alone, a frozen video would look like a gentle one."""
        moving, _, share = self._steps([episode])
        return torch.cat([moving, share], dim=1)

    def stream(self, questions: Sequence[str]) -> Stream:
        return _LastTwoSteps(self, questions)

    def _weights(self, wordings: Sequence[str]) -> torch.Tensor:
        """A few trained wordings say nothing of the directions between them, so new words become a blend of them."""
        words, known = self.sentences(wordings), self.sentences.known
        for row, wording in enumerate(wordings):
            if wording not in self.config.questions:
                # The encoder puts "slow" right beside "speed", so it decides only where the words themselves cannot.
                named = mentions(wording, self.config.questions)
                signs = known.new_tensor([named.get(question, 0) for question in self.config.questions])
                words[row] = (signs if named else (SHARPNESS * known @ words[row]).softmax(dim=0)) @ known
        return self.weigh(words)

    def _steps(self, episodes: Sequence[Encoded]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Every step's description, the same had nothing changed, and its share of a period."""
        device = self.gate.weight.device
        state = torch.from_numpy(np.concatenate([episode.state for episode in episodes])).to(device)
        seen = [self._look(episodes, camera, eye) for camera, eye in zip(self.config.cameras, self.eyes, strict=True)]
        features = torch.cat([self.standardise(state).nan_to_num().clamp(-WILD, WILD), *seen], dim=1)
        share = torch.from_numpy(np.concatenate([self.shares(episode) for episode in episodes])).to(device)[:, None]
        change = (features - features.roll(1, dims=0)) * (share > 0)  # An episode's first step has no past.
        moving, still = (torch.cat([features, gain * change, share], dim=1) for gain in (4, 0))
        hidden = self.notice(torch.stack([moving, still]))
        moving, still = self.describe(hidden * self.dropout(torch.ones_like(hidden[0])))
        return moving, still, share

    def _look(self, episodes: Sequence[Encoded], camera: str, eye: nn.Module) -> torch.Tensor:
        """Keypoints for every step of every episode; zeros where an episode lacks the camera."""
        device = self.gate.weight.device
        lengths = np.array([len(episode.times) for episode in episodes])
        has = np.array([camera in episode.cameras for episode in episodes])
        if self.training and len(self.eyes) + bool(len(self.standardise.mean)) > 1:
            has &= torch.rand(len(has), device=device).cpu().numpy() >= BLINDNESS
        features = torch.zeros(int(lengths.sum()), Keypoints.WIDTH, device=device)
        if has.any():
            shown = [e.vision[:, e.cameras.index(camera)] for e, kept in zip(episodes, has, strict=True) if kept]
            pictures = torch.from_numpy(np.concatenate(shown)).to(device)
            found = disturbed(eye, pictures, lengths[has]) if self.training else eye(pictures)
            features[torch.from_numpy(np.repeat(has, lengths)).to(device)] = found
        return features


def disturbed(eye: nn.Module, pictures: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
    """Keypoints as if each episode had its own light and its own slightly moved camera."""
    noise = torch.randn(len(lengths), 6, device=pictures.device)[np.repeat(np.arange(len(lengths)), lengths)]
    brightness, colour, shift = noise.split([1, 3, 2], dim=1)
    found = eye(pictures, torch.diag_embed(1 + TINT * (brightness + colour / 2)))
    return found + nn.functional.pad(SHIFT * shift.repeat(1, KEYPOINTS), (0, KEYPOINTS))


class _LastTwoSteps(Stream):
    def __init__(self, backbone: CompactBackbone, questions: Sequence[str]) -> None:
        self._backbone, self._questions = backbone, questions

    def push(self, recent: Encoded) -> torch.Tensor:
        return self._backbone([recent], [self._questions])[0][:, -1]
