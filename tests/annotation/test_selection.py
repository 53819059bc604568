from collections import Counter
from itertools import pairwise
from math import comb, erf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_annotation.information import INDIFFERENCE, Beliefs, information
from fpl_annotation.selection import PairChooser
from fpl_core.judging.rivals import rivals
from tests.annotation.makers import TRAINING, info, said


def chooser_for(infos, seed=0, overlap=0.0):
    chooser = PairChooser(np.random.default_rng(seed), overlap)
    chooser.graph.add_episodes(infos)
    return chooser


def ask(chooser, count, people=("sam",), questions=()):
    choices = []
    for turn in range(count):
        person = people[turn % len(people)]
        choices.append(choice := chooser.choose(person, questions=questions))
        chooser.judged(choice.a, choice.b, person)
    return choices


@given(st.integers(0, 7), st.integers(1, 3), st.integers(0, 100))
def test_a_person_gets_every_pair_once_and_then_none(episodes, tasks, seed):
    chooser = chooser_for([info(f"x{seed}-{i}", task=str(i % tasks)) for i in range(episodes)], seed, overlap=0.3)
    for person in ("sam", "kim"):
        assert len({frozenset((c.a, c.b)) for c in ask(chooser, comb(episodes, 2), [person])}) == comb(episodes, 2)
        assert chooser.choose(person) is None


def test_first_pairs_spread_over_the_episodes_in_one_connected_graph_with_shuffled_sides():
    chooser = chooser_for([info(name, policy=str(index % 2)) for index, name in enumerate(TRAINING[:100])])
    choices = ask(chooser, 99)
    policies = dict(zip(chooser.graph.ids, chooser.graph.kind[:, 0], strict=True))

    assert len(set(chooser.graph.component)) == 1
    assert sum(policies[choice.a] != policies[choice.b] for choice in choices) > 60
    assert 30 < sum(choice.a < choice.b for choice in choices) < 70


def test_islands_from_an_import_are_joined():
    chooser = chooser_for(map(info, TRAINING[:40]))
    for a, b in zip(TRAINING[:40:2], TRAINING[1:40:2], strict=True):
        chooser.judged(a, b, "import")
    ask(chooser, 80)
    assert len(set(chooser.graph.component)) == 1


def test_pairs_keep_to_one_task_and_one_side_of_the_split():
    infos = {f"e{index}": info(f"e{index}", task=str(index % 2)) for index in range(200)}
    choices = ask(chooser_for(infos.values()), 300)

    assert all((infos[c.a].task, infos[c.a].held_out) == (infos[c.b].task, infos[c.b].held_out) for c in choices)
    assert 15 < sum(choice.selection == "check" for choice in choices) < 50


def test_a_share_of_pairs_goes_to_a_second_person():
    choices = ask(chooser_for(map(info, TRAINING), overlap=0.2), 400, ["sam", "kim", "ann"])
    twice = Counter(Counter(frozenset((choice.a, choice.b)) for choice in choices).values())[2]

    assert twice == sum(choice.selection == "overlap" for choice in choices) == pytest.approx(80, abs=20)


@pytest.mark.parametrize("axis", [0, 1])
def test_pairs_go_where_the_model_is_unsure_on_the_persons_axes(axis):
    names, questions = tuple(TRAINING[:100]), ("speed", "care")
    uncertainty = np.full((100, 2), 0.05)
    uncertainty[:20, 0] = uncertainty[20:40, 1] = 1.0
    chooser = chooser_for(map(info, names))
    ask(chooser, 99)
    chooser.believe(Beliefs(names, questions, np.random.default_rng(0).normal(size=(100, 2)), uncertainty))
    choices = ask(chooser, 20, questions=[questions[axis]])

    assert sum(not {c.a, c.b}.isdisjoint(names[20 * axis : 20 * axis + 20]) for c in choices) >= 18


@given(st.floats(-3, 3), st.floats(0.01, 2))
def test_information_matches_numerical_integration(lead, spread):
    def entropy(p):
        p = np.clip(p, 1e-12, 1 - 1e-12)
        return -p * np.log2(p) - (1 - p) * np.log2(1 - p)

    grid = np.linspace(-6, 6, 8001)
    density = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
    wins = np.array([(1 + erf((lead + spread * x) / INDIFFERENCE / 2**0.5)) / 2 for x in grid])
    exact = entropy(density @ wins) - density @ entropy(wins)
    assert information(np.array(lead), np.array(spread**2)) == pytest.approx(exact, abs=0.01)


def test_a_few_failures_do_not_take_over_the_first_pairs():
    infos = [info(name, outcome="success" if index % 10 else "failure") for index, name in enumerate(TRAINING[:300])]
    failures = {each.id for each in infos if each.outcome == "failure"}
    shown = [name for choice in ask(chooser_for(infos), 40) for name in (choice.a, choice.b)]

    assert 0 < sum(name in failures for name in shown) < 0.3 * len(shown)


def test_pairs_go_to_the_axis_on_which_close_calls_are_a_toss_up():
    names, rng = TRAINING[:200], np.random.default_rng(0)
    chooser, z = chooser_for(map(info, names)), rng.normal(size=(200, 3))
    chooser.believe(Beliefs(tuple(names), ("learned", "yes or no", "hard"), z, np.full_like(z, 0.2)))
    for a, b in pairwise(range(100)):
        called = ["a" if lead > 0 else "b" for lead in z[a] - z[b]]
        for axis, winner in (("learned", called[0]), ("yes or no", "tie"), ("hard", rng.choice([called[2], "tie"]))):
            chooser.answered(said(names[a], names[b], str(winner), axis))
    rows = np.array([(chooser.graph.rows[choice.a], chooser.graph.rows[choice.b]) for choice in ask(chooser, 60)])
    *others, hard = np.median(np.abs(z[rows[:, 0]] - z[rows[:, 1]]), axis=0)

    assert hard == pytest.approx(0.35, abs=0.1) and min(others) > 0.6


def test_a_steered_rollout_meets_others_episodes_that_score_near_its_targets():
    shown, rollouts = TRAINING[:100], TRAINING[100:140]
    steered = [info(name, policy="p", targets={"blue_bowl": 2.0, "gone": 1.0}) for name in rollouts]
    chooser = chooser_for([*map(info, shown), *steered, info(TRAINING[140], policy="q", targets={"gone": 1.0})])
    z = np.column_stack([np.random.default_rng(0).normal(size=140), [*np.linspace(-2, 2, 100), *[2.0] * 40]])
    chooser.believe(Beliefs((*shown, *rollouts), ("speed", "blue bowl"), z, np.full_like(z, 0.4)))
    pairs = [sorted((choice.a, choice.b)) for choice in ask(chooser, 120) if choice.selection == "rival"]

    assert len(pairs) == len({rollout for _, rollout in pairs}) > 10
    assert all(rival in shown[80:] and rollout in rollouts for rival, rollout in pairs)


def test_rivals_ignore_open_axes_and_unscored_episodes():
    z = np.array([[np.nan, 0], [1.1, 9], [1, np.nan], *[[0, 0]] * 7])
    assert rivals(z, np.array([1, np.nan])).tolist() == [2, 1]
