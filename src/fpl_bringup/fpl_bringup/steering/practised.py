"""Targets for choices that a policy has practised.

After few judgements, a high quantile of all episodes may pick out a quirk of the reward model, and a new round's model
has new quirks. Among the rollouts that were asked for the same choices, it can only pick the better of those.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fpl_core.profiles import PolicyAxis, RewardProfile

ENOUGH_PRACTICE = 20
PERCENTILE = 75


def practised_targets(
    axes: Sequence[PolicyAxis], wanted: RewardProfile, z: Mapping[str, np.ndarray], asked: Sequence[RewardProfile]
) -> dict[str, float]:
    """For the choices in `wanted`, of which only the signs count. `z` and `asked` are the training episodes'."""
    signs = {axis.slug: np.sign(wanted[axis.slug]) for axis in axes if axis.slug in wanted and not axis.graded}
    alike = [all(targets.get(slug, 0) * sign > 0 for slug, sign in signs.items()) for targets in asked]
    if sum(alike) < ENOUGH_PRACTICE:
        return {}
    better = {slug: sign * np.percentile(sign * z[slug][alike], PERCENTILE) for slug, sign in signs.items()}
    return {
        axis.slug: round(float(np.clip(better[axis.slug], axis.percentiles[0], axis.percentiles[-1])), 2)
        for axis in axes
        if axis.slug in better
    }
