"""A judge that answers from the simulator's true values."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.judgement import Judgement, Winner
from fpl_core.project import Project

NOTICEABLE = {"speed": 0.25, "care": 0.01}
"""A smaller difference (s, m) is a tie."""


def judge(
    pairs: Iterable[tuple[EpisodeInfo, EpisodeInfo]], noticeable: Mapping[str, float] = NOTICEABLE
) -> Iterator[Judgement]:
    """One judgement per pair and axis."""
    for a, b in pairs:
        truth_a, truth_b = a.truth or {}, b.truth or {}
        for axis in (axis for axis in truth_a if axis in truth_b):
            lead = truth_a[axis] - truth_b[axis]
            winner: Winner = "tie" if abs(lead) <= noticeable.get(axis, 0.0) else "a" if lead > 0 else "b"
            yield Judgement(
                episode_a=a.id,
                episode_b=b.id,
                axis=axis.replace("_", " "),
                winner=winner,
                annotator="oracle",
                method="oracle",
            )


def judge_project(project: Project, pairs: int, seed: int) -> list[Judgement]:
    """Judge new random pairs and store the answers.

    No pair mixes a held-out episode with a training one, since it could serve neither side.
    """
    episodes = [info for info in project.episodes.infos() if info.truth]
    done = {frozenset((j.episode_a, j.episode_b)) for j in project.judgements.all() if j.method == "oracle"}
    chosen = list(itertools.islice(_new_pairs(episodes, done, np.random.default_rng(seed)), pairs))
    if len(chosen) < pairs:
        raise UserError(
            f"{len(episodes)} simulated episodes leave {len(chosen)} pairs to judge, not {pairs}. "
            "Ask for fewer, or run `fpl sim collect` first."
        )
    judgements = list(judge(chosen))
    project.judgements.add(judgements)
    return judgements


def _new_pairs(
    episodes: list[EpisodeInfo], done: set[frozenset[str]], rng: np.random.Generator
) -> Iterator[tuple[EpisodeInfo, EpisodeInfo]]:
    """Rounds in which each episode meets one more partner, so that all are judged about equally often."""
    sides = [[info for info in episodes if info.held_out == held_out] for held_out in (False, True)]
    rings = [[side[index] for index in rng.permutation(len(side))] for side in sides]
    for turn in itertools.count():
        meetings = []
        for ring in rings:
            if turn < len(ring) // 2:
                gap = np.random.default_rng(len(ring)).permutation(len(ring) // 2)[turn] + 1
                meetings += [(info, ring[(index + gap) % len(ring)]) for index, info in enumerate(ring)]
        if not meetings:
            return
        for index in rng.permutation(len(meetings)):
            a, b = meetings[index]
            if (key := frozenset((a.id, b.id))) not in done:
                done.add(key)
                yield a, b
