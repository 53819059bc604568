"""Record demonstrations while someone else's teleoperation drives."""

from launch import LaunchDescription

from fpl_bringup.launching.description import describe


def generate_launch_description() -> LaunchDescription:
    return describe("record")
