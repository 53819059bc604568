"""From a pretrained model, or from a project's made examples, to a stored progress model."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from fpl_core.errors import UserError
from fpl_core.grades import COMPLETION, LEVELS, SCALE
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_learn.checkpoints import CHECKPOINT_FILE
from fpl_learn.processes import is_main
from fpl_learn.training import Run, fit
from fpl_reward.card import RewardAxis, RewardCard
from fpl_reward.features import EncodedClips, FeatureCache
from fpl_reward.progress.errors import ErrorReport
from fpl_reward.progress.examples import Example, newest_examples
from fpl_reward.progress.model import Batch, LevelLoss, ProgressModel
from fpl_reward.progress.recipe import ProgressRecipe, new_model

__all__ = ["ProgressRecipe", "add_progress", "held_out_errors", "train_progress"]
EXAMPLES_AT_ONCE = 64


def add_progress(project: Project, recipe: ProgressRecipe) -> RewardCard:
    """Store a pretrained model as it is, with the prompt that it is to be asked with."""
    name, model = project.models.free_name("reward", recipe.name), new_model(recipe, project.episodes.infos())
    return project.models.add(_card(name, model), model.save)


def train_progress(project: Project, recipe: ProgressRecipe, save_every_s: float = 600) -> RewardCard:
    """The same recipe on the same examples resumes a run that was killed. Under torchrun the main process saves."""
    name, schedule = project.models.free_name("reward", recipe.name), recipe.schedule()
    made, infos = newest_examples(project), {info.id: info for info in project.episodes.infos()}
    if missing := sorted({example.episode for example in made.examples} - infos.keys()):
        raise UserError(
            f"The examples need episodes that are missing, such as {missing[0]}. Copy them, or remake these."
        )
    chosen = [
        example
        for example in made.examples
        if (recipe.clipped or not example.end_s) and (recipe.relabelled or not example.relabelled)
        if not (recipe.hold_out and infos[example.episode].held_out)
    ]
    if not chosen:
        raise UserError("Every example is of a held-out episode. Record more successes, or pass --no-hold-out.")
    model = new_model(recipe, [infos[example.episode] for example in chosen], [example.task for example in chosen])
    training = [example for example in chosen if model.config.can_read(infos[example.episode])]
    clips = EncodedClips(FeatureCache(project, model), map(model.clip_of, training))
    clips.read_all()
    by_level = [some for level in LEVELS if (some := [example for example in training if example.level == level])]

    def draw(rng: np.random.Generator) -> Batch:
        """Each level equally often, so that none becomes the safe guess."""
        pools = [by_level[index] for index in rng.integers(len(by_level), size=schedule.batch_size)]
        places = rng.integers(list(map(len, pools)))
        return _batch(model, clips, [pool[place] for pool, place in zip(pools, places, strict=True)])

    identity = sha256(repr((recipe, model.config, training)).encode()).hexdigest()[:12]
    run = Run(project.cache / "runs" / f"progress-{identity}", save_every_s)
    losses = fit(LevelLoss(model), draw, schedule, "Learning progress", run)
    model.finish()
    card = _card(name, model).model_copy(
        update={
            "trained_on": tuple(dict.fromkeys(infos[example.episode].recording for example in training)),
            "training": schedule.model_dump() | {"examples": len(training), "final_loss": float(np.mean(losses[-20:]))},
            "labels": f"{made.labels} ({made.labeller})",
        }
    )
    if is_main():
        card = project.models.add(card, model.save)
        assert run.folder
        (run.folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    return card


def _card(name: str, model: ProgressModel) -> RewardCard:
    axis = RewardAxis(**COMPLETION.model_dump(), scale=SCALE, judgements=0, held_out=None)
    return RewardCard(
        name=name, kind="progress", backbone=model.config, axes=(axis,), episodes=(), trained_on=(), training={}
    )


def _batch(model: ProgressModel, clips: EncodedClips, examples: Sequence[Example]) -> Batch:
    videos = [model.video_of(example, clips[model.clip_of(example)]) for example in examples]
    return Batch(videos, [example.task for example in examples], [example.level for example in examples])


def held_out_errors(project: Project, card: RewardCard, model: ProgressModel) -> ErrorReport:
    """By kind of example, on those made from recordings that the model never trained on."""
    learned = set(card.trained_on)
    fresh = {
        info.id for info in project.episodes.infos() if info.recording not in learned and model.config.can_read(info)
    }
    examples = [e for e in newest_examples(project).examples if e.episode in fresh and model.config.knows(e.task)]
    if not examples:
        raise UserError(f"{card.name} can grade no example that it did not train on. Test it with --bench DIR.")
    clips, levels = EncodedClips(FeatureCache(project, model), map(model.clip_of, examples)), []
    for start in track(range(0, len(examples), EXAMPLES_AT_ONCE), "Grading"):
        batch = _batch(model, clips, examples[start : start + EXAMPLES_AT_ONCE])
        levels += [grade.level for grade in model.grades(batch.videos, batch.tasks)]
    return ErrorReport.of([e.kind for e in examples], [e.level for e in examples], levels)
