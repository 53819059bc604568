"""Which of a reward model's axes a policy is conditioned on, and each episode's scores on them."""

from collections.abc import Sequence

from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_policy.card import RewardSource
from fpl_policy.conditioning import Scores
from fpl_reward.card import RewardAxis
from fpl_reward.scoring import Scoring


def conditioning_scores(
    project: Project, infos: Sequence[EpisodeInfo], reward: str | None = None, axes: Sequence[str] = ()
) -> Scores | None:
    """Scores of `reward` (default: the newest) on `axes` (default: all that beat chance). None without a model."""
    if not (reward or axes or project.models.names("reward")):
        note("There is no reward model yet, so this is a base policy with no axes.")
        return None
    scoring = Scoring(project, reward)
    chosen = _named(scoring, axes) if axes else _better_than_chance(scoring)
    z: dict[str, list[float]] = {info.id: [] for info in infos}
    for score in scoring.score(list(z), [axis.slug for axis in chosen]):
        z[score.episode].append(score.z)
    source = RewardSource(name=scoring.card.name, sha256=scoring.card.sha256)
    return Scores(source, [(axis, axis.scale) for axis in chosen], z)


def _named(scoring: Scoring, axes: Sequence[str]) -> list[RewardAxis]:
    trained = {axis.slug: axis for axis in scoring.card.axes}
    slugs = list(dict.fromkeys(axis.slug for axis in scoring.axes(axes)))
    if unknown := next((slug for slug in slugs if slug not in trained), None):
        raise UserError(f'{scoring.card.name} was not trained on "{unknown}". ' + choices(unknown, trained))
    return [trained[slug] for slug in slugs]


def _better_than_chance(scoring: Scoring) -> list[RewardAxis]:
    guessed = {axis.slug: axis.held_out for axis in scoring.card.axes if axis.held_out and axis.held_out.at_chance}
    if len(guessed) == len(scoring.card.axes):
        raise UserError(
            f"No axis of {scoring.card.name} is better than chance on held-out episodes. "
            "Judge more pairs and train it again, or name axes with --axis."
        )
    for slug, found in guessed.items():
        note(
            f"{slug} is left out: {found.accuracy:.2f} on {found.pairs} held-out pairs is no better than chance. "
            "Name it with --axis to keep it."
        )
    return [axis for axis in scoring.card.axes if axis.slug not in guessed]
