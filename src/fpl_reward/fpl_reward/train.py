"""From a project's judgements to a stored reward model."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from fpl_core.axes import Axis, AxisScale, Trace
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_learn.checkpoints import CHECKPOINT_FILE
from fpl_learn.processes import is_main
from fpl_learn.training import Run
from fpl_reward.accuracy import accuracy_of, label_warnings, outcomes
from fpl_reward.bradley_terry import fit_comparisons, learn_uncertainty
from fpl_reward.card import RewardAxis, RewardCard
from fpl_reward.comparisons import Comparison, clips_of, comparisons, project_comparisons
from fpl_reward.features import EncodedClips, FeatureCache
from fpl_reward.progress.handover import starting_point
from fpl_reward.recipe import RewardRecipe, new_backbone
from fpl_reward.score_cache import ScoreCache
from fpl_reward.sweeps import sweep

__all__ = ["RewardRecipe", "new_backbone", "split_pairs", "train_reward"]


def train_reward(project: Project, recipe: RewardRecipe, shard: bool = False, save_every_s: float = 600) -> RewardCard:
    """The same recipe on the same judgements resumes a run that was killed. Under torchrun the main process saves."""
    start = starting_point(project, recipe)
    recipe = start.recipe if start else recipe
    recipe.check()
    name, schedule = project.models.free_name("reward", recipe.name), recipe.schedule()
    infos = {info.id: info for info in project.episodes.infos()}
    pairs = project_comparisons(project, recipe.annotator) + (_proposed_pairs(project) if recipe.proposed else [])
    training, held_out = split_pairs(pairs, infos, recipe.hold_out)
    counts = Counter(question for pair in training for question in pair.questions)
    questions = list(counts)

    judged = clips_of([*training, *held_out])
    backbone = new_backbone(recipe, [infos[episode] for episode, _ in judged], questions)
    if start:
        start.hand_over(backbone)
    readable = [info.id for info in infos.values() if backbone.config.can_read(info)]
    clips = EncodedClips(FeatureCache(project, backbone), [*judged, *((episode, None) for episode in readable)])
    clips.read_all()
    folder = project.cache / "runs" / f"reward-{sha256(repr((recipe, training)).encode()).hexdigest()[:12]}"
    losses = fit_comparisons(backbone, clips, training, schedule, Run(folder, save_every_s, shard))
    backbone.finish()
    learn_uncertainty(backbone, clips.fetch, training)

    traces = dict(zip(clips, sweep(backbone, clips.fetch, list(clips), questions), strict=True))
    tested = outcomes(held_out, questions, traces)
    axes = tuple(
        RewardAxis(
            **Axis.from_wording(question).model_dump(),
            scale=AxisScale.of(np.array([traces[episode, None][column].total for episode in readable])),
            judgements=counts[question],
            held_out=accuracy_of(tested[question]),
            warnings=label_warnings(training, question),
        )
        for column, question in enumerate(questions)
    )
    learned = [infos[episode].recording for episode, _ in clips_of(training)]
    facts = {"pairs": len(training), "final_loss": float(np.mean(losses[-20:])), "lora_rank": recipe.lora_rank or 0}
    card = RewardCard(
        name=name,
        backbone=backbone.config,
        axes=axes,
        episodes=tuple(readable),
        trained_on=tuple(dict.fromkeys([*learned, *(start.card.trained_on if start else ())])),
        training=schedule.model_dump() | facts | {"waiting_share": losses.waiting_share},
        labels="partly model-labelled" if recipe.proposed else None,
    )
    if is_main():
        card = project.models.add(card, backbone.save)
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        _keep_scores(project, card, {episode: traces[episode, None] for episode in readable})
    return card


def _proposed_pairs(project: Project) -> list[Comparison]:
    """They have no held-out episode, so they never count as a test."""
    if not (proposed := project.judgements.proposed()):
        raise UserError("There are no proposed judgements. Make some with `fpl progress propose`.")
    return comparisons(proposed)


def split_pairs(
    pairs: Sequence[Comparison], infos: dict[str, EpisodeInfo], hold_out: bool
) -> tuple[list[Comparison], list[Comparison]]:
    """Pairs to train on, and pairs to test on. The two share no episode."""
    if not pairs:
        raise UserError("There are no judgements to learn from. Add some with `fpl annotate`.")
    if missing := sorted({episode for episode, _ in clips_of(pairs)} - infos.keys()):
        raise UserError(f"{len(missing)} judged episodes are missing, such as {missing[0]}. Copy them into episodes/.")
    sides: list[list[Comparison]] = [[], [], []]
    for pair in pairs:
        sides[hold_out * (infos[pair.a[0]].held_out + infos[pair.b[0]].held_out)].append(pair)
    training, mixed, held_out = sides
    if not training:
        raise UserError("Every judged pair has a held-out episode. Judge more, or pass --no-hold-out.")
    if mixed:
        note(f"{len(mixed)} pairs with one held-out episode are left out; --no-hold-out trains on all pairs.")
    return training, held_out


def _keep_scores(project: Project, card: RewardCard, traces: dict[str, list[Trace]]) -> None:
    ScoreCache.of(project, card).put(
        {
            (episode, axis.question): trace
            for episode, row in traces.items()
            for axis, trace in zip(card.axes, row, strict=True)
        }
    )
