"""Commanding the gripper's driver."""

from control_msgs import action
from rclpy.action import ActionClient

from fpl_core.nodes.base import ProjectNode

FRANKA_HAND_OPEN = 0.039
"""Per finger (m). The driver aborts a goal wider than the hand measured when it homed, which is only about 0.08 m."""


class GripperClient:
    def __init__(self, node: ProjectNode) -> None:
        self._gripper = node.robot.gripper
        self._kind = getattr(action, self._gripper.action_type)
        self._client = ActionClient(node, self._kind, self._gripper.action)

    @property
    def ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def command(self, closure: float) -> None:
        """A new goal replaces the last. Nobody waits for its result: stalling on an object is a grasp."""
        gripper, goal = self._gripper, self._kind.Goal()
        position, effort = float(gripper.position(closure)), float(gripper.max_effort)
        if gripper.driver == "franka_hand":
            position = min(position, FRANKA_HAND_OPEN)
        if gripper.action_type == "GripperCommand":
            goal.command.position, goal.command.max_effort = position, effort
        else:
            goal.command.name, goal.command.position, goal.command.effort = [gripper.joint], [position], [effort]
        self._client.send_goal_async(goal)
