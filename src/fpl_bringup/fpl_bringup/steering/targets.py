"""Choosing targets: what the training episodes support, and what works when it is tried."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fpl_bringup.steering.practised import practised_targets
from fpl_bringup.training.conditioning_scores import z_table
from fpl_core.errors import UserError
from fpl_core.profiles import RewardProfile, Target, resolve_profile
from fpl_core.project import Project
from fpl_policy.card import PolicyCard
from fpl_policy.loading import load_policy, policy_card
from fpl_reward.scoring import Scoring

if TYPE_CHECKING:
    from fpl_sim.evaluate import Summary

NEAR = 0.5
"""An episode supports a profile if it is within this many standard deviations on every named axis."""
ENOUGH = 5
QUANTILES = (95, 90, 85, 80, 75, 70, 65, 60)
UNSUPPORTED_QUANTILE = 80
SEARCHED = (95, 85, 70)
MAX_SEARCHED_AXES = 4
CURVE = (5, 25, 50, 75, 95)

Directions = Mapping[str, bool]
"""Per axis, whether more of it is wanted or less."""


def _quantile(percent: int, more: bool) -> str:
    return f"p{percent if more else 100 - percent}"


@dataclass(frozen=True, slots=True)
class Support:
    targets: Mapping[str, object]
    z: RewardProfile
    near: int
    episodes: int
    nearest: str
    distance: float
    """To the nearest episode, on the axis where it is farthest (z)."""


@dataclass(frozen=True, slots=True)
class Targets:
    project: Project
    card: PolicyCard
    episodes: Sequence[str]
    z: Mapping[str, np.ndarray]
    """Per axis, the episodes' scores."""

    @classmethod
    def of(cls, project: Project, policy: str | None) -> "Targets":
        card = policy_card(project, policy)
        if any(axis.weighted for axis in card.axes):
            raise UserError(f"The targets of {card.name} are weights, not scores. Try them with `fpl policy rank`.")
        if not card.rewards:
            raise UserError(f"{card.name} is a base policy with no axes. Train a reward model, then a policy.")
        infos = [i for i in project.episodes.infos() if i.action_space and set(card.cameras) <= set(i.cameras)]
        if not (episodes := [info.id for info in infos if info.created <= card.created]):
            raise UserError(f"The episodes that {card.name} learned from are not here. Copy them into episodes/.")
        z: dict[str, np.ndarray] = {}
        for reward in card.rewards:
            z.update(zip(reward.axes, z_table(Scoring(project, reward.name), episodes, reward.axes).T, strict=True))
        return cls(project, card, episodes, z)

    def _resolve(self, targets: Mapping[str, object]) -> dict[str, float]:
        return resolve_profile(self.card.name, self.card.axes, targets)

    def support(self, targets: Mapping[str, object]) -> Support:
        profile = self._resolve(targets)
        gaps = [np.abs(self.z[slug] - z) for slug, z in profile.items()]
        distances = np.max([np.zeros(len(self.episodes)), *gaps], axis=0)
        nearest, near = self.episodes[int(distances.argmin())], int((distances <= NEAR).sum())
        return Support(targets, profile, near, len(self.episodes), nearest, float(distances.min()))

    def suggest(self, directions: Directions, fixed: Mapping[str, Target]) -> Support:
        """The most extreme quantile that enough episodes come near, or a moderate one if none do at any.

        Choices that rollouts have practised take their targets from those.
        """
        slugs = {name: slug for name in directions for slug in self._resolve({name: "p50"})}
        signs = {slugs[name]: 1.0 if more else -1.0 for name, more in directions.items()}
        asked = [self.project.episodes.info(episode).targets for episode in self.episodes]
        practised = practised_targets(self.card.axes, signs, self.z, asked)

        def at(percent: int) -> Support:
            chosen = {axis: practised.get(slugs[axis], _quantile(percent, more)) for axis, more in directions.items()}
            return self.support({**fixed, **chosen})

        return next((found for found in map(at, QUANTILES) if found.near >= ENOUGH), at(UNSUPPORTED_QUANTILE))

    def search(
        self, directions: Directions, fixed: Mapping[str, Target], rollouts: int, seed: int
    ) -> list[tuple[Support, "Summary"]]:
        """Combinations of quantiles, tried in simulation. The most successful comes first; of equals, the boldest."""
        if len(directions) > MAX_SEARCHED_AXES:
            raise UserError(f"A search takes at most {MAX_SEARCHED_AXES} axes. Fix the others with --target.")
        candidates = [
            {
                **fixed,
                **{axis: _quantile(p, more) for p, (axis, more) in zip(percents, directions.items(), strict=True)},
            }
            for percents in itertools.product(SEARCHED, repeat=len(directions))
        ]
        return sorted(self._tried(candidates, rollouts, seed), key=lambda tried: -tried[1].success)

    def curves(
        self, fixed: Mapping[str, object], rollouts: int, seed: int, guidance: float | None, delay: int
    ) -> list[tuple[Support, "Summary"]]:
        """Each axis that is not fixed, swept alone from low to high."""
        free = [axis.slug for axis in self.card.axes if axis.slug not in self._resolve(fixed)]
        points = [{**fixed, axis: f"p{percent}"} for axis in free for percent in CURVE]
        return self._tried(points, rollouts, seed, guidance, delay)

    def _tried(
        self,
        candidates: Sequence[Mapping[str, object]],
        rollouts: int,
        seed: int,
        guidance: float | None = None,
        delay: int = 0,
    ) -> list[tuple[Support, "Summary"]]:
        if not self.card.simulated:
            raise UserError(f"{self.card.name} learned on a real robot, so simulated rollouts say nothing about it.")
        from fpl_sim.evaluate import Summary, evaluate

        supports = [self.support(targets) for targets in candidates]
        profiles = {str(number): support.z for number, support in enumerate(supports)}
        load = partial(load_policy, self.project, self.card.name)
        verdicts = evaluate(self.project.robot("sim"), load, profiles, rollouts, seed, guidance, delay)
        return [(support, Summary.of(verdicts[name])) for support, name in zip(supports, profiles, strict=True)]
