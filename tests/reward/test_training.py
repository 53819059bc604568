import itertools
import shutil

import numpy as np
import pytest
import torch

from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.project import Project
from fpl_reward.scoring import Scoring
from fpl_reward.train import RewardRecipe, train_reward
from tests.support import make_episode

NAMES = ["e0", "e1", "e2", "e3"]


@pytest.fixture
def judged(project):
    """Later episodes win on one axis and lose on the other."""
    for seed, name in enumerate(NAMES):
        project.episodes.add(make_episode(name, 12, seed))
    project.judgements.add(
        Judgement(episode_a=a, episode_b=b, axis=axis, winner=winner, annotator="script")
        for a, b in itertools.combinations(NAMES, 2)
        for axis, winner in (("tidy", "b"), ("Quick", "a"))
    )
    return project


@pytest.mark.parametrize("family", ["compact", "smolvlm", "qwen3_vl", "qwen3_5"])
def test_a_model_learns_opposite_axes_and_reloads_to_the_same_scores(judged, tiny_vlms, tmp_path, family):
    base = shutil.copytree(tiny_vlms[family], tmp_path / "base") if family in tiny_vlms else family
    card = train_reward(judged, RewardRecipe(str(base), image_size=64, steps=60, learning_rate=3e-3, hold_out=False))
    shutil.rmtree(tmp_path / "base", ignore_errors=True)
    raw = np.array([score.raw for score in Scoring(judged).score(NAMES, ["tidy", "quick"])]).reshape(4, 2)

    assert (np.diff(raw[:, 0]) > 0).all() and (np.diff(raw[:, 1]) < 0).all()
    in_training = [(axis.scale.mean, axis.scale.std) for axis in card.axes]
    np.testing.assert_allclose(np.transpose([raw.mean(axis=0), raw.std(axis=0)]), in_training, atol=1e-3)


def test_ties_pull_scores_together(project):
    for seed, name in enumerate(NAMES[:3]):
        project.episodes.add(make_episode(name, 12, seed))
    answers = [("e0", "e1", "a"), ("e1", "e2", "tie")]
    project.judgements.add(
        Judgement(episode_a=a, episode_b=b, axis="x", winner=w, annotator="s") for a, b, w in answers
    )
    train_reward(project, RewardRecipe("compact", steps=150, hold_out=False))
    first, second, third = (score.raw for score in Scoring(project).score(NAMES[:3]))

    assert abs(second - third) < 0.15 * (first - second)


def test_the_demos_reward_orders_held_out_episodes(demo):
    assert set(demo.reward_accuracy) == {"speed", "care", "blue_bowl", "orange_bowl", "yellow_bowl"}
    assert np.mean(list(demo.reward_accuracy.values())) > 0.8


def test_no_held_out_episode_is_trained_on(demo):
    project = Project.open(demo.report.parent)
    held_out = {info.recording for info in project.episodes.infos() if info.held_out}
    assert held_out and held_out.isdisjoint(Scoring(project).card.trained_on)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_the_default_backbone_is_refused_before_any_download(judged):
    with pytest.raises(UserError, match=r"Qwen3-VL-4B.*--backbone compact"):
        train_reward(judged, RewardRecipe())


def test_new_words_get_z_scores_over_the_same_episodes(trained):
    scoring = Scoring(trained)
    z = [score.z for score in scoring.score(scoring.card.episodes, ["how quickly it is done"])]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=1e-4)
