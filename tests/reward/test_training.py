import itertools
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import safetensors.torch
import torch

from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.project import Project
from fpl_reward.bradley_terry import BradleyTerry, Chains
from fpl_reward.comparisons import Comparison, clips_of
from fpl_reward.scoring import Scoring
from fpl_reward.train import RewardRecipe, train_reward
from tests.learn.launch import torchrun
from tests.reward import spread
from tests.support import make_episode

NAMES = ["e0", "e1", "e2", "e3"]
QUICK = {"image_size": 64, "learning_rate": 3e-3, "hold_out": False}


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("compact", {"steps": 60}),
        ("smolvlm", {}),
        ("qwen3_vl", {"window": 2}),
        ("qwen3_vl", {"lora_rank": 4, "bf16": True, "accumulate": 2}),
        ("qwen3_5", {"lora_rank": 4}),
    ],
)
def test_a_model_learns_opposite_axes_and_reloads_to_the_same_scores(judged, tiny_vlms, tmp_path, family, settings):
    base = shutil.copytree(tiny_vlms[family], tmp_path / "base") if family in tiny_vlms else family
    card = train_reward(judged, RewardRecipe(str(base), **{"steps": 8, **QUICK, **settings}))
    shutil.rmtree(judged.cache)
    shutil.rmtree(tmp_path / "base", ignore_errors=True)
    raw = np.array([score.raw for score in Scoring(judged).score(NAMES, ["tidy", "quick"])]).reshape(4, 2)

    assert (np.diff(raw[:, 0]) > 0).all() and (np.diff(raw[:, 1]) < 0).all()
    in_training = [(axis.scale.mean, axis.scale.std) for axis in card.axes]
    np.testing.assert_allclose(
        np.transpose([raw.mean(axis=0), raw.std(axis=0)]), in_training, atol=0.05 if "bf16" in settings else 1e-3
    )
    assert card.training["final_loss"] < 0.4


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


def weights(project, name):
    return safetensors.torch.load_file(project.models.folder / name / "model.safetensors")


def test_the_same_recipe_resumes_a_run_that_was_cut_off(judged, tiny_vlms, monkeypatch):
    recipe = RewardRecipe(tiny_vlms["smolvlm"], steps=6, batch_size=3, lora_rank=2, **QUICK)
    unbroken = train_reward(judged, recipe)
    forward, calls = BradleyTerry.forward, itertools.count(1)

    def failing_once(self, batch):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return forward(self, batch)

    monkeypatch.setattr(BradleyTerry, "forward", failing_once)
    with pytest.raises(KeyboardInterrupt):
        train_reward(judged, recipe, save_every_s=0)

    assert train_reward(judged, recipe).sha256 == unbroken.sha256
    assert next(calls) == 8, "four steps, the one that failed, and the last two"
    assert not list(judged.cache.glob("runs/*/*.safetensors")) and list(judged.cache.glob("runs/*/events.*"))


def test_two_processes_train_and_score_as_one_does(judged, tiny_vlms):
    judged.episodes.add(make_episode("long", 100, 9))
    judged.judgements.add([Judgement(episode_a="long", episode_b="e0", axis="tidy", winner="a", annotator="script")])
    printed = json.loads(torchrun("tests.reward.spread", judged.root, tiny_vlms["qwen3_vl"]))
    shutil.rmtree(judged.cache)
    alone = train_reward(judged, spread.recipe(tiny_vlms["qwen3_vl"], "alone"))
    expected = [score.to_json() for score in Scoring(judged, "alone").score(judged.episodes.ids(), spread.AXES)]

    for name in ("ddp", "fsdp"):
        torch.testing.assert_close(weights(judged, name), weights(judged, "alone"), atol=2e-4, rtol=0.01)
        assert Scoring(judged, name).card.axes[0].scale.std == pytest.approx(alone.axes[0].scale.std, rel=1e-3)
    assert [row["episode"] for row in printed] == [row["episode"] for row in expected]
    for key in ("z", "uncertainty"):
        assert [row[key] for row in printed] == pytest.approx([row[key] for row in expected], abs=0.01)


def test_chains_share_episodes_and_visit_pairs_evenly():
    rng = np.random.default_rng(0)
    edges = {tuple(sorted(rng.choice(40, 2, replace=False))) for _ in range(100)}
    pairs = [Comparison((str(a), None), (str(b), None), ("x",), (1.0,), (1.0,)) for a, b in sorted(edges)]
    chains = Chains(pairs)
    batches = [chains.draw(rng, 8) for _ in range(2000)]
    visits = np.array(list(Counter(itertools.chain(*batches)).values()))

    assert all(len(set(batch)) == 8 for batch in batches)
    assert np.mean([len(clips_of(batch)) for batch in batches]) < 10.5
    assert len(visits) == len(pairs) and visits.std() < 0.15 * visits.mean()


@pytest.mark.parametrize(
    ("settings", "cure"),
    [({"backbone": "compact", "lora_rank": 4}, "--lora-rank is for"), ({"backbone": "any", "lora_rank": 0}, "1 to")],
)
def test_a_misplaced_setting_is_refused(judged, settings, cure):
    with pytest.raises(UserError, match=cure):
        train_reward(judged, RewardRecipe(**settings))
