import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_bringup.training.conditioning_scores import conditioning_scores
from fpl_core.axes import Trace
from fpl_core.judgement import Judgement
from fpl_core.project import Project
from fpl_reward.accuracy import accuracy_of, outcomes
from fpl_reward.comparisons import Comparison
from fpl_reward.evaluation import calibration, evaluate
from fpl_reward.scoring import Scoring
from fpl_reward.train import RewardRecipe, train_reward
from tests.support import fpl_json, make_episode, refusal

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """Scripted labels with one flaw per axis, and the command's verdict on a model of them."""
    project, rng = Project.create(tmp_path_factory.mktemp("checked")), np.random.default_rng(0)
    for number in range(44):
        project.episodes.add(make_episode(f"e{number}", 5 + number, number, cameras=["wrist"]))
    judgements = []

    def add(a, b, axis, a_wins, annotator="script"):
        winner = "a" if a_wins else "b"
        judgements.append(Judgement(episode_a=a.id, episode_b=b.id, axis=axis, winner=winner, annotator=annotator))

    for held_out in (False, True):
        pairs = list(
            itertools.permutations([info for info in project.episodes.infos() if info.held_out == held_out], 2)
        )
        for number, index in enumerate(rng.permutation(len(pairs))[:70]):
            a, b = pairs[index]
            add(a, b, "short", a.steps < b.steps)
            add(a, b, "brief", a.steps < b.steps)
            add(a, b, "luck", rng.random() < 0.5)
            if held_out and number < 10:
                add(a, b, "short", a.steps > b.steps, MARKUP)
            if not held_out:
                add(a, b, "left wins", True)
            if not held_out and number < 3:
                add(a, b, "rare", number % 2)
    project.judgements.add(judgements)
    train_reward(project, RewardRecipe("compact", image_size=16, steps=60))
    return project, fpl_json("reward", "eval", "--project", project.root, "--probes", 2)


def test_each_flaw_is_named(checked):
    warnings = {slug: " ".join(axis["warnings"]) for slug, axis in checked[1]["axes"].items()}

    assert "too few" in warnings["rare"] and "untested" in warnings["rare"]
    assert "one-sided" in warnings["left_wins"]
    assert "no better than chance" in warnings["luck"]
    assert "collapse" in warnings["brief"] and "duration alone" in warnings["brief"]
    assert not any(flaw in warnings["brief"] for flaw in ("too few", "one-sided", "chance"))


def test_agreement_tells_annotators_apart(checked):
    annotators = checked[1]["axes"]["short"]["annotators"]
    assert annotators["script"]["accuracy"] > 0.85 and annotators[MARKUP]["accuracy"] < 0.3


def test_the_report_shows_mistakes_and_keeps_names_as_text(checked):
    page, mistakes = Path(checked[1]["report"]).read_text(), checked[1]["mistakes"]

    assert page.count("<video") == page.count("<polyline") == 2 * len(mistakes) > 0
    assert all(mistake["lead"] < 0 for mistake in mistakes)
    assert MARKUP not in page and "&lt;script&gt;" in page


def test_a_report_never_replaces_another_kind_of_file(checked):
    root = checked[0].root
    assert ".html" in refusal("reward", "eval", "--project", root, "--report", root / "fpl.yaml")


def test_a_policy_is_conditioned_on_a_chance_axis_only_if_asked(checked):
    project, infos = checked[0], checked[0].episodes.infos()

    def slugs(*asked):
        return {axis.slug for axis in conditioning_scores(project, infos, (), asked).policy_axes()}

    assert "short" in slugs() and "luck" not in slugs()
    assert slugs("luck") == {"luck"}


def test_video_of_no_real_attempt_is_never_surely_good(trained):
    probes = [axis.probes for axis in evaluate(trained, Scoring(trained), 12).axes.values()]

    assert max(each["real"].confidently_high for each in probes) > 0
    assert max(each[name].confidently_high for each in probes for name in each if name != "real") == 0


def test_other_axes_answers_are_seen_from_the_winners_side():
    a, b = ("a", None), ("b", None)
    low = Trace(np.array([0.0, 1.0]), np.zeros(2))
    traces = {a: [low], b: [replace(low, values=np.ones(2))]}
    pair = Comparison(a, b, ("x", "with", "against", "tied"), (0.0, 0.0, 1.0, 0.5), (1.0,) * 4)
    (outcome,) = outcomes([pair], ["x"], traces)["x"]

    assert (outcome.winner, outcome.lead, outcome.others) == (b, 2.0, (1, -1, 0))
    assert accuracy_of([outcome]).accuracy == 1


@given(st.integers(0, 1000))
def test_calibration_is_good_for_true_odds_and_bad_for_inflated_ones(seed):
    rng = np.random.default_rng(seed)
    odds = rng.normal(0, 1.5, 4000)
    leads = np.where(rng.random(4000) < 1 / (1 + np.exp(-odds)), odds, -odds)
    honest, inflated = (calibration(list(factor * leads), [False] * 4000).error for factor in (1, 5))
    assert honest < 0.04 and inflated > 0.1
