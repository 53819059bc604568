"""Subscriptions that are read when wanted, not whenever a message comes."""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy


class _NeverRuns(CallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Inbox:
    """Waking Python for each message of a 1 kHz topic would take most of a core. DDS keeps the newest instead."""

    def __init__(self, node: Node, kind: Any, topic: str, depth: int = 1, reliable: bool = False) -> None:
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._node, self._kind, self._group = node, kind, _NeverRuns()
        self._subscription = node.create_subscription(
            kind, topic, lambda _: None, QoSProfile(depth=depth, reliability=reliability), callback_group=self._group
        )

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def take(self) -> Iterator[tuple[Any, float]]:
        """The messages since the last call, oldest first, each with the time (s) at which it arrived."""
        with self._subscription.handle:
            while taken := self._subscription.handle.take_message(self._kind, False):
                message, info = taken
                yield message, info["received_timestamp"] / 1e9 or time.time()
