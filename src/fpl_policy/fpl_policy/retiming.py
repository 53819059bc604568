"""Faster and slower copies of episodes, for a choice (a bowl, say) that was only ever shown at some speeds."""

from collections.abc import Iterator, Sequence

import numpy as np

ARRIVING_STEPS, GRIP_STEPS = 3, 6
"""Before and after the gripper's command changes. They keep their speed: the arm must arrive, and the fingers move."""
TRIES = 3
"""Speeds for each episode."""
TIMED = 0.9
"""A graded axis measures time if it correlates with the episodes' lengths by this much."""
GAP = 0.5
"""In z. With a real episode this near, no copy is needed."""
MAX_FACTOR = 5.0
MAX_COMPARED = 2000


def retimed(actions: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The same path in `steps` steps: each one's original step, and its action. None if the arm could not do that."""
    changes = np.diff(actions[:, -1] > 0.5, prepend=actions[0, -1] > 0.5)
    gripping = np.convolve(changes, np.ones(ARRIVING_STEPS + GRIP_STEPS))[ARRIVING_STEPS:][: len(actions)] > 0
    factor = (steps - gripping.sum()) / (~gripping).sum()
    if not 1 / MAX_FACTOR <= factor <= MAX_FACTOR:
        return None
    ticks = np.arange(len(actions) + 1)
    moments = np.interp(np.arange(steps + 1), np.cumsum([0, *np.where(gripping, 1, factor)]), ticks)
    travelled = np.pad(actions[:, :-1].cumsum(axis=0), ((1, 0), (0, 0)))
    velocities = np.diff([np.interp(moments, ticks, joint) for joint in travelled.T]).T
    originals = moments[:-1].astype(int)
    copy = np.column_stack([velocities, actions[originals, -1]]).astype(np.float32)
    return (originals, copy) if np.abs(velocities).max() <= 1 else None


def timed_axes(z: np.ndarray, choices: Sequence[bool], lengths: np.ndarray) -> np.ndarray:
    """Which of the axes of `z` (episodes, axes) are graded and mostly measure time."""
    scored = np.isfinite(z).all(axis=1)
    if all(choices) or len(np.unique(lengths[scored])) < 2:
        return np.zeros(len(choices), bool)
    return ~np.array(choices) & (np.abs(np.corrcoef(lengths[scored], z[scored].T)[0, 1:]) > TIMED)


def missing_speeds(
    z: np.ndarray, choices: Sequence[bool], lengths: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[int, int, np.ndarray]]:
    """An episode, the length of a random other, and the scores that it would have at that length.

    Only where no real episode makes the same choices at about that speed.
    """
    scored, timed = np.flatnonzero(np.isfinite(z).all(axis=1)), timed_axes(z, choices, lengths)
    if not (any(choices) and timed.any()):
        return
    columns = timed | choices
    real = z[rng.permutation(scored)[:MAX_COMPARED]][:, columns]
    for episode, other in zip(scored.repeat(TRIES), rng.permutation(scored.repeat(TRIES)), strict=True):
        wanted = np.where(timed, z[other], z[episode])
        if np.abs(real - wanted[columns]).max(axis=1).min() > GAP:
            yield int(episode), lengths[other], wanted
