"""Bringing a Franka back after a reflex, in the order that franka_ros2 prescribes."""

from action_msgs.msg import GoalStatus
from controller_manager_msgs.srv import SetHardwareComponentState, SwitchController
from franka_msgs.action import ErrorRecovery
from lifecycle_msgs.msg import State
from rclpy.action import ActionClient

from fpl_core import names
from fpl_core.errors import UserError
from fpl_core.nodes.base import ProjectNode
from fpl_core.nodes.calls import call, result_of, send_goal

HARDWARE = "FrankaHardwareInterface"
BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")


class Recovery:
    def __init__(self, node: ProjectNode) -> None:
        self._controllers = [*BROADCASTERS, node.robot.arm.controller.rpartition("/")[2]]
        self._switch = node.create_client(SwitchController, names.SWITCH_CONTROLLER)
        self._hardware = node.create_client(SetHardwareComponentState, names.SET_HARDWARE_STATE)
        self._clear = ActionClient(node, ErrorRecovery, names.ERROR_RECOVERY)

    def run(self) -> None:
        switch = SwitchController.Request
        # On Humble the controllers still claim to be active. Where they do not, this changes nothing.
        call(self._switch, switch(deactivate_controllers=self._controllers, strictness=switch.BEST_EFFORT))
        goal = send_goal(self._clear, names.ERROR_RECOVERY, ErrorRecovery.Goal())
        if result_of(goal.get_result_async(), 15.0, names.ERROR_RECOVERY).status != GoalStatus.STATUS_SUCCEEDED:
            raise UserError("The robot did not clear its error. Release the stop button, check Desk and try again.")
        active = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        if not call(self._hardware, SetHardwareComponentState.Request(name=HARDWARE, target_state=active), 15.0).ok:
            raise UserError("The robot did not become active. Release the stop button and check Desk.")
        if not call(self._switch, switch(activate_controllers=self._controllers, strictness=switch.STRICT)).ok:
            raise UserError("The controllers did not start again. See the controller manager's log.")
