"""Using a running graph from Python: what `ros2 param set`, `service call` and `action send_goal` do."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from fpl_bringup.running.environment import LOOPBACK_ONLY
from fpl_core import names
from fpl_core.errors import UserError
from fpl_core.nodes.base import OK
from fpl_core.nodes.calls import call, result_of, send_goal
from fpl_msgs.action import RunEpisode
from fpl_msgs.srv import ScoreEpisode
from fpl_policy.steering import TARGET_PREFIX

START_S = 120.0
SCORING_S = 600.0


class Client:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.health: dict[str, DiagnosticStatus] = {}
        self._services: dict[str, Any] = {}
        self._episodes = ActionClient(node, RunEpisode, names.RUN_EPISODE)
        node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._on_diagnostics, 20)

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        self.health.update({status.name: status for status in report.status})

    def wait_for(
        self,
        heard: Iterable[str],
        well: Iterable[str] = (),
        check: Callable[[], None] = lambda: None,
        timeout: float = START_S,
    ) -> None:
        """Wait until the nodes `heard` have reported, and the nodes `well` have nothing to complain of."""
        well, deadline = list(well), time.monotonic() + timeout
        heard = [*heard, *well]
        while True:
            missing = [f"{name} has not started" for name in heard if name not in self.health]
            unwell = missing or [self.health[name].message for name in well if self.health[name].level != OK]
            if not unwell:
                return
            check()
            if time.monotonic() > deadline:
                raise UserError(f"Not ready after {timeout:.0f} s: {unwell[0]}")
            time.sleep(0.05)

    def call(self, kind: Any, name: str, timeout: float = 30.0, **fields: Any) -> Any:
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, name)
        return call(self._services[name], kind.Request(**fields), timeout)

    def set_parameters(self, node: str, values: Mapping[str, object]) -> None:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        result = self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", parameters=parameters).result
        if not result.successful:
            raise UserError(result.reason)

    def set_targets(self, targets: Mapping[str, object], others: Mapping[str, object] = {}) -> None:
        self.set_parameters("fpl_policy", {**others, **{TARGET_PREFIX + axis: z for axis, z in targets.items()}})

    def start_episode(self, **goal: Any) -> Any:
        return send_goal(self._episodes, names.RUN_EPISODE, RunEpisode.Goal(**goal))

    def finish_episode(self, handle: Any, check: Callable[[], None] = lambda: None) -> RunEpisode.Result:
        """Wait for the episode's end. If the wait is interrupted, the episode is cancelled."""
        future = handle.get_result_async()
        try:
            while not future.done():
                check()
                if not self._episodes.server_is_ready():
                    raise UserError("The episode runner is gone.")
                time.sleep(0.02)
        except BaseException:
            result_of(handle.cancel_goal_async(), 2.0, "Cancelling")
            result_of(future, 10.0, "Cancelling")
            raise
        return future.result().result

    def run_episode(self, **goal: Any) -> RunEpisode.Result:
        return self.finish_episode(self.start_episode(**goal))

    def score(self, episode: str, axes: Sequence[str] = ()) -> list[Any]:
        reply = self.call(ScoreEpisode, names.SCORE, SCORING_S, episode=episode, axes=list(axes))
        if reply.error_code:
            raise UserError(reply.error_msg)
        return list(reply.scores)


def failed(result: RunEpisode.Result) -> bool:
    """Whether the episode was refused or cut short by a fault, however well or badly the task went."""
    return result.code in (result.REFUSED, result.FAULT)


@contextmanager
def connected(namespace: str = "") -> Iterator[Client]:
    os.environ.setdefault(*LOOPBACK_ONLY)
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"fpl_client_{secrets.token_hex(3)}", namespace=f"/{namespace.strip('/')}", context=context)
    executor, leaving = SingleThreadedExecutor(context=context), threading.Event()
    client = Client(node)
    executor.add_node(node)

    def spin() -> None:
        while not leaving.is_set():
            executor.spin_once(timeout_sec=0.1)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield client
    finally:
        leaving.set()
        thread.join()
        node.destroy_node()
        context.try_shutdown()
