from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_core.pictures.frame_cache import FrameCache
from fpl_learn.encoders import arm_features
from fpl_policy.balance import episode_weights
from fpl_policy.samples import Samples
from tests.support import make_episode


def share_of_right(shown, practised, choices=(False, True)):
    """Each is a count of episodes to the left and one to the right."""
    side = np.repeat([-1.0, 1.0, -1.0, 1.0], [*shown, *practised])
    z = np.c_[np.random.default_rng(0).normal(size=len(side)), side - side.mean()]
    weights = episode_weights(z, choices, np.arange(len(side)) >= sum(shown))
    return weights[side > 0].sum() / weights.sum()


@pytest.mark.parametrize(
    ("shown", "practised", "share"),
    [
        ((100, 100), (0, 120), 0.5),
        ((100, 100), (120, 0), 0.5),
        ((180, 20), (0, 100), 0.4),
        ((10, 190), (0, 300), 0.95),
        ((10, 190), (0, 0), 0.95),
        ((0, 0), (10, 190), 0.95),
        ((0, 100), (10, 90), 0.95),
    ],
)
def test_practice_raises_a_choice_to_a_half_or_to_what_it_had(shown, practised, share):
    assert share_of_right(shown, practised) == pytest.approx(share)


def test_matters_of_degree_are_left_as_they_are():
    assert share_of_right((100, 100), (0, 200), choices=(False, False)) == 0.75


@given(st.integers(0, 999), st.integers(1, 40))
def test_no_episode_is_lost_or_favoured_even_with_guessed_scores(seed, count):
    rng = np.random.default_rng(seed)
    z = np.where(rng.random((count, 3)) < 0.2, np.nan, rng.normal(1, 1, (count, 3)))
    weights = episode_weights(z, rng.random(3) < 0.5, rng.random(count) < 0.5)

    assert weights.min() > 0 and weights.max() == 1


def test_samples_are_drawn_by_those_weights(project):
    for number in range(4):
        episode = make_episode(f"e{number}", steps=4)
        targets = {"right": 1.0} if number > 1 else {}
        project.episodes.add(replace(episode, info=episode.info.model_copy(update={"targets": targets})))
    infos, z = project.episodes.infos(), np.array([[-1.0], [1.0], [1.0], [1.0]])
    samples = Samples(project, infos, z, FrameCache(project, infos, ("wrist",), 16), arm_features, [True])
    seen, _ = samples.draw(np.random.default_rng(0), 2000, horizon=2)

    assert (seen.targets[np.isfinite(seen.targets)] > 0).mean() == pytest.approx(0.5, abs=0.05)
