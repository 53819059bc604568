"""Running a planned path on a graph that is up, as an ordinary episode."""

import time
from collections.abc import Iterable

import numpy as np
from rcl_interfaces.srv import GetParameters
from std_srvs.srv import Trigger

from fpl_bringup.nodes.client import Client, failed
from fpl_core import names
from fpl_core.cell.objects import Position
from fpl_core.cell.tracking import Tracking
from fpl_core.errors import UserError
from fpl_core.nodes.convert import step_from_message
from fpl_core.nodes.poses import follow_poses
from fpl_core.project import Project
from fpl_core.steps import Step
from fpl_msgs.msg import ControlStep
from fpl_policy.following import ARRIVED, PathFollower, served

HEARING_S = 10.0
HOLDING = 0.03
"""A gripper that is closed this far may have something wide in it, so it is told to stay closed."""
MOVED_RAD, MOVED_M = 0.02, 0.05
"""An arm or an object that has moved farther than this since planning needs a new plan."""


class Arm:
    """The arm and the tracked objects, as they are now."""

    def __init__(self, client: Client, project: Project, objects: Iterable[str]) -> None:
        """Of `objects`, those that have a pose topic are followed."""
        self._client = client
        self._step: Step | None = None
        try:
            reply = client.call(GetParameters, "fpl_executor/get_parameters", names=["robot"])
        except UserError:
            raise UserError("No executor is running. Start `fpl rollout` or rollout.launch.py first.") from None
        self.robot = project.robot(reply.values[0].string_value)
        topics = {name: self.robot.pose_topics[name] for name in objects if name in self.robot.pose_topics}
        self._tracking = Tracking(topics, self.robot.arm.base_frame)
        follow_poses(client.node, self._tracking)
        client.node.create_subscription(ControlStep, names.STEPS, self._on_step, 1)

    def _on_step(self, message: ControlStep) -> None:
        self._step = step_from_message(message)

    def look(self) -> tuple[Step, dict[str, Position]]:
        asked = time.time()
        while True:
            step, problem = self._step, self._tracking.problem(time.time())
            if step and step.time >= asked and not problem:
                return step, dict(self._tracking.positions)
            if time.time() > asked + HEARING_S:
                raise UserError(f"Not moving: {problem or 'the arm reports no state. Run `fpl doctor`.'}")
            time.sleep(0.02)

    def follow(self, path: np.ndarray, planned_for: dict[str, Position], task: str, simulated: bool) -> str:
        """The recorded episode's id. The gripper keeps hold of whatever it has."""
        step, places = self.look()
        moved = [
            name for name, place in places.items() if np.linalg.norm(np.subtract(place, planned_for[name])) > MOVED_M
        ]
        if moved := moved + ["the arm"] * bool(np.abs(step.joints - path[0]).max() > MOVED_RAD):
            raise UserError(f"Not moving: {moved[0]} has moved since the path was planned. Plan again.")
        follower = PathFollower(path, float(step.gripper > HOLDING), simulated)
        limit, stopping = 5 + 2 * follower.seconds / self.robot.envelope.action_scale, False

        def stop_on_arrival() -> None:
            nonlocal stopping
            if not stopping and self._step and follower.remaining(self._step.joints) < ARRIVED:
                stopping = True
                self._client.call(Trigger, names.STOP_EPISODE)

        with served(follower) as address:
            goal = self._client.start_episode(task=task, policy=address, time_limit_s=limit)
            result = self._client.finish_episode(goal, stop_on_arrival)
        if failed(result):
            raise UserError(result.message)
        if not stopping:
            short = follower.remaining(self.look()[0].joints)
            raise UserError(f"{result.message} The arm is {short:.2f} rad short of the goal; see {result.episode}.")
        return str(result.episode)
