import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_bringup.steering.targets import Targets
from fpl_bringup.steering.wishes import explain, interpret
from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_reward.train import RewardRecipe, train_reward
from tests.support import fpl_json


@given(st.integers(0, 1000), st.floats(0.5, 2), st.floats(-2, -0.5))
def test_a_fit_finds_the_axes_that_matter_and_no_others(seed, more, less):
    axes = dict(zip("abcd", np.random.default_rng(seed).normal(size=(4, 300)), strict=True))
    weights, fit = explain(more * axes["b"] + less * axes["d"] + 3, axes)

    assert fit > 0.94 and set(weights) <= {"b", "d"}
    assert weights.get("b", 1) > 0 > weights.get("d", -1)
    assert explain(np.random.default_rng(seed + 1).normal(size=300), axes)[1] < 0.2


def test_new_words_become_targets_on_the_trained_axes(trained):
    assert fpl_json("steer", "take your time", "--project", trained.root)["targets"] == {"speed": "p10"}
    targets = Targets.of(trained, None)

    assert interpret(targets, "the yellow one").targets == {
        "yellow_bowl": "p90",
        "blue_bowl": "any",
        "orange_bowl": "any",
    }
    with pytest.raises(UserError, match="cannot tell"):
        interpret(targets, "green bowl")


def test_a_newly_judged_axis_steers_an_old_policy_only_if_its_axes_explain_it(trained):
    infos, rng = [info for info in trained.episodes.infos() if info.truth], np.random.default_rng(0)
    luck = dict(zip((info.id for info in infos), rng.random(len(infos)), strict=True))
    for a, b in ((infos[one], infos[other]) for one, other in (rng.choice(60, 2, replace=False) for _ in range(150))):
        leads = {"zen": a.duration_s - b.duration_s, "luck": luck[a.id] - luck[b.id]}
        trained.judgements.add(
            Judgement(episode_a=a.id, episode_b=b.id, axis=axis, winner="a" if lead > 0 else "b", annotator="script")
            for axis, lead in leads.items()
        )
    train_reward(trained, RewardRecipe("compact", "later", inputs="state", steps=150, annotator="script"))
    targets = Targets.of(trained, None)

    assert interpret(targets, "Zen").targets == {"speed": "p10"}
    with pytest.raises(UserError, match="explain"):
        interpret(targets, "luck")
