import shutil
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fpl_core.errors import UserError
from fpl_core.judging.vocabulary import Decision
from fpl_reward import features
from fpl_reward.scoring import Scoring
from fpl_reward.train import RewardRecipe, train_reward
from fpl_reward.uncertainty import Uncertainty
from fpl_reward.vlm.backbone import VlmBackbone
from fpl_reward.vlm.passes import windows
from tests.support import make_episode


@pytest.fixture
def modelled(judged, tiny_vlms):
    train_reward(judged, RewardRecipe(tiny_vlms["qwen3_vl"], image_size=64, steps=1, hold_out=False))
    return judged


@pytest.fixture
def work(modelled, monkeypatch):
    """What the model has done since it was trained: episodes through the tower, and questions that it was asked."""
    done, see, forward = {"seen": 0, "asked": []}, VlmBackbone.see, VlmBackbone.forward

    def counting_see(self, prepared):
        done["seen"] += 1
        return see(self, prepared)

    def counting_forward(self, episodes, questions):
        done["asked"] += [question for asked in questions for question in asked]
        return forward(self, episodes, questions)

    monkeypatch.setattr(VlmBackbone, "see", counting_see)
    monkeypatch.setattr(VlmBackbone, "forward", counting_forward)
    return done


def z(project, wordings=()):
    return [score.z for score in Scoring(project).score(project.episodes.ids(), wordings)]


def test_scoring_again_touches_only_new_episodes_and_axes(modelled, work):
    z(modelled)
    assert work == {"seen": 0, "asked": []}
    z(modelled, ["tidy", "gentle"])
    assert work == {"seen": 0, "asked": ["gentle"] * 4}
    modelled.episodes.add(make_episode("new", 12, 7))
    z(modelled, ["tidy", "gentle"])
    assert work == {"seen": 1, "asked": ["gentle"] * 4 + ["tidy", "gentle"]}


@pytest.mark.parametrize("room", [0, 2.5])
def test_the_feature_cache_keeps_to_its_limit_and_changes_no_score(modelled, monkeypatch, room):
    folder = modelled.cache / features.FOLDER
    size, expected = next(folder.iterdir()).stat().st_size, z(modelled)
    shutil.rmtree(modelled.cache)
    monkeypatch.setenv(features.LIMIT_VARIABLE, str(room * size / 1e9))

    assert z(modelled) == pytest.approx(expected, abs=1e-3)
    assert len(list(folder.iterdir())) == int(room)


def test_damaged_features_are_made_again(modelled, work):
    next((modelled.cache / features.FOLDER).iterdir()).write_bytes(b"half a file")
    assert np.isfinite(z(modelled, ["gentle"])).all() and work["seen"] == 1


def test_a_limit_that_is_no_number_is_refused(modelled, monkeypatch):
    monkeypatch.setenv(features.LIMIT_VARIABLE, "plenty")
    with pytest.raises(UserError, match="gigabytes"):
        z(modelled, ["gentle"])


def test_a_wording_that_annotators_reversed_gets_the_opposite_score(modelled):
    modelled.judgements.decisions().add(
        [Decision(wording="cluttered", question="tidy", relation="reversed", annotator="s")]
    )
    assert z(modelled, ["cluttered"]) == [-value for value in z(modelled, ["tidy"])]


def test_words_that_nobody_judged_are_less_certain(modelled):
    known, new = Scoring(modelled).score(["e0"], ["tidy", "gentle"])
    assert 0 < known.uncertainty < new.uncertainty and new.uncertainty >= 1


def test_the_compact_model_reads_new_words_by_the_nearest_axis_and_its_opposite(judged):
    train_reward(judged, RewardRecipe("compact", steps=10, hold_out=False))
    quick, fast, slow = np.reshape(z(judged, ["quick", "done rapidly", "slow"]), (4, 3)).T
    np.testing.assert_allclose([fast, -slow], [quick, quick], atol=0.02)


@given(st.integers(0, 1000))
def test_uncertainty_falls_with_judgements_and_rises_away_from_them(seed):
    generator = torch.Generator().manual_seed(seed)
    sketches = torch.randn(60, 4, generator=generator) * torch.tensor([1, 1, 1, 0])
    pairs = torch.randint(60, (200, 2), generator=generator)
    uncertainty = Uncertainty(["few", "many"], 4)
    uncertainty.learn(sketches, [pairs[:10], pairs])
    few, many = uncertainty(uncertainty.centre + torch.tensor([0.5, 0, 0, 0]), ["few", "many"])
    (unfamiliar,) = uncertainty(uncertainty.centre + torch.tensor([0, 0, 0, 1.0]), ["many"])

    assert many < few and unfamiliar > 10 * many


@given(st.integers(1, 1000), st.integers(2, 100))
def test_windows_score_each_step_once_and_after_its_predecessor(steps, window):
    cuts = [range(steps)[cut] for cut in windows(steps, window)]
    assert [*cuts[0], *(step for cut in cuts[1:] for step in cut[1:])] == list(range(steps))
    assert all(later[0] == earlier[-1] and len(later) <= window + 1 for earlier, later in pairwise(cuts))


def test_features_are_kept_again_after_the_cache_is_deleted_under_a_running_model(modelled, work):
    scoring = Scoring(modelled)
    for wording in ("gentle", "smooth"):
        shutil.rmtree(modelled.cache)
        scoring.score(["e0"], [wording])
    scoring.score(["e0"], ["safe"])
    assert work["seen"] == 8
