"""Our side of the real drivers' interfaces, against servers that answer as the drivers' source does."""

import threading

import pytest
from control_msgs.action import GripperCommand
from controller_manager_msgs.srv import SwitchController
from franka_msgs.action import ErrorRecovery
from rclpy.action import ActionServer

from benchmarks.robot.rig import wait_until
from fpl_bringup.nodes.client import connected
from fpl_core import names
from fpl_core.cell.robot import load_robot
from fpl_core.errors import UserError
from fpl_robot.nodes.arm_state import ArmState
from fpl_robot.nodes.gripper import GripperClient
from fpl_robot.nodes.recovery import Recovery
from fpl_robot.senses import Senses
from tests.support import new_namespace


@pytest.fixture
def node():
    with connected(new_namespace()) as client:
        client.node.robot = load_robot("droid_franka_hand")
        yield client.node


def test_the_robots_mode_is_read_from_its_state(node):
    from franka_msgs.msg import FrankaRobotState

    senses = Senses(node.robot)
    arm = ArmState(node, senses)
    broadcaster = node.create_publisher(FrankaRobotState, "franka_robot_state_broadcaster/robot_state", 1)
    for mode in (5, 2):
        state = FrankaRobotState(robot_mode=mode)
        wait_until(
            lambda state=state: broadcaster.publish(state) or arm.poll() or senses.robot_mode == state.robot_mode
        )


def test_recovery_starts_no_controller_while_the_robot_keeps_its_error(node):
    activated = []

    def switch(request, reply):
        activated.extend(request.activate_controllers)
        return reply

    node.create_service(SwitchController, names.SWITCH_CONTROLLER, switch)
    ActionServer(node, ErrorRecovery, names.ERROR_RECOVERY, lambda goal: goal.abort() or ErrorRecovery.Result())
    with pytest.raises(UserError, match="did not clear its error"):
        Recovery(node).run()
    assert not activated


def test_the_franka_hand_is_never_asked_to_open_wider_than_it_can(node):
    widths, heard = [], threading.Event()

    def move(goal):
        widths.append(2 * goal.request.command.position)
        goal.succeed()
        heard.set()
        return GripperCommand.Result()

    ActionServer(node, GripperCommand, "franka_gripper/gripper_action", move)
    gripper = GripperClient(node)
    wait_until(lambda: gripper.ready)
    gripper.command(0.0)
    assert heard.wait(20) and 0.075 < widths[0] < 0.079
