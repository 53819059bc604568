"""The simulator node: the real drivers' topics and actions, in real time."""

import array
import time

from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, Header
from trajectory_msgs.msg import JointTrajectory

from fpl_core import names
from fpl_core.cell.teleop import named_positions
from fpl_core.errors import UserError, choices
from fpl_core.nodes.base import ERROR, OK, Health, ProjectNode, run
from fpl_core.nodes.convert import floats, to_axis_values, to_seconds, to_stamp
from fpl_msgs.msg import ExecutorState, Outcome
from fpl_sim.cell import Cell
from fpl_sim.nodes.drivers import GripperServer, RecoveryServers
from fpl_sim.world import CAMERAS

STATE_HZ = 100
CAMERA_HZ = 30


class SimulatorNode(ProjectNode):
    def __init__(self) -> None:
        super().__init__("fpl_sim")
        robot = self.robot
        if not robot.simulated:
            raise UserError("The simulator would publish on a real robot's topics. Choose the robot sim.")
        if unknown := next((camera for camera in robot.cameras if camera not in CAMERAS), None):
            raise UserError(f'The simulator has no camera "{unknown}". ' + choices(unknown, CAMERAS))
        self._cell = Cell(robot, self.setting("seed", 0, "Of the scene's layouts"), time.monotonic())
        self._cell.world.render(CAMERAS[0])  # The first picture is slow.
        self._was_holding = True
        self._joints = self.create_publisher(JointState, robot.arm.state_topic, 1)
        self._wrench = self.create_publisher(WrenchStamped, robot.arm.wrench_topic, 1)
        self._fingers = self.create_publisher(JointState, robot.gripper.state_topic, 1)
        self._cameras = {name: self.create_publisher(Image, camera.topic, 10) for name, camera in robot.cameras.items()}
        self._outcome = self.create_publisher(Outcome, names.OUTCOME, 1)
        self._holding = self.create_publisher(Bool, "~/holding", 10)
        self._gripper, self._recovery = GripperServer(self, self._cell), RecoveryServers(self, self._cell)
        self.create_subscription(JointTrajectory, robot.arm.command_topic, self._on_command, 10)
        self.create_subscription(ExecutorState, names.EXECUTOR_STATE, self._on_executor_state, 10)
        self.create_timer(1 / STATE_HZ, self._publish_state)
        self.create_timer(1 / CAMERA_HZ, self._publish_pictures)

    def _on_command(self, trajectory: JointTrajectory) -> None:
        """The real controller, too, only logs what it rejects."""
        try:
            points, joints = trajectory.points, self.robot.arm.joints
            target = named_positions(trajectory.joint_names, points[0].positions, joints) if points else None
            if target is None or to_seconds(trajectory.header.stamp) or to_seconds(points[0].time_from_start):
                raise UserError("it needs all seven joints, a zero stamp and a zero time from start.")
        except UserError as error:
            self.get_logger().error(f"Rejected a trajectory: {error}", throttle_duration_sec=1.0)
            return
        self._cell.advance(time.monotonic())
        self._cell.command(target, time.monotonic())
        self._report_holding()

    def _report_holding(self) -> None:
        if self._cell.holding != self._was_holding:
            self._was_holding = self._cell.holding
            self._holding.publish(Bool(data=self._was_holding))

    def _on_executor_state(self, state: ExecutorState) -> None:
        if watched := self._cell.operate(state.mode):
            verdict, done = watched
            truth = to_axis_values(verdict.truth)
            self._outcome.publish(Outcome(episode=state.episode, done=bool(done), outcome=verdict.outcome, truth=truth))

    def _publish_state(self) -> None:
        cell, world, gripper = self._cell, self._cell.world, self.robot.gripper
        cell.advance(time.monotonic())
        self._report_holding()
        self._gripper.watch()
        header = Header(stamp=to_stamp(time.time()), frame_id=names.SIMULATED_FRAME)
        self._fingers.publish(
            JointState(header=header, name=[gripper.joint], position=[gripper.position(world.gripper)])
        )
        if cell.controllers_active:
            position, velocity = floats(cell.measure()), floats(world.joint_speeds)
            self._joints.publish(
                JointState(header=header, name=self.robot.arm.joints, position=position, velocity=velocity)
            )
            x, y, z = world.contact_force.tolist()
            self._wrench.publish(WrenchStamped(header=header, wrench=Wrench(force=Vector3(x=x, y=y, z=z))))

    def _publish_pictures(self) -> None:
        for camera, publisher in self._cameras.items():
            pixels = self._cell.world.render(camera)
            height, width, _ = pixels.shape
            image = Image(height=height, width=width, encoding="rgb8", step=3 * width)
            image.header.stamp, image.data = to_stamp(time.time()), array.array("B", pixels.tobytes())
            publisher.publish(image)

    def health(self) -> Health:
        return (OK, "running") if self._cell.controllers_active else (ERROR, "stopped by a reflex")


def main() -> None:
    run(SimulatorNode)


if __name__ == "__main__":
    main()
