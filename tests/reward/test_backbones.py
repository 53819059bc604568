import numpy as np
import pytest
import torch

from fpl_core.errors import UserError
from fpl_reward.train import RewardRecipe, new_backbone
from tests.support import make_episode

QUESTIONS = ["speed", "how gently the cube is put down", "blue bowl"]
KINDS = ["compact", "smolvlm shared", "smolvlm per-axis", "qwen3_vl shared", "qwen3_vl per-axis", "qwen3_5 per-axis"]
EPISODE = make_episode(steps=61)


@pytest.fixture(scope="module", params=KINDS)
def backbone(request, tiny_vlms):
    family, _, layout = request.param.partition(" ")
    recipe = RewardRecipe(tiny_vlms.get(family, family), layout=layout or None, image_size=64)
    backbone = new_backbone(recipe, [EPISODE.info], QUESTIONS)
    backbone.adapt([backbone.encode(EPISODE)])
    if layout:
        torch.nn.init.normal_(backbone.head.weight, std=0.2)
    return backbone.eval()


def values(backbone, episodes, questions):
    return [np.array([trace.values for trace in row]) for row in backbone.traces(episodes, questions)]


def test_later_frames_leave_earlier_scores_alone(backbone):
    (whole,), (early,) = values(backbone, [EPISODE], QUESTIONS), values(backbone, [EPISODE.first(2.0)], QUESTIONS)

    assert 1 < early.shape[1] < whole.shape[1]
    assert whole.std(axis=1).min() > 1e-3
    np.testing.assert_allclose(early, whole[:, : early.shape[1]], atol=1e-4)


def test_the_order_of_axes_changes_no_score(backbone):
    (forwards,), (backwards,) = values(backbone, [EPISODE], QUESTIONS), values(backbone, [EPISODE], QUESTIONS[::-1])

    assert np.abs(forwards[0] - forwards[1]).max() > 1e-3
    np.testing.assert_allclose(forwards, backwards[::-1], atol=1e-4)


def test_batch_mates_change_no_score(backbone):
    mates = [make_episode("long", 90, 1), EPISODE, make_episode("wrist", 12, 2, cameras=["wrist"])]
    together = values(backbone, mates, QUESTIONS)
    for episode, scores in zip(mates, together, strict=True):
        np.testing.assert_allclose(scores, values(backbone, [episode], QUESTIONS)[0], atol=1e-4)


def test_the_shared_trunk_equals_running_each_branch_alone(backbone):
    alone = [values(backbone, [EPISODE], [question])[0][0] for question in QUESTIONS]
    np.testing.assert_allclose(values(backbone, [EPISODE], QUESTIONS)[0], alone, atol=1e-4)


def test_the_pictures_matter(backbone):
    other = make_episode(steps=61, seed=5)
    swapped = type(EPISODE)(EPISODE.info, EPISODE.times, other.frames, EPISODE.joints, EPISODE.gripper, EPISODE.actions)
    first, second = values(backbone, [EPISODE, swapped], QUESTIONS)
    assert np.abs(first - second).max() > 1e-3


def test_linear_attention_cannot_share_a_trunk(tiny_vlms):
    with pytest.raises(UserError, match="--layout per-axis"):
        new_backbone(RewardRecipe(tiny_vlms["qwen3_5"], layout="shared"), [EPISODE.info], QUESTIONS)
