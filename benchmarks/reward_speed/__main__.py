"""Scoring and training against the published method: 8 axes, 20 steps of two cameras, from bags, with cold caches.

With a GPU the backbone has Qwen3-VL-4B's architecture and random weights; without, it is SmolVLM2-256M.
"""

import itertools
from typing import Any

import torch

from benchmarks.common import options, report, scratch_project
from benchmarks.reward_speed.interfaces import time_interfaces
from benchmarks.reward_speed.published import Published, Sequences
from benchmarks.reward_speed.workload import AXES, USUAL_AXES, Workload, seconds
from benchmarks.tiny_models import SMOLVLM, has_fast_bf16, save_random_qwen3_vl_4b
from fpl_learn.training import Schedule, fit
from fpl_reward.bradley_terry import fit_comparisons
from fpl_reward.comparisons import Comparison, clips_of
from fpl_reward.features import EncodedClips, FeatureCache
from fpl_reward.recipe import RewardRecipe
from fpl_reward.scoring import Scoring
from fpl_reward.vlm.backbone import QUESTION

GPU = torch.cuda.is_available()
EPISODES, BASELINE_EPISODES = (64, 8) if GPU else (4, 1)
"""The baseline does the same work for every episode or pair, so it is timed on fewer."""
PAIRS_PER_STEP = 4 if GPU else 1
"""On a GPU, the published 32 judgements."""
BASELINE_JUDGEMENTS_AT_ONCE = 16 if GPU else 2


def _published_scoring(work: Workload) -> dict[str, float]:
    model = Published(work.config, training=False)

    def score(batch: int) -> None:
        for episode in work.episodes[:BASELINE_EPISODES]:
            pictures = model.pictures(work.project, episode)
            for start in range(0, len(USUAL_AXES), batch):
                model.scores([(pictures, axis) for axis in USUAL_AXES[start : start + batch]]).tolist()

    model.scores([(model.pictures(work.project, work.episodes[0])[: None if GPU else 2], AXES[0])])
    batches = {"published": 1, "published_batched": len(USUAL_AXES)}
    return {name: seconds(score, batch) / BASELINE_EPISODES for name, batch in batches.items()}


def time_scoring(work: Workload) -> dict[str, Any]:
    times = _published_scoring(work)
    work.store_model()
    scoring = Scoring(work.project)
    scoring.score([work.project.episodes.load(work.episodes[0]).first(1.0)], USUAL_AXES)
    for name, axes in {"axes_1": AXES[:1], "axes_32": AXES, "axes_8": USUAL_AXES}.items():
        work.empty_caches()
        times[name] = seconds(scoring.score, work.episodes, axes) / len(work.episodes)
    for name, axes in {"one_more_axis": AXES[:9], "again": USUAL_AXES}.items():
        times[name] = seconds(scoring.score, work.episodes, axes) / len(work.episodes)
    return {
        "score_speedup": times["published"] / times["axes_8"],
        "score_speedup_over_batched": times["published_batched"] / times["axes_8"],
        "score_s_per_episode": times,
    }


def _published_training(work: Workload, pairs: list[Comparison], schedule: Schedule) -> float:
    model, at_once = Published(work.config, training=True), BASELINE_JUDGEMENTS_AT_ONCE

    def train(steps: int) -> None:
        some = pairs[: steps * PAIRS_PER_STEP]
        pictures = {clip: model.pictures(work.project, clip[0]) for clip in clips_of(some)}
        sides: Sequences = [(pictures[clip], q) for pair in some for q in pair.questions for clip in (pair.a, pair.b)]
        batches = (sides[start : start + 2 * at_once] for start in itertools.count(0, 2 * at_once))
        accumulate = PAIRS_PER_STEP * len(USUAL_AXES) // at_once
        fit(model, lambda _: next(batches), schedule.changed(steps=steps, accumulate=accumulate), "Published")

    if GPU:
        train(1)
    steps = max(1, BASELINE_EPISODES // PAIRS_PER_STEP)
    return seconds(train, steps) / (steps * PAIRS_PER_STEP)


def time_training(work: Workload) -> dict[str, Any]:
    """No two pairs share an episode, so in the first epoch neither chains nor the feature cache can help."""
    answers = tuple(USUAL_AXES), (1.0,) * len(USUAL_AXES), (1.0,) * len(USUAL_AXES)
    sides = zip(work.episodes[::2], work.episodes[1::2], strict=True)
    pairs = [Comparison((a, None), (b, None), *answers) for a, b in sides]
    schedule = work.recipe.schedule().changed(steps=len(pairs) // PAIRS_PER_STEP, batch_size=PAIRS_PER_STEP, bf16=False)
    times = {"published": _published_training(work, pairs, schedule)}
    backbone = work.backbone()

    def epoch() -> None:
        clips = EncodedClips(FeatureCache(work.project, backbone), clips_of(pairs))
        fit_comparisons(backbone, dict(zip(clips, clips.fetch(list(clips)), strict=True)), pairs, schedule)

    if GPU:
        epoch()
    work.empty_caches()
    times |= {name: seconds(epoch) / len(pairs) for name in ("first_epoch", "later_epochs")}
    return {
        "train_speedup": times["published"] / times["first_epoch"],
        "train_speedup_later_epochs": times["published"] / times["later_epochs"],
        "train_s_per_pair": times,
    }


PARTS = {"score": time_scoring, "train": time_training, "interfaces": time_interfaces}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--backbone", help="A model's name or folder.")
    parser.add_argument("--part", choices=PARTS, action="append", help="Default: all.")
    arguments = parser.parse_args()
    with scratch_project() as project:
        base = arguments.backbone or SMOLVLM
        if GPU and not arguments.backbone:
            words = [text for axis in AXES for text in (QUESTION.format(axis), f" {axis}")]
            base = str(save_random_qwen3_vl_4b(project.root / "random-qwen3-vl-4b", words))
        work = Workload.of(project, RewardRecipe(base, bf16=has_fast_bf16(), seed=arguments.seed), EPISODES)
        device = torch.cuda.get_device_name() if GPU else f"CPU, {torch.get_num_threads()} threads"
        figures: dict[str, Any] = {"device": device, "backbone": base.rpartition("/")[2], "bf16": work.recipe.bf16}
        for part in arguments.part or PARTS:
            figures |= PARTS[part](work)
    score, train = (12, 5) if GPU else (5, 4)
    report(figures, {"score_speedup": f"at least {score}", "train_speedup": f"at least {train}"})


if __name__ == "__main__":
    main()
