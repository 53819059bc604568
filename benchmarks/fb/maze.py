"""A point mass in a unit square with a wall, four goals, and a judge that knows their rewards."""

from collections.abc import Callable

import numpy as np
import torch

from fpl_policy.fb.experience import Preferences

WALL_LEFT, WALL_RIGHT, WALL_TOP = 0.45, 0.55, 0.6
SPEED = 0.05
"""Per step and direction, at full action."""
GOALS = np.array([[0.2, 0.2], [0.8, 0.2], [0.2, 0.8], [0.8, 0.8]])
REWARD_WIDTH = 0.15
EPISODES, STEPS, SEGMENT, STARTS = 1000, 100, 20, 50

Actor = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From positions (rows, 2) and the goals' numbers (rows,) to actions."""


def _in_wall(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x > WALL_LEFT) & (x < WALL_RIGHT) & (y < WALL_TOP)


def starts(rng: np.random.Generator, count: int) -> np.ndarray:
    points = rng.random((2 * count, 2))
    return points[~_in_wall(*points.T)][:count]


def move(positions: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """It slides along whatever it meets."""
    (x, y), (to_x, to_y) = positions.T, np.clip(positions + SPEED * np.clip(actions, -1, 1), 0, 1).T
    x = np.where(_in_wall(to_x, y), x, to_x)
    return np.stack([x, np.where(_in_wall(x, to_y), y, to_y)], axis=1)


def rewards(positions: np.ndarray) -> np.ndarray:
    """(..., goals): a bell around each goal."""
    return np.exp(-np.square(positions[..., None, :] - GOALS).sum(axis=-1) / (2 * REWARD_WIDTH**2))


def explore(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Positions and actions (episodes, steps, 2) of correlated random motion from uniform starts."""
    position, push, rows = starts(rng, EPISODES), rng.normal(0, 0.6, (EPISODES, 2)), []
    for _ in range(STEPS):
        push = 0.8 * push + 0.6 * rng.normal(0, 0.6, push.shape)
        rows.append((position, push.clip(-1, 1)))
        position = move(*rows[-1])
    positions, actions = np.array(rows, np.float32).transpose(1, 2, 0, 3)
    return positions, actions


def judge(positions: np.ndarray, pairs: int, wrong: float, seed: int) -> Preferences:
    """Each goal has its own random pairs of segments. Exactly the share `wrong` of its answers is reversed."""
    rng = np.random.default_rng([seed, pairs])
    count = 2 * pairs * len(GOALS)
    episodes, firsts = rng.integers(EPISODES, size=count), rng.integers(STEPS - SEGMENT + 1, size=count)
    clips = positions[episodes[:, None], firsts[:, None] + np.arange(SEGMENT)]
    earned, rows = rewards(clips.astype(np.float64)).sum(axis=1), []
    for number in range(count // 2):
        (goal, place), a, b = divmod(number, pairs), 2 * number, 2 * number + 1
        rows.append((a, b, goal, float((earned[a, goal] > earned[b, goal]) != (place < wrong * pairs)), 1.0))
    return Preferences.of(list(clips), rows)


@torch.no_grad()
def returns(actor: Actor, seed: int) -> np.ndarray:
    """Each goal's mean return over the same random starts."""
    position = np.tile(starts(np.random.default_rng([seed, 1]), STARTS), (len(GOALS), 1))
    goals, earned = np.arange(len(GOALS)).repeat(STARTS), np.zeros(len(position))
    for _ in range(STEPS):
        position = move(position, actor(torch.from_numpy(position).float(), torch.from_numpy(goals)).numpy())
        earned += rewards(position)[np.arange(len(goals)), goals]
    return earned.reshape(len(GOALS), STARTS).mean(axis=1)
