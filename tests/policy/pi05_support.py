"""Small π0.5 models, and what they are shown."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.pi05_models import card_for, piece_tokenizer, random_model, tiny_config
from fpl_core.actions import Observation
from fpl_core.axes import Axis, AxisScale
from fpl_policy.card import CompactConfig
from fpl_policy.compact import CompactPolicy, FlowNetwork
from fpl_policy.conditioning import Scores
from fpl_policy.normalisation import Quantiles, Statistics
from fpl_policy.pi05.policy import Pi05Policy
from tests.support import make_episode

DROID_STATISTICS = Statistics(
    state=Quantiles(
        q01=(-0.8280, -0.8398, -0.8425, -2.7730, -1.8426, 1.1717, -2.0473, 0),
        q99=(0.8997, 1.3855, 0.6920, -0.4542, 1.7323, 3.4673, 2.1985, 0.991),
    ),
    actions=Quantiles(
        q01=(-0.4580, -0.8076, -0.4472, -0.9268, -0.6456, -0.6460, -0.7616, 0),
        q99=(0.4476, 0.7652, 0.4480, 0.7944, 0.6484, 0.6628, 0.7344, 0.9998),
    ),
)
TOKENIZER = piece_tokenizer()
EPISODE = make_episode(steps=20, task="put the cube in a bowl")
SEEN = Observation(EPISODE.info.task, {name: seen[0] for name, seen in EPISODE.frames.items()}, EPISODE.joints[0], 0.0)


def small_model(groups=1, seed=0):
    """As in the published one, heads share their keys, and actions are padded to 32 columns."""
    config = tiny_config(len(TOKENIZER), width=32, layers=3, groups=groups, max_action_dim=32, from_scratch=False)
    model = random_model(config, seed)
    for name, weight in model.named_parameters():
        if name.endswith("bias") or "norm.weight" in name:  # At 0 or 1, leaving one out would not show.
            weight.data += 0.1 * torch.randn_like(weight)
    return model


def small_policy(model=None):
    model = model or small_model()
    return Pi05Policy(card_for(model, DROID_STATISTICS), model, TOKENIZER)


def random_compact():
    config = CompactConfig(tasks=(SEEN.task,))
    card = card_for(small_model(), DROID_STATISTICS).model_copy(update={"model": config})
    return card, FlowNetwork(config, 2, len(card.axes))


def compact_policy():
    return CompactPolicy(*random_compact())


def add_two_ways(project, **facts):
    """Two episodes that look the same and move opposite ways. Only their scores on speed tell them apart."""
    for name, direction in (("up", 0.4), ("down", -0.4)):
        info = EPISODE.info.model_copy(update={"id": name, **facts})
        project.episodes.add(replace(EPISODE, info=info, actions=np.full((20, 8), direction)))
    axes = [(Axis.from_wording(name), AxisScale(mean=0, std=1)) for name in ("speed", "care")]
    return Scores((), axes, {"up": [1.0, 0.0], "down": [-1.0, 0.0]})
