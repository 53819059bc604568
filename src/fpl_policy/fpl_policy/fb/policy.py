"""The actor as a `Policy`. Targets are weights that mix the axes' task vectors."""

from pathlib import Path

import numpy as np
import torch

from fpl_core.actions import ARM_JOINTS, Observation, closes_gripper
from fpl_core.profiles import RewardProfile
from fpl_learn.encoders import arm_features
from fpl_policy.card import PolicyCard
from fpl_policy.fb.config import FbConfig
from fpl_policy.fb.model import STRIDE, Model
from fpl_policy.fb.networks import on_sphere
from fpl_policy.pictures import picture

WEAKEST = 0.01
"""Below this the mixture has no direction to speak of, and the arm holds."""
GRIPPING = 0.1
"""Fingers that are this far from open have been told to close, perhaps on something wide."""


class FbPolicy:
    def __init__(self, card: PolicyCard, model: Model) -> None:
        assert isinstance(card.model, FbConfig)
        self.spec, self._config, self._model = card.spec, card.model, model

    @classmethod
    def load(cls, card: PolicyCard, folder: Path) -> "FbPolicy":
        assert isinstance(card.model, FbConfig)
        return cls(card, Model.load(card.model.layout, len(card.axes), folder))

    def reset(self, seed: int) -> None:
        """The actor draws no random numbers."""

    @torch.no_grad()
    def act(self, observation: Observation, profile: RewardProfile, guidance: float | None = None) -> np.ndarray:
        """The actor names one action at a time, so the chunk follows it through the states that it expects."""
        network, scale, chunk = self._model.network, self._config.layout.actions, self._holding(observation)
        weights = torch.tensor([[float(profile.get(axis.slug, 0.0)) for axis in self.spec.axes]])
        mixture = weights @ self._model.vectors
        # Weights that are small, or that cancel, slow the arm: it never sets off at full speed after a remainder.
        strength = min(1.0, mixture.square().mean().sqrt().item())
        if strength < WEAKEST:
            return chunk
        task, state, plan = self._task(mixture), self._state(observation), observation.plan
        for tick in range(len(chunk)):
            if plan and tick < min(plan.delay, len(plan.actions)):
                chunk[tick] = plan.actions[tick]
            else:
                chunk[tick] = scale.restore(network.act(state, task)[0].numpy())
                chunk[tick, :ARM_JOINTS] *= strength
            action = torch.from_numpy(scale.normalise(chunk[tick : tick + 1]).clip(-1, 1)).float()
            state = state.lerp(network.dynamics.predict(state, action), 1 / STRIDE)
        return chunk

    def _task(self, mixture: torch.Tensor) -> torch.Tensor:
        """Sharpened, it is E[r B] for a reward r that is exponential in the standardised B . z."""
        if not self._config.sharpened:
            return on_sphere(mixture)
        embedded = self._model.network.embed(self._model.network.landmarks)
        scores = torch.nn.functional.layer_norm(on_sphere(mixture) @ embedded.T, [len(embedded)])
        return on_sphere((2 * scores).softmax(dim=1) @ embedded)

    def _holding(self, observation: Observation) -> np.ndarray:
        """A chunk that keeps the arm still and the gripper as it is."""
        plan = observation.plan
        closed = closes_gripper(plan.actions[0]) if plan and len(plan.actions) else observation.gripper > GRIPPING
        return np.tile(np.append(np.zeros(ARM_JOINTS), float(closed)), (self._config.horizon, 1))

    def _state(self, observation: Observation) -> torch.Tensor:
        parts = [arm_features(observation.joints[None], np.array([observation.gripper]))]
        if eyes := self._model.eyes:
            pictures = [picture(observation, camera, eyes.vision.image_size) for camera in eyes.vision.cameras]
            parts.append(eyes.see(np.array([pictures])))
        return torch.from_numpy(np.hstack(parts))
