import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_annotation.suggestions import suggest
from fpl_core.judging.vocabulary import Decision, Vocabulary
from fpl_reward.comparisons import project_comparisons
from tests.annotation.makers import A, B, answers, said

OPPOSITES = [
    ("damage", "avoids damage"),
    ("damaging the toast", "doesn't damage toast"),
    ("collisions", "collision-free"),
    ("careful", "careless"),
    ("safe", "unsafe"),
    ("speed", "slowness"),
    ("wrinkles", "fewer wrinkles"),
]


def decision(wording, question, relation="same"):
    return Decision(wording=wording, question=question, relation=relation, annotator="sam")


def all_alike(_):
    return np.ones(1)


@pytest.mark.parametrize(("one", "other"), OPPOSITES)
@pytest.mark.parametrize("right", [0.05, 0.95])
def test_opposites_are_never_suggested_with_one_sign_however_they_were_answered(one, other, right):
    judgements = answers("sam", 0.95, 80, 1, one) + answers("kim", right, 60, 2, other)
    (found,) = suggest(judgements, Vocabulary(), all_alike)

    assert found.reversed
    assert (found.doubt is None) == (right < 0.5)


@pytest.mark.parametrize(
    ("one", "other", "right", "is_sure"),
    [
        ("care", "gentle handling", 0.95, True),
        ("care", "drop height", 0.05, True),
        ("care", "gentle handling", 0.5, False),
        ("blue bowl", "orange bowl", 0.05, False),
        ("fold 1", "fold 2", 0.95, False),
    ],
)
def test_related_words_need_the_answers_on_their_side(one, other, right, is_sure):
    judgements = answers("sam", 0.95, 200, 1, one) + answers("kim", right, 100, 2, other)
    (found,) = suggest(judgements, Vocabulary(), all_alike)

    assert (found.doubt is None) == is_sure
    assert not is_sure or (found.wording, found.question, found.reversed) == (other, one, right < 0.5)
    assert suggest(judgements, Vocabulary([decision(other, one, "apart")]), all_alike) == []


WORDS = st.sampled_from(["damage", "avoids damage", "harm", "care", "mess"])


@given(st.lists(st.builds(decision, WORDS, WORDS, st.sampled_from(["same", "reversed", "apart"])), max_size=12))
def test_no_history_of_decisions_joins_opposites_or_depends_on_the_order_of_merging(decisions):
    vocabulary, merged = Vocabulary(decisions), Vocabulary(decisions[::-1] * 2)

    assert vocabulary.resolve("damage") != vocabulary.resolve("avoids damage")
    for word in ("damage", "harm", "care"):
        question, _ = vocabulary.resolve(word)
        assert vocabulary.resolve(word) == merged.resolve(word)
        assert vocabulary.resolve(question) == (question, False)


def test_a_confirmed_merge_reaches_training_reversed_and_can_be_taken_back(project, client):
    def decide(relation):
        return client.post(
            "/api/vocabulary", json=decision("Damage", "avoids damage", relation).model_dump(mode="json")
        )

    def learned():
        (pair,) = project_comparisons(project)
        return list(zip(pair.questions, pair.targets, strict=True))

    project.judgements.add([said(A, B, "a", "DAMAGE"), said(A, B, "b", "avoids damage", "kim")])
    assert "against their plain sense" in decide("same").json()["error"]
    assert learned() == [("damage", 1.0), ("avoids damage", 0.0)]

    assert decide("reversed").is_success
    assert learned() == [("avoids damage", 0.0)] * 2
    assert [(j.axis, j.winner) for j in project.judgements.all()] == [("DAMAGE", "a"), ("avoids damage", "b")]

    assert decide("apart").is_success
    assert learned() == [("damage", 1.0), ("avoids damage", 0.0)]
