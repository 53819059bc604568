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
from fpl_policy.flow import FlowPolicy, Pull, integrate
from fpl_policy.samples import Situations

FLOW_STEPS = 5
TASK_WIDTH = 16
TARGET_GAIN = 3.0
"""A few targets would otherwise be drowned out by a hundred image features."""


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden + self.layers(hidden)


class FlowNetwork(nn.Module):
    """Flows from noise at t = 1 to a chunk at t = 0, along x = t * noise + (1 - t) * chunk.

    The network names the clean chunk, from which the velocity is (x - chunk) / t. A small network
    learns that far sooner than the velocity itself, for which it would have to pass all the noise through.
    """

    def __init__(self, config: CompactConfig, cameras: int, axes: int) -> None:
        super().__init__()
        self.shape, width = (config.horizon, ACTION_WIDTH), config.width
        chunk = config.horizon * ACTION_WIDTH
        self.eyes = nn.ModuleList(Keypoints(config.image_size) for _ in range(cameras))
        self.arm_scale, self.action_scale = Standardiser(ARM_FEATURES), Standardiser(ACTION_WIDTH)
        self.sentences, self.task = Sentences(config.tasks), nn.Linear(SENTENCE_WIDTH, TASK_WIDTH)
        given = cameras * Keypoints.WIDTH + ARM_FEATURES + 2 * axes + TASK_WIDTH
        self.situation = nn.Sequential(nn.Linear(given, width), _Block(width))
        self.noisy_chunk = nn.Linear(chunk + 2, width)
        self.denoise = nn.Sequential(_Block(width), _Block(width), nn.Linear(width, chunk))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.task.weight.device)

    def _keypoints(self, pictures: torch.Tensor) -> torch.Tensor:
        return torch.cat([eye(pictures[:, camera]) for camera, eye in enumerate(self.eyes)], dim=1)

    @torch.no_grad()
    def see(self, pictures: np.ndarray) -> np.ndarray:
        return self._keypoints(self._tensor(pictures)).cpu().numpy()

    def _understand(self, situations: Situations) -> torch.Tensor:
        pictures, targets = self._tensor(situations.pictures), self._tensor(situations.targets)
        tasks = list(dict.fromkeys(situations.tasks))
        parts = [
            self._keypoints(pictures) if pictures.dtype == torch.uint8 else pictures,
            self.arm_scale(self._tensor(situations.arm)),
            TARGET_GAIN * targets.nan_to_num(),
            targets.isfinite(),
            self.task(self.sentences(tasks))[[tasks.index(task) for task in situations.tasks]],
        ]
        return self.situation(torch.cat(parts, dim=1))

    def _clean(self, understood: torch.Tensor, noisy: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
        signal = (1 - time) * noisy  # At t = 1 there is nothing in x to look at.
        return self.denoise(understood + self.noisy_chunk(torch.cat([signal, time, time**2], dim=1)))

    def forward(self, batch: tuple[Situations, np.ndarray]) -> torch.Tensor:
        """The training loss."""
        situations, actions = batch
        chunk = self.action_scale(self._tensor(actions)).flatten(1)
        time = torch.rand_like(chunk[:, :1]) ** (1 / 3)  # Mostly near noise, where the observation must decide.
        noisy = time * torch.randn_like(chunk) + (1 - time) * chunk
        error = (self._clean(self._understand(situations), noisy, time) - chunk).unflatten(1, self.shape)
        soon = torch.linspace(1.6, 0.4, self.shape[0], device=error.device)[:, None]
        return (soon * error.square()).mean()

    @torch.inference_mode()
    def sample(self, situations: Situations, noise: np.ndarray, pull: Pull) -> np.ndarray:
        """One chunk, from one situation under each of its one or two rows of targets."""
        understood = self._understand(situations)

        def velocity(x: torch.Tensor, step: int) -> torch.Tensor:
            time = torch.full_like(understood[:, :1], 1 - step / FLOW_STEPS)
            return ((x.flatten(1) - self._clean(understood, x.flatten(1), time)) / time).unflatten(1, self.shape)

        pull = pull._replace(planned=self.action_scale(pull.planned))
        return self.action_scale.restore(integrate(velocity, self._tensor(noise), FLOW_STEPS, pull))[0].numpy()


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
