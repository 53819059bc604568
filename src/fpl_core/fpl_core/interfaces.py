"""The two things that vary: how episodes are scored, and how actions are chosen."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from pydantic import Field

from fpl_core.actions import EXECUTED_STEPS, ActionSpace, Observation
from fpl_core.axes import Trace
from fpl_core.documents import Document
from fpl_core.episode import Episode
from fpl_core.profiles import PolicyAxis, RewardProfile


class Scorer(Protocol):
    def traces(self, episodes: Sequence[Episode], questions: Sequence[str]) -> list[list[Trace]]:
        """A trace for each episode (outer) on each question (inner)."""
        ...


class PolicySpec(Document):
    """What a caller must know to use a policy safely."""

    name: str
    axes: tuple[PolicyAxis, ...]
    cameras: tuple[str, ...]
    action_space: ActionSpace
    simulated: bool
    """It learned from simulated episodes alone, so it must never drive hardware."""
    look_every: int = Field(EXECUTED_STEPS, ge=1, le=EXECUTED_STEPS)
    """Ticks from one observation to the next."""


class Policy(Protocol):
    @property
    def spec(self) -> PolicySpec: ...

    def reset(self, seed: int) -> None:
        """Start an episode. The same seed and observations then give the same actions."""
        ...

    def act(self, observation: Observation, profile: RewardProfile, guidance: float | None = None) -> np.ndarray:
        """Actions (steps, 8) for the observation's tick and those after it, which carry on from its plan.

        `guidance` above 1 exaggerates what the profile changes. None stands for the policy's own default.
        """
        ...
