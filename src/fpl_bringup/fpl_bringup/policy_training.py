"""Handing a reward model's scores to policy training."""

from collections.abc import Sequence

from fpl_core.errors import UserError, choices
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_learn.training import Schedule
from fpl_policy.card import PolicyCard, RewardSource
from fpl_policy.conditioning import Scores
from fpl_policy.train import teaching_episodes, train_policy
from fpl_reward.scoring import Scoring


def score_and_train(
    project: Project,
    schedule: Schedule,
    name: str | None = None,
    reward: str | None = None,
    axes: Sequence[str] = (),
) -> PolicyCard:
    """Train a policy conditioned on `axes` (default: all) of a reward model (default: the newest)."""
    name, infos = project.models.free_name("policy", name), teaching_episodes(project)
    if not (reward or axes or project.models.names("reward")):
        note("There is no reward model yet, so this is a base policy with no axes.")
        return train_policy(project, name, infos, None, schedule)
    scoring = Scoring(project, reward)
    trained = {axis.slug: axis for axis in scoring.card.axes}
    slugs = list(dict.fromkeys(axis.slug for axis in scoring.axes(axes)))
    if unknown := next((slug for slug in slugs if slug not in trained), None):
        raise UserError(f'{scoring.card.name} was not trained on "{unknown}". ' + choices(unknown, trained))
    z: dict[str, list[float]] = {info.id: [] for info in infos}
    for score in scoring.score(list(z), slugs):
        z[score.episode].append(score.z)
    source = RewardSource(name=scoring.card.name, sha256=scoring.card.sha256)
    scores = Scores(source, [(trained[slug], trained[slug].scale) for slug in slugs], z)
    return train_policy(project, name, infos, scores, schedule)
