"""Handing a reward model's scores to policy training."""

from collections.abc import Sequence

from fpl_bringup.conditioning_scores import conditioning_scores
from fpl_core.project import Project
from fpl_learn.training import Schedule
from fpl_policy.card import PolicyCard
from fpl_policy.train import teaching_episodes, train_policy


def score_and_train(
    project: Project,
    schedule: Schedule,
    name: str | None = None,
    reward: str | None = None,
    axes: Sequence[str] = (),
) -> PolicyCard:
    """Train a policy conditioned on `axes` (default: all that beat chance) of a reward model (default: the newest)."""
    name, infos = project.models.free_name("policy", name), teaching_episodes(project)
    return train_policy(project, name, infos, conditioning_scores(project, infos, reward, axes), schedule)
