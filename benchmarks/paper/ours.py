"""Our method: the rounds of `fpl iterate` with the compact policy's defaults, on a task's state."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.paper.protocol import LABELS, PRACTICE, Bench, Goal
from benchmarks.paper.rewards import as_episodes, judged, learned_scores, random_pairs
from benchmarks.paper.runs import Round
from benchmarks.paper.trainer import Lesson, Playing, StatePolicy, train
from fpl_bringup.rounds.loop import practice_profile
from fpl_bringup.steering.practised import practised_targets
from fpl_core.axes import Axis, AxisScale
from fpl_core.judgement import Judgement
from fpl_core.judging.rivals import rivals
from fpl_core.profiles import PolicyAxis, RewardProfile, resolve_profile
from fpl_policy.balance import episode_weights
from fpl_policy.card import COMPACT_LOOK_EVERY
from fpl_policy.conditioning import (
    Scores,
    choice_mask,
    graded_questions,
    target_vector,
    training_targets,
    without_guesses,
)
from fpl_policy.retiming import timed_axes
from fpl_sim.paper.attempts import Attempt

LABEL_SHARES = (0.65, 0.82, 1.0)
"""Of the budget of pairs, used by the end of each round."""
PRACTICE_ROLLOUTS = 60


@dataclass(frozen=True, slots=True)
class _Learned:
    policy: StatePolicy
    axes: Sequence[PolicyAxis]
    z: np.ndarray
    """Of the attempts that it learned from, guesses included."""

    def profile(self, goal: Goal) -> RewardProfile:
        return resolve_profile("ours", self.axes, goal.ours)

    def target(self, asked: Sequence[RewardProfile], goal: Goal) -> list[float]:
        """`asked` holds what each attempt was asked for."""
        wanted, z = self.profile(goal), {axis.slug: column for axis, column in zip(self.axes, self.z.T, strict=True)}
        return target_vector(self.axes, {**wanted, **practised_targets(self.axes, wanted, z, asked)}).tolist()


def _learn(bench: Bench, attempts: Sequence[Attempt], judgements: Sequence[Judgement]) -> _Learned:
    """The attempts are the demonstrations, then the practice rollouts."""
    raw, uncertainty = learned_scores(as_episodes(bench.protocol.task, attempts), judgements, bench.seed)
    axes = [(Axis.from_wording(axis), AxisScale.of(each)) for axis, each in zip(attempts[0].truth, raw.T, strict=True)]
    scored = (raw - raw.mean(axis=0)) / raw.std(axis=0)
    z = without_guesses(scored, uncertainty)
    scores = Scores((), axes, {str(number): row for number, row in enumerate(z)}, graded_questions(judgements))
    choices = choice_mask(scores)
    timed = timed_axes(z, choices, np.array([len(attempt.states) for attempt in attempts]))
    weights = episode_weights(z, choices, [number >= len(bench.demonstrations) for number in range(len(z))])
    lesson = Lesson(attempts, list(z), partial(training_targets, choices=choices), timed, weights, history=1)
    return _Learned(train(lesson, bench.seed), scores.policy_axes(), scored)


def rounds(bench: Bench, budget: int) -> list[Round]:
    """The tests of the first round, which is offline, and of the last. No test feeds back."""
    attempts, rng, tests = list(bench.demonstrations), bench.rng(LABELS), []
    judgements: list[Judgement] = []
    asked: list[RewardProfile] = [{}] * len(attempts)
    pairs, known, partners = 0, 0, np.arange(len(attempts))
    playing = Playing(bench.protocol.guidance, COMPACT_LOOK_EVERY)
    for number, share in enumerate(LABEL_SHARES, start=1):
        episodes, more = as_episodes(bench.protocol.task, attempts), round(share * budget) - pairs
        judgements += judged(random_pairs(episodes[known:], [episodes[row] for row in partners], more, rng))
        pairs, known, learned = pairs + more, len(attempts), _learn(bench, attempts, judgements)
        if number in (1, len(LABEL_SHARES)):
            tests.append(bench.test(learned.policy, partial(learned.target, asked), pairs, len(judgements), playing))
        if number < len(LABEL_SHARES):
            wanted = learned.profile(bench.protocol.wanted)
            profiles = [practice_profile(learned.axes, wanted, rng) for _ in range(PRACTICE_ROLLOUTS)]
            targets = [target_vector(learned.axes, profile).tolist() for profile in profiles]
            partners = rivals(learned.z, target_vector(learned.axes, wanted))
            asked += profiles
            attempts += bench.roll_out(learned.policy, targets, [PRACTICE, number], playing)
    return tests
