"""The gripper's action and the recovery interfaces, as the real drivers offer them."""

from typing import Any

from control_msgs import action
from controller_manager_msgs.srv import SetHardwareComponentState, SwitchController
from franka_msgs.action import ErrorRecovery
from rclpy.action import ActionServer
from std_srvs.srv import Trigger

from fpl_core import names
from fpl_core.nodes.base import ProjectNode
from fpl_sim.cell import Cell

STALL_S = 0.3
STILL = 0.005


class GripperServer:
    """A goal ends when the fingers arrive or stall, or when a new goal takes its place."""

    def __init__(self, node: ProjectNode, cell: Cell) -> None:
        self._gripper, self._world = node.robot.gripper, cell.world
        self._kind = getattr(action, self._gripper.action_type)
        self._goal: Any = None
        self._wanted = self._last = self._moved_at = 0.0
        self._server = ActionServer(
            node, self._kind, self._gripper.action, self._finish, handle_accepted_callback=self._accept
        )

    def _accept(self, goal: Any) -> None:
        position = goal.request.command.position
        self._wanted = float(self._gripper.closure(position if isinstance(position, float) else position[0]))
        self._world.command_gripper(self._wanted)
        replaced, self._goal, self._moved_at = self._goal, goal, self._world.data.time
        if replaced:
            replaced.execute(self._abort)

    def watch(self) -> None:
        closure, now = self._world.gripper, self._world.data.time
        if abs(closure - self._last) > STILL:
            self._last, self._moved_at = closure, now
        if self._goal and now - self._moved_at > STALL_S:
            goal, self._goal = self._goal, None
            goal.execute()

    def _finish(self, goal: Any) -> Any:
        goal.succeed()
        reached = abs(self._world.gripper - self._wanted) < 4 * STILL
        return self._kind.Result(reached_goal=reached, stalled=not reached)

    def _abort(self, goal: Any) -> Any:
        goal.abort()
        return self._kind.Result()


class RecoveryServers:
    """Each step works only after the one before it, as on a Franka."""

    def __init__(self, node: ProjectNode, cell: Cell) -> None:
        self._cell = cell
        self._server = ActionServer(node, ErrorRecovery, names.ERROR_RECOVERY, self._clear_error)
        node.create_service(SetHardwareComponentState, names.SET_HARDWARE_STATE, self._activate_hardware)
        node.create_service(SwitchController, names.SWITCH_CONTROLLER, self._switch)
        node.offer(Trigger, "~/reflex", lambda *_: cell.reflex())

    def _clear_error(self, goal: Any) -> ErrorRecovery.Result:
        self._cell.in_reflex = False
        goal.succeed()
        return ErrorRecovery.Result()

    def _activate_hardware(self, _: Any, reply: Any) -> Any:
        reply.ok = self._cell.hardware_active = not self._cell.in_reflex
        return reply

    def _switch(self, request: Any, reply: Any) -> Any:
        cell = self._cell
        cell.controllers_active = bool(request.activate_controllers) and cell.hardware_active
        reply.ok = cell.controllers_active or not request.activate_controllers
        return reply
