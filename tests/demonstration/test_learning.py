"""The trainer, the benchmark's measures, and the learned reward as an axis."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.masked_irl import real, simulated, truth
from fpl_bringup.training.conditioning_scores import conditioning_scores
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_learn.training import Schedule
from fpl_reward.demonstration.learning import Examples, entropy_loss, learn_cost, path_costs
from fpl_reward.demonstration.paths import direct, evenly
from fpl_reward.demonstration.train import train_demonstration
from fpl_reward.live import RunningScores
from fpl_reward.scoring import Scoring
from tests.data.making import run
from tests.demonstration.showing import AWAY, CLOSE, show
from tests.support import make_episode, public_data


@pytest.fixture(scope="module")
def study():
    return simulated.Study(100)


def test_the_true_cost_has_no_regret_and_its_negative_has_the_most(study):
    exam, thetas = study.exam, study.thetas
    true = thetas @ exam.features.T
    worst = np.ptp(true.reshape(len(thetas), -1, simulated.PATHS), axis=-1).mean()
    assert (exam.regret(true, thetas), exam.win_rate(true, thetas)) == (0, 1)
    assert exam.regret(-true, thetas) == pytest.approx(worst) and worst > 0.1


def test_the_true_masks_keep_all_that_the_true_cost_reads(study):
    def cost(states):
        return (truth.features(states) * study.thetas[:, None]).sum(axis=-1)

    assert study.exam.variance(cost, study.thetas, np.random.default_rng(0)) < 1e-12


def test_real_demonstrations_agree_with_the_corrected_cup_and_the_recorded_poses():
    folder = public_data("preferences/franka_demos")
    data, stored = real.Recordings(folder), np.load(folder / "demos.npz")
    tested = stored["is_test"]
    np.testing.assert_allclose(data.exam.states[..., :3], stored["ee_position"][tested], atol=0.02)
    cup, asked = data.exam.features[:, 4], stored["theta"][tested, 4]
    assert cup[asked == 1].mean() < cup[asked == -1].mean() - 0.2
    assert (data.seen["oracle_mask"] == [*map(truth.true_mask, data.seen["theta"])]).all()


def test_the_count_needed_is_read_between_the_measured_ones():
    curve = {1: 0.6, 4: 0.8, 16: 0.9}
    assert [simulated.needed(curve, rate) for rate in (0.5, 0.7, 0.95)] == pytest.approx([1, 2, np.inf])


def test_a_cheap_rival_counts_for_more_and_other_scenes_for_nothing():
    costs = torch.tensor([[0.0, 0.0, 3.0], [1.0, 2.0, 3.0]], requires_grad=True)
    entropy_loss(costs).backward()
    assert costs.grad[0, 1] / costs.grad[0, 2] == pytest.approx(np.exp(3))
    assert entropy_loss(costs + torch.tensor([[0.0], [50.0]])).item() == pytest.approx(entropy_loss(costs).item(), 1e-4)


@given(st.lists(st.integers(1, 4), min_size=21, max_size=21))
def test_pauses_leave_a_demonstration_as_it_is(waits):
    path = np.sin(np.linspace(0, 3, 21)[:, None] * np.arange(7))
    paused = path.repeat(waits, axis=0)
    np.testing.assert_allclose(evenly(paused, paused), evenly(path, path), atol=1e-9)


def test_the_masking_loss_quietens_irrelevant_entries_and_explicit_masking_hides_them(taught):
    config, takes = Scoring(taught).card.backbone, [show("one", seed) for seed in range(8)]
    places = {"laptop": np.array([each.state for each in takes]), "table": np.zeros((8, 1, 1))}
    places["human"] = np.random.default_rng(0).random((8, 1, 3))
    examples = Examples.of(config.layout, np.array([each.joints for each in takes]), places, np.zeros(8, int), 0)
    states, shifts = examples.states[0], {}
    disturbed = (states + 0.2 * ~config.kept([AWAY])).astype(np.float32)
    for method in simulated.METHODS:
        changed = config.model_copy(update={"method": method})
        network = learn_cost(changed, examples, Schedule(steps=120, batch_size=8, learning_rate=4e-3))
        before, after = (path_costs(network, changed, each, [AWAY]) for each in (states, disturbed))
        shifts[method] = np.abs(after - before).mean() / before.std()
    assert shifts["explicit"] == 0 < shifts["masked"] < shifts["lc-rl"] / 4


def straight(episode):
    return replace(episode, joints=direct(episode.joints[0], episode.joints[-1]))


def test_new_demonstrations_outscore_the_direct_path_in_any_wording(taught):
    fresh, scoring = [show("new", seed) for seed in range(20, 26)], Scoring(taught)
    for wording, sign in {AWAY: 1, "Avoid the laptop": 1, CLOSE: -1}.items():
        good, bad = ([s.z for s in scoring.score(each, [wording])] for each in (fresh, [*map(straight, fresh)]))
        assert (sign * np.subtract(good, bad) > 0).all()


def test_words_that_nothing_demonstrated_are_refused(taught):
    with pytest.raises(UserError, match=r"No demonstration showed.*stay away from the laptop"):
        run("score", "take0", "--axis", "stay away from the human", "--project", taught.root)


def test_an_episode_that_does_not_say_where_the_laptop_was_is_left_out(copy):
    copy.episodes.add(make_episode("blind", cameras=()))
    assert "blind" not in {row["episode"] for row in run("score", "--json", "--project", copy.root)}
    with pytest.raises(UserError, match="where laptop was"):
        Scoring(copy).score(["blind"])


def test_speed_earns_nothing_and_live_scores_are_the_final_ones(taught):
    scoring, episode = Scoring(taught), show("new", 30)
    slow = replace(episode, times=episode.times * 3)
    (score,), (slower,) = scoring.score([slow]), scoring.score([replace(slow, times=slow.times * 4).at_rate(15)])
    assert slower.raw == pytest.approx(score.raw, abs=1e-4)
    live = RunningScores(scoring, "new")
    for step, time in enumerate(slow.times):
        live.add(time, slow.take(np.array([step])))
    assert score.trace.values.std() > 1e-3
    np.testing.assert_allclose(live.scores()[0].trace.values, score.trace.values, atol=1e-4)
    assert live.scores()[0].uncertainty == pytest.approx(score.uncertainty, rel=0.01)


def test_it_is_an_axis_for_a_policy_and_can_be_evaluated(copy):
    scores = conditioning_scores(copy, copy.episodes.infos())
    z = np.array(list(scores.z.values()))
    assert z.shape == (8, 1) and (z.mean(), z.std()) == pytest.approx((0, 1), abs=1e-4)
    assert list(run("reward", "eval", "--probes", 2, "--json", "--project", copy.root)["axes"]) == [
        "stay_away_from_the_laptop"
    ]


def test_moving_an_object_in_the_settings_leaves_earlier_demonstrations_where_they_were(project):
    project.episodes.add(show("take", 0, laptop=[0.5, 0, 0]))
    project.episodes.add(show("later", 1, laptop=[0.5, 0, 0]))
    raws = []
    for y in (0, 0.4):
        (project.root / "fpl.yaml").write_text(json.dumps({"objects": {"laptop": [0.5, y, 0]}}))
        if not raws:
            run("demonstrations", "add", AWAY, "take", "--yes", "--project", project.root)
        card = train_demonstration(Project.open(project.root), steps=20)
        raws.append([score.raw for score in Scoring(project).score(["take", "later"])])
    assert raws[0][0] == raws[1][0] and raws[0][1] != raws[1][1]
    assert "few demonstrations" in card.axes[0].warnings[0]


def test_training_refuses_without_demonstrations_or_with_an_object_that_some_lack(project, copy):
    with pytest.raises(UserError, match="fpl demonstrations add"):
        train_demonstration(project)
    copy.episodes.add(make_episode("blind", cameras=()))
    run("demonstrations", "add", "stay low", "blind", "--yes", "--project", copy.root)
    with pytest.raises(UserError, match=r"keeps laptop.x, which episode blind lacks"):
        train_demonstration(copy)


def test_a_constant_cost_is_never_saved(copy):
    with pytest.raises(UserError, match="All paths cost the same"):
        train_demonstration(copy, "explicit", steps=20, learning_rate=0.001, weight_decay=990)
    assert copy.models.names("reward") == ["polite"]


def test_a_baseline_is_a_setting_of_the_same_command(copy):
    options = "--method", "lc-rl", "--steps", 20, "--json", "--project", copy.root
    card = run("reward", "train", "--kind", "demonstration", *options)
    assert (card["kind"], card["backbone"]["method"], card["training"]["steps"]) == ("demonstration", "lc-rl", 20)


def test_demonstrations_that_contradict_their_sentence_are_pointed_out_and_never_planned_with(copy):
    run("demonstrations", "add", CLOSE, *copy.episodes.ids(), "--yes", "--project", copy.root)
    (axis,) = train_demonstration(copy, steps=100, batch_size=8).axes
    assert any("do the opposite" in warning for warning in axis.warnings)
    journey = "--from", "0.42,-0.3,0.25", "--to", "0.42,0.3,0.25", "--at", "laptop=0.55,0,0"
    with pytest.raises(UserError, match="would do worse"):
        run("plan", CLOSE, *journey, "--project", copy.root)
