"""Reading the arm's and the gripper's drivers."""

from contextlib import suppress

from sensor_msgs.msg import JointState

from fpl_core import names
from fpl_core.cell.teleop import named_positions
from fpl_core.errors import UserError
from fpl_core.nodes.base import ProjectNode
from fpl_core.nodes.convert import to_seconds
from fpl_core.nodes.inbox import Inbox
from fpl_robot.senses import Senses

SHARED_TOPIC_DEPTH = 80
"""When arm and gripper take turns on one topic, a tick's worth must be kept to be sure of both."""


class ArmState:
    def __init__(self, node: ProjectNode, senses: Senses) -> None:
        self._robot, self._senses = node.robot, senses
        topics = {node.robot.arm.state_topic, node.robot.gripper.state_topic}
        depth = 2 if len(topics) == 2 else SHARED_TOPIC_DEPTH
        self._inboxes = [Inbox(node, JointState, topic, depth) for topic in topics]
        self._modes = None
        if node.robot.arm.mode_topic:
            from franka_msgs.msg import FrankaRobotState

            self._modes = Inbox(node, FrankaRobotState, node.robot.arm.mode_topic)

    def poll(self) -> None:
        for state, _ in self._modes.take() if self._modes else ():
            self._senses.robot_mode = state.robot_mode
        for inbox in self._inboxes:
            for message, arrived in inbox.take():
                with suppress(UserError):  # A reading that is not a number counts as none, and so stops the arm.
                    self._read(message, arrived)

    def _read(self, message: JointState, arrived: float) -> None:
        arm, gripper = self._robot.arm, self._robot.gripper
        if (finger := named_positions(message.name, message.position, [gripper.joint])) is not None:
            self._senses.on_gripper(arrived, float(gripper.closure(finger[0])))
        if (joints := named_positions(message.name, message.position, arm.joints)) is None:
            return
        if (message.header.frame_id == names.SIMULATED_FRAME) != self._robot.simulated:
            found, cure = ("a real arm", "its robot config") if self._robot.simulated else ("a simulator", "sim")
            message = f"{found} publishes on {arm.state_topic}. Choose {cure} as the robot, or another namespace."
            self._senses.on_intruder(arrived, message)
            return
        speeds = None
        with suppress(UserError):
            speeds = named_positions(message.name, message.velocity, arm.joints)
        self._senses.on_joints(arrived, to_seconds(message.header.stamp), joints, speeds)
