"""From a project's episodes and some judgements to a stored forward-backward policy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fpl_core.actions import DROID
from fpl_core.axes import Axis, AxisScale
from fpl_core.errors import UserError, choices
from fpl_core.judgement import Clip
from fpl_core.profiles import PolicyAxis
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_learn.processes import process_count
from fpl_learn.training import Schedule
from fpl_learn.weights import save_weights
from fpl_policy.card import PolicyCard
from fpl_policy.fb.config import Evidence, FbConfig
from fpl_policy.fb.experience import TIE, Preferences
from fpl_policy.fb.learning import fine_tune
from fpl_policy.fb.model import Model
from fpl_policy.fb.pretraining import Wishes, pretrained
from fpl_policy.fb.ranking import raw_scores
from fpl_policy.fb.search import cross_validate, search
from fpl_policy.fb.states import Track, transitions_of

MIN_DECIDED = 5
MIN_ACCURACY = 0.6
"""An axis that does worse would send the arm somewhere arbitrary."""


class Answer(NamedTuple):
    a: Clip
    b: Clip
    axis: Axis
    target: float
    """1 if A won, 0 if B won, 0.5 for a tie."""
    weight: float


def train_fb(
    project: Project,
    answers: Sequence[Answer],
    name: str | None,
    wanted: Sequence[str],
    wishes: Wishes,
    fine_tuning: Schedule | None,
    imitation: float | None = None,
    seed: int = 0,
) -> PolicyCard:
    """Without `wanted` axes, all that the judgements settle. Without `fine_tuning`, the search alone."""
    if process_count() > 1:
        raise UserError("A forward-backward policy trains in one process. Leave torchrun out.")
    name = project.models.free_name("policy", name)
    axes = _judged_axes(answers, wanted)  # A mistake here should not cost a pre-training.
    base = pretrained(project, wishes, seed)
    network, answers = base.model.network, _readable([each for each in answers if each.axis in axes], base.tracks)
    axes, decided = _judged_axes(answers, wanted), _decided(answers)
    accuracy = dict(zip(axes, cross_validate(network, _preferences(answers, axes, base.tracks)), strict=True))
    axes = _settled(accuracy, keep_all=bool(wanted))

    preferences, layout = _preferences(answers, axes, base.tracks), base.card.layout
    vectors, simulated = search(network, preferences), base.card.simulated
    method = base.card.method if imitation is None else base.card.method.model_copy(update={"imitation": imitation})
    if fine_tuning:
        acted = [each for each in base.tracks.values() if each.actions is not None]
        transitions = transitions_of(acted, layout.actions)
        network, vectors = fine_tune(network, vectors, transitions, preferences, method, fine_tuning)
        simulated &= all(each.info.simulated for each in acted)

    model = Model(network, base.model.eyes, vectors)
    evidence = {axis.slug: Evidence(decided=decided[axis], accuracy=accuracy[axis]) for axis in axes}
    card = PolicyCard(
        name=name,
        model=FbConfig(layout=layout, pretraining=base.card.name, evidence=evidence, sharpened=False),
        axes=tuple(map(_policy_axis, axes, raw_scores(model, base.tracks.values()).T)),
        rewards=(),
        cameras=layout.vision.cameras if layout.vision else (),
        action_space=DROID,
        simulated=simulated,
        training=fine_tuning.model_dump() | method.model_dump() if fine_tuning else {},
    )
    return project.models.add(card, partial(save_weights, model))


def _decided(answers: Sequence[Answer]) -> Counter[Axis]:
    return Counter(each.axis for each in answers if each.target != TIE)


def _judged_axes(answers: Sequence[Answer], wanted: Sequence[str]) -> list[Axis]:
    judged, decided = sorted({each.axis for each in answers}, key=lambda axis: axis.slug), _decided(answers)
    known = {axis.slug: axis for axis in judged}
    named = [known.get(text) or Axis.from_wording(text) for text in wanted]
    if unknown := next((axis.question for axis in named if axis not in judged), None):
        raise UserError(f'There are no judgements on "{unknown}". ' + choices(unknown, known))
    axes = list(dict.fromkeys(named)) or [axis for axis in judged if decided[axis] >= MIN_DECIDED]
    if not axes or min(decided[axis] for axis in axes) < MIN_DECIDED:
        raise UserError(
            f"An axis needs {MIN_DECIDED} judgements that are not ties, on episodes with joints and a gripper. "
            "Run `fpl annotate` or `fpl sim judge`."
        )
    if not named and (few := [axis.slug for axis in judged if axis not in axes]):
        note(f"Left out, with fewer than {MIN_DECIDED} judgements that are not ties: {', '.join(few)}.")
    return axes


def _readable(answers: Sequence[Answer], tracks: Mapping[str, Track]) -> list[Answer]:
    kept = [
        each
        for each in answers
        if all(episode in tracks and len(tracks[episode].clip(span)) for episode, span in (each.a, each.b))
    ]
    if len(kept) < len(answers):
        note(f"{len(answers) - len(kept)} judgements are on clips without joints, gripper or camera, and are left out.")
    return kept


def _settled(accuracy: Mapping[Axis, float], keep_all: bool) -> list[Axis]:
    weak = ", ".join(f"{axis.slug} ({share:.2f})" for axis, share in accuracy.items() if share < MIN_ACCURACY)
    axes = [axis for axis, share in accuracy.items() if keep_all or share >= MIN_ACCURACY]
    if not axes:
        raise UserError(f"The states hardly predict the judgements on {weak}. Judge more pairs, or add --encoder.")
    if weak:
        note(f"The states hardly predict the judgements on {weak}" + ("." if keep_all else ", which are left out."))
    return axes


def _preferences(answers: Sequence[Answer], axes: Sequence[Axis], tracks: Mapping[str, Track]) -> Preferences:
    answers = [each for each in answers if each.axis in axes]
    clips = {clip: number for number, clip in enumerate(dict.fromkeys(c for each in answers for c in (each.a, each.b)))}
    rows = [(clips[each.a], clips[each.b], axes.index(each.axis), each.target, each.weight) for each in answers]
    return Preferences.of([tracks[episode].clip(span) for episode, span in clips], rows)


def _policy_axis(axis: Axis, raw: np.ndarray) -> PolicyAxis:
    scale = AxisScale.of(raw)
    percentiles = [scale.z(value) for value in np.percentile(raw, range(101)).tolist()]
    return PolicyAxis(slug=axis.slug, question=axis.question, scale=scale, percentiles=percentiles, weighted=True)
