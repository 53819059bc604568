"""The losses and the search, against exact answers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fpl_policy.fb.config import Method, Sizes
from fpl_policy.fb.experience import Preferences, Transitions
from fpl_policy.fb.learning import FINE_TUNING, PRETRAINING, fine_tune, mixtures, pretrain
from fpl_policy.fb.losses import blurred, measure_loss, orthonormality_loss
from fpl_policy.fb.places import Places
from fpl_policy.fb.search import cosines, cross_validate, embed_clips, search

STATES, DISCOUNT = 5, 0.7
ONE_HOT = np.eye(STATES, dtype=np.float32)


def chance_of_moving_on(actions):
    return np.where(actions > 0, 0.9, 0.1)


@pytest.fixture(scope="module")
def ring():
    """Networks pre-trained on a ring of five states. An action's sign picks a direction, and a tenth of steps slip."""
    rng = np.random.default_rng(0)
    actions = rng.uniform(-1, 1, (40_000, 1))
    moves = np.where(rng.random(len(actions)) < chance_of_moving_on(actions[:, 0]), 1, -1)
    transitions = Transitions.of([ONE_HOT[(moves.cumsum() - moves) % STATES]], [actions])
    sizes, method = Sizes(state=STATES, action=1, task=STATES), Method(discount=DISCOUNT, value=1.0)
    return pretrain(sizes, transitions, method, PRETRAINING.changed(steps=700))


def step_matrix(forwards):
    return forwards * np.roll(ONE_HOT, 1, axis=1) + (1 - forwards) * np.roll(ONE_HOT, -1, axis=1)


@torch.no_grad()
def test_the_learned_successor_measure_is_the_exact_one(ring):
    torch.manual_seed(0)
    states = torch.from_numpy(ONE_HOT)
    embedded, measures = ring.embed(states), []
    for goal in range(STATES):
        tasks = embedded[goal].expand(STATES, -1)
        chosen = ring.act(states, tasks)
        assert chosen[goal - 1] > 0 > chosen[(goal + 1) % STATES]
        # The measure is that of the actor with its training noise.
        onwards = step_matrix(chance_of_moving_on(blurred(chosen.expand(2000, -1, -1)).numpy()).mean(axis=0))
        for first in torch.tensor([-0.7, 0.7]):
            exact = step_matrix(chance_of_moving_on(first)) @ np.linalg.inv(np.eye(STATES) - DISCOUNT * onwards)
            # F . B is a density over the data's states, which are equally common.
            learned = ring.successors(states, first.expand(STATES, 1), tasks).mean(dim=0) @ embedded.T / STATES
            assert np.linalg.norm(learned.numpy() - exact) < 0.1 * np.linalg.norm(exact)
        measures.append(exact)
    assert np.linalg.norm(measures[0] - measures[2]) > 0.5 * np.linalg.norm(measures[0])  # No one answer fits all.


@given(st.integers(0, 1000), st.integers(2, 12), st.integers(1, 5))
def test_the_small_products_give_the_gradients_of_the_full_matrices(seed, rows, width):
    torch.manual_seed(seed)
    successors = torch.randn(2, rows, width, dtype=torch.float64, requires_grad=True)
    embedded = torch.randn(rows, width, dtype=torch.float64, requires_grad=True)
    later, later_embedded = torch.randn(2, rows, width, dtype=torch.float64)
    apart = ~torch.eye(rows, dtype=torch.bool)
    errors = successors @ embedded.T - later @ later_embedded.T
    full = sum(error[apart].square().mean() / 2 - error.diag().mean() for error in errors)
    full = full + (embedded @ embedded.T)[apart].square().mean() / 2
    ours = measure_loss(successors, embedded, later, later_embedded) + orthonormality_loss(embedded)

    inputs = successors, embedded
    torch.testing.assert_close(torch.autograd.grad(ours, inputs), torch.autograd.grad(full, inputs))


