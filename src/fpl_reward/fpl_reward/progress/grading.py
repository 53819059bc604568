"""Grades of episodes, and the judgements that they suggest."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from uuid import NAMESPACE_OID, uuid5

import numpy as np

from fpl_core.axes import MAX_AXIS_CHARS, AxisScore
from fpl_core.errors import UserError
from fpl_core.grades import COMPLETION, INSTRUCTION_MARK, SURE, Grade, grade_of
from fpl_core.judgement import Judgement
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_core.store.rewards import newest_of_each_kind, summary_of
from fpl_reward.progress.config import plain
from fpl_reward.scoring import Scoring

GAP = 2
"""Levels. Episodes that lie closer make no pair."""


def progress_scoring(project: Project, model: str | None) -> Scoring:
    """Of that progress model, or of the newest."""
    models = project.models
    cards = [summary_of(models, models.find("reward", model))] if model else newest_of_each_kind(models)
    if not (name := next((card.name for card in cards if card.kind == "progress"), None)):
        lack = f"{model} is not a progress model" if model else "This project has no progress model"
        raise UserError(f"{lack}. Make one with `fpl progress add` or `fpl reward train --kind progress`.")
    return Scoring(project, name)


def graded(
    project: Project, scoring: Scoring, episodes: Sequence[str] = (), task: str | None = None
) -> list[tuple[AxisScore, Grade]]:
    """Against `task`, or else each episode's own. With no `episodes`, all that the model can grade."""
    if task is not None and len(task) > (most := MAX_AXIS_CHARS - len(INSTRUCTION_MARK)):
        raise UserError(f"--task takes up to {most} characters. Import the episode with a longer instruction.")
    if not episodes:
        config, infos = scoring.card.backbone, project.episodes.infos()
        episodes = [info.id for info in infos if (config.can_score if task is None else config.can_read)(info)]
        if left_out := len(infos) - len(episodes):
            note(f"{left_out} episodes lack the model's camera or an instruction that it can grade, and are left out.")
    scores = scoring.score(episodes, [COMPLETION.question if task is None else INSTRUCTION_MARK + task])
    found = [(score, grade) for score in scores if (grade := grade_of(score.trace))]
    if evasive := sum(grade.answered < 0.5 for _, grade in found):
        note(f"For {evasive} episodes the model would sooner not answer from 1 to 5. Check its prompt, or tune it.")
    return found


def propose(project: Project, scoring: Scoring, most: int, seed: int) -> list[Judgement]:
    """Store judgements on pairs of one task whose sure grades lie well apart. Held-out episodes are left to people."""
    infos = {info.id: info for info in project.episodes.infos()}
    groups: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for score, grade in graded(project, scoring):
        if grade.confidence >= SURE and not infos[score.episode].held_out:
            groups[plain(infos[score.episode].task)][grade.level].append(score.episode)
    rng = np.random.default_rng(seed)
    rounds = [
        _meetings(better, worse, rng)
        for levels in groups.values()
        for (high, better), (low, worse) in itertools.product(levels.items(), repeat=2)
        if high - low >= GAP
    ]
    pairs = itertools.islice(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*rounds))), most)
    name = scoring.card.name
    proposals = [
        Judgement(
            id=uuid5(NAMESPACE_OID, f"{name}/{a}/{b}"),
            episode_a=a,
            episode_b=b,
            axis=COMPLETION.question,
            winner="a",
            annotator=name,
            method="model",
        )
        for a, b in pairs
    ]
    if not proposals:
        raise UserError(
            f"No two episodes of one task have sure grades {GAP} levels apart. `fpl progress grade` lists them."
        )
    project.judgements.proposals().add(proposals)
    return proposals


def _meetings(better: list[str], worse: list[str], rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Every pair once, in an order that uses all episodes about equally."""
    better, worse = rng.permutation(better).tolist(), rng.permutation(worse).tolist()
    for turn, place in itertools.product(range(len(worse)), range(len(better))):
        yield better[place], worse[(place + turn) % len(worse)]
