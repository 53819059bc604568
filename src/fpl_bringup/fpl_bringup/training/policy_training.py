"""Handing a reward model's scores to policy training."""

from collections.abc import Sequence

from fpl_bringup.training.conditioning_scores import conditioning_scores
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_learn.processes import is_main, process_count, wait_for_all
from fpl_learn.training import Schedule
from fpl_policy.card import PolicyCard
from fpl_policy.pi05.recipe import Recipe
from fpl_policy.train import teaching_episodes, train_policy


def score_and_train(
    project: Project,
    schedule: Schedule,
    name: str | None = None,
    rewards: Sequence[str] = (),
    axes: Sequence[str] = (),
    recipe: Recipe | None = None,
) -> PolicyCard:
    """Train a policy conditioned on `axes` (default: all that beat chance) of `rewards` (default: the newest).

    With a `recipe` it is π0.5, and without one the compact policy.
    """
    name, infos = project.models.free_name("policy", name), teaching_episodes(project)
    if recipe is None:
        if process_count() > 1:
            raise UserError("The compact policy trains in one process. Leave torchrun out, or use --model pi05.")
        return train_policy(project, name, infos, conditioning_scores(project, infos, rewards, axes), schedule)
    from fpl_policy.pi05.train import FineTuning

    tuning = FineTuning(project, infos, recipe, schedule)
    # One process scores, and the others then find the scores in the cache.
    if not is_main():
        wait_for_all()
    scores = conditioning_scores(project, infos, rewards, axes)
    if is_main():
        wait_for_all()
    return tuning.run(name, scores)
