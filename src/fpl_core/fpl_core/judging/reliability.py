"""How far each annotator's answers can be trusted, judged by everyone's other answers.

Every clip has an unknown rank on each axis, and each annotator names the higher of two clips with a chance of
their own. Belief propagation gives, for each answer, the chance that it is right without counting that answer.
So evidence comes from pairs that two people judged, and also from chains such as A over B over C.
"""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fpl_core.judgement import Judgement

RANKS = 8
ROUNDS = 12
QUORUM = 3
"""When only two people disagree, nothing says which of them is wrong."""
ENOUGH_ANSWERS = 10
_CHANCES = np.linspace(0.02, 0.98, 49)
_CAREFUL = _CHANCES**17 * (1 - _CHANCES)
_LOG_PRIOR = np.log(0.85 * _CAREFUL / _CAREFUL.sum() + 0.15 / len(_CHANCES))
"""Most people are right about nine times in ten; a few may do anything."""


@dataclass(frozen=True, slots=True)
class Reliability:
    accuracy: float
    """The estimated chance that an answer of A or B agrees with the consensus."""
    weight: float
    """What an answer counts for in training: 1 for the median person or better, 0 at chance or below."""


def reliabilities(judgements: Iterable[Judgement]) -> dict[str, Reliability]:
    """By annotator. `judgements` have had the vocabulary applied. Without a quorum there is no estimate."""
    decided = [judgement for judgement in judgements if judgement.winner in ("a", "b")]
    names, who, counts = np.unique([j.annotator for j in decided], return_inverse=True, return_counts=True)
    if (counts >= ENOUGH_ANSWERS).sum() < QUORUM:
        return {}
    nodes: dict[object, int] = {}
    sides = np.array([[nodes.setdefault((j.axis, clip), len(nodes)) for clip in j.pair] for j in decided])
    edges, edge_of = np.unique(sides[:, 0] * len(nodes) + sides[:, 1], return_inverse=True)
    ends = np.stack(np.divmod(edges, len(nodes)))
    leads = np.array([judgement.lead for judgement in decided])

    accuracy = np.full(len(names), 0.8)
    messages = np.zeros((RANKS, *ends.shape), np.float32)
    for _ in range(ROUNDS):
        votes = leads * _logit(np.maximum(accuracy, 0.5))[who]
        tally = np.bincount(edge_of, votes)
        messages, from_chains = _propagate(messages, ends, _sigmoid(tally))
        right = _sigmoid(leads * ((_logit(from_chains) + tally)[edge_of] - votes))
        accuracy = _accuracy(right, who, len(names))
    typical = max(statistics.median_high(accuracy[counts >= ENOUGH_ANSWERS]) - 0.5, 0.05)
    weights = np.clip((accuracy - 0.5) / typical, 0, 1)
    return {str(name): Reliability(float(a), float(w)) for name, a, w in zip(names, accuracy, weights, strict=True)}


def _propagate(messages: np.ndarray, ends: np.ndarray, first_wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New log messages (ranks, 2, edges), and the chance from all other edges that an edge's first end is higher."""
    totals = np.stack([np.bincount(ends.ravel(), rank.ravel()) for rank in messages]).astype(np.float32)
    others = totals[:, ends] - messages
    others = np.exp(others - others.max(axis=0))
    others /= others.sum(axis=0)
    below = others.cumsum(axis=0) - others / 2
    wins = np.stack([first_wins, 1 - first_wins]).astype(np.float32)
    fresh = np.log(wins * below[:, ::-1] + (1 - wins) * (1 - below[:, ::-1]) + 1e-6)
    return (messages + fresh) / 2, (others[:, 0] * below[:, 1]).sum(axis=0)


def _accuracy(right: np.ndarray, who: np.ndarray, people: int) -> np.ndarray:
    """Each person's posterior mean, given the chance that each of their answers is right."""
    levels = np.linspace(0, 1, 101)
    counts = np.bincount(who * 101 + np.rint(right * 100).astype(int), minlength=people * 101).reshape(people, 101)
    log_posterior = _LOG_PRIOR + counts @ np.log(np.outer(levels, _CHANCES) + np.outer(1 - levels, 1 - _CHANCES))
    posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
    return posterior @ _CHANCES / posterior.sum(axis=1)


def _logit(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 1e-4, 1 - 1e-4)
    return np.log(chance / (1 - chance))


def _sigmoid(logit: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logit / 2)) / 2
