"""The teleoperation listener: publishes steps while someone else's program drives. It commands nothing."""

import math
import time
from contextlib import suppress
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from fpl_core import names
from fpl_core.bags.messages import JOINT_STATE, JOINT_TRAJECTORY
from fpl_core.cell.teleop import named_positions
from fpl_core.errors import UserError
from fpl_core.nodes.base import OK, STREAM_DEPTH, WARN, Health, ProjectNode, run
from fpl_core.nodes.convert import step_to_message
from fpl_core.nodes.discovery import MatchedSubscription
from fpl_core.nodes.inbox import Inbox
from fpl_msgs.msg import ControlStep
from fpl_robot.nodes.arm_state import ArmState
from fpl_robot.senses import Senses
from fpl_robot.teleop import Teleoperation

TARGET_TYPES = {
    JOINT_TRAJECTORY: JointTrajectory,
    JOINT_STATE: JointState,
    "std_msgs/msg/Float64MultiArray": Float64MultiArray,
}


class TeleopNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_teleop")
        senses, arm = Senses(self.robot), self.robot.arm
        self._arm_state, self._teleoperation = ArmState(self, senses), Teleoperation(senses)
        topic = arm.teleop_topic or arm.command_topic
        self._targets = MatchedSubscription(self, topic, TARGET_TYPES, self._on_target, depth=1)
        self._grips = Inbox(self, Float64, self.robot.gripper.teleop_topic)
        self._steps = self.create_publisher(ControlStep, names.STEPS, STREAM_DEPTH)
        self._delivering = False
        self.create_timer(self.robot.tick, self._tick)

    def _on_target(self, kind: str, message: Any) -> None:
        joints = self.robot.arm.joints
        if kind == JOINT_TRAJECTORY:
            given = message.joint_names, message.points[0].positions if message.points else []
        else:
            given = (message.name, message.position) if kind == JOINT_STATE else (joints, message.data)
        with suppress(UserError):
            if (target := named_positions(*given, joints)) is not None:
                self._teleoperation.on_target(time.time(), target)

    def _tick(self) -> None:
        self._arm_state.poll()
        for message, _ in self._grips.take():
            if math.isfinite(message.data):
                self._teleoperation.on_grip(message.data)
        step = self._teleoperation.step(time.time())
        self._delivering = step is not None
        if step:
            self._steps.publish(step_to_message(step))

    def health(self) -> Health:
        if self._delivering:
            return OK, "following"
        return WARN, self._targets.problem or "waiting for joint states and a first target"


def main() -> None:
    run(TeleopNode)


if __name__ == "__main__":
    main()
