"""From a project's episodes and their scores to a stored policy."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from fpl_core.actions import DROID
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.frame_cache import FrameCache
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_learn.encoders import arm_features
from fpl_learn.precision import has_fast_bf16
from fpl_learn.training import Losses, Schedule, fit
from fpl_learn.weights import save_weights
from fpl_policy.card import CompactConfig, Pi05Config, PolicyCard
from fpl_policy.compact import CompactPolicy, FlowNetwork
from fpl_policy.conditioning import Scores, choice_mask, score_table
from fpl_policy.retiming import timed_axes
from fpl_policy.samples import Samples, check_action_space
from fpl_policy.steering_check import check_steering

COMPACT_SCHEDULE = Schedule(steps=10_000, batch_size=128, learning_rate=2e-3, weight_decay=0.01)
LOOKING_SHARE = 0.2
"""Of the steps. The keypoints settle early; the other steps reuse them, and take a third of the time."""


def teaching_episodes(project: Project) -> list[EpisodeInfo]:
    """Every episode that can teach a policy, good or bad: those with actions and the usual cameras."""
    infos = project.episodes.infos()
    acted = [info for info in infos if info.action_space and info.cameras]
    if not acted:
        raise UserError("No episode has actions and a camera. Run `fpl record`, `fpl import` or `fpl sim collect`.")
    check_action_space(acted)
    cameras = Counter(frozenset(info.cameras) for info in acted).most_common(1)[0][0]
    usable = [info for info in acted if cameras <= set(info.cameras)]
    if len(usable) < len(infos):
        note(f"{len(infos) - len(usable)} episodes lack actions or a camera of {sorted(cameras)} and are left out.")
    return usable


def shared_cameras(infos: Sequence[EpisodeInfo]) -> tuple[str, ...]:
    return tuple(sorted(set.intersection(*(set(info.cameras) for info in infos))))


def new_card(
    name: str,
    config: CompactConfig | Pi05Config,
    infos: Sequence[EpisodeInfo],
    cameras: Sequence[str],
    scores: Scores | None,
    schedule: Schedule,
    losses: Losses,
) -> PolicyCard:
    outcome = {"episodes": len(infos), "final_loss": float(np.mean(losses[-100:])), "waiting": losses.waiting_share}
    return PolicyCard(
        name=name,
        model=config,
        axes=scores.policy_axes() if scores else (),
        rewards=scores.rewards if scores else (),
        cameras=tuple(cameras),
        action_space=DROID,
        simulated=all(info.simulated for info in infos),
        training=schedule.model_dump() | outcome,
    )


def train_policy(
    project: Project, name: str, infos: Sequence[EpisodeInfo], scores: Scores | None, schedule: Schedule
) -> PolicyCard:
    """A compact policy that imitates `infos`, each under its own scores. Without scores it has no axes."""
    cameras, z = shared_cameras(infos), score_table(scores, infos)
    config = CompactConfig(tasks=tuple(dict.fromkeys(info.task for info in infos)))
    frames, choices = FrameCache(project, infos, cameras, config.image_size), choice_mask(scores)
    samples = Samples(project, infos, z, frames, arm_features, choices)
    if copies := samples.add_missing_speeds(np.random.default_rng(schedule.seed)):
        note(f"Some choices were shown at only some speeds, so {copies} episodes are also learned at another.")

    torch.manual_seed(schedule.seed)
    network = FlowNetwork(config, len(cameras), z.shape[1])
    network.sentences.learn()
    network.arm_scale.learn(torch.from_numpy(samples.arm))
    network.denoiser.action_scale.learn(torch.from_numpy(samples.actions))
    network.denoiser.timed.copy_(torch.from_numpy(timed_axes(z, choices, np.array([info.steps for info in infos]))))
    draw = partial(samples.draw, count=schedule.batch_size, horizon=config.horizon, choices=choices)
    fit(network, draw, schedule.changed(steps=math.ceil(LOOKING_SHARE * schedule.steps)), "Learning to see")
    network.eyes.requires_grad_(False)
    samples.replace_pictures(network.see)
    rest = schedule.changed(
        steps=math.ceil((1 - LOOKING_SHARE) * schedule.steps), seed=schedule.seed + 1, bf16=has_fast_bf16()
    )
    losses = fit(network, draw, rest, "Learning the policy")

    card = new_card(name, config, infos, cameras, scores, schedule, losses)
    steering = check_steering(project, infos, CompactPolicy(card, network), schedule.seed)
    return project.models.add(card.model_copy(update={"steering": steering}), partial(save_weights, network))
