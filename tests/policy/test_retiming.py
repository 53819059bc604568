import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fpl_policy.retiming import ARRIVING_STEPS, GRIP_STEPS, missing_speeds, retimed, timed_axes


def carrying(seed=0, speed=0.1):
    actions = np.random.default_rng(seed).uniform(-speed, speed, (120, 8))
    actions[:, -1] = (np.arange(120) >= 40) & (np.arange(120) < 100)
    return actions


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 999), st.integers(45, 400))
def test_a_copy_travels_the_same_way_and_grips_at_the_same_place(seed, steps):
    actions = carrying(seed)
    originals, copy = retimed(actions, steps)

    assert len(copy) == len(originals) == steps
    np.testing.assert_allclose(copy[:, :-1].sum(axis=0), actions[:, :-1].sum(axis=0), atol=1e-5)
    closes = int(copy[:, -1].argmax())
    assert originals[closes] == 40
    np.testing.assert_allclose(copy[:closes, :-1].sum(axis=0), actions[:40, :-1].sum(axis=0), atol=0.1)
    around = originals[closes - ARRIVING_STEPS : closes + GRIP_STEPS]
    assert (np.diff(around) == 1).all()


@pytest.mark.parametrize(("speed", "steps"), [(1.0, 50), (0.01, 25), (0.1, 2000)])
def test_what_the_arm_could_not_do_is_not_copied(speed, steps):
    assert retimed(carrying(speed=speed), steps) is None


def scored(slowest_right):
    rng = np.random.default_rng(0)
    side = rng.choice([-1.0, 1.0], 300)
    speed = rng.uniform(-1.5, np.where(side > 0, slowest_right, 1.5))
    return np.c_[speed, rng.normal(size=300), side], (100 - 30 * speed).astype(int)


def test_only_the_missing_speeds_are_made_and_other_scores_are_kept():
    z, lengths = scored(slowest_right=-0.5)
    made = list(missing_speeds(z, [False, False, True], lengths, np.random.default_rng(0)))

    assert timed_axes(z, [False, False, True], lengths).tolist() == [True, False, False]
    assert len(made) > 50
    for episode, length, wanted in made:
        assert wanted[0] > -0.1 and length < lengths[episode] and z[episode, 2] == 1
        assert wanted[1:].tolist() == z[episode, 1:].tolist()


def test_mixed_data_and_axes_that_do_not_measure_time_need_no_copies():
    rng, choices = np.random.default_rng(0), [False, False, True]
    z, lengths = scored(slowest_right=1.5)
    assert not list(missing_speeds(z, choices, lengths, rng))
    z, lengths = scored(slowest_right=-0.5)
    assert not list(missing_speeds(z, choices, rng.permutation(lengths), rng))
