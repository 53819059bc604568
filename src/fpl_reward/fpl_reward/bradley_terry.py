"""Fitting a backbone to comparisons: A beats B with probability sigmoid(r(A) - r(B) - margin)."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import torch

from fpl_core.judgement import Clip
from fpl_learn.processes import from_all, my_share
from fpl_learn.training import Losses, Run, Schedule, best_device, fit
from fpl_reward.backbone import Backbone, Encoded
from fpl_reward.comparisons import Comparison, clips_of

TIE_MARGIN = 1.5
"""Rao and Kupper's (1967). Without it, a tie between close episodes pulls against a clear win between others."""
SLIPS = 0.1
"""The share of answers taken to be given at random, so that no single one can bend the model."""
BYTES_TO_ADAPT_ON = 2**29
PAIRS_TO_START_ON = 512
Batch = tuple[Sequence[Comparison], Mapping[Clip, Encoded]]


class BradleyTerry(torch.nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def blocks(self) -> Sequence[torch.nn.Module]:
        return self.backbone.blocks()

    def forward(self, batch: Batch) -> torch.Tensor:
        """The mean loss per judgement. An episode is read once, however many of them it is in."""
        pairs, clips = batch
        asked = questions_by_clip(pairs)
        scores = self.backbone([clips[clip] for clip in asked], list(asked.values()))
        totals = torch.cat([rows.sum(dim=1) for rows in scores])
        return comparison_loss(totals, *answers(pairs, totals.device)) + self.backbone.penalty()


def questions_by_clip(pairs: Sequence[Comparison]) -> dict[Clip, list[str]]:
    asked: dict[Clip, dict[str, None]] = defaultdict(dict)
    for pair in pairs:
        for clip in (pair.a, pair.b):
            asked[clip].update(dict.fromkeys(pair.questions))
    return {clip: list(questions) for clip, questions in asked.items()}


def answers(pairs: Sequence[Comparison], device: torch.device) -> tuple[torch.Tensor, ...]:
    """Per judgement: the places of its two sides in the order of `questions_by_clip`, its target and its weight."""
    keys = ((clip, question) for clip, questions in questions_by_clip(pairs).items() for question in questions)
    place = {key: row for row, key in enumerate(keys)}
    rows = [
        (place[pair.a, question], place[pair.b, question], float(target), float(weight))
        for pair in pairs
        for question, target, weight in zip(pair.questions, pair.targets, pair.weights, strict=True)
    ]
    return tuple(torch.tensor(column, device=device) for column in zip(*rows, strict=True))


def comparison_loss(totals: torch.Tensor, *answered: torch.Tensor) -> torch.Tensor:
    a, b, targets, weights = answered
    lead = totals[a] - totals[b]
    wins, loses = (lead - TIE_MARGIN).sigmoid(), (-lead - TIE_MARGIN).sigmoid()
    chance = torch.where(targets == 1, wins, torch.where(targets == 0, loses, 1 - wins - loses))
    return -(weights * (SLIPS / 3 + (1 - SLIPS) * chance).log()).mean()


class Chains:
    """Draws pairs that share episodes, A-B, B-C, C-D, so that n pairs take little more than n episodes' work.

    A walk from pair to pair that never turns back visits all pairs about equally often.
    """

    LENGTH = 4

    def __init__(self, pairs: Sequence[Comparison]) -> None:
        self._pairs = pairs
        self._meeting: dict[Clip, list[int]] = defaultdict(list)
        for index, pair in enumerate(pairs):
            self._meeting[pair.a].append(index)
            self._meeting[pair.b].append(index)

    def draw(self, rng: np.random.Generator, count: int) -> list[Comparison]:
        if count >= len(self._pairs):
            return list(self._pairs)
        chosen: dict[int, Comparison] = {}
        while len(chosen) < count:
            index = int(rng.integers(len(self._pairs)))
            at = self._pairs[index].a if rng.random() < 0.5 else self._pairs[index].b
            for _ in range(min(self.LENGTH, count - len(chosen))):
                chosen[index] = pair = self._pairs[index]
                at = pair.b if at == pair.a else pair.a
                if not (onward := [other for other in self._meeting[at] if other != index]):
                    break
                index = onward[rng.integers(len(onward))]
        return list(chosen.values())


def fit_comparisons(
    backbone: Backbone,
    clips: Mapping[Clip, Encoded],
    pairs: Sequence[Comparison],
    schedule: Schedule,
    run: Run = Run(),  # noqa: B008
) -> Losses:
    chains = Chains(pairs)

    def draw(rng: np.random.Generator) -> Batch:
        drawn = chains.draw(rng, schedule.batch_size)
        return drawn, {clip: clips[clip] for clip in clips_of(drawn)}

    backbone.adapt(_sample(clips, clips_of(pairs), schedule.seed))
    some = chains.draw(np.random.default_rng(schedule.seed), PAIRS_TO_START_ON)
    asked, answered = questions_by_clip(some), answers(some, best_device())
    backbone.warm_start(
        (clips[clip] for clip in asked),
        list(asked.values()),
        lambda totals: len(answered[0]) * comparison_loss(totals, *answered),
    )
    # Each backbone sets its own precision, which must be the same in scoring.
    return fit(BradleyTerry(backbone), draw, schedule.changed(bf16=False), "Learning the reward", run)


@torch.no_grad()
def learn_uncertainty(
    backbone: Backbone, fetch: Callable[[Sequence[Clip]], Iterable[Encoded]], pairs: Sequence[Comparison]
) -> None:
    judged = clips_of(pairs)
    shares = from_all([backbone.sketch(each).sum(dim=0).tolist() for each in fetch(my_share(judged))])
    order = [clip for start in range(len(shares)) for clip in judged[start :: len(shares)]]
    row: dict[Clip, int] = {clip: number for number, clip in enumerate(order)}
    compared = [
        torch.tensor([(row[pair.a], row[pair.b]) for pair in pairs if question in pair.questions])
        for question in backbone.config.questions
    ]
    backbone.uncertainty.learn(torch.tensor([sketch for share in shares for sketch in share]), compared)


def _sample(clips: Mapping[Clip, Encoded], among: Sequence[Clip], seed: int) -> list[Encoded]:
    """As many as fit in memory with ease."""
    sample, size = [], 0
    for index in np.random.default_rng(seed).permutation(len(among)):
        sample.append(clips[among[index]])
        if (size := size + sample[-1].vision.nbytes + sample[-1].state.nbytes) > BYTES_TO_ADAPT_ON:
            break
    return sample
