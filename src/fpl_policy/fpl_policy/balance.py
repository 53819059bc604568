"""Keeping the rollouts that practise one choice from crowding the others out of a policy's samples."""

from collections.abc import Sequence

import numpy as np

MOST_SHARE = 0.5


def episode_weights(z: np.ndarray, choices: Sequence[bool], practice: Sequence[bool]) -> np.ndarray:
    """How often to draw each episode of `z` (episodes, axes). `practice` marks the rollouts that were given targets.

    Practice raises the share of one combination of choices to a half at most. A larger share that it had without
    practice stays, so that a few failures among many successes are not drawn all the time.
    """
    weights, practised = np.ones(len(z)), np.array(practice, bool)
    if not any(choices) or practised.all() or not practised.any():
        return weights
    kinds = np.unique(z[:, np.array(choices)] > 0, axis=0, return_inverse=True)[1].ravel()
    crowd = kinds == np.bincount(kinds).argmax()
    allowed = max(MOST_SHARE, crowd[~practised].mean())
    if crowd.mean() > allowed:
        weights[crowd] = allowed / (1 - allowed) * (~crowd).sum() / crowd.sum()
    return weights
