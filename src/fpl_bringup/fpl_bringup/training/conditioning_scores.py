"""Which axes of which reward models a policy is conditioned on, and each episode's scores on them."""

from collections.abc import Sequence

import numpy as np

from fpl_core.axes import Axis
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_policy.card import RewardSource
from fpl_policy.conditioning import Scores, graded_questions, without_guesses
from fpl_reward.card import RewardAxis
from fpl_reward.scoring import Scoring


def z_table(scoring: Scoring, episodes: Sequence[str], wordings: Sequence[str]) -> np.ndarray:
    return np.array([score.z for score in scoring.score(episodes, wordings)]).reshape(len(episodes), -1)


def conditioning_scores(
    project: Project, infos: Sequence[EpisodeInfo], rewards: Sequence[str] = (), axes: Sequence[str] = ()
) -> Scores | None:
    """Scores of `rewards` (default: the newest) on `axes` (default: all that beat chance). None without a model."""
    if not (rewards or axes or project.models.names("reward")):
        note("There is no reward model yet, so this is a base policy with no axes.")
        return None
    scorings = [Scoring(project, reward) for reward in dict.fromkeys(rewards)] or [Scoring(project)]
    offered: dict[str, RewardAxis] = {}
    for axis in (axis for scoring in scorings for axis in scoring.card.axes):
        if offered.setdefault(axis.slug, axis) is not axis:
            raise UserError(f"Two of the reward models have the axis {axis.slug}. Name only one of them.")
    trained = " and ".join(scoring.card.name for scoring in scorings)
    wanted = _named(trained, offered, axes) if axes else _better_than_chance(trained, offered)
    episodes, sources = [info.id for info in infos], []
    columns: dict[str, np.ndarray] = {}
    for scoring in scorings:
        if slugs := tuple(axis.slug for axis in scoring.card.axes if axis.slug in wanted):
            sources.append(RewardSource(name=scoring.card.name, sha256=scoring.card.sha256, axes=slugs))
            columns |= dict(zip(slugs, _trusted(scoring, episodes, slugs).T, strict=True))
    z = dict(zip(episodes, np.transpose([columns[slug] for slug in wanted]).tolist(), strict=True))
    scaled = [(offered[slug], offered[slug].scale) for slug in wanted]
    return Scores(tuple(sources), scaled, z, graded_questions(project.judgements.on_axes()))


def _trusted(scoring: Scoring, episodes: Sequence[str], slugs: Sequence[str]) -> np.ndarray:
    scores = np.array([(score.z, score.uncertainty) for score in scoring.score(episodes, slugs)])
    z, uncertainty = scores.T.reshape(2, len(episodes), -1)
    if scoring.card.kind != "preference":
        return z
    z = without_guesses(z, uncertainty)
    if guessed := int(np.isnan(z).any(axis=1).sum()):
        note(f"{guessed} episodes are unlike any that were judged, so the policy learns them without those scores.")
    return z


def _named(trained: str, offered: dict[str, RewardAxis], axes: Sequence[str]) -> list[str]:
    slugs = [name if name in offered else Axis.from_wording(name).slug for name in axes]
    if unknown := next((slug for slug in slugs if slug not in offered), None):
        raise UserError(f'{trained} was not trained on "{unknown}". ' + choices(unknown, offered))
    return list(dict.fromkeys(slugs))


def _better_than_chance(trained: str, offered: dict[str, RewardAxis]) -> list[str]:
    guessed = {slug: axis.held_out for slug, axis in offered.items() if axis.held_out and axis.held_out.at_chance}
    if len(guessed) == len(offered):
        raise UserError(
            f"No axis of {trained} is better than chance on held-out episodes. "
            "Judge more pairs and train it again, or name axes with --axis."
        )
    for slug, found in guessed.items():
        note(
            f"{slug} is left out: {found.accuracy:.2f} on {found.pairs} held-out pairs is no better than chance. "
            "Name it with --axis to keep it."
        )
    return [slug for slug in offered if slug not in guessed]
