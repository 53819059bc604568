"""A project's pre-training: done once, kept among its models, and found again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from fpl_core.actions import ACTION_WIDTH
from fpl_core.documents import parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_learn.weights import save_weights
from fpl_policy.fb.config import Layout, Method, PretrainingCard, Sizes
from fpl_policy.fb.eyes import Eyes
from fpl_policy.fb.learning import PRETRAINING, pretrain
from fpl_policy.fb.model import Model
from fpl_policy.fb.states import Track, fit_eyes, read_tracks, transitions_of, with_cameras
from fpl_policy.normalisation import Quantiles
from fpl_policy.samples import check_action_space
from fpl_policy.train import shared_cameras, teaching_episodes

ARM_METHOD = Method(discount=0.9, imitation=0.6, jitter=0.3)
"""An arm has more joints than its recordings explore, so the actor must keep near them."""
MAX_STEPS = 5_000_000


@dataclass(frozen=True, slots=True)
class Wishes:
    """None is whatever a kept pre-training has, or the default for a new one."""

    encoder: str | None = None
    """Without one, the state is the arm's alone."""
    dimensions: int | None = None
    width: int | None = None
    steps: int | None = None
    afresh: bool = False

    def met_by(self, card: PretrainingCard) -> bool:
        vision, sizes = card.layout.vision, card.layout.sizes
        asked = (self.dimensions, sizes.task), (self.width, sizes.width), (self.steps, card.steps)
        return self.encoder == (vision.encoder if vision else None) and all(a in (None, b) for a, b in asked)


@dataclass(frozen=True, slots=True)
class Pretrained:
    card: PretrainingCard
    model: Model
    tracks: Mapping[str, Track]
    """Every episode of the project that the model can read."""


def pretrained(project: Project, wishes: Wishes, seed: int) -> Pretrained:
    """The newest kept pre-training that meets the wishes and saw half of the steps or more, or else a new one."""
    infos = project.episodes.infos()
    acted = [info for info in infos if info.action_space]
    check_action_space(acted)
    if (steps := sum(info.steps for info in infos)) > MAX_STEPS:
        raise UserError(f"The episodes have {steps:,} steps, and the limit is {MAX_STEPS:,}. Use a smaller project.")
    for name in () if wishes.afresh else reversed(project.models.names("pretraining")):
        card = project.models.card(PretrainingCard, name)
        usable, known = with_cameras(acted, card.layout.vision.cameras if card.layout.vision else ()), {*card.episodes}
        seen = sum(info.steps for info in usable if info.id in known)
        if wishes.met_by(card) and 2 * seen >= sum(info.steps for info in usable) > 0:
            note(f"Using {name}, which is kept from before.")
            model = Model.load(card.layout, 0, project.models.folder / name)
            return Pretrained(card, model, read_tracks(project, infos, model.eyes))
    return _pretrain(project, infos, wishes, seed)


def _pretrain(project: Project, infos: Sequence[EpisodeInfo], wishes: Wishes, seed: int) -> Pretrained:
    schedule, eyes = PRETRAINING.changed(steps=wishes.steps, seed=seed), None
    given = {name: value for name, value in (("task", wishes.dimensions), ("width", wishes.width)) if value is not None}
    if wishes.encoder:
        filmed = teaching_episodes(project)
        eyes = Eyes.pretrained(wishes.encoder, shared_cameras(filmed))
        fit_eyes(project, filmed, eyes, seed)
    tracks = read_tracks(project, infos, eyes)
    if not (acted := [each for each in tracks.values() if each.actions is not None]):
        raise UserError(
            "No episode has joints, a gripper and actions. Run `fpl record`, `fpl import` or `fpl sim play`."
        )
    scale = Quantiles.of(np.concatenate([each.actions for each in acted if each.actions is not None]))
    sizes = parse(Sizes, {"state": acted[0].states.shape[1], "action": ACTION_WIDTH, **given}, "The networks")
    model = Model(pretrain(sizes, transitions_of(acted, scale), ARM_METHOD, schedule), eyes, torch.zeros(0, sizes.task))
    card = PretrainingCard(
        name=project.models.free_name("pretraining", None),
        layout=Layout(sizes=sizes, actions=scale, vision=eyes.vision if eyes else None),
        method=ARM_METHOD,
        steps=schedule.steps,
        episodes=tuple(each.info.id for each in acted),
        simulated=all(each.info.simulated for each in acted),
    )
    card = project.models.add(card, partial(save_weights, model))
    note(f"Kept the pre-training as {card.name}.")
    return Pretrained(card, model, tracks)
