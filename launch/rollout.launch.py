"""Run a policy behind the executor, with recording and scoring."""

from launch import LaunchDescription

from fpl_bringup.launching.description import describe


def generate_launch_description() -> LaunchDescription:
    return describe("rollout")
