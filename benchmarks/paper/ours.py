"""Our method: the rounds of `fpl iterate` with the compact policy's defaults, on a task's state."""

from collections.abc import Iterator

import numpy as np

from benchmarks.paper.protocol import LABELS, PRACTICE, Bench, Outcomes
from benchmarks.paper.rewards import learned_scores, random_pairs
from benchmarks.paper.trainer import Lesson, train
from fpl_bringup.rounds.loop import practice_profile
from fpl_core.axes import Axis, AxisScale
from fpl_core.profiles import resolve_profile
from fpl_policy.card import CompactConfig
from fpl_policy.conditioning import Scores, target_vector, training_targets

LABEL_SHARES = (0.7, 0.85, 1.0)
"""Of the budget of pairs, used by the end of each round."""
PRACTICE_ROLLOUTS = 100
GUIDANCE = CompactConfig(tasks=()).guidance


def rounds(bench: Bench, budget: int) -> Iterator[tuple[int, Outcomes]]:
    """The pairs judged so far and the test, for the first round and the last. No test feeds back."""
    attempts, rng = list(bench.demonstrations), bench.rng(LABELS)
    pairs = random_pairs(len(attempts), round(LABEL_SHARES[0] * budget), rng)
    for number, next_share in enumerate((*LABEL_SHARES[1:], None)):
        raw = learned_scores(bench.protocol.task, attempts, pairs, bench.seed)
        scales = [AxisScale.of(column) for column in raw.T]
        z = (raw - raw.mean(axis=0)) / raw.std(axis=0)
        named = [(Axis.from_wording(axis), scale) for axis, scale in zip(attempts[0].truth, scales, strict=True)]
        axes = Scores((), named, dict(enumerate(z))).policy_axes()
        lesson = Lesson(attempts, list(z), training_targets, appended=False, weights=np.ones(len(z)), history=1)
        policy = train(lesson, bench.seed)
        if number == 0 or next_share is None or True:
            yield len(pairs), bench.test(
                policy, lambda goal, axes=axes: target_vector(axes, resolve_profile("", axes, goal.ours)), GUIDANCE
            )
        if next_share is not None:
            wanted = resolve_profile("", axes, bench.protocol.wanted.ours)
            targets = [target_vector(axes, practice_profile(axes, wanted, rng)) for _ in range(PRACTICE_ROLLOUTS)]
            older, attempts = len(attempts), attempts + bench.roll_out(policy, targets, [PRACTICE, number], GUIDANCE)
            for _ in range(round(next_share * budget) - len(pairs)):
                pairs.append((int(rng.integers(older, len(attempts))), int(rng.integers(older))))
