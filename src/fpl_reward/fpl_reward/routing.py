"""Scoring axes that may belong to models of different kinds."""

from collections.abc import Callable, Sequence

from fpl_core.axes import AxisScore
from fpl_core.project import Project
from fpl_core.store.rewards import find_reward
from fpl_reward.scoring import Scoring, check_axis_count


def score_axes(
    project: Project,
    load: Callable[[str], Scoring],
    model: str | None,
    episodes: Sequence[str],
    wordings: Sequence[str],
) -> list[AxisScore]:
    """By episode, then by axis. Unless `model` is named, each axis goes to the model that is meant for it.

    With no `episodes`, those that all of these models can score.
    """
    check_axis_count(wordings)
    names = [find_reward(project.models, model, wording) for wording in wordings or [""]]
    scorings = {name: load(name) for name in dict.fromkeys(names)}
    episodes = episodes or sorted(set.intersection(*({*scoring.readable()} for scoring in scorings.values())))
    if len(scorings) == 1:
        return scorings[names[0]].score(episodes, wordings)
    found = {
        name: iter(scoring.score(episodes, [w for w, its in zip(wordings, names, strict=True) if its == name]))
        for name, scoring in scorings.items()
    }
    return [next(found[name]) for _ in episodes for name in names]
