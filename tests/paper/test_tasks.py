import numpy as np
import pytest

from fpl_sim.paper.attempts import demonstrate, roll_out
from fpl_sim.paper.rearrangement import Rearrangement
from fpl_sim.paper.square import Square
from fpl_sim.paper.task import MAX_STEPS


def demonstrations(task, count):
    return [demonstrate(task, np.random.default_rng(seed)) for seed in range(count)]


def test_square_demonstrations_have_the_published_lengths_and_are_slow_to_the_right():
    steps = {1: [], -1: []}
    for attempt in demonstrations(Square(), 14):
        steps[attempt.truth["right_peg"]].append(len(attempt.states))
        assert attempt.truth["speed"] == pytest.approx(1 - 0.9 * len(attempt.states) / 2000)

    assert min(steps[1]) > 370 and 195 < min(steps[-1]) < 250


def test_rearrangement_is_judged_by_order_and_by_the_height_of_release():
    attempts = demonstrations(Rearrangement(), 16)
    for attempt in attempts:
        opening = attempt.actions[1:, -1] < attempt.actions[:-1, -1]
        releases = attempt.actions[1:][opening]
        names = ["bread" if y < 0.24 else "can" for y in releases[:, 1]]
        assert attempt.truth["bread_first"] == (1 if names[0] == "bread" else -1)
        for name, height in zip(names, releases[:, 2], strict=True):
            assert attempt.truth[f"{name}_placed"] == 1
            if abs(height - 0.13) > 0.01:
                assert attempt.truth[f"{name}_lowered_gently"] == np.sign(0.13 - height)

    assert {attempt.truth["can_lowered_gently"] for attempt in attempts} == {-1, 0, 1}


def test_a_policy_that_stands_still_fails_at_the_time_limit():
    attempt = roll_out(Square(), lambda states: np.tile([*states[-1, :4], 0], (16, 1)), np.random.default_rng(0))

    assert len(attempt.states) == MAX_STEPS and attempt.truth == {"speed": 0, "right_peg": 0}
    assert attempt.states.shape[1] == len(Square.state_names())
