"""What every node has: a project, a robot config, diagnostics, and a clean start and end."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from fpl_core import names
from fpl_core.errors import USER_ERROR_STATUS, UserError, reason_for
from fpl_core.project import Project

Health = tuple[bytes, str]
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STREAM_DEPTH = 45
"""Messages. A reader of a 15 Hz stream may pause for three seconds and lose nothing."""


class ProjectNode(Node):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.project = Project.open(self.setting("project", ".", "The project folder"))
        self.robot = self.project.robot(self.setting("robot", "sim", "The name of a robot config"))
        self.overlapping = ReentrantCallbackGroup()
        self._diagnostics = self.create_publisher(DiagnosticArray, names.DIAGNOSTICS, 1)
        self.create_timer(1.0, self._publish_health)

    def setting(self, name: str, default: Any, description: str) -> Any:
        """A parameter that is fixed when the node starts."""
        if self.has_parameter(name):
            self.undeclare_parameter(name)
        descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        return type(default)(self.declare_parameter(name, default, descriptor).value)

    def offer(self, kind: Any, name: str, handle: Callable[[Any, Any], None], slow: bool = False) -> None:
        """A service whose reply has `success` and `message`. A refusal is an answer, and the node lives on."""

        def answer(request: Any, reply: Any) -> Any:
            try:
                handle(request, reply)
                reply.success = True
            except (UserError, OSError) as error:
                reply.message = str(error)
            return reply

        self.create_service(kind, name, self.threaded(answer) if slow else answer, callback_group=self.overlapping)

    def threaded(self, callback: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
        """`callback` on a thread of its own, so that it may wait or compute while the node carries on.

        rclpy's multi-threaded executor would do this too, but it delays timers by tenths of a second.
        """

        async def wait(*arguments: Any) -> Any:
            future, executor = Future(), self.executor

            def work() -> None:
                try:
                    future.set_result(callback(*arguments))
                except Exception as error:
                    future.set_exception(error)
                executor.wake()

            threading.Thread(target=work, daemon=True).start()
            return await future

        return wait

    def health(self) -> Health:
        return OK, "running"

    def close(self) -> None:
        """Called once on Ctrl-C, SIGTERM or a crash, while messages can still be sent."""

    def _publish_health(self) -> None:
        level, message = self.health()
        report = DiagnosticArray(status=[DiagnosticStatus(level=level, name=self.get_name(), message=message)])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def take_priority(priority: int) -> None:
    """Real-time priority, if the user may have it, for this thread and those that it starts. 0 gives it up."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO if priority else os.SCHED_OTHER, os.sched_param(priority))


def run(make_node: Callable[[], ProjectNode]) -> None:
    """A node's whole life. rclpy's own signal handlers would end communication before `close` could use it."""
    ending = threading.Event()
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda *_: ending.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except (UserError, ImportError) as error:
        print(reason_for(error), file=sys.stderr)
        sys.exit(USER_ERROR_STATUS)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # A full collection over all that was imported would make a tick or a frame late.
    try:
        while not ending.is_set():
            executor.spin_once(timeout_sec=0.1)
    finally:
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        node.close()
        executor.shutdown(timeout_sec=0.0)
        node.destroy_node()
        rclpy.try_shutdown()
