"""Real-time chunking: how firmly a new chunk is tied to what the arm is already doing."""

import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, Plan

BLEND_STEPS = 4
"""After the delay. A longer blend is smoother, and slower to act on what the policy has just seen."""


def ties(plan: Plan | None, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """The plan padded to (horizon, 8), and weights (horizon, 1): 1 during the delay, then falling to 0."""
    planned, weights = np.zeros((horizon, ACTION_WIDTH), np.float32), np.zeros((horizon, 1), np.float32)
    if plan is not None:
        end = min(len(plan.actions), horizon, plan.delay + BLEND_STEPS)
        delay = min(plan.delay, end)
        left = np.minimum((end - np.arange(end)) / (end - delay + 1), 1.0)
        planned[:end], weights[:end, 0] = plan.actions[:end], left * np.expm1(left) / np.expm1(1)
    return planned, weights


def blend(actions: np.ndarray, plan: Plan | None) -> np.ndarray:
    """For a policy that was not told the plan. The gripper is open or closed, so it is left as it is."""
    planned, weights = ties(plan, len(actions))
    joints = weights * planned[:, :ARM_JOINTS] + (1 - weights) * actions[:, :ARM_JOINTS]
    return np.hstack([joints, actions[:, ARM_JOINTS:]])
