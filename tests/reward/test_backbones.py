from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from fpl_core.axes import AxisScale
from fpl_core.cell.tracking import Tracking
from fpl_core.errors import UserError
from fpl_core.steps import Frame, Step
from fpl_reward.live import LiveScores
from fpl_reward.train import RewardRecipe, new_backbone
from tests.support import ROBOT, make_episode

QUESTIONS = ["speed", "how gently the cube is put down", "blue bowl"]
KINDS = ["compact", "smolvlm shared", "smolvlm per-axis", "qwen3_vl shared", "qwen3_vl per-axis", "qwen3_5 per-axis"]
EPISODE = make_episode(steps=61)


@pytest.fixture(scope="module", params=KINDS)
def backbone(request, tiny_vlms):
    family, _, layout = request.param.partition(" ")
    settings = {"layout": layout, "window": 3} if layout else {}
    recipe = RewardRecipe(tiny_vlms.get(family, family), image_size=64, **settings)
    backbone = new_backbone(recipe, [EPISODE.info], QUESTIONS)
    backbone.adapt([backbone.encode(EPISODE)])
    if layout:
        backbone.head.weigh.bias.data[:-1].normal_(std=0.2)
        backbone.head.weigh.bias.data[-1] = 0.1
    backbone.finish()
    return backbone


def values(backbone, episodes, questions):
    return [np.array([trace.values for trace in row]) for row in backbone.traces(episodes, questions)]


def test_later_frames_leave_earlier_scores_alone(backbone):
    (whole,), (early,) = (
        values(backbone, [EPISODE], QUESTIONS),
        values(backbone, [EPISODE.first(8 / 3 if backbone.config.kind == "vlm" else 2.0)], QUESTIONS),
    )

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


def test_live_scores_equal_the_offline_ones_across_windows(backbone):
    axes = [SimpleNamespace(slug=text, question=text, scale=AxisScale(mean=0, std=1)) for text in QUESTIONS]
    card = SimpleNamespace(name="model", kind="preference", backbone=backbone.config, axes=axes)
    live = LiveScores(SimpleNamespace(card=card, scorer=backbone), ROBOT, Tracking({}, ROBOT.arm.base_frame))
    for name, episode in {"earlier": make_episode(steps=12, seed=3), "this": EPISODE}.items():
        for tick, time in enumerate(100 + episode.times):
            for camera, frames in episode.frames.items():
                live.on_frame(Frame(camera=camera, time=time + 50 * (name == "this"), jpeg=frames[tick]))
            if live.on_step(step(name, time + 50 * (name == "this"), episode, tick)) and tick % 4 == 0:
                live.scores()
    offline = backbone.traces([EPISODE], QUESTIONS)[0]

    for score, trace in zip(live.scores(), offline, strict=True):
        assert score.episode == "this"
        np.testing.assert_allclose(score.trace.times, trace.times)
        np.testing.assert_allclose(score.trace.values, trace.values, atol=2e-4)


def step(name, time, episode, tick):
    blank = Step(**dict.fromkeys(Step.__dataclass_fields__))
    joints, gripper, action = episode.joints[tick], episode.gripper[tick], episode.actions[tick]
    return replace(blank, episode=name, time=time, joints=joints, gripper=gripper, executed=action)


def test_ten_minutes_of_three_cameras_are_all_seen(tiny_vlms):
    short = make_episode(steps=10, cameras=["left", "right", "wrist"])
    long = type(short)(
        short.info.model_copy(update={"action_space": None}),
        np.arange(901) * 2 / 3,
        {camera: (frames * 91)[:901] for camera, frames in short.frames.items()},
    )
    backbone = new_backbone(RewardRecipe(tiny_vlms["qwen3_vl"], image_size=32), [long.info], QUESTIONS)
    backbone.head.weigh.bias.data.normal_()
    encoded = backbone.encode(long)
    changed = replace(encoded, vision=encoded.vision.copy())
    changed.vision[[95, 900], 2] *= -1
    before, after = (row[0] for row in backbone.encoded_traces([encoded, changed], ["speed"]))
    moved = np.abs(before.values - after.values) > 1e-3

    np.testing.assert_allclose(before.times, long.times)
    assert moved[[95, 96, 900]].all() and not moved[:95].any() and not moved[192:900].any()
