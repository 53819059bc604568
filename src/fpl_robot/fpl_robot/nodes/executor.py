"""The executor: the only process that commands the arm."""

import math
import secrets
import time

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.duration import Duration
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Empty
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from fpl_core import names
from fpl_core.actions import ARM_JOINTS, ActionChunk
from fpl_core.errors import UserError
from fpl_core.nodes.base import ERROR, OK, STREAM_DEPTH, WARN, Health, ProjectNode, run, take_priority
from fpl_core.nodes.convert import floats, frame_from_message, from_axis_values, step_to_message, to_seconds
from fpl_core.nodes.inbox import Inbox
from fpl_msgs import msg
from fpl_msgs.srv import Arm
from fpl_robot.control import Commands, Control
from fpl_robot.nodes.arm_state import ArmState
from fpl_robot.nodes.gripper import GripperClient

REAL_TIME_PRIORITY = 10
"""Above every ordinary process, and far below the controller manager's."""


class ExecutorNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_executor")
        robot = self.robot
        self._control = Control(robot)
        self._arm_state, self._gripper = ArmState(self, self._control.senses), GripperClient(self)
        self._wrench = Inbox(self, WrenchStamped, robot.arm.wrench_topic)
        self._frames = {
            name: Inbox(self, CompressedImage, names.camera_stream(name), 1, True) for name in robot.cameras
        }
        self._chunks = Inbox(self, msg.ActionChunk, names.CHUNKS, 4, reliable=True)
        self._policy = Inbox(self, msg.PolicyStatus, names.POLICY_STATUS)
        self._runner = Inbox(self, Empty, names.RUNNER_HEARTBEAT)
        self._all_commands = Inbox(self, JointTrajectory, robot.arm.command_topic, 4)
        self._signature = f"fpl_{secrets.token_hex(4)}"
        self._commands = self.create_publisher(JointTrajectory, robot.arm.command_topic, 1)
        self._steps = self.create_publisher(msg.ControlStep, names.STEPS, STREAM_DEPTH)
        self._state = self.create_publisher(msg.ExecutorState, names.EXECUTOR_STATE, 10)
        self.offer(Arm, names.ARM, self._arm)
        self.offer(Trigger, names.DISARM, lambda *_: self._stop())
        self.offer(Trigger, names.CLEAR_FAULT, lambda *_: self._control.clear_fault(self._poll()))
        self.create_timer(robot.tick, lambda: self._send(self._control.tick(self._poll())))
        take_priority(REAL_TIME_PRIORITY)

    def _poll(self) -> float:
        """Take in all that has arrived, and return the time."""
        control, senses = self._control, self._control.senses
        self._arm_state.poll()
        for message, arrived in self._wrench.take():
            force = message.wrench.force
            senses.on_force(arrived, math.hypot(force.x, force.y, force.z))
        for camera, inbox in self._frames.items():
            for message, _ in inbox.take():
                senses.on_frame(frame_from_message(camera, message))
        for _, arrived in self._runner.take():
            senses.hear("runner", arrived)
        for status, arrived in self._policy.take():
            senses.hear("policy", arrived)
            if status.error:
                control.on_policy_error(status.episode, status.error)
        for command, arrived in self._all_commands.take():
            if command.header.frame_id != self._signature:
                senses.on_intruder(arrived, f"another program commands {self.robot.arm.command_topic}. Stop it.")
        for chunk, _ in self._chunks.take():
            actions, targets = np.array(chunk.actions), from_axis_values(chunk.targets)
            observed_at = to_seconds(chunk.observed_at)
            control.on_chunk(time.time(), ActionChunk(actions, observed_at, chunk.episode, chunk.action_space, targets))
        return time.time()

    def _arm(self, request: Arm.Request, reply: Arm.Response) -> None:
        arm = self.robot.arm
        listeners = {info.node_name for info in self.get_subscriptions_info_by_topic(self._commands.topic_name)}
        if self.robot.simulated and arm.controller.rpartition("/")[2] in listeners:
            raise UserError(f"Not arming: the robot is sim, but a real controller listens on {arm.command_topic}.")
        if listeners <= {self.get_name()}:
            raise UserError(f"Not arming: no controller listens on {arm.command_topic}. Run `fpl doctor`.")
        if not self._gripper.ready:
            raise UserError(f"Not arming: nothing offers the action {self.robot.gripper.action}. Run `fpl doctor`.")
        if request.episode:
            policy = tuple(request.cameras), request.action_space, request.simulated_policy
            self._control.run(self._poll(), request.episode, request.time_limit_s, *policy)
        else:
            self._control.home(self._poll())
        reply.motion = self._control.motions
        self._send(Commands())

    def _stop(self) -> None:
        self._send(self._control.stop(self._poll()))

    def _send(self, commands: Commands) -> None:
        if commands.target is not None:
            # The controller follows a point at once only if the stamp and the time from start are both zero.
            point = JointTrajectoryPoint(positions=floats(commands.target), velocities=[0.0] * ARM_JOINTS)
            trajectory = JointTrajectory(joint_names=list(self.robot.arm.joints), points=[point])
            trajectory.header.frame_id = self._signature
            self._commands.publish(trajectory)
        if commands.closure is not None:
            self._gripper.command(commands.closure)
        if commands.step:
            self._steps.publish(step_to_message(commands.step))
        control = self._control
        self._state.publish(
            msg.ExecutorState(
                mode=control.mode,
                motion=control.motions,
                episode=control.episode,
                cause=control.cause,
                message=control.message,
            )
        )

    def health(self) -> Health:
        control = self._control
        if control.mode == "fault":
            return ERROR, control.message
        problem = control.senses.problem(self._poll(), tuple(self.robot.cameras))
        return (WARN, problem.message) if problem else (OK, control.mode)

    def close(self) -> None:
        if self._control.armed:
            self._stop()
            self._commands.wait_for_all_acked(Duration(seconds=0.2))


def main() -> None:
    run(ExecutorNode)


if __name__ == "__main__":
    main()
