"""Scoring episodes by task vectors, which needs no robot."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fpl_core.errors import UserError
from fpl_core.profiles import resolve_profile
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_policy.fb.model import Model
from fpl_policy.fb.search import cosines, embed_clips
from fpl_policy.fb.states import Track, read_tracks
from fpl_policy.loading import policy_card


@dataclass(frozen=True, slots=True)
class Ranked:
    episode: str
    z: dict[str, float]
    """By axis, among the episodes that the project had when the policy was trained."""


def raw_scores(model: Model, tracks: Iterable[Track]) -> np.ndarray:
    """(episodes, axes)."""
    return cosines(embed_clips(model.network, [each.states for each in tracks]), model.vectors).numpy()


def rank(project: Project, policy: str | None, axis: str | None) -> list[Ranked]:
    """Best first, on `axis` or else on the policy's first."""
    card = policy_card(project, policy)
    if card.model.kind != "fb":
        raise UserError(f"{card.name} has no task vectors. Name a policy trained with --model fb, or use `fpl score`.")
    (slug,) = resolve_profile(card.name, card.axes, {axis or card.axes[0].slug: 1})
    model, infos = (
        Model.load(card.model.layout, len(card.axes), project.models.folder / card.name),
        project.episodes.infos(),
    )
    tracks = read_tracks(project, infos, model.eyes)
    if len(tracks) < len(infos):
        note(f"{len(infos) - len(tracks)} episodes lack joints, the gripper or a camera, and are left out.")
    ranked = [
        Ranked(episode, {each.slug: each.scale.z(raw) for each, raw in zip(card.axes, row, strict=True)})
        for episode, row in zip(tracks, raw_scores(model, tracks.values()).tolist() if tracks else (), strict=True)
    ]
    return sorted(ranked, key=lambda each: -each.z[slug])
