import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fpl_core.actions import joint_command, joint_target
from fpl_core.cell.kinematics import LOWER, UPPER, tool_jacobian, tool_pose
from fpl_sim.world import World
from tests.support import HOME, ROBOT

poses = st.tuples(*(st.floats(low, high) for low, high in zip(LOWER, UPPER, strict=True))).map(np.array)
WORLD = World(ROBOT)


def test_the_flange_is_where_the_data_sheet_puts_it():
    np.testing.assert_allclose(tool_pose(np.zeros(7))[:3, 3], [0.088, 0, 0.926], atol=1e-9)
    np.testing.assert_allclose(tool_pose(HOME)[:3, 3], [0.3597, 0, 0.4899], atol=1e-4)
    np.testing.assert_allclose(tool_pose(HOME)[:3, :3], np.diag([1, -1, -1]), atol=1e-4)


@given(poses)
def test_mujoco_agrees_on_the_tool(joints):
    WORLD.data.qpos[:7] = joints
    WORLD.arrange(np.random.default_rng(0))
    np.testing.assert_allclose(tool_pose(joints, ROBOT.arm.tool_length)[:3, 3], WORLD.tool, atol=1e-9)


@given(poses)
def test_the_jacobian_is_the_derivative_of_the_position(joints):
    nudged = tool_pose(joints + 1e-7 * np.eye(7), 0.1)[:, :3, 3] - tool_pose(joints, 0.1)[:3, 3]
    np.testing.assert_allclose(tool_jacobian(joints, 0.1)[:3], nudged.T / 1e-7, atol=1e-5)


@given(poses, st.lists(st.floats(-1, 1), min_size=7, max_size=7).map(np.array))
def test_a_command_and_its_target_are_inverses(joints, command):
    np.testing.assert_allclose(joint_target(joints, command) - joints, 0.2 * command, atol=1e-12)
    np.testing.assert_allclose(joint_command(joints, joint_target(joints, command)), command, atol=1e-9)
