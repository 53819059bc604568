import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_core.actions import Plan, steps_between_looks
from fpl_core.errors import UserError
from fpl_core.steps import Step
from fpl_policy import driver
from fpl_policy.continuity import blend, ties
from fpl_policy.steering import Steering
from fpl_sim.evaluate import roll_out
from fpl_sim.world import World
from tests.policy.pi05_support import SEEN, compact_policy, small_policy
from tests.support import HOME, ROBOT


@given(rows=st.integers(0, 30), delay=st.integers(0, 30))
def test_ties_hold_through_the_delay_then_let_go(rows, delay):
    planned, weights = ties(Plan(np.ones((rows, 8)), delay), 16)

    assert (weights[: min(rows, delay)] == pytest.approx(1)) and (weights[delay:] < 1).all()
    assert (np.diff(weights[:, 0]) <= 0).all()
    assert not weights[rows:].any()
    assert (planned[weights[:, 0] > 0] == 1).all()


@given(horizon=st.integers(1, 50), delay=st.integers(0, 25), look_every=st.integers(1, 8))
def test_the_arm_never_runs_out_if_a_chunk_outlasts_two_delays(horizon, delay, look_every):
    steps = steps_between_looks(horizon, delay, look_every)
    assert 0 < steps <= min(8, max(look_every, delay))
    assert steps >= min(horizon, 8, delay)
    assert steps + delay <= horizon or 2 * delay > horizon


@pytest.mark.parametrize("make_policy", [small_policy, compact_policy])
def test_a_chunk_starts_on_the_plan_and_ends_on_its_own(make_policy):
    policy, plan = make_policy(), Plan(np.full((8, 8), 0.9), delay=3)
    chunks = []
    for seen in (SEEN, replace(SEEN, plan=plan)):
        policy.reset(0)
        chunks.append(policy.act(seen, {"speed": 1.0}))
    free, tied = (np.abs(chunk - 0.9).mean(axis=1) for chunk in chunks)

    assert (tied[:3] < 0.2 * free[:3]).all()
    assert tied[3] < 0.7 * free[3]
    assert np.abs(chunks[0] - chunks[1])[10:].mean() < 0.2 * free.mean()


@pytest.mark.parametrize("make_policy", [small_policy, compact_policy])
def test_guidance_scales_what_a_target_changes(make_policy):
    policy = make_policy()

    def chunk(profile, guidance):
        policy.reset(0)
        return policy.act(SEEN, profile, guidance)

    none, once, thrice = (np.linalg.norm(chunk({"speed": 1.0}, weight) - chunk({}, 1)) for weight in (0, 1, 3))
    assert none < 0.01 * once
    assert thrice == pytest.approx(3 * once, rel=0.2)


def test_blending_eases_the_joints_over_and_leaves_the_gripper_alone():
    blended = blend(np.zeros((10, 8)), Plan(np.ones((7, 8)), delay=2))
    assert blended[[0, 1, 9], 0] == pytest.approx([1, 1, 0])
    assert np.abs(np.diff(blended[:, 0])).max() < 0.5
    assert not blended[:, 7].any()


class Counting:
    """Row i of chunk n is n + i / 100, so any action says where it came from."""

    def __init__(self, make_policy):
        self.spec, self.asked = make_policy().spec, []

    def reset(self, seed):
        pass

    def act(self, observation, profile, guidance=None):
        self.asked.append((observation.plan, guidance))
        return np.repeat(len(self.asked) + np.arange(16)[:, None] / 100, 8, axis=1)


@pytest.mark.parametrize(("make_policy", "look_every"), [(small_policy, 8), (compact_policy, 4)])
def test_the_driver_hands_on_the_rest_of_the_chunk_and_the_delay_that_it_measured(monkeypatch, make_policy, look_every):
    clock = iter(np.arange(0, 9, 0.15))
    monkeypatch.setattr(driver, "monotonic", lambda: next(clock))
    policy, sent = Counting(make_policy), threading.Semaphore(0)
    running = driver.Driver(lambda chunk: sent.release())
    running.begin("e", "a task", policy, {}, None)
    running.on_step(Step(0.0, HOME, 0.0, "e"))
    assert sent.acquire(timeout=60)
    running._thinking.result()
    running.steer({}, guidance=2.0)
    for tick in range(1, look_every + 2):
        running.on_step(Step(tick / 15, HOME, 0.0, "e", np.zeros(8), np.zeros(8)))
    assert sent.acquire(timeout=60)

    first, (plan, guidance) = policy.asked
    assert (first, guidance, plan.delay) == ((None, None), 2.0, 3)
    assert plan.actions[:, 0] == pytest.approx(1 + np.arange(look_every, 16) / 100)


@pytest.mark.parametrize(("make_policy", "look_every"), [(small_policy, 8), (compact_policy, 4)])
def test_a_delayed_rollout_plays_the_old_chunk_until_the_new_one_is_due(make_policy, look_every):
    world, played = World(ROBOT), []
    world.step = lambda action: (played.append(action[0]), world.advance(0.9))
    roll_out(world, Counting(make_policy), {}, np.random.default_rng(0), delay=2)
    assert played[look_every - 1 :][:5] == pytest.approx([*(1 + (look_every + np.arange(-1, 2)) / 100), 2.02, 2.03])


def test_guidance_outlives_a_change_of_profile_and_is_checked(project):
    steering = Steering().changed(project, {"guidance": 2}).changed(project, {"profile": ""})
    assert steering.guidance == 2.0
    assert steering.changed(project, {"guidance": "default"}).guidance is None
    for bad in (-1, 50, float("nan"), "high", True):
        with pytest.raises(UserError, match="Give 0 to 5"):
            steering.changed(project, {"guidance": bad})
