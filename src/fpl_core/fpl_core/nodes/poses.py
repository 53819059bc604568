"""Following the pose topics of tracked objects."""

import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node

from fpl_core.cell.objects import POSE
from fpl_core.cell.tracking import Tracking
from fpl_core.nodes.discovery import MatchedSubscription


def follow_poses(node: Node, tracking: Tracking) -> None:
    def receive(name: str, _: str, message: Any) -> None:
        tracking.on_pose(time.time(), name, message)

    for name, topic in tracking.topics.items():
        MatchedSubscription(node, topic, {POSE: PoseStamped}, partial(receive, name), depth=1)
