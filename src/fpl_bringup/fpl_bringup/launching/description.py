"""A graph as a launch description."""

from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from fpl_bringup.launching.drivers import drivers
from fpl_bringup.running.environment import LOOPBACK_ONLY, node_environment
from fpl_bringup.running.graph import ARGUMENTS, build_graph, is_meant_for
from fpl_core.errors import USER_ERROR_STATUS, UserError


def describe(kind: str) -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(a.name, default_value=a.default, description=a.description) for a in ARGUMENTS[kind]
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=partial(_actions, kind))])


def _actions(kind: str, context: LaunchContext) -> list[Any]:
    # A launch file that includes this one brings arguments of its own, so only near misses of ours are refused.
    given = {name: value for name, value in context.launch_configurations.items() if is_meant_for(kind, name)}
    graph = build_graph(kind, given)
    environment = node_environment()
    context.environment.setdefault(*LOOPBACK_ONLY)
    nodes = [
        Node(
            package=node.package,
            executable=node.executable,
            name=node.name,
            namespace=f"/{graph.namespace}",
            ros_arguments=node.ros_arguments(),
            additional_env=environment,
            output="screen",
            on_exit=_stop_if_refused,
        )
        for node in graph.nodes
    ]
    return [*(drivers(graph.hardware, graph.namespace) if graph.hardware else []), *nodes]


def _stop_if_refused(event: Any, _: LaunchContext) -> None:
    """A node that refuses its settings stops the start. After any other exit the drivers stay up and hold the arm."""
    if event.returncode == USER_ERROR_STATUS:
        raise UserError(f"{event.process_name} refused to start; its message is above.")
