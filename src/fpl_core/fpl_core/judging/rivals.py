"""The episodes that a rollout was asked to be like. Comparing it with those tests the scores where they steer."""

import math

import numpy as np

RIVAL_SHARE = 0.2


def rivals(z: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rows of `z` (episodes, axes) nearest to `target`, whose open axes are NaN. An unscored episode comes last."""
    distances = np.square(z - target)[:, ~np.isnan(target)].sum(axis=1)
    return np.argsort(distances, kind="stable")[: math.ceil(RIVAL_SHARE * len(z))]
