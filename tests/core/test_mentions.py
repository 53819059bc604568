import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_core.judging.mentions import mentions

AXES = ("speed", "care", "blue bowl", "yellow bowl")


@pytest.mark.parametrize(
    ("wording", "meant"),
    [
        ("hurry up", {"speed": 1}),
        ("don't waste time", {"speed": 1}),
        ("don't be too quick", {"speed": -1}),
        ("too fast", {"speed": -1}),
        ("a more leisurely pace", {"speed": -1}),
        ("without dropping it", {"care": 1}),
        ("drop it in blue", {"blue bowl": 1}),
        ("anywhere but blue", {"blue bowl": -1}),
        ("don't miss the blue bowl", {"blue bowl": 1}),
        ("slowly and gently into yellow", {"speed": -1, "care": 1, "yellow bowl": 1}),
    ],
)
def test_a_phrase_names_its_axes_with_the_right_sign(wording, meant):
    assert mentions(wording, AXES) == meant


@pytest.mark.parametrize("wording", ["green bowl", "fast and slow", "don't knock the blue bowl", "i don't care", ""])
def test_a_phrase_that_could_mean_anything_names_nothing(wording):
    assert mentions(wording, AXES) == {}


def test_an_axis_that_is_itself_negated_keeps_its_direction():
    assert mentions("less damage", ["no damage"]) == {"no damage": 1}
    assert mentions("damaging", ["no damage"]) == {"no damage": -1}


@given(st.sampled_from(["quick", "sluggish", "tender", "reckless", "blue"]), st.sampled_from(["not", "less", "avoid"]))
def test_negation_turns_the_sign(word, negation):
    ((axis, sign),) = mentions(word, AXES).items()
    assert mentions(f"{negation} {word}", AXES) == {axis: -sign}
