import numpy as np
import pytest

from benchmarks.robot.hostile import ENVELOPES, attack
from fpl_core.cell.robot import load_robot
from fpl_robot.envelope import Envelope
from fpl_robot.motion import predict
from fpl_sim.world import World
from tests.support import HOME, ROBOT

STILL = np.zeros(7)


def limited(**envelope):
    return load_robot("sim", {"sim": {"envelope": envelope}})


@pytest.mark.parametrize("changes", ENVELOPES)
def test_hostile_actions_move_the_arm_but_break_no_limit(changes):
    broken, facts = attack(limited(**changes), 900, np.random.default_rng(7))
    assert not broken
    assert facts["tool_travel_m"] > 2


def test_without_the_envelope_the_same_actions_break_every_limit(monkeypatch):
    monkeypatch.setattr(Envelope, "limit", lambda _, proposed, *__: (proposed.clip(-1, 1), []))
    monkeypatch.setattr(Envelope, "at_rest", False)
    broken, _ = attack(limited(**ENVELOPES[1] | ENVELOPES[2]), 600, np.random.default_rng(7))
    assert set(broken) == {"position", "speed", "acceleration", "workspace", "keep_out"}


def test_a_gentle_action_in_free_space_passes_unchanged():
    command, reasons = Envelope(ROBOT).limit(np.full(7, 0.1), HOME, STILL)
    np.testing.assert_allclose(command, 0.1)
    assert reasons == []


def test_actions_are_scaled_down_for_a_first_run():
    np.testing.assert_allclose(
        Envelope(limited(action_scale=0.25)).limit(np.full(7, 5.0), HOME, STILL)[0], 0.25, atol=0.01
    )


def test_an_arm_outside_its_workspace_may_only_come_back():
    robot, turn = limited(workspace={"low": [0.15, 0.1, 0.0]}), 0.2 * np.eye(7)[0]
    inwards, outwards = (Envelope(robot).limit(sign * turn, HOME, STILL) for sign in (1, -1))

    np.testing.assert_allclose(inwards[0], turn)
    assert not outwards[0].any() and outwards[1] == ["workspace"]


def test_the_prediction_follows_the_simulated_arm():
    world, commands = World(ROBOT), np.random.default_rng(0).uniform(-0.5, 0.5, (8, 7))
    predicted, reached = predict(world.joints, STILL, commands[None], ROBOT.tick)[0], []
    for command in commands:
        world.step(np.append(command, 0))
        reached.append(world.joints)

    assert np.abs(predicted - HOME).max() > 0.1
    np.testing.assert_allclose(predicted, reached, atol=0.015)
