"""Publish an episode and its scores under replay/. It cannot move the arm."""

from launch import LaunchDescription

from fpl_bringup.launching.description import describe


def generate_launch_description() -> LaunchDescription:
    return describe("replay")
