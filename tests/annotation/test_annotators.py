import pytest

from fpl_annotation.agreement import consensus
from fpl_core.errors import UserError
from fpl_core.judging.reliability import reliabilities
from fpl_reward.comparisons import project_comparisons
from tests.annotation.makers import A, B, C, answers, said
from tests.support import fpl_json


def crowd(fourth, count=150):
    chances = {"ann": 0.9, "kim": 0.9, "sam": 0.9, "odd": fourth}
    return [j for seed, (name, right) in enumerate(chances.items()) for j in answers(name, right, count, seed)]


@pytest.mark.parametrize(("fourth", "low", "high"), [(0.9, 0.8, 1.0), (0.5, 0.0, 0.25), (0.1, 0.0, 0.0)])
def test_each_persons_accuracy_is_recovered_without_the_truth(fourth, low, high):
    found = reliabilities(crowd(fourth))

    assert found["odd"].accuracy == pytest.approx(fourth, abs=0.1)
    assert low <= found["odd"].weight <= high
    assert min(found[name].weight for name in ("ann", "kim", "sam")) > 0.8


def test_of_two_people_who_disagree_neither_is_overruled():
    assert reliabilities(answers("sam", 1.0, 200, 0) + answers("kim", 0.0, 50, 1)) == {}


def test_training_drops_a_reversed_judge_unless_it_is_asked_for_them_alone(project):
    project.judgements.add(crowd(0.0))

    assert sum(len(pair.weights) for pair in project_comparisons(project)) == 450
    assert [weight for pair in project_comparisons(project, "odd") for weight in pair.weights] == [1.0] * 150
    with pytest.raises(UserError, match='Did you mean "odd"'):
        project_comparisons(project, "od")


def test_agreement_and_disputes_do_not_depend_on_the_side_shown(project):
    judgements = [said(A, B, "a"), said(B, A, "b", annotator="kim"), said(A, B, "skip", annotator="ann")]
    judgements += [said(A, C, "a"), said(C, A, "a", annotator="kim"), said(A, C, "tie", "care")]
    found = consensus(judgements)
    project.judgements.add(judgements)

    assert [(a.name, a.compared, a.agreement, a.kappa) for a in found.axes] == [
        ("speed", 2, 0.5, 0.0),
        ("care", 0, None, None),
    ]
    assert [(d.a[0], d.b[0], d.for_a, d.for_b) for d in found.disputes] == [(A, C, ["sam"], ["kim"])]
    assert fpl_json("judgements", "agreement", "--project", project.root)["people"][0]["agreement"] == 0.5
