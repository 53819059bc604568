from dataclasses import replace

import numpy as np
import pytest

from fpl_bringup.training.policy_training import score_and_train
from fpl_core.actions import Observation
from fpl_core.axes import Axis, AxisScale
from fpl_policy.conditioning import Scores, training_targets, without_guesses
from fpl_policy.loading import load_policy
from fpl_policy.train import COMPACT_SCHEDULE, train_policy
from tests.support import make_episode

EPISODE = make_episode(steps=20)
SEEN = Observation("a task", {camera: frames[0] for camera, frames in EPISODE.frames.items()}, EPISODE.joints[0], 0.0)


def test_a_target_chooses_between_behaviours_that_look_the_same(project):
    for name, direction in (("left", 0.5), ("right", -0.5)):
        info = EPISODE.info.model_copy(update={"id": name})
        project.episodes.add(replace(EPISODE, info=info, actions=np.full((20, 8), direction)))
    axes = [(Axis.from_wording("left"), AxisScale(mean=0, std=1))]
    scores = Scores((), axes, {"left": [1.0], "right": [-1.0]})
    train_policy(project, "p", project.episodes.infos(), scores, COMPACT_SCHEDULE.changed(steps=250, batch_size=32))
    policy = load_policy(project, "p")

    assert policy.act(SEEN, {"left": 1.0}).shape == (16, 8)
    assert policy.act(SEEN, {"left": 1.0})[:4].mean() > 0.3
    assert policy.act(SEEN, {"left": -1.0})[:4].mean() < -0.3


def test_a_reloaded_policy_gives_the_same_actions_for_the_same_seed(trained):
    chunks = []
    for seed in (1, 1, 2):
        policy = load_policy(trained, None)
        policy.reset(seed)
        chunks.append(policy.act(SEEN, {"speed": 1.0}))
    np.testing.assert_array_equal(chunks[0], chunks[1])
    assert np.abs(chunks[0] - chunks[2]).max() > 1e-4


def test_without_a_reward_model_the_result_is_a_base_policy(project):
    project.episodes.add(EPISODE)
    card = score_and_train(project, COMPACT_SCHEDULE.changed(steps=5))

    assert (card.axes, card.rewards, card.simulated) == ((), (), True)
    assert np.isfinite(load_policy(project, None).act(SEEN, {})).all()


def test_training_sees_every_subset_of_the_axes():
    targets = training_targets(np.ones((2000, 3)), np.random.default_rng(0))
    assert len({tuple(row) for row in np.isnan(targets)}) == 8
    assert np.nanmean(targets) == pytest.approx(1, abs=0.01)


def test_training_rarely_leaves_every_choice_open_and_still_sees_every_subset():
    is_open = np.isnan(training_targets(np.ones((4000, 3)), np.random.default_rng(0), [False, True, True]))
    assert len({tuple(row) for row in is_open}) == 8
    assert is_open[:, 1:].all(axis=1).mean() == pytest.approx(0.15, abs=0.02)


def test_a_guess_is_left_open_unless_the_whole_axis_is_as_unsure():
    uncertainty = np.array([[0.3, 1.5], [0.4, 1.8], [0.9, 1.6], [6.0, 2.0]])
    assert np.argwhere(np.isnan(without_guesses(np.ones((4, 2)), uncertainty))).tolist() == [[3, 0]]
