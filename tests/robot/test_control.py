import numpy as np
import pytest

from benchmarks.robot.sensing import sense
from fpl_core.actions import DROID, ActionChunk
from fpl_core.cell.robot import load_robot
from fpl_core.errors import UserError
from fpl_robot.control import Control
from fpl_sim.world import World
from tests.support import HOME, ROBOT

TURN = np.tile(0.2 * np.eye(8)[0], (16, 1))


class Bench:
    """The executor's logic and the simulated arm, in lock-step. Inputs named in `lost` stop coming."""

    def __init__(self, robot=ROBOT):
        self.world, self.control = World(ROBOT), Control(robot)
        self.now, self.lost, self.force = 100.0, set(), 0.0
        self.sense()

    def sense(self):
        sense(self.control.senses, self.world, self.now, self.force, self.lost)

    def tick(self, count=1):
        for _ in range(count):
            self.now += ROBOT.tick
            self.sense()
            commands = self.control.tick(self.now)
            if commands.target is not None:
                self.world.command_arm(commands.target)
            self.world.advance(ROBOT.tick)
        return commands

    def run(self, space=DROID, simulated=True, limit=60.0):
        self.control.run(self.now, "e", limit, ("wrist",), space, simulated)
        return self

    def send(self, actions=TURN, age=0.0, episode="e", space=DROID):
        self.control.on_chunk(self.now, ActionChunk(actions, self.now - age, episode, space, {"speed": 1.0}))


@pytest.fixture
def moving():
    bench = Bench().run()
    bench.send()
    bench.tick(3)
    return bench


def test_it_starts_disarmed_and_ignores_chunks():
    bench = Bench()
    bench.send()
    assert bench.tick().target is None


def test_a_target_is_a_fifth_of_the_action_from_the_measurement(moving):
    measured, commands = moving.world.joints, moving.tick()

    np.testing.assert_allclose(commands.target, measured + 0.2 * TURN[0, :7])
    assert (commands.step.episode, commands.step.targets, commands.closure) == ("e", {"speed": 1.0}, None)


def test_a_chunk_skips_the_ticks_that_the_arm_moved_while_the_policy_thought(moving):
    moving.send(TURN * np.arange(16)[:, None] / 16, age=ROBOT.tick)
    assert moving.tick().step.proposed[0] == pytest.approx(0.2 * 2 / 16)


def test_a_slow_first_chunk_starts_at_its_beginning():
    bench = Bench().run()
    bench.tick(10)
    bench.send(TURN * np.arange(1, 17)[:, None] / 16, age=0.5)
    assert bench.tick().step.proposed[0] == pytest.approx(0.2 / 16)


@pytest.mark.parametrize("fields", [{"age": 2.5}, {"age": -1.0}, {"episode": "another"}])
def test_a_stale_or_foreign_chunk_moves_nothing(fields):
    bench = Bench().run()
    bench.tick(45)
    bench.send(**fields)
    assert bench.tick().target is None


def test_stopping_sends_the_measured_position_once(moving):
    moving.now += 0.01
    moving.sense()
    np.testing.assert_array_equal(moving.control.stop(moving.now).target, moving.world.joints)
    assert moving.tick().target is None


def test_an_empty_queue_brakes_and_at_last_ends_the_episode(moving):
    assert "starved" in moving.tick(14).step.interventions
    moving.tick(80)
    assert np.abs(moving.world.joint_speeds).max() < 0.01
    assert "no usable actions" in moving.control.message


@pytest.mark.parametrize(
    ("lost", "message", "mode"),
    [
        ("wrist", "newest wrist frame", "disarmed"),
        ("change", "repeats one picture", "disarmed"),
        ("policy", "heartbeat of the policy", "disarmed"),
        ("runner", "heartbeat of the episode runner", "disarmed"),
        ("gripper", "gripper state", "disarmed"),
        ("force", "force reading", "disarmed"),
        ("joints", "newest joint state", "fault"),
        ("stamps", "newest joint state", "fault"),
        ("movement", "readings do not change", "fault"),
    ],
)
def test_a_lost_input_stops_the_arm_and_says_which(moving, lost, message, mode):
    moving.lost.add(lost)
    moving.tick(11)
    assert message in moving.control.message
    assert (moving.control.mode, moving.tick().target) == (mode, None)


def test_movement_during_silent_joint_states_is_not_blamed_on_a_camera(moving):
    moving.lost.add("joints")
    moving.world.command_arm(moving.world.joints + 0.2)
    moving.tick(8)
    moving.lost.add("change")
    moving.tick(3)
    moving.lost.remove("joints")
    moving.tick(6)
    assert moving.control.senses.problem(moving.now, tuple(ROBOT.cameras)) is None


def test_no_target_is_built_on_an_old_measurement(moving):
    moving.lost.add("joints")
    assert [moving.tick().target for _ in range(6)] == [None] * 6


@pytest.mark.parametrize("fields", [{"actions": TURN * np.nan}, {"actions": np.ones(9)}, {"space": "joint_position"}])
def test_an_unusable_chunk_ends_the_episode(moving, fields):
    moving.send(**fields)
    measured = moving.world.joints
    np.testing.assert_array_equal(moving.tick().target, measured)
    assert (moving.control.mode, moving.control.cause) == ("disarmed", "fault")


def test_too_much_force_latches_until_it_is_gone_and_cleared(moving):
    moving.force = 31.0
    moving.tick()
    with pytest.raises(UserError, match=r"fault remains.*31 N"):
        moving.control.clear_fault(moving.now)
    moving.force = 0.0
    moving.tick()
    with pytest.raises(UserError, match="fpl_episode/recover"):
        moving.run()
    moving.control.clear_fault(moving.now)
    assert moving.run().tick().target is None  # Nothing that was queued survives.


def test_a_robot_that_follows_no_controller_is_a_fault_although_its_joint_states_flow(moving):
    moving.control.senses.robot_mode = 5
    moving.tick()
    assert moving.control.mode == "fault" and "stopped by its stop button" in moving.control.message
    moving.control.senses.robot_mode = 1
    with pytest.raises(UserError, match="fault remains: the robot is idle"):
        moving.control.clear_fault(moving.now)


def test_the_time_limit_needs_nobody_else():
    bench = Bench().run(limit=0.5)
    bench.send()
    bench.tick(9)
    assert bench.control.cause == "time_limit"


@pytest.mark.parametrize(
    ("robot", "fields", "message"),
    [
        ("droid", {}, "simulation alone"),
        ("sim", {"space": "joint_position"}, "joint_position"),
        ("sim", {"limit": float("nan")}, "time limit"),
    ],
)
def test_what_does_not_suit_the_robot_is_refused(robot, fields, message):
    with pytest.raises(UserError, match=message):
        Bench(load_robot(robot)).run(**fields)


def test_homing_arrives_in_small_steps(moving):
    moving.tick(12)
    moving.control.stop(moving.now)
    moving.control.home(moving.now)
    steps = []
    while moving.control.armed:
        before = moving.world.joints
        steps.append(np.abs(moving.tick().target - before).max())

    assert max(steps) < 0.081 and moving.control.cause == ""
    np.testing.assert_allclose(moving.world.joints, HOME, atol=0.01)