@given(st.lists(st.integers(1, 12), max_size=4), st.integers(1, 3))
def test_no_transition_crosses_from_one_episode_to_the_next(lengths, stride):
    lengths = [*lengths, 2 * stride]
    rows = [100.0 * number + np.arange(length)[:, None] for number, length in enumerate(lengths)]
    found = Transitions.of(rows, rows, stride)

    assert len(found.states) == sum(max(0, length - 2 * stride + 1) for length in lengths)
    assert (found.next_states - found.states == stride).all()
    assert (found.actions - found.states == (stride - 1) / 2).all()
    assert (found.next_actions - found.actions == stride).all()


def test_fine_tuning_draws_each_axis_alone_and_mixtures_of_either_sign():
    signs = {tuple(row) for row in mixtures(np.random.default_rng(0), 1000, 2).sign().tolist()}
    assert signs == {(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)} - {(0, 0)}


def judged(pairs, wrong=0.0):
    """Axis 0 likes time in state 1 and axis 1 in state 3. Clips with more of state 0 are longer."""
    rng = np.random.default_rng(1)
    shares = rng.dirichlet(np.ones(STATES), 2 * pairs)
    clips = [ONE_HOT[rng.choice(STATES, 10 + int(200 * share[0]), p=share)] for share in shares]
    rows = []
    for a in range(0, len(clips), 2):
        for axis, state in enumerate((1, 3)):
            lead = (clips[a][:, state].mean() - clips[a + 1][:, state].mean()) * (-1 if rng.random() < wrong else 1)
            rows.append((a, a + 1, axis, 0.5 if abs(lead) < 0.03 else float(lead > 0), 1.0))
    return Preferences.of(clips, rows)


@pytest.mark.parametrize(("pairs", "wrong"), [(15, 0.0), (60, 0.2)])
def test_the_search_finds_each_axis_despite_lengths_ties_and_wrong_answers(ring, pairs, wrong):
    preferences = judged(pairs, wrong)
    assert (preferences.answers.targets == 0.5).any()
    assert cosines(embed_clips(ring, list(ONE_HOT[:, None])), search(ring, preferences)).argmax(dim=0).tolist() == [
        1,
        3,
    ]


def test_a_tie_pulls_two_clips_together(ring):
    clips, wins = list(ONE_HOT[:, None]), [(1, other, 0, 1.0, 1.0) for other in (0, 2, 4)] * 5

    def gap(rows):
        scores = cosines(embed_clips(ring, clips), search(ring, Preferences.of(clips, rows)))
        return abs(scores[1] - scores[3])

    assert gap(wins + [(1, 3, 0, 0.5, 1.0)] * 30) < gap(wins) / 2


def test_cross_validation_tells_an_axis_from_noise(ring):
    assert min(cross_validate(ring, judged(60))) > 0.85 > 0.7 > max(cross_validate(ring, judged(60, wrong=0.5)))


@pytest.mark.parametrize("liked", range(STATES))
def test_a_few_answers_pick_a_place_though_one_is_wrong(ring, liked):
    clips, others = list(ONE_HOT[:, None]), [state for state in range(STATES) if state != liked]
    rows = [(liked, other, 0, 1.0, 1.0) for other in others] * 2 + [(liked, others[0], 0, 0.0, 1.0)]
    tasks = Places(ring, clips).likely_tasks(Preferences.of(clips, rows).answers, 1)

    assert cosines(embed_clips(ring, clips), tasks).argmax() == liked


def test_fine_tuning_bends_the_embedding_as_far_as_the_answers_carry_it(ring):
    moves = np.random.default_rng(0).choice([-1, 1], 500)
    transitions = Transitions.of([ONE_HOT[(moves.cumsum() - moves) % STATES]], [moves[:, None] / 2])

    def bent(preferences):
        vectors, schedule = search(ring, preferences), FINE_TUNING.changed(steps=150)
        tuned, _ = fine_tune(ring, vectors, transitions, preferences, Method(discount=DISCOUNT), schedule)
        return (
            (embed_clips(tuned, list(ONE_HOT[:, None])) - embed_clips(ring, list(ONE_HOT[:, None]))).norm(dim=1).max()
        )

    few = bent(judged(5))
    assert few < 0.02 and bent(judged(1000)) > 3 * few
