import numpy as np
import pytest

from tests.data.making import ARM, KNUCKLE, camera, commands, gripper, joints, pose, ticks
from tests.support import HOME


def assert_follows_the_arm(episode):
    np.testing.assert_allclose(episode.joints, [pose(time) for time in episode.times], atol=1e-8)


def test_joints_are_picked_by_name_in_every_message(imported):
    rng, names = np.random.default_rng(0), np.array([*ARM, "fr3_finger_joint1", "fr3_finger_joint2"])
    messages = []
    for time in ticks(2, 30):
        order = rng.permutation(9)
        messages += joints(
            names=names[order].tolist(), values=lambda t, o=order: np.append(pose(t), [0.01, np.nan])[o], times=[time]
        )
        messages[-1][2].effort = np.full(9, np.nan)
    episode = imported(messages)

    assert episode.info.joint_names == tuple(ARM)
    assert_follows_the_arm(episode)
    np.testing.assert_allclose(episode.gripper, 0.75)


def test_a_position_that_is_not_a_number_names_its_joint(refused):
    line = refused(joints(values=lambda t: np.where((np.arange(7) == 3) & (t > 1), np.nan, pose(t))))
    assert "/joint_states at 1.07 s: Joint fr3_joint4" in line


def test_arm_and_gripper_may_take_turns_on_one_topic(imported):
    episode = imported(joints() + gripper("/joint_states", ticks(2, 10, start=0.4)))

    np.testing.assert_allclose(episode.joints[0], pose(0.4))
    np.testing.assert_allclose(episode.gripper[:4] * 4, [0.4, 0.4, 0.5, 0.6])
    assert episode.info.flags == ()


@pytest.mark.parametrize("pattern", ["panda_joint{}", "left/joint_{}", "lbr_A{}", "arm_{}_joint"])
def test_an_arm_is_found_under_any_prefix_and_without_a_slash(imported, pattern):
    names = [pattern.format(number) for number in range(1, 8)]
    episode = imported(joints("arm/states", ["head_joint1", *names[::-1]], lambda t: [0, *pose(t)[::-1]]))
    assert episode.info.joint_names == tuple(names)
    assert_follows_the_arm(episode)


def test_two_arms_are_a_question_that_a_prefix_answers(imported, refused):
    names = [f"{side}_{name}" for side in ("left", "right") for name in (*ARM, "fr3_finger_joint1")]
    messages = joints(names=names, values=lambda t: [*HOME, 0.04, *pose(t), 0.0])

    assert "left_fr3_joint1 to left_fr3_joint7, right_fr3_joint1" in (line := refused(messages))
    assert "--joints PREFIX" in line
    assert "/joint_states has left_fr3_joint1" in refused(messages, joints="middle")
    assert_follows_the_arm(episode := imported(messages, joints="right"))
    assert (episode.gripper == 1).all()


def test_the_drivers_own_topics_come_before_a_merged_copy(imported):
    merged = joints(names=[*ARM, KNUCKLE], values=lambda t: np.zeros(8), times=ticks(2, 60))
    episode = imported(merged + joints("/robot/joint_states") + gripper("/hand7/joint_states"))

    assert_follows_the_arm(episode)
    np.testing.assert_allclose(episode.gripper, episode.times / 4, atol=1e-8)


def test_a_leader_arm_is_not_taken_for_the_robot_and_may_be_named_as_its_commands(imported):
    messages = joints() + gripper() + joints("/gello/joint_states", values=lambda t: pose(t) + 0.05)
    episode = imported(messages, command_topic="gello/joint_states")
    assert_follows_the_arm(episode)
    np.testing.assert_allclose(episode.actions[:, :7], 0.25)


def test_two_equally_likely_topics_are_listed(imported, refused):
    messages = joints("/a/joint_states", values=lambda t: HOME) + joints("/b/joint_states")
    assert "/a/joint_states, /b/joint_states. Choose with `fpl import --joint-topic" in refused(messages)
    assert "Choose from: /a/joint_states, /b/joint_states" in refused(messages, joint_topic="/c")
    assert_follows_the_arm(imported(messages, joint_topic="b/joint_states"))


def test_joints_that_never_move_are_flagged(imported):
    assert "never move" in imported(joints(values=lambda t: HOME)).info.flags[0]


def test_an_unknown_gripper_is_not_guessed_at(imported, refused):
    def messages(start):
        times = ticks(2, 15, start)
        return joints(times=times) + joints("/hand", ["jaw"], lambda t: [0.02], times) + commands(times)

    unnamed, named = imported(messages(0)), imported(messages(1), gripper="jaw=0.08:0")
    assert (unnamed.gripper, unnamed.actions) == (None, None)
    assert "jaw" in unnamed.info.flags[0] and "--gripper JOINT=OPEN:CLOSED" in unnamed.info.flags[0]
    assert (named.gripper[0], named.actions.shape) == (0.75, (16, 8))
    assert 'Did you mean "jaw"' in refused(messages(0.2), gripper="jaws=1:0")
    assert "open and closed positions" in refused(messages(0.2), gripper="jaw")


def test_a_slow_gripper_is_held_and_has_its_own_limit(imported):
    slow = imported(joints() + gripper(times=ticks(2, 2.5)))
    stalled = imported(joints() + gripper(times=ticks(1, 15)))

    np.testing.assert_allclose(slow.gripper[:8] * 4, [0] * 6 + [0.4] * 2, atol=1e-8)
    assert slow.info.flags == ()
    assert stalled.info.flags == ("/gripper/joint_states is silent for 1.0 s from 1.0 s",)


def test_another_kind_of_arm_is_kept_as_named_state(imported):
    episode = imported(joints(names=["waist", "elbow", "finger"], values=lambda t: [t, 2 * t, 0]))
    assert (episode.joints, episode.info.state_names) == (None, ("elbow", "finger", "waist"))
    np.testing.assert_allclose(episode.state[-1], [4, 0, 2])


def test_commands_at_the_robots_rate_are_the_steps_and_none_is_invented(imported):
    sent = ticks(1.9, 14.3, start=0.51)
    episode = imported(camera() + joints(times=sorted([*ticks(2, 30), *sent])) + gripper() + commands(sent))
    moving = np.abs(episode.actions[:, :7]).max(axis=1) > 0

    assert (episode.info.action_space, episode.info.clock) == ("droid_joint_velocity", "receive times")
    assert np.argmax(moving) == 7
    np.testing.assert_allclose(episode.joints[7 : 7 + len(sent)], [pose(time) for time in sent], atol=1e-4)
    np.testing.assert_allclose(episode.actions[7 : 7 + len(sent), :7], 0.5, atol=1e-3)


def test_a_planned_trajectory_is_not_taken_for_actions(imported):
    episode = imported(joints() + gripper() + commands([0.1], ahead_s=2))
    assert episode.actions is None
    assert "planned trajectories" in episode.info.flags[0]


def test_a_message_without_positions_is_passed_over(imported):
    messages = joints(times=ticks(2, 30))
    for _, _, message in messages[1::2]:
        message.position = np.empty(0)
    assert_follows_the_arm(imported(messages))
