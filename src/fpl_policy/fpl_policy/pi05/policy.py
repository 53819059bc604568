"""π0.5 as a policy: targets go into its prompt."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fpl_core.actions import ACTION_WIDTH, Observation
from fpl_core.profiles import RewardProfile
from fpl_core.prompts import conditioned_task
from fpl_learn.training import best_device
from fpl_policy.card import Pi05Config, PolicyCard
from fpl_policy.flow import FlowPolicy, Pull
from fpl_policy.pi05.checkpoint import Checkpoint, has_bfloat16, lower_precision
from fpl_policy.pi05.prompt import arm_state, encode, state_bins
from fpl_policy.pi05.sampler import Request, Sampler


class Pi05Policy(FlowPolicy):
    def __init__(self, card: PolicyCard, model: Any, tokenizer: Any) -> None:
        assert isinstance(card.model, Pi05Config)
        super().__init__(card, model.config.max_action_dim)
        self._tokenizer, self._statistics = tokenizer, card.model.statistics
        if has_bfloat16():
            lower_precision(model.requires_grad_(False))
        self.sampler = Sampler(model.to(best_device()))

    @classmethod
    def load(cls, card: PolicyCard, folder: Path) -> "Pi05Policy":
        checkpoint = Checkpoint.open(str(folder))
        policy = cls(card, checkpoint.load_model(), checkpoint.tokenizer)
        policy.sampler.warm_up(policy.plain_request(policy.example(), {}))
        return policy

    def example(self) -> Observation:
        """Smooth random pictures, and the arm well inside its range."""
        rng = np.random.default_rng(0)
        pictures = {camera: rng.integers(256, size=(8, 8, 3), dtype=np.uint8) for camera in self.spec.cameras}
        state = self._statistics.state.restore(rng.uniform(-0.5, 0.5, ACTION_WIDTH))
        return Observation("put the cube in a bowl", {}, state[:-1], state[-1], pictures=pictures)

    def plain_request(self, observation: Observation, profile: RewardProfile, seed: int = 0) -> Request:
        """With no guidance and no plan, which is all that the stock path can answer."""
        return self._request(observation, [profile], self._noise(seed), self._pull(1.0, None))

    def _request(
        self, observation: Observation, profiles: Sequence[RewardProfile], noise: np.ndarray, pull: Pull
    ) -> Request:
        bins = state_bins(self._statistics.state.normalise(arm_state(observation.joints, observation.gripper)))
        tasks = [conditioned_task(observation.task, self.spec.axes, profile) for profile in profiles]
        ids, real = encode(self._tokenizer, tasks, np.tile(bins, (len(tasks), 1)))
        planned = np.zeros_like(noise[0])
        planned[:, :ACTION_WIDTH] = self._statistics.actions.normalise(pull.planned.numpy())
        parts = (self._pictures(observation), ids, real, noise, pull.guidance, planned, pull.weights)
        return Request(*map(torch.as_tensor, parts))

    def _sample(
        self, observation: Observation, profiles: Sequence[RewardProfile], noise: np.ndarray, pull: Pull
    ) -> np.ndarray:
        chunk = self.sampler(self._request(observation, profiles, noise, pull))
        return self._statistics.actions.restore(chunk[0, :, :ACTION_WIDTH].numpy())
